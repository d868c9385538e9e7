"""Compare two results, or a result and points that someone placed."""

from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import shapely

from uavphen.detect.settings import require_between
from uavphen.errors import InputError
from uavphen.flight.areas import name_of, place, read_features
from uavphen.flight.crs import parse_crs
from uavphen.outputs import check_targets
from uavphen.paths import PathLike
from uavphen.results.files import check_geopackage, write_comparison
from uavphen.results.geopackage import is_result, read_geopackage, result_file
from uavphen.results.result import Result
from uavphen.tables import TABLE_SUFFIXES, as_table, numbers
from uavphen.traits.comparison import Comparison, compare_points


def compare(
    a: Any,
    b: Any,
    output: PathLike | None = None,
    *,
    radius: float = 0.05,
    cell: float | None = None,
    boundary: Any = None,
    crs: Any = None,
    overwrite: bool = False,
) -> Comparison:
    """Hold A against the reference B, on the ground that both cover. One must be a result; `crs` is a table's."""
    require_between("--radius", radius, 0.001, 2)
    if output is not None:
        check_geopackage(Path(output))
        files = [result_file(source) for source in (a, b, boundary) if isinstance(source, str | Path)]
        check_targets([Path(output), Path(output).with_suffix(".csv")], overwrite, files)
    sources = [
        read_geopackage(result_file(s)) if isinstance(s, str | Path) and is_result(result_file(s)) else s
        for s in (a, b)
    ]
    results = [source for source in sources if isinstance(source, Result)]
    if not results:
        raise InputError(f"Neither {name_of(a)} nor {name_of(b)} is a result of uavphen. Give one that `count` wrote.")
    home = results[0].census

    def here(table: gpd.GeoDataFrame, source: Any) -> np.ndarray:
        return place(table, name_of(source), home.crs, home.field.envelope, []).features.geometry.to_numpy()

    region, points = home.covered, []
    for given, source in zip((a, b), sources, strict=True):
        if isinstance(source, Result):
            census = source.census
            covered, *organs = here(
                gpd.GeoDataFrame(geometry=[census.covered, *census.organs.geometry], crs=census.crs), given
            )
            xy = shapely.get_coordinates(organs)
        else:
            xy = shapely.get_coordinates(here(read_points(source, crs), given))
            hull = shapely.multipoints(xy).convex_hull
            covered = region if boundary is not None else hull.buffer(max(radius, 2 * (hull.area / len(xy)) ** 0.5))
        region = region & covered
        points.append(xy)
    if boundary is not None:
        region = region & shapely.union_all(here(read_features(boundary), boundary))
    if region.area == 0:
        raise InputError(f"{name_of(a)} and {name_of(b)} share no ground. Check that they are of one field.")
    comparison = compare_points(
        points[0], points[1], region, radius, results[0].grid.size if cell is None else cell, home.crs
    )
    if output is not None:
        write_comparison(comparison, {"a": name_of(a), "b": name_of(b), "radius_m": radius}, Path(output))
    return comparison


def read_points(source: Any, crs: Any) -> gpd.GeoDataFrame:
    """From a layer, or from a table with x and y in `crs`."""
    if not (isinstance(source, str | Path) and Path(source).suffix.lower() in TABLE_SUFFIXES):
        return read_features(source, "Point")
    table, name = as_table(source, ["x", "y"], [])
    if table.empty:
        raise InputError(f"{name} has no points. Add some.")
    return gpd.GeoDataFrame(geometry=shapely.points(numbers(table, ["x", "y"], name)), crs=parse_crs(crs))
