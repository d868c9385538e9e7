"""The figures of a stand: by row, by gap, and by cell or plot."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from uavphen.survey.groups import group_ranks, group_sums
from uavphen.traits.rows.rows import Rows, as_complex, as_xy
from uavphen.traits.zones import per_covered_area, shared_area

_DOUBLE, _SKIP = 0.5, 1.5  # of the usual spacing, as in ISO 7256-1
_OWN_SPACING_PLANTS = 12  # a shorter row is judged by the field's usual spacing
M2_PER_HA = 10_000


def row_tables(rows: Rows, min_gap: float, crs: object) -> tuple[gpd.GeoDataFrame, gpd.GeoDataFrame]:
    """Rows and gaps. A gap's length is from plant to plant."""
    count, sizes = len(rows.sizes), rows.sizes
    steps, row = rows.steps[rows.is_link], rows.row[:-1][rows.is_link]
    own = pd.Series(steps).groupby(row).median().reindex(range(count)).to_numpy()
    usual = np.maximum(np.where(sizes >= _OWN_SPACING_PLANTS, own, np.median(steps)), 1e-3)[row]
    missing = np.where(steps > _SKIP * usual, np.round(steps / usual) - 1, 0)
    length = group_sums(row, steps, count)
    mean = length / np.where(sizes > 1, sizes - 1, np.nan)
    variance = group_sums(row, (steps - mean[row]) ** 2, count) / np.where(sizes > 2, sizes - 2, np.nan)
    columns = {
        "row": np.arange(1, count + 1),
        "count": sizes,
        "length_m": length.round(3),
        "spacing_m": mean.round(4),
        "spacing_cv": (np.sqrt(variance) / np.maximum(mean, 1e-9)).round(4),
        "doubles": group_sums(row, steps < _DOUBLE * usual, count).astype(int),
        "skips": group_sums(row, steps > _SKIP * usual, count).astype(int),
        "missing": group_sums(row, missing, count).astype(int),
    }
    is_gap = (steps > min_gap) & (missing > 0)
    gaps = {"row": row[is_gap] + 1, "length_m": steps[is_gap].round(3), "missing": missing[is_gap].astype(int)}
    gap_lines = rows.links(np.flatnonzero(rows.is_link)[is_gap])
    return gpd.GeoDataFrame(columns, geometry=row_lines(rows), crs=crs), gpd.GeoDataFrame(
        gaps, geometry=gap_lines, crs=crs
    )


def row_lines(rows: Rows, beyond: float = 0.0) -> np.ndarray:
    """From the first plant to the last, or that far beyond both."""
    firsts, lasts = rows.ends
    places = rows.on_line.copy()
    for end, inner in ((firsts, np.minimum(firsts + 5, lasts)), (lasts, np.maximum(lasts - 5, firsts))):
        outward = rows.on_line[end] - rows.on_line[inner]
        places[end] += beyond * outward / np.maximum(np.abs(outward), 1e-9)
    twice = np.repeat(np.arange(len(places)), 1 + (rows.sizes == 1)[rows.row])  # a line needs two points
    lines = shapely.linestrings(as_xy(places[twice]), indices=rows.row[twice])
    return shapely.simplify(lines, rows.spacing / 25, preserve_topology=False)


def sown_ground(rows: Rows) -> shapely.Geometry:
    """Half a spacing around the rows, with alleys and up to two lost rows filled in."""
    lines, reach = row_lines(rows, np.median(rows.steps[rows.is_link]) / 2), 1.2 * rows.spacing
    strips = shapely.buffer(lines, rows.spacing / 2 + 0.02, quad_segs=1, cap_style="flat")
    grown = shapely.union_all(strips).buffer(reach, join_style="mitre")
    return grown.buffer(-reach - 0.02, join_style="mitre")


def zone_figures(
    count: np.ndarray, zones: np.ndarray, covered: shapely.Geometry | None, rate: float | None
) -> pd.DataFrame:
    """Plants a hectare are over the part of each zone that is `covered`, or over all of it."""
    area = shapely.area(zones)
    known = area if covered is None else shared_area(zones, covered)
    density = per_covered_area(count, area, known)
    figures = {"count": pd.arrays.IntegerArray(count, (known <= 1e-5) & (count == 0)), "area_m2": area.round(4)}
    figures |= {"covered_m2": known.round(4), "density": density, "plants_per_ha": (density * M2_PER_HA).round()}
    return pd.DataFrame(figures | ({"emergence": (density * M2_PER_HA / rate).round(4)} if rate else {}))


def plot_of_plants(points: np.ndarray, plots: np.ndarray) -> np.ndarray:
    """The index of each point's plot, or -1."""
    plot, point = shapely.STRtree(points).query(plots, predicate="intersects")
    owners = np.full(len(points), -1)
    owners[point] = plot
    return owners


def across_plots(rows: Rows, plot: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each row lies beside its plot's middle, and the way that each plot's rows run. `plot` is by row."""
    firsts, lasts = rows.ends
    inside = np.flatnonzero(plot >= 0)
    doubled = np.zeros(len(shapes), complex)
    np.add.at(doubled, plot[inside], (rows.on_line[lasts] - rows.on_line[firsts])[inside] ** 2)
    whole = doubled.sum() / max(abs(doubled.sum()), 1e-9)
    heading = np.exp(0.5j * np.angle(np.where(doubled == 0, whole, doubled)))
    heading *= np.where((heading * np.exp(-0.5j * np.angle(whole))).real < 0, -1, 1)  # all plots are numbered one way
    middles = as_complex(group_sums(rows.row, as_xy(rows.on_line), len(plot)) / rows.sizes[:, None])
    centres = as_complex(shapely.get_coordinates(shapely.centroid(shapes)))
    return np.where(plot >= 0, -((middles - centres[plot]) * np.conj(heading[plot])).imag, np.nan), heading


def places_in_plots(plot: np.ndarray, beside: np.ndarray, spacing: float) -> np.ndarray:
    """Each row's number in its plot, from 1. Pieces of one line share theirs."""
    order = np.lexsort((beside, plot))
    is_new = np.append(True, (np.diff(plot[order]) != 0) | ~(np.diff(beside[order]) < spacing / 2))
    line = np.cumsum(is_new) - 1
    places = np.empty(len(plot), int)
    places[order] = (group_ranks(plot[order][is_new] + 1, np.arange(is_new.sum())) + 1)[line]
    return places


def centre_strips(shapes: np.ndarray, heading: np.ndarray, middle: np.ndarray, width: float) -> np.ndarray:
    """The part of each plot that is `width` wide, about a line that lies `middle` beside its centre."""
    centres = as_complex(shapely.get_coordinates(shapely.centroid(shapes))) - 1j * heading * middle
    box = shapely.length(shapes)[:, None] * np.array([-1, 1, 1, -1]) + 0.5j * width * np.array([-1, -1, 1, 1])
    return shapely.intersection(shapes, shapely.polygons(as_xy(centres[:, None] + box * heading[:, None])))
