"""Thread plants into rows, across gaps but not across alleys, and leave the weeds out."""

from dataclasses import replace

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse import csgraph

from uavphen.survey.groups import group_sums
from uavphen.traits.rows.alleys import alleys
from uavphen.traits.rows.bridges import bridges, outward_ends
from uavphen.traits.rows.directions import Neighbourhood, are_in_rows, refined, rough_directions, row_spacing
from uavphen.traits.rows.rows import LEAST_PLANTS, MOST_TURN, Rows, as_complex, as_xy, segments, tree_of

_SURE_PLANTS = 8  # in an unbroken piece that chance would seldom make
_LEAST_SURE_SHARE = 0.05


def find_rows(xy: np.ndarray) -> Rows | None:
    """`xy` is (n, 2) in metres. None if the points do not stand in rows."""
    if len(xy) < _SURE_PLANTS:
        return None
    origin = xy.mean(axis=0)
    near = Neighbourhood.of(xy - origin)
    places, step = as_complex(near.xy), float(np.median(np.abs(near.offsets[:, 1])))
    directions = refined(near, rough_directions(near), float(np.median(np.abs(near.offsets[:, -1]))) / 4)
    spacing = row_spacing(near.xy, directions) or 5 * step
    directions = refined(near, directions, spacing / 4)

    sure = _pieces(near, directions, spacing, step)[0].of_at_least(_SURE_PLANTS)
    if len(sure.plant) < _LEAST_SURE_SHARE * len(xy) or not are_in_rows(near, directions, spacing):
        return None
    unsure = np.setdiff1d(np.arange(len(xy)), sure.plant)
    distance, nearest = tree_of(sure.on_line).query(near.xy[unsure])
    is_close = distance < 4 * spacing
    directions[unsure[is_close]] = directions[sure.plant[nearest[is_close]]]
    pieces, tolerance = _pieces(near, directions, spacing, step)

    # Lone plants come last: a weed in a gap would lead the row astray.
    rows = _without_weeds(pieces.of_at_least(LEAST_PLANTS), directions)
    on_line = places.copy()
    on_line[rows.plant] = rows.on_line
    links = np.hstack(
        [np.array([rows.plant[:-1], rows.plant[1:]])[:, rows.is_link], bridges(rows, directions, tolerance)]
    )
    rows = _without_weeds(_threaded(links, on_line, spacing), directions)
    rows = rows.cut(alleys(rows))
    for _ in range(3):
        rows = _with_lone_plants(rows, places, directions, tolerance)
    return replace(rows, on_line=rows.on_line + complex(*origin))


def _pieces(near: Neighbourhood, directions: np.ndarray, spacing: float, step: float) -> tuple[Rows, float]:
    """Stretches without a gap, and how far a sown plant may stand beside its row."""
    across = np.column_stack([np.zeros(len(directions), np.float32), near.seen_along(directions).imag])
    to_line = np.zeros(len(across), np.float32)
    for width in (0.3, 0.2, 0.2):
        weights = np.abs(across - to_line[:, None]) < width * spacing
        to_line = (across * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1)
    tolerance = float(np.clip(4 * 1.4826 * np.median(np.abs(to_line)), 0.1 * spacing, 0.3 * spacing))
    on_line, is_on = as_complex(near.xy) + 1j * directions * to_line, np.abs(to_line) <= tolerance

    turn = np.conj(directions).astype(np.complex64)[:, None]
    seen = (on_line[near.others] - on_line[:, None]).astype(np.complex64) * turn
    fits = (
        (np.abs(seen.imag) < 0.1 * spacing)
        & (np.abs(seen.real) < min(3.3 * step, max(0.8 * spacing, 1.3 * step)))
        & is_on[:, None]
        & is_on[near.others]
    )
    fits &= np.abs((directions.astype(np.complex64)[near.others] * turn).real) > np.cos(MOST_TURN)
    sides = fits & (seen.real >= 0), fits & (seen.real <= 0)
    plant, place = np.nonzero(np.logical_or(*(side & (side.cumsum(axis=1, dtype=np.int8) <= 3) for side in sides)))
    return _threaded(np.array([plant, near.others[plant, place]]), on_line, spacing), tolerance


def _threaded(links: np.ndarray, on_line: np.ndarray, spacing: float) -> Rows:
    """Linked plants in order of their distance from one end. A spanning tree opens a row that is a ring."""
    first, second = np.divmod(np.unique(links.min(axis=0) * len(on_line) + links.max(axis=0)), len(on_line))
    graph = sparse.csr_array((np.abs(on_line[first] - on_line[second]) + 1e-9, (first, second)), (len(on_line),) * 2)
    tree = csgraph.minimum_spanning_tree(graph)
    row = csgraph.connected_components(tree, directed=False)[1]
    order, lasts = np.argsort(row, kind="stable"), np.cumsum(np.bincount(row)) - 1
    for _ in range(2):  # the plant furthest from any is an end
        order = np.lexsort((csgraph.dijkstra(tree, directed=False, indices=order[lasts], min_only=True), row))
    return Rows(order, row[order], on_line[order], spacing).of_at_least(2)


def _without_weeds(rows: Rows, directions: np.ndarray) -> Rows:
    """A chain of weeds is short, and stands too near a longer row."""
    size = rows.sizes[rows.row]
    short = np.flatnonzero(size < 3 * _SURE_PLANTS)
    others = tree_of(rows.on_line).query(as_xy(rows.on_line[short]), 16, distance_upper_bound=rows.spacing)[1]
    others = np.where(others < len(size), others, short[:, None])
    seen = (rows.on_line[others] - rows.on_line[short, None]) * np.conj(directions[rows.plant[short], None])
    is_beside = (np.abs(seen.imag) < 0.7 * rows.spacing) & (np.abs(seen.real) < 0.3 * rows.spacing)
    is_crowded = (is_beside & (size[others] > size[short, None])).any(axis=1)
    return rows.having((group_sums(rows.row[short], is_crowded, len(rows.sizes)) <= 0.6 * rows.sizes)[rows.row])


def _with_lone_plants(rows: Rows, places: np.ndarray, directions: np.ndarray, tolerance: float) -> Rows:
    """Those that stand on a row's line, in a gap or a little beyond an end."""
    lone = np.setdiff1d(np.arange(len(places)), rows.plant)
    ends, heading = outward_ends(rows, directions)
    inner = np.flatnonzero(rows.is_link)
    at = np.concatenate([inner, ends])  # each stretch starts at this plant, and leads to this place in the order
    towards = np.concatenate([np.ones(len(inner)), np.repeat([-0.5, 0.5], len(ends) // 2)])
    stretch = np.concatenate([np.diff(rows.on_line)[inner], 1.2 * rows.spacing * heading]) + 1e-12
    points = shapely.STRtree(shapely.points(as_xy(places[lone])))
    line, point = points.query(segments(rows.on_line[at], rows.on_line[at] + stretch), "dwithin", tolerance)
    share = np.clip(((places[lone[point]] - rows.on_line[at[line]]) / stretch[line]).real, 1e-6, 1 - 1e-6)
    on_line = rows.on_line[at[line]] + share * stretch[line]
    # Where two rows reach for one plant across an alley, the nearer gets it.
    costs = np.abs(on_line - places[lone[point]]) + (line >= len(inner)) * share * rows.spacing
    best = np.argsort(costs)
    best = best[np.unique(point[best], return_index=True)[1]]
    order = np.argsort(np.append(np.arange(len(rows.plant)), (at[line] + towards[line] * share)[best]))
    columns = zip((rows.plant, rows.row, rows.on_line), (lone[point], rows.row[at[line]], on_line), strict=True)
    plant, row, on_line = (np.append(own, new[best])[order] for own, new in columns)
    return Rows(plant, row, on_line, rows.spacing)
