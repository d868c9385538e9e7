"""From the boxes of all looks to organs, each counted once."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from uavphen.detect.boxes import Boxes
from uavphen.flight.surface import Surface
from uavphen.progress import Progress
from uavphen.survey.groups import group_ranks, group_sums
from uavphen.survey.looks import Looks
from uavphen.survey.matching import match_rays
from uavphen.survey.rays import Rays
from uavphen.survey.site import Site

_ENOUGH_BOXES = 30
_LEAST_ELECTED = 0.45  # of the organs that one view finds


@dataclass(frozen=True)
class Sightings:
    boxes: Boxes
    frames: np.ndarray  # the frame of each box
    organs: np.ndarray  # the organ of each box
    is_main: np.ndarray  # one box of each organ: that in the frame which answers for its ground
    sizes: np.ndarray  # (n, 2): each box's shorter and longer side in metres


@dataclass(frozen=True)
class Fusion:
    points: np.ndarray  # (organs, 3)
    sightings: Sightings
    surface: Surface  # raised to the organs
    agreed: bool | None  # whether the looks agree better than chance; None if too few boxes could tell
    unreconciled: np.ndarray  # frames whose ground was counted from one view, because the others matched too poorly


def fuse(site: Site, looks: Looks, found: list[Boxes], views: int, progress: Progress) -> Fusion:
    """`found` has the boxes of each look."""
    boxes, look = Boxes.merge(found), np.repeat(np.arange(len(looks)), list(map(len, found)))
    origins, directions = site.cameras.pixel_to_ray(looks.frames[look], boxes.centres)
    ground = site.surface.intersect(origins, directions)
    lands = np.isfinite(ground[:, 2]) & (directions[:, 2] < -0.05)
    boxes, look, origins, directions = boxes[lands], look[lands], origins[lands], directions[lands]
    matches = match_rays(site, looks, Rays(look, ground[lands], directions[:, :2] / directions[:, 2:]), progress)

    surface = site.surface.raised(matches.lift)
    organ, alone = matches.track.copy(), np.flatnonzero(matches.track < 0)
    organ[alone] = len(matches.points) + np.arange(len(alone))
    lifted = surface.intersect(origins[alone], directions[alone])
    points = np.vstack([matches.points, np.where(np.isfinite(lifted), lifted, ground[lands][alone])])
    frames = looks.frames[look]
    depths = np.einsum("ij,ij->i", points[organ] - origins, site.cameras.axes[frames])
    sizes = np.sort(boxes.sizes, axis=1) * (depths / site.cameras.focal[frames])[:, None]

    voters = looks.best(points, views)
    ballots = voters[organ] == look[:, None]
    is_crowded = np.bincount(look, matches.is_crowded - 0.5, len(looks)) > 0
    keep, unreconciled = _vote(voters, group_sums(organ, ballots.astype(float), len(points)) > 0, is_crowded)
    if views > 1:
        keep &= ~_doubles(points, organ, look, sizes[:, 1], keep)
    kept = keep[organ]
    numbers = (np.cumsum(keep) - 1)[organ[kept]]
    is_main = group_ranks(numbers, np.where(ballots.any(axis=1), ballots.argmax(axis=1), views)[kept]) == 0
    sightings = Sightings(boxes[kept], frames[kept], numbers, is_main, sizes[kept])
    return Fusion(points[keep], sightings, surface, matches.agreed, looks.frames[unreconciled])


def _vote(voters: np.ndarray, saw: np.ndarray, is_crowded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which organs are real, and the looks in whose ground no vote could be held.

    Every spot has the same number of voters, however many windows happen to overlap there. Otherwise the strips
    between frames would count more, or fewer, than the rest.
    """
    asked, owner = (voters >= 0).sum(axis=1), voters[:, 0]
    elected = np.where(asked < 3, saw[:, 0], saw.sum(axis=1) >= np.maximum(2, asked // 2))
    alone, together = (np.bincount(owner[keep], minlength=len(is_crowded)) for keep in (saw[:, 0], elected))
    # In a gale nothing matches, and the vote would empty the field.
    is_few = alone < _ENOUGH_BOXES  # such a look goes by the whole field
    alone, together = np.where(is_few, alone.sum(), alone), np.where(is_few, together.sum(), together)
    unreconciled = (alone >= _ENOUGH_BOXES) & (together < _LEAST_ELECTED * alone)
    # Mixed-up tracks would lose most where organs are densest, which one view does not.
    unreconciled |= is_crowded & (np.bincount(owner[asked >= 3], minlength=len(is_crowded)) > 0)
    return np.where(unreconciled[owner], saw[:, 0], elected), unreconciled


def _doubles(
    points: np.ndarray, organ: np.ndarray, look: np.ndarray, sizes: np.ndarray, keep: np.ndarray
) -> np.ndarray:
    """The lesser of two organs that lie within one box of each other and that no look saw side by side."""
    is_double, kept = np.zeros(len(points), bool), np.flatnonzero(keep)
    if len(kept) > 1:
        squashed = points[kept] * [1, 1, 0.25]  # height is the least certain
        near = kept[KDTree(squashed).query_pairs(0.6 * np.median(sizes), output_type="ndarray")]
        seen = sparse.csr_array((np.ones(len(organ)), (organ, look)))
        first, second = near[(seen[near[:, 0]] * seen[near[:, 1]]).sum(axis=1) == 0].T
        views = np.bincount(organ)
        is_double[np.where(views[first] < views[second], first, second)] = True
    return is_double
