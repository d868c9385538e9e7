"""Boundaries, plots and points in whatever form they are given, and placed on the flight."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS

from uavphen.errors import InputError
from uavphen.flight.crs import LOCAL, WGS84, Reprojection, describe, parse_crs
from uavphen.flight.easyidp_bridge import is_easyidp
from uavphen.flight.vector_files import read_vector_file
from uavphen.paths import split_layer


class NoFeaturesError(InputError):
    """A layer has no features of the kind that was asked for."""


@dataclass(frozen=True)
class Placed:
    features: gpd.GeoDataFrame
    notes: list[str]
    datum_changes: list[str]


def name_of(source: Any) -> str:
    return str(source) if isinstance(source, str | Path) else f"The {type(source).__name__} given"


def read_features(source: Any, kind: str = "Polygon") -> gpd.GeoDataFrame:
    """The polygons or points of a file, `FILE|layername=NAME`, a GeoDataFrame or EasyIDP's `ROI`, as they are."""
    if is_easyidp(source, "ROI"):
        shapes = [shapely.Polygon(ring) for ring in source.values()]
        table = gpd.GeoDataFrame({"name": list(source.keys())}, geometry=shapes, crs=source.crs)
    elif isinstance(source, gpd.GeoDataFrame | gpd.GeoSeries):
        table = gpd.GeoDataFrame(source.to_frame("geometry") if isinstance(source, gpd.GeoSeries) else source).copy()
    else:
        table = read_vector_file(*split_layer(str(source)), kind)
    table = table if table.geometry.name == "geometry" else table.rename_geometry("geometry")
    if not np.isfinite(shapely.get_coordinates(table.geometry.to_numpy())).all():
        raise InputError(f"{name_of(source)} has coordinates that are not numbers. Remove those features.")
    if (shapeless := np.flatnonzero(table.geometry.isna() | table.is_empty)).size:
        raise InputError(
            f"{name_of(source)}: feature {shapeless[0] + 1} has no shape that can be read. Mend or delete it."
        )
    if kind == "Polygon":
        table["geometry"] = gpd.GeoSeries(_polygons(table.geometry.to_numpy()), table.index, table.crs)
    else:
        table = table.explode()
    table = table[table.geom_type.isin([kind, f"Multi{kind}"]) & ~table.is_empty].reset_index(drop=True)
    if table.empty:
        raise NoFeaturesError(f"{name_of(source)} has no {kind.lower()}s. Give a layer of {kind.lower()}s.")
    return table


def place(table: gpd.GeoDataFrame, name: str, crs: CRS, site: shapely.Geometry, guesses: list[CRS | None]) -> Placed:
    """The features in `crs`, where some must touch `site`. A file with no CRS is tried in each of `guesses`."""
    declared = parse_crs(table.crs, name)
    if declared is not None and declared.is_geographic and np.abs(table.total_bounds).max() > 360:
        declared = None  # GeoJSON without a CRS counts as degrees, whatever it holds
    if parse_crs(crs) is None:
        candidates = [LOCAL]
    else:
        candidates = [declared] if declared else [guess for guess in (crs, *guesses, WGS84) if guess is not None]
    shapes = shapely.force_2d(table.geometry.to_numpy())
    centre = shapely.get_coordinates(site.centroid)[0]
    for candidate in candidates:
        moved = _moved(shapes, candidate, crs)
        if _touches(moved, site):
            if not np.isfinite(shapely.get_coordinates(moved)).all():
                raise InputError(f"{name} has features that are nowhere on Earth. Remove them.")
            is_guess = declared is None and candidate is not LOCAL
            notes = [f"{name} names no CRS. It was read as {describe(candidate)}, where it fits."] if is_guess else []
            change = None if candidate is LOCAL else Reprojection(crs, candidate).datum_change(centre)
            return Placed(table.set_geometry(gpd.GeoSeries(moved, table.index, crs)), notes, [change] if change else [])
    swapped = shapely.transform(shapes, lambda xy: xy[:, ::-1])
    if any(_touches(_moved(swapped, candidate, crs), site) for candidate in candidates):
        raise InputError(f"{name} has x and y (longitude and latitude) swapped. Swap them back.")
    if declared is None and candidates != [LOCAL]:
        raise InputError(f"{name} names no CRS, and in none of the flight's does it lie on the flight. Add its .prj.")
    gap = np.linalg.norm(shapely.get_coordinates(_moved(shapes[:1], candidates[0], crs))[0] - centre)
    where = f"{gap / 1000:,.2f} km from" if np.isfinite(gap) else "nowhere near"
    raise InputError(f"{name} lies {where} the flight. Check that it is this field's, and that its CRS is right.")


def _moved(shapes: np.ndarray, source: CRS, target: CRS) -> np.ndarray:
    if source is LOCAL:
        return shapes
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        reprojection = Reprojection(source, target)
        return shapely.transform(shapes, lambda xy: np.nan_to_num(reprojection.forward(xy), nan=np.inf))


def _touches(shapes: np.ndarray, site: shapely.Geometry) -> bool:
    on_earth = np.isfinite(shapely.bounds(shapes)).all(axis=1)
    return bool(shapely.intersects(shapely.envelope(shapes[on_earth]), site).any())


def _polygons(shapes: np.ndarray) -> np.ndarray:
    """Valid. A closed line, as a GPS or CAD program draws a plot, becomes the polygon inside it."""
    shapes = shapes.copy()
    is_ring = (shapely.get_type_id(shapes) == shapely.GeometryType.LINESTRING) & shapely.is_closed(shapes)
    shapes[is_ring] = [shapely.Polygon(ring.coords) if len(ring.coords) > 3 else None for ring in shapes[is_ring]]
    invalid = ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    return only_polygons(shapes)


def clipped(covered: shapely.Geometry, field: shapely.Geometry) -> shapely.Geometry:
    """The part of the field that is covered: the field itself, to the last digit, if all of it is."""
    return field if covered.covers(field) else only_polygons(np.array([covered & field]))[0]


def only_polygons(shapes: np.ndarray) -> np.ndarray:
    """Without the stray lines and points of collections."""
    for index in np.flatnonzero(shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION):
        parts = shapely.get_parts(shapes[index])
        shapes[index] = shapely.union_all(parts[shapely.get_dimensions(parts) == 2])
    return shapes
