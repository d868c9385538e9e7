"""Points and polygons as vertices in the world: a table of id, feature, x, y, z, and for polygons, part."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import shapely

from uavphen.flight.areas import NoFeaturesError, name_of, place, read_features
from uavphen.flight.crs import height_unit, parse_crs
from uavphen.flight.flight import Flight
from uavphen.jobs.field import surroundings
from uavphen.jobs.to_map import check_datum, with_dsm
from uavphen.paths import PathLike
from uavphen.survey.groups import group_ranks
from uavphen.tables import as_table, numbers
from uavphen.traits.zones import plot_ids


def table_vertices(flight: Flight, source: Any, crs: Any, dsm: PathLike | None) -> tuple[Flight, pd.DataFrame]:
    table, name = as_table(source, ["x", "y"], ["id", "z"])
    if "z" in table and dsm is None:
        points = flight.georeference.map_to_world(numbers(table, ["x", "y", "z"], name), parse_crs(crs))
    else:
        flight, model = with_dsm(flight, dsm)
        check_datum(flight, model)
        xy = flight.georeference.plan_to_world(numbers(table, ["x", "y"], name), parse_crs(crs))
        points = model.under(flight, xy)
        flight = replace(flight, notes=(*flight.notes, f"Heights were taken from {model.path}."))
    return flight, _vertices(table["id"].to_numpy(), np.arange(len(table)), points)


def layer_vertices(flight: Flight, source: Any, dsm: PathLike | None) -> tuple[Flight, pd.DataFrame]:
    try:
        layer, has_polygons = read_features(source), True
    except NoFeaturesError:
        layer, has_polygons = read_features(source, "Point"), False
    heights = shapely.get_coordinates(layer.geometry.to_numpy(), include_z=True)[:, 2]
    has_heights = dsm is None and np.isfinite(heights).all() and heights.any()  # KML has zeros for "on the ground"
    flight, model = (flight, None) if has_heights else with_dsm(flight, dsm)
    own_crs = parse_crs(layer.crs, name_of(source))
    flight = flight.assuming(own_crs)
    crs = flight.georeference.result_crs(own_crs, flight.crs)
    shapes = place(layer, name_of(source), crs, surroundings(flight, crs), [flight.crs]).features.geometry.to_numpy()

    parts, feature = shapely.get_parts(shapes, return_index=True)
    xy, part = shapely.get_coordinates(parts, return_index=True)
    if model is None:
        points = flight.georeference.map_to_world(
            np.column_stack([xy, heights * height_unit(own_crs or flight.crs)]), crs
        )
    else:
        check_datum(flight, model)
        xy = flight.georeference.plan_to_world(xy, crs)
        if has_polygons:  # at the height of the plot's canopy, not of the alley along its edge
            inner = flight.georeference.plan_to_world(_inner_points(shapes).reshape(-1, 2), crs)
            levels = pd.DataFrame(model.under(flight, inner)[:, 2].reshape(len(shapes), -1)).median(axis=1).to_numpy()
            points = np.column_stack([xy, levels[feature[part]]])
        else:
            points = model.under(flight, xy)
    vertices = _vertices(plot_ids(layer), feature[part], points)
    if not has_polygons:
        return flight, vertices
    is_outer = (
        group_ranks(part, np.arange(len(part))) < shapely.get_num_coordinates(shapely.get_exterior_ring(parts))[part]
    )
    return flight, vertices.assign(part=group_ranks(feature, np.arange(len(feature)))[part] + 1)[is_outer]


def _inner_points(polygons: np.ndarray) -> np.ndarray:
    """(polygons, 49, 2) on a grid over each, NaN where outside it. The first is always inside."""
    bounds, shares = shapely.bounds(polygons), (np.indices((7, 7)).reshape(2, -1).T + 0.5) / 7
    grid = bounds[:, None, :2] + shares * (bounds[:, None, 2:] - bounds[:, None, :2])
    is_inside = shapely.contains_xy(polygons[:, None], grid[..., 0], grid[..., 1])
    grid[~is_inside] = np.nan
    grid[:, 0] = shapely.get_coordinates(shapely.point_on_surface(polygons))
    return grid


def _vertices(ids: np.ndarray, feature: np.ndarray, points: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {"id": ids[feature], "feature": feature, "x": points[:, 0], "y": points[:, 1], "z": points[:, 2]}
    )
