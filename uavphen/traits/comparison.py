"""Hold one set of organs against another."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS
from scipy.spatial import KDTree

from uavphen.survey.groups import best_disjoint
from uavphen.traits.grid import Grid


@dataclass(frozen=True)
class Comparison:
    summary: dict[str, float | None]
    points: gpd.GeoDataFrame  # status: matched, error (only in A) or omission (only in B)
    cells: gpd.GeoDataFrame
    notes: list[str]


def compare_points(
    a: np.ndarray, b: np.ndarray, region: shapely.Geometry, radius: float, cell: float, crs: CRS
) -> Comparison:
    """Points (n, 2) are matched one to one, nearest first. B is the reference, and only `region` counts."""
    near = KDTree(a).sparse_distance_matrix(KDTree(b), radius, output_type="ndarray")
    members = np.column_stack([near["i"], len(a) + near["j"]]).ravel()
    pairs = near[best_disjoint(np.repeat(np.arange(len(near)), 2), members, 2 * radius - near["v"], len(a) + len(b))]
    errors, omissions = np.delete(a, pairs["i"], axis=0), np.delete(b, pairs["j"], axis=0)
    # A pair lies where the reference has it, so that no edge of a cell can part it.
    xy = np.vstack([b[pairs["j"]], errors, omissions])
    status = np.repeat(["matched", "error", "omission"], [len(pairs), len(errors), len(omissions)])
    distances = np.pad(pairs["v"], (0, len(xy) - len(pairs)), constant_values=np.nan)
    inside = shapely.contains_xy(region, *xy.T)
    xy, status, distances = xy[inside], status[inside], distances[inside]

    grid = Grid.over(region, cell)
    squares, index = grid.squares(), grid.index(xy)
    matched, errors, omissions = (
        np.bincount(index[status == kind], minlength=len(squares)) for kind in ("matched", "error", "omission")
    )
    counts = {
        "count_a": matched + errors,
        "count_b": matched + omissions,
        "matched": matched,
        "errors": errors,
        "omissions": omissions,
    }
    shapely.prepare(region)
    cells = gpd.GeoDataFrame(counts, geometry=squares, crs=crs)
    cells = cells[shapely.intersects(region, shapely.buffer(squares, -1e-6, quad_segs=1))].reset_index(drop=True)

    total = {name: int(values.sum()) for name, values in counts.items()}
    summary = total | {
        "area_m2": round(region.area, 2),
        "omission_rate": _ratio(total["omissions"], total["count_b"]),
        "error_rate": _ratio(total["errors"], total["count_a"]),
        "count_error": _ratio(total["count_a"] - total["count_b"], total["count_b"]),
        "f1": _ratio(2 * total["matched"], total["count_a"] + total["count_b"]),
        "xy_rmse_m": round(float(np.sqrt(np.nanmean(distances**2))), 4) if total["matched"] else None,
        "cell_rmse": round(float(np.sqrt(((cells["count_a"] - cells["count_b"]) ** 2).mean())), 3),
    }
    notes = []
    if bare := int(((cells["count_a"] >= 20) & (cells["count_b"] == 0)).sum()):
        notes.append(
            f"B has no point in {bare} cells where A has many. If it covers only patches, give them with --boundary."
        )
    points = gpd.GeoDataFrame({"status": status, "distance_m": distances}, geometry=shapely.points(xy), crs=crs)
    return Comparison(summary, points, cells, notes)


def _ratio(part: int, whole: int) -> float | None:
    return round(part / whole, 5) if whole else None
