"""Lay out a trial's plots, and join its field book."""

from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from uavphen.errors import InputError, some_of
from uavphen.flight.areas import NoFeaturesError, name_of, read_features
from uavphen.flight.crs import WGS84, Reprojection, metric_crs, parse_crs
from uavphen.outputs import check_targets, staged
from uavphen.paths import PathLike
from uavphen.results.files import check_geopackage
from uavphen.results.geopackage import write_layers
from uavphen.tables import TABLE_SUFFIXES, as_table, numbers, read_table, typed
from uavphen.traits.layout import Layout
from uavphen.traits.zones import unclashed

_LONGEST_SIDE_M = 10_000


def plots(
    corners: Any,
    output: PathLike | None = None,
    *,
    crs: Any = None,
    field_book: PathLike | None = None,
    key: str = "plot",
    overwrite: bool = False,
    **layout: Any,
) -> gpd.GeoDataFrame:
    """Plots with the columns plot, range and row, and those of the field book's row whose `key` is the plot's number.

    `corners` is four (x, y) in `crs`, a table of them, or a layer with four points or one four-sided polygon.
    `layout` is ranges, rows, and optionally range_alley, row_alley, buffer, serpentine and first.
    """
    if output is not None:
        check_geopackage(Path(output))
        check_targets([Path(output)], overwrite, [corners if isinstance(corners, str | Path) else None])
    xy, own_crs = _corners(corners, parse_crs(crs))
    lon, lat = Reprojection(own_crs, WGS84).forward(xy)[0]
    if not abs(lat) <= 90:
        raise InputError(
            f"The corners are nowhere in {own_crs.name}. Give the longitude or easting first, and check --crs."
        )
    metric = metric_crs([own_crs], lon, lat)
    xy = Reprojection(own_crs, metric).forward(xy)
    if not np.ptp(xy, axis=0).max() < _LONGEST_SIDE_M:
        raise InputError(f"The corners are over {_LONGEST_SIDE_M // 1000} km apart. Check them, and --crs.")
    table, shapes = Layout(**layout).plots(xy)
    if field_book is not None:
        table = _joined(table, Path(field_book), key)
    laid_out = gpd.GeoDataFrame(table, geometry=shapes, crs=metric)
    if output is not None:
        with staged(Path(output)) as (draft,):
            write_layers({"plots": laid_out}, draft)
    return laid_out


def _corners(source: Any, crs: CRS | None) -> tuple[np.ndarray, CRS]:
    if isinstance(source, list | tuple | np.ndarray):
        xy = np.array(source, dtype=float)
    elif isinstance(source, str | Path) and Path(source).suffix.lower() in TABLE_SUFFIXES:
        xy = numbers(as_table(source, ["x", "y"], [])[0], ["x", "y"], source)
    else:
        try:
            layer = read_features(source)
            xy = shapely.get_coordinates(layer.geometry)[:-1]
        except NoFeaturesError:
            layer = read_features(source, "Point")
            xy = shapely.get_coordinates(layer.geometry)
        crs = crs or parse_crs(layer.crs, name_of(source))
    if xy.shape != (4, 2):
        raise InputError(f"{name_of(source)} has {len(xy)} corners. Give four, in order around the trial.")
    if crs is None:
        raise InputError(
            f"{name_of(source)} names no CRS. Give it with --crs, as in EPSG:4326 for longitude and latitude."
        )
    return xy, crs


def _joined(table: pd.DataFrame, path: Path, key: str) -> pd.DataFrame:
    book = read_table(path, [key])
    number = pd.Series(numbers(book, [key], path)[:, 0], book.index)
    if number.duplicated().any():
        line = number.index[number.duplicated()][0]
        raise InputError(f"{path}, line {line}: {key} {book[key][line]} stands twice. Keep one row a plot.")
    if strays := book[key][~number.isin(table["plot"])].tolist():
        raise InputError(
            f"{path} has plots that the layout lacks: {some_of(strays)}. Its plots are {table['plot'].min()} to "
            f"{table['plot'].max()}. Check --ranges, --rows and --first."
        )
    book = typed(book.drop(columns=key)).set_axis(number.astype(int))
    book.columns = unclashed(book.columns, [*table.columns, "fid", "geom", "geometry"], "book_")
    return table.join(book, on="plot")
