"""Match rays across looks, learning the organs' height, the wind and the noise along the way."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from affine import Affine
from scipy.spatial import KDTree

from uavphen.flight.surface import Surface
from uavphen.progress import Progress
from uavphen.survey.groups import group_sums
from uavphen.survey.looks import Looks
from uavphen.survey.pairs import Overlaps
from uavphen.survey.rays import Expectation, Meeting, Rays, meet
from uavphen.survey.site import Site
from uavphen.survey.tracks import Tracker

_BLOCK_RAYS = 120_000
_LEAST_PASSES, _MOST_PASSES = 2, 12  # that learn, before the last
# Chances of another organ within a ray's noise. At the second, mixed-up tracks lose about 2.5% of the organs.
_ROOMY, _CROWDED = 0.003, 0.06
_LIFT_NEIGHBOURS = 15
_SWAY_NEIGHBOURS = 8
_LEVEL = Surface(np.zeros((1, 1)), Affine.identity())


@dataclass(frozen=True)
class Matches:
    track: np.ndarray  # (rays,), -1 for a ray that matched none
    points: np.ndarray  # (tracks, 3)
    lift: Surface  # the organs' height above the surface
    agreed: bool | None  # whether the looks agree better than chance; None if too few rays could tell
    is_crowded: np.ndarray  # (rays,): its organ cannot be told from those around it


def match_rays(site: Site, looks: Looks, rays: Rays, progress: Progress) -> Matches:
    """Works block by block, so that memory is bounded and wind and noise may differ across the field."""
    track, is_crowded = np.full(len(rays), -1), np.zeros(len(rays), bool)
    points, measured, verdicts = [np.empty((0, 3))], [np.empty((0, 3))], []
    blocks = list(
        _blocks(rays.ground[:, :2], np.arange(len(rays)), np.array([[-np.inf] * 2, [np.inf] * 2]), site.altitude / 8)
    )
    for done, (members, core) in enumerate(blocks, 1):
        labels, meeting, agreed, crowding = _match_block(site, looks, rays[members])
        is_crowded[members] |= crowding > _CROWDED
        verdicts += [] if agreed is None else [agreed]
        if meeting is not None:
            # A track belongs to the block that holds its first ray, unless an earlier block took a ray of it.
            matched, labels = members[labels >= 0], labels[labels >= 0]
            first = rays.ground[matched[np.unique(labels, return_index=True)[1]], :2]
            is_ours = ((first >= core[0]) & (first < core[1])).all(axis=1)
            is_ours &= np.bincount(labels, track[matched] >= 0) == 0
            numbers = sum(map(len, points)) + np.cumsum(is_ours) - 1
            track[matched[is_ours[labels]]] = numbers[labels[is_ours[labels]]]
            points.append(meeting.points[is_ours])
            measured.append(_measurements(site, meeting)[is_ours[_is_measured(site, meeting)]])
        progress("Matching views", done, len(blocks))
    lift = _lift(site, np.vstack(measured), rays.ground)
    return Matches(track, np.vstack(points), lift, any(verdicts) if verdicts else None, is_crowded)


def _blocks(
    xy: np.ndarray, members: np.ndarray, core: np.ndarray, halo: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each block's rays, with a halo, and the corners of its core."""
    extent = np.ptp(xy[members], axis=0) if len(members) else np.zeros(2)
    if len(members) <= _BLOCK_RAYS or extent.max() < 8 * halo:
        yield members, core
        return
    axis = extent.argmax()
    cut = xy[members, axis].min() + extent[axis] / 2
    for side, sign in ((1, 1), (0, -1)):
        half = core.copy()
        half[side, axis] = cut
        yield from _blocks(xy, members[sign * (xy[members, axis] - cut) < halo], half, halo)


def _match_block(site: Site, looks: Looks, rays: Rays) -> tuple[np.ndarray, Meeting | None, bool | None, float]:
    """Each ray's track, where those meet, whether the looks agree, and the crowding."""
    labels = np.full(len(rays), -1)
    overlaps = Overlaps(site, looks, rays)
    if not len(overlaps.ray):
        return labels, None, None, 0.0
    overlaps.place(rays, np.zeros(len(rays)))
    noise = overlaps.noise()
    agreed = True if noise else False if overlaps.chances > 300 else None
    if agreed is False:
        return labels, None, False, 0.0
    least_noise = 0.4 * site.resolution
    expected = Expectation(site.surface, _LEVEL, 0.015 * site.altitude, max(noise or 2 * site.resolution, least_noise))
    shared = np.unique(overlaps.ray)
    sway, steadied = np.zeros((len(rays), 2)), rays
    tracker = Tracker(looks, steadied, overlaps, expected)
    for done in range(1, _MOST_PASSES + 1):
        labels = tracker.tracks(thorough=False)
        matched, count, earlier_noise = np.flatnonzero(labels >= 0), labels.max() + 1, expected.noise
        if count < 20:
            break
        misses = meet(steadied[matched], labels[matched], count, expected).misses
        sway[shared] = _sway(rays, matched, sway[matched] + misses, shared, site.altitude / 6)
        steadied = rays.shifted(-sway)
        meeting = meet(steadied[matched], labels[matched], count, expected)
        expected = _learn(site, expected, meeting, labels[matched], rays.ground)
        expected = replace(expected, noise=max(expected.noise, least_noise))
        overlaps.place(steadied, expected.lift.height(rays.ground))
        tracker = Tracker(looks, steadied, overlaps, expected)
        # Among dense ears the wind is learnt only slowly, since many of the first matches are wrong.
        if done >= _LEAST_PASSES and (tracker.crowding < _ROOMY or expected.noise > 0.97 * earlier_noise):
            break
    labels = tracker.tracks(thorough=True)
    matched = np.flatnonzero(labels >= 0)
    final = meet(steadied[matched], labels[matched], labels.max() + 1, expected) if len(matched) else None
    return labels, final, agreed, tracker.crowding


def _learn(site: Site, expected: Expectation, meeting: Meeting, track: np.ndarray, extent: np.ndarray) -> Expectation:
    freedom = 2 * meeting.sizes - 3
    squares = group_sums(track, (meeting.misses**2).sum(axis=1), len(freedom))
    noise = np.median(squares / (freedom * (1 - 2 / (9 * freedom)) ** 3)) ** 0.5  # over the median of chi-squared
    measured = _measurements(site, meeting)
    if len(measured) < 20:
        return replace(expected, noise=noise)
    lift = _lift(site, measured, extent)
    scatter = 1.6 * np.median(np.abs(measured[:, 2] - lift.height(measured)))
    spread = np.sqrt(max(scatter**2 - np.median(meeting.z_error) ** 2, scatter**2 / 4, (0.001 * site.altitude) ** 2))
    return Expectation(site.surface, lift, spread, noise)


def _is_measured(site: Site, meeting: Meeting) -> np.ndarray:
    return meeting.z_error < 0.02 * site.altitude


def _measurements(site: Site, meeting: Meeting) -> np.ndarray:
    """x, y and height above the surface of the tracks that have enough parallax."""
    lifts = meeting.free_z - site.surface.height(meeting.points)
    return np.column_stack([meeting.points[:, :2], lifts])[_is_measured(site, meeting)]


def _lift(site: Site, measured: np.ndarray, extent: np.ndarray) -> Surface:
    """The median of the nearest measurements: it keeps steps between plots, and reaches far where organs are few."""
    if len(measured) < 5:
        return _LEVEL
    tree, nearest = KDTree(measured[:, :2]), range(1, min(_LIFT_NEIGHBOURS, len(measured)) + 1)
    bounds = np.concatenate([extent[:, :2].min(axis=0), extent[:, :2].max(axis=0)])
    area = np.prod(bounds[2:] - bounds[:2])
    step = max(site.altitude / 30, (area / len(measured)) ** 0.5)
    return Surface.sampled(
        lambda xy: np.median(measured[tree.query(xy, nearest, workers=-1)[1], 2], axis=1), bounds, step
    )


def _sway(rays: Rays, matched: np.ndarray, misses: np.ndarray, wanted: np.ndarray, reach: float) -> np.ndarray:
    """How wind, or an error of pose, has moved the `wanted` rays: as it has moved their neighbours in the look."""
    places = np.column_stack([rays.look * 10 * reach, rays.ground[:, :2]])
    tree = KDTree(places[matched], balanced_tree=False, compact_nodes=False)

    def around(some: np.ndarray) -> np.ndarray:
        distance, near = tree.query(places[some], _SWAY_NEIGHBOURS + 1, distance_upper_bound=reach, workers=-1)
        counts = np.isfinite(distance) & (distance > 0)
        return np.vstack([misses, [0, 0]])[np.where(counts, near, -1)].sum(axis=1) / (counts.sum(axis=1)[:, None] + 1)

    # Follow the neighbours only as far as they foretell a ray's own miss. In still air they do not.
    every = len(matched) // 3000 + 1
    foretold = around(matched[::every])
    trust = np.clip((foretold * misses[::every]).sum() / max((foretold**2).sum(), 1e-18), 0, 1.1)
    return trust * around(wanted) if trust > 0.2 else np.zeros((len(wanted), 2))
