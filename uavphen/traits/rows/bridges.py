"""Join the pieces of a row across its gaps."""

import numpy as np

from uavphen.survey.groups import best_disjoint, group_sums, spans
from uavphen.traits.rows.rows import MOST_TURN, Rows, as_xy, tree_of

_LONGEST_GAP = 25  # in row spacings


def outward_ends(rows: Rows, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of all first plants, then of all last ones, and the way out of the row at each."""
    firsts, lasts = rows.ends
    ends, inward = np.concatenate([firsts, lasts]), np.minimum(rows.sizes - 1, 4)
    outward = rows.on_line[ends] - rows.on_line[ends + np.concatenate([inward, -inward])]
    heading = directions[rows.plant[ends]]
    return ends, heading * np.where((outward * np.conj(heading)).real < 0, -1, 1)


def bridges(rows: Rows, directions: np.ndarray, tolerance: float) -> np.ndarray:
    """(2, links) between ends that point at each other with nothing in the way, the shortest and truest first."""
    ends, heading = outward_ends(rows, directions)
    place = rows.on_line[ends]
    first, second = _facing(place, heading, _LONGEST_GAP * rows.spacing)
    chord, mean = place[second] - place[first], heading[first] - heading[second]  # the mean is along any arc's chord
    seen = chord * np.conj(mean) / np.abs(mean)
    fits = np.abs(seen.imag) < np.minimum(2 * tolerance + 0.05 * np.abs(chord), 0.45 * rows.spacing)
    fits &= (seen.real > -0.5 * rows.spacing) & (rows.row[ends[first]] != rows.row[ends[second]])
    first, second, chord, miss = first[fits], second[fits], chord[fits], np.abs(seen.imag[fits])
    scores = _is_clear(rows, place[first], chord) / (np.abs(chord) + 10 * miss + 1e-9)
    won = best_disjoint(np.tile(np.arange(len(first)), 2), np.concatenate([first, second]), scores, len(ends))
    return rows.plant[ends[np.array([first[won], second[won]])]]


def _facing(place: np.ndarray, heading: np.ndarray, longest: float) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of ends that run against each other, one of them somewhere ahead of the other."""
    tree, found = tree_of(place), []
    for distance in longest * np.linspace(0, 1, 16) ** 1.5:
        ahead = as_xy(place + distance * heading)
        others = tree.query(ahead, 6, distance_upper_bound=longest / 20 + distance / 4)[1].ravel()
        found.append(np.array([np.repeat(np.arange(len(place)), 6), others])[:, others < len(place)])
    pairs = np.hstack(found)
    first, second = np.divmod(np.unique(pairs.min(axis=0) * len(place) + pairs.max(axis=0)), len(place))
    fits = (heading[first] * np.conj(heading[second])).real < -np.cos(MOST_TURN)
    return first[fits], second[fits]


def _is_clear(rows: Rows, starts: np.ndarray, chords: np.ndarray) -> np.ndarray:
    """Whether no other piece of row stands on the way."""
    counts = (np.abs(chords) / (0.4 * rows.spacing)).astype(int)
    step, bridge = spans(np.ones(len(chords), int), np.maximum(counts, 1))
    way = as_xy(starts[bridge] + chords[bridge] * step / counts[bridge])
    is_blocked = np.isfinite(tree_of(rows.on_line).query(way, distance_upper_bound=0.3 * rows.spacing)[0])
    return group_sums(bridge, is_blocked, len(chords)) == 0
