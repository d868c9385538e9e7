"""Counts, density and quality for cells and plots."""

import re
import unicodedata
from collections.abc import Iterable

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from uavphen.errors import InputError, some_of
from uavphen.survey.groups import group_sums
from uavphen.traits.census import Census
from uavphen.traits.grid import Grid

# Under both of these, one organ more or less would swing a zone's density wildly.
_SLIVER_M2, _SLIVER_SHARE = 0.5, 0.1
_MEANS = {"width_m": "mean_width_m", "length_m": "mean_length_m", "height_m": "mean_height_m"}
_ID_COLUMNS = ("id", "plot", "plot_id", "plotid", "name")
_RESERVED = ("fid", "geom", "geometry", "x", "y")


def count_cells(census: Census, grid: Grid) -> gpd.GeoDataFrame:
    """The cells that touch the field."""
    squares = grid.squares()
    cell = grid.index(shapely.get_coordinates(census.organs.geometry.to_numpy()))
    covered = shared_area(squares, census.covered)
    keep = (covered if census.covered.equals_exact(census.field) else shared_area(squares, census.field)) > 1e-5
    keep[cell] = True
    members = np.arange(len(cell)), (np.cumsum(keep) - 1)[cell]
    return gpd.GeoDataFrame(
        _figures(census, squares[keep], covered[keep], *members), geometry=squares[keep], crs=census.crs
    )


def count_plots(census: Census, plots: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """`plots` are in the census's CRS. Their own columns come first, renamed where they clash with ours."""
    shapes = plots.geometry.to_numpy()
    plot, organ = shapely.STRtree(census.organs.geometry.to_numpy()).query(shapes, predicate="intersects")
    figures = _figures(census, shapes, shared_area(shapes, census.covered), organ, plot)
    return beside_own_columns(plots, figures)


def beside_own_columns(plots: gpd.GeoDataFrame, figures: pd.DataFrame) -> gpd.GeoDataFrame:
    own = pd.DataFrame(plots.drop(columns="geometry"))
    own.columns = unclashed(map(str, own.columns), [*figures.columns, *_MEANS.values(), *_RESERVED], "plot_")
    return gpd.GeoDataFrame(pd.concat([own, figures], axis=1), geometry=plots.geometry.to_numpy(), crs=plots.crs)


def own_columns(plots: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Counted plots without our figures."""
    return plots[[*plots.columns[: plots.columns.get_loc("count")], "geometry"]]


def plot_ids(layer: gpd.GeoDataFrame) -> np.ndarray:
    """The first column with a name such as `id` or `plot`, else any, that tells all features apart; else 1, 2, 3."""
    columns = [name for name in layer.columns if name != "geometry" and layer[name].dtype.kind != "f"]
    for name in sorted(columns, key=lambda name: str(name).casefold() not in _ID_COLUMNS):
        if layer[name].notna().all() and layer[name].astype(str).is_unique:
            return layer[name].to_numpy()
    return np.arange(1, len(layer) + 1)


def rows_of_plots(plots: gpd.GeoDataFrame, key: str, names: pd.Series, table: str) -> np.ndarray:
    """For each name in a user's table, the place of the plot that has it in the column `key`."""
    column = next((name for name in plots.columns if name.casefold() == key.casefold()), None)
    if column is None:
        raise InputError(f"The plots have no column {key}. Name one of theirs with --key: {some_of(list(plots), 8)}.")
    own, wanted = (pd.Index(map(_plain_name, values)) for values in (plots[column], names))
    if not own.is_unique:
        raise InputError(f"Two plots have the {key} {own[own.duplicated()][0]}. Name another column with --key.")
    if strays := names[~wanted.isin(own)].tolist():
        raise InputError(f"{table} has plots that the result lacks: {some_of(strays)}. Check --key.")
    return own.get_indexer(wanted)


def _plain_name(name: object) -> str:
    """Spreadsheets make 7 of 007, and 7.0 of 7."""
    return re.sub(r"^0*(\d+?)(\.0+)?$", r"\1", unicodedata.normalize("NFC", str(name)).strip().casefold())


def class_columns(classes: list[str]) -> list[str]:
    return [f"count_{name}" for name in unclashed(classes, [], "_")]


def unclashed(names: Iterable[str], taken: list[str], prefix: str) -> list[str]:
    """Names that differ from each other and from `taken` in more than letter case, as SQLite demands."""
    used, result = {name.casefold() for name in taken}, []
    for name in names:
        while name.casefold() in used or not name:
            name = prefix + name
        used.add(name.casefold())
        result.append(name)
    return result


def shared_area(zones: np.ndarray, region: shapely.Geometry) -> np.ndarray:
    """Cutting is slow, so only zones on the region's edge are cut, and each with the parts that it touches."""
    parts = shapely.get_parts(region)
    part, zone = shapely.STRtree(zones).query(parts, predicate="intersects")
    shapely.prepare(parts)
    areas, cut = shapely.area(zones[zone]), ~shapely.covers(parts[part], zones[zone])
    areas[cut] = shapely.area(shapely.intersection(zones[zone[cut]], parts[part[cut]]))
    return group_sums(zone, areas, len(zones))


def per_covered_area(count: np.ndarray, area: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """NaN for a sliver."""
    return count / np.where((covered <= 0) | (covered < np.minimum(_SLIVER_M2, _SLIVER_SHARE * area)), np.nan, covered)


def _figures(
    census: Census, zones: np.ndarray, covered: np.ndarray, organ: np.ndarray, zone: np.ndarray
) -> pd.DataFrame:
    """`organ` and `zone` list who lies where."""
    organs, area = census.organs, shapely.area(zones)
    count = np.bincount(zone, minlength=len(zones))
    unseen = (covered <= 1e-5) & (count == 0)
    figures = {"count": pd.arrays.IntegerArray(count, unseen)}
    for name, column in zip(census.classes, class_columns(census.classes), strict=True):
        is_of_class = (organs["class"] == name).to_numpy()[organ]
        figures[column] = pd.arrays.IntegerArray(np.bincount(zone[is_of_class], minlength=len(zones)), unseen)
    figures |= {
        "area_m2": area.round(6),
        "covered_m2": covered.round(6),
        "density": per_covered_area(count, area, covered),
    }

    values = {mean: organs[name].to_numpy(float) for name, mean in _MEANS.items() if name in organs}
    if not census.provenance.get("is_orthomosaic"):
        values["mean_z"] = shapely.get_z(organs.geometry.to_numpy())
    figures |= {
        name: _means(zone, value[organ], np.ones(len(zone)), len(zones)).round(4) for name, value in values.items()
    }
    return pd.DataFrame(figures | _quality(census.frames, zones, unseen))


def _quality(frames: gpd.GeoDataFrame, zones: np.ndarray, unseen: np.ndarray) -> dict[str, np.ndarray]:
    """Means over the frames that answered for each zone, weighted by the overlap of their bounding boxes."""
    shapes = frames.geometry.to_numpy()
    frame, zone = shapely.STRtree(zones).query(shapes, predicate="intersects")
    frame, zone = frame[~unseen[zone]], zone[~unseen[zone]]
    ours, theirs = shapely.bounds(zones)[zone], shapely.bounds(shapes)[frame]
    low, high = np.maximum(ours[:, :2], theirs[:, :2]), np.minimum(ours[:, 2:], theirs[:, 2:])
    columns = ["camera_x", "camera_y", "altitude_m", "resolution_mm", "sharpness"]
    x, y, altitude, resolution, sharpness = frames[columns].to_numpy(float)[frame].T
    spread2 = ((high - low) ** 2).sum(axis=1) / 12
    off_nadir = np.sqrt((((low + high) / 2 - np.column_stack([x, y])) ** 2).sum(axis=1) + spread2)
    values = {
        "resolution_mm": resolution,
        "view_angle": np.degrees(np.arctan2(off_nadir, altitude)),
        "sharpness": sharpness,
    }
    return {name: _means(zone, value, (high - low).prod(axis=1), len(zones)).round(3) for name, value in values.items()}


def _means(zone: np.ndarray, values: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    known = np.isfinite(values)
    total = group_sums(zone[known], weights[known], count)
    return group_sums(zone[known], (values * weights)[known], count) / np.where(total > 0, total, np.nan)
