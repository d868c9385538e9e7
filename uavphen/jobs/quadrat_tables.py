"""The table of a folder of quadrat photos: what users' tables and plots add to it, and its means."""

from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from uavphen.errors import InputError, some_of
from uavphen.flight.areas import place
from uavphen.flight.crs import WGS84
from uavphen.jobs.quadrat_photos import CORNERS
from uavphen.paths import PathLike, pair_up
from uavphen.tables import as_table, numbers, read_table, typed
from uavphen.traits.grain import yield_t_ha
from uavphen.traits.zones import unclashed

COLUMNS = [
    *("count", "density", "problem", "flags", "sharpness", "niqe", "brisque", "piqe", "resolution_mm"),
    *("longitude", "latitude", *CORNERS),
]


def _photo_of_rows(table: pd.DataFrame, name: str, photos: list[str]) -> np.ndarray:
    listed = table["image"].astype(object).fillna("").astype(str)
    if (listed == "").any():
        raise InputError(f"{name}, line {(listed == '').idxmax()}: image is empty. Name the photo, or remove the row.")
    places = dict(zip(listed.unique(), pair_up(list(listed.unique()), photos), strict=True))
    if strays := [image for image, photo in places.items() if photo is None]:
        raise InputError(f"{name} names photos that are not there: {some_of(strays)}. Mend or remove those rows.")
    return listed.map(places).to_numpy(int)


def given_corners(source: Any, photos: list[str]) -> dict[int, np.ndarray]:
    """From a table like the one that is written, in which a row without corners leaves them to be found."""
    if source is None:
        return {}
    table, name = as_table(source, ["image", *CORNERS], [])
    table = table[(table[CORNERS].astype(object).fillna("") != "").any(axis=1)]
    _once_each(owners := _photo_of_rows(table, name, photos), name, photos)
    return dict(zip(owners.tolist(), numbers(table, CORNERS, name).reshape(-1, 4, 2), strict=True))


def read_book(source: PathLike | None, photos: list[str]) -> pd.DataFrame:
    if source is None:
        return pd.DataFrame()
    book = typed(read_table(Path(source), ["image"]))
    _once_each(owners := _photo_of_rows(book, str(source), photos), str(source), photos)
    return book.drop(columns="image").set_axis(owners)


def _once_each(owners: np.ndarray, name: str, photos: list[str]) -> None:
    if (twice := pd.Index(owners).duplicated()).any():
        raise InputError(f"{name} has two rows for {photos[owners[twice][0]]}. Keep one.")


def with_columns(table: pd.DataFrame, others: pd.DataFrame, prefix: str) -> pd.DataFrame:
    taken = [*table.columns, *COLUMNS, "yield_t_ha", "fid", "geom", "geometry"]
    return table.join(others.set_axis(unclashed(map(str, others.columns), taken, prefix), axis=1))


def located(table: pd.DataFrame) -> gpd.GeoDataFrame:
    known = table.dropna(subset=["longitude", "latitude"])
    return gpd.GeoDataFrame(known, geometry=shapely.points(known[["longitude", "latitude"]].to_numpy(float)), crs=WGS84)


def plots_under(table: pd.DataFrame, plots: gpd.GeoDataFrame, name: str, notes: list[str]) -> pd.DataFrame:
    points = located(table)
    if points.empty:
        raise InputError(
            "No photo has a GPS position, so --plots cannot place them. Name their plots with --field-book."
        )
    plots = place(plots, name, WGS84, shapely.box(*points.total_bounds).buffer(1e-4), []).features
    photo, plot = shapely.STRtree(plots.geometry.to_numpy()).query(points.geometry.to_numpy(), predicate="intersects")
    first = np.unique(photo, return_index=True)[1]
    notes.append(
        f"{len(first)} of {len(table)} photos lie in a plot by their GPS. A phone's is often metres off, so check them."
    )
    return (
        pd.DataFrame(plots.drop(columns="geometry"))
        .iloc[plot[first]]
        .convert_dtypes()
        .set_axis(points.index[photo[first]])
    )


def summed_up(
    table: pd.DataFrame, by: str | None, components: tuple[Any, Any] | None
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The photos with any yield, and the means by the column `by`, or else by plot or variety."""
    table = table if components is None else table.assign(yield_t_ha=yield_t_ha(table, *components))
    columns = {str(name).casefold(): name for name in table}
    key = next((columns[name] for name in ([by.casefold()] if by else ["plot", "variety"]) if name in columns), None)
    if key is None:
        if by:
            raise InputError(f"--by is {by}, which is no column of the field book or the plots, nor `folder`.")
        return table, None
    labels = (
        table[key] if pd.api.types.is_numeric_dtype(table[key]) else table[key].astype("string").str.normalize("NFKC")
    )
    groups, means = table.groupby(labels), dict[str, pd.Series]()
    for name in table.columns.intersection(["density", "yield_t_ha"]):
        means |= {name: groups[name].mean().round(3), f"{name}_sd": groups[name].std().round(3)}
    return table, pd.DataFrame({"photos": groups["density"].count(), **means}).reset_index()


def look_alike_notes(means: pd.DataFrame | None) -> list[str]:
    """Apache and APACHE may be a slip, but the genotypes AA and aa are not, so they are never joined."""
    labels = pd.Series([] if means is None else means.iloc[:, 0], dtype="string")
    twins = labels[labels.str.casefold().str.strip(".").duplicated(keep=False)].tolist()
    return [f"{some_of(twins)} look alike, but have a mean each. If they are one, spell them the same."] * bool(twins)
