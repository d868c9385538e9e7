"""Tell alleys, where rows end, from gaps, where plants are missing."""

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse import csgraph

from uavphen.survey.groups import group_sums
from uavphen.traits.rows.rows import Rows, as_xy, segments, tree_of

_LEAST_ROWS = 6  # of an alley that has sown rows at its ends


def alleys(rows: Rows) -> np.ndarray:
    """The links that cross one: a break that many neighbouring rows share, or that all of them do."""
    steps, is_link = rows.steps, rows.is_link
    is_break = is_link & (steps > 2.5 * np.median(steps[is_link]))
    where = np.flatnonzero(is_break)
    if len(where) < 2:
        return np.zeros(len(steps), bool)
    middle, length = (rows.on_line[where] + rows.on_line[where + 1]) / 2, steps[where]
    heading = (rows.on_line[where + 1] - rows.on_line[where]) / length
    first, second = tree_of(middle).query_pairs(2.4 * rows.spacing, output_type="ndarray").T
    seen = (middle[second] - middle[first]) * np.conj(heading[first])
    shorter, longer = np.sort([length[first], length[second]], axis=0)
    is_beside = (np.abs(seen.real) < 0.3 * shorter + 0.2 * (longer - shorter)) & (longer < 2.5 * shorter)
    first, second, apart = first[is_beside], second[is_beside], np.abs(seen.imag)[is_beside]
    group = csgraph.connected_components(sparse.coo_array((apart, (first, second)), (len(where),) * 2), directed=False)[
        1
    ]

    plants = tree_of(rows.on_line)
    flanks = np.concatenate([middle + side * 1j * heading * rows.spacing for side in (1, -1)])
    radius = np.tile(np.minimum(0.3 * length, 0.5 * rows.spacing), 2)
    is_closed = (plants.query(as_xy(flanks))[0] < radius).reshape(2, -1).any(axis=0)
    count = np.bincount(group)
    mean_length = group_sums(group, length, len(count)) / count
    is_wide = (count >= _LEAST_ROWS) & (count * rows.spacing >= 3 * mean_length)
    is_open = (count >= 2) & (group_sums(group, is_closed, len(count)) == 0) & (mean_length > 0.6 * rows.spacing)
    is_alley = (is_wide | (is_open & (count >= min(3, rows.row[-1] + 1))))[group]

    crossing = np.zeros(len(steps), bool)
    crossing[where[is_alley]] = True
    # A weed in an alley splits its row's break into two that look too short.
    skipping = is_alley[first] & (apart > 1.5 * rows.spacing)
    across = segments(middle[first[skipping]], middle[second[skipping]])
    long = np.flatnonzero(is_link & (steps > 1.5 * np.median(steps[is_link])))
    crossing[long[shapely.STRtree(rows.links(long)).query(across, predicate="intersects")[1]]] = True
    return crossing
