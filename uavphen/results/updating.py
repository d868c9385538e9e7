"""Change a GeoPackage where it lies, in one transaction, since QGIS may have it open."""

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from uavphen.errors import OutputError
from uavphen.results.geopackage import facts_of, provenance_table
from uavphen.results.result import Result
from uavphen.traits.edits import edits_of

_ENVELOPE_BYTES = (0, 32, 48, 48, 64)


@contextmanager
def updating(old: Result, new: Result) -> Iterator[None]:
    """Bring the file from `old` to `new`, unless the block fails."""
    try:
        with closing(sqlite3.connect(old.path, timeout=20, isolation_level=None)) as database:
            _add_spatial_functions(database)
            database.execute("BEGIN IMMEDIATE")
            if database.execute("SELECT count(*) FROM edits").fetchone()[0] != len(edits_of(old.census)):
                raise OutputError(f"{old.path} was edited by someone else just now. Try again.")
            gone = np.setdiff1d(old.organs["id"], new.organs["id"]).tolist()
            database.executemany("DELETE FROM organs WHERE id = ?", [(organ,) for organ in gone])
            _insert(database, "organs", new.organs[~new.organs["id"].isin(old.organs["id"])])
            small = {
                "edits": new.census.edits,
                "deleted": new.census.deleted,
                "provenance": provenance_table(facts_of(new)),
            }
            for layer, table in small.items():
                database.execute(f"DELETE FROM {layer}")
                _insert(database, layer, table)
            _update_figures(database, "cells", old.cells, new.cells.set_axis(_places(new)).reindex(_places(old)))
            if old.plots is not None and new.plots is not None:
                _update_figures(database, "plots", old.plots, new.plots)
            yield
            database.execute("COMMIT")
    except sqlite3.Error as error:
        raise OutputError(f"Cannot change {old.path}: {error}. Save or stop any editing of it in QGIS.") from error


def _places(result: Result) -> np.ndarray:
    return result.grid.index(shapely.get_coordinates(shapely.centroid(result.cells.geometry.to_numpy())))


def _update_figures(database: sqlite3.Connection, layer: str, old: pd.DataFrame, new: pd.DataFrame) -> None:
    columns = [name for name in new.columns[new.columns.get_loc("count") :] if name != "geometry"]
    before, after = (table[columns].astype("Float64").to_numpy(float, na_value=np.nan) for table in (old, new))
    changed = ~np.isclose(before, after, rtol=0, atol=1e-9, equal_nan=True).all(axis=1)
    fids = np.array(database.execute(f"SELECT fid FROM {layer} ORDER BY fid").fetchall())[changed, 0]
    assignments = ", ".join(f"{_quoted(name)} = ?" for name in columns)
    database.executemany(
        f"UPDATE {layer} SET {assignments} WHERE fid = ?", _rows(new[changed][columns].assign(fid=fids))
    )


def _insert(database: sqlite3.Connection, layer: str, table: pd.DataFrame) -> None:
    if isinstance(table, gpd.GeoDataFrame):
        (srs,) = database.execute("SELECT srs_id FROM gpkg_contents WHERE table_name = ?", (layer,)).fetchone()
        points = shapely.to_wkb(table.geometry.to_numpy(), byte_order=1, flavor="iso")
        table = pd.DataFrame(table.drop(columns="geometry")).assign(
            geom=[b"GP\0\1" + struct.pack("<i", srs) + p for p in points]
        )
    names, marks = ", ".join(map(_quoted, table.columns)), ", ".join("?" * len(table.columns))
    database.executemany(f"INSERT INTO {layer} ({names}) VALUES ({marks})", _rows(table))


def _rows(table: pd.DataFrame) -> list[list[Any]]:
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _add_spatial_functions(database: sqlite3.Connection) -> None:
    """The GeoPackage's triggers call these to keep its spatial index."""

    def shape(blob: bytes) -> shapely.Geometry:
        return shapely.from_wkb(blob[8 + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :])

    def add_bound(name: str, index: int) -> None:
        database.create_function(name, 1, lambda blob: shape(blob).bounds[index], deterministic=True)

    database.create_function("ST_IsEmpty", 1, lambda blob: blob is None or shape(blob).is_empty, deterministic=True)
    for index, name in enumerate(("ST_MinX", "ST_MinY", "ST_MaxX", "ST_MaxY")):
        add_bound(name, index)
