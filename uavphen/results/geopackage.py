"""A result's GeoPackage: writing it and reading it back."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from uavphen.errors import InputError
from uavphen.flight.vector_files import gdal_path
from uavphen.paths import PathLike, split_layer
from uavphen.results.result import Result
from uavphen.results.styles import layer_styles
from uavphen.traits.census import Census
from uavphen.traits.edits import edits_of
from uavphen.traits.grid import Grid

FORMAT_VERSION = 1
_GEOMETRY_TYPES = {
    "organs": "Point Z",
    "deleted": "Point Z",
    "edits": "Point",
    "gaps": "LineString",
    "frames": "MultiPolygon",
    "coverage": "MultiPolygon",
}


def write_geopackage(result: Result, path: Path) -> None:
    census = result.census
    layers = {
        "organs": census.organs,
        "cells": result.cells,
        "plots": result.plots,
        "frames": census.frames,
        "coverage": gpd.GeoDataFrame(
            {"part": ["field", "covered"]}, geometry=[census.field, census.covered], crs=census.crs
        ),
        "sightings": census.sightings,
        "edits": edits_of(census),
        "deleted": census.organs.iloc[:0] if census.deleted is None else census.deleted,
        "provenance": provenance_table(facts_of(result)),
        "layer_styles": layer_styles(result),
    }
    write_layers({name: table for name, table in layers.items() if table is not None}, path)


def facts_of(result: Result) -> dict[str, Any]:
    own = {"format_version": FORMAT_VERSION, "cell_m": result.grid.size, "classes": result.census.classes}
    return result.census.provenance | own


def provenance_table(facts: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(
        {"key": list(facts), "value": [json.dumps(v, ensure_ascii=False, default=str) for v in facts.values()]}
    )


def write_layers(layers: dict[str, pd.DataFrame], path: Path) -> None:
    """Raises OSError unless every row reached the disk: GDAL can fail to commit without a word."""
    try:
        for name, table in layers.items():
            kind = _GEOMETRY_TYPES.get(name)
            options = {"geometry_type": kind, "promote_to_multi": kind == "MultiPolygon" or None}
            # QGIS 3.34's GDAL warns about version 1.4.
            pyogrio.write_dataframe(table, path, name, "GPKG", dataset_options={"VERSION": "1.3"}, **options)
        with closing(sqlite3.connect(path)) as database:
            rows = [database.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for name in layers]
            indexed = database.execute("SELECT count(*) FROM sqlite_master WHERE sql LIKE '%USING rtree%'").fetchone()[
                0
            ]
    except (DataSourceError, DataLayerError, sqlite3.Error) as error:
        raise OSError(str(error)[-200:]) from error
    spatial = sum(isinstance(table, gpd.GeoDataFrame) for table in layers.values())
    if rows != [len(table) for table in layers.values()] or indexed != spatial:
        raise OSError("not all of it reached the disk")


def result_file(path: PathLike) -> Path:
    """A result may be named by any of its layers, as in `FILE|layername=cells`."""
    return split_layer(path)[0]


def is_result(path: Path) -> bool:
    try:
        return path.suffix.lower() == ".gpkg" and {"organs", "provenance"} <= set(
            pyogrio.list_layers(gdal_path(path))[:, 0]
        )
    except DataSourceError:
        return False


def read_geopackage(path: Path) -> Result:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    if not is_result(path):
        raise InputError(f"{path} is not a result of uavphen. Give the GeoPackage that `uavphen count` wrote.")
    with _reading(path):
        facts = read_facts(path)
        names = set(pyogrio.list_layers(path)[:, 0]) & {*_GEOMETRY_TYPES, "sightings", "cells", "plots"}
        layers = {name: pyogrio.read_dataframe(path, name) for name in names}
        field, covered = map(shapely.normalize, layers["coverage"].geometry)
        grid, classes = Grid.over(field, facts.pop("cell_m")), facts.pop("classes")
        tables = layers["organs"], layers["sightings"], layers["frames"]
        census = Census(*tables, field, covered, classes, facts, layers["edits"], layers["deleted"])
        return Result(path, census, grid, layers["cells"], layers.get("plots"))


def read_edits(path: Path) -> tuple[gpd.GeoDataFrame | None, dict[str, Any]]:
    """The edits and the provenance, if the file is a result that has edits."""
    if not (path.is_file() and is_result(path)):
        return None, {}
    with _reading(path):
        edits = pyogrio.read_dataframe(path, "edits")
        return (edits, read_facts(path)) if len(edits) else (None, {})


def read_facts(path: Path) -> dict[str, Any]:
    facts = {key: json.loads(value) for key, value in pyogrio.read_dataframe(path, "provenance").to_numpy()}
    if facts.pop("format_version") > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer uavphen. Update uavphen.")
    return facts


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (DataSourceError, DataLayerError, KeyError, ValueError, TypeError) as error:
        raise InputError(
            f"{path} is damaged or has lost a layer ({error}). Count again, under another name."
        ) from error
