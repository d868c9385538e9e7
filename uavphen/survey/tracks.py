"""Group rays into tracks: one track an organ, with at most one ray from each look."""

import numpy as np
from scipy.spatial import KDTree

from uavphen.survey.groups import best_disjoint, group_ranks, group_sums
from uavphen.survey.looks import Looks
from uavphen.survey.pairs import Overlaps
from uavphen.survey.rays import Expectation, Meeting, Rays, meet

_SEEDS = 3  # pairs tried for each ray
_FAR_SEEDS, _FAR_REACH = 20, 4  # for rays that found no track near the expected height
_FAR_RAYS = 4  # fewer can meet by chance over such a range
_GATE = 7.0  # standard deviations
_FOUND = 0.8  # the chance that a look finds an organ
_STRAYS = 0.2  # rays that belong to no track, for each organ
_TAILS = 6  # Student's degrees of freedom: real boxes stray further than a normal curve allows
_APART_M = 1e4  # keeps different looks apart in one tree


class Tracker:
    """A pair of rays proposes a point, the other looks add their nearest rays, and the likeliest proposals win."""

    def __init__(self, looks: Looks, rays: Rays, overlaps: Overlaps, expected: Expectation) -> None:
        self._looks, self._rays, self._overlaps, self._expected = looks, rays, overlaps, expected
        self._centres = looks.cameras.centres[looks.frames]
        # Rays of one look are compared where they cross one level.
        self._levels = group_sums(rays.look, rays.ground[:, 2], len(looks)) / np.bincount(
            rays.look, None, len(looks)
        ).clip(1)
        self._places = np.column_stack([rays.look * _APART_M, rays.at(self._levels[rays.look])])
        self.crowding = self._density() * 2 * np.pi * expected.noise**2

    def tracks(self, thorough: bool) -> np.ndarray:
        """Each ray's track, or -1. Tracks that most of their looks agree on are settled first."""
        labels = np.full(len(self._rays), -1)
        owned, everyone = self._overlaps.is_owned, np.ones(len(self._rays), bool)
        self._settle(labels, self._seeds(labels < 0, owned), strict=True)
        # In a plot much taller than its neighbours, pairs by chance crowd the true ones out of the first seeds.
        much_seen = owned & (np.bincount(self._overlaps.ray, minlength=len(labels)) >= _FAR_RAYS - 1)
        far = self._seeds(labels < 0, much_seen, _FAR_SEEDS, _FAR_REACH)
        self._settle(labels, far, strict=True, least_rays=_FAR_RAYS)
        for strict in (True, False, False) if thorough else ():
            self._settle(labels, self._seeds(labels < 0, everyone), strict)
        return labels

    def _settle(self, labels: np.ndarray, seeds: np.ndarray, strict: bool, least_rays: int = 2) -> None:
        """Give the free rays of the best proposals new labels."""
        if len(seeds):
            proposal, ray, scores = self._grow(seeds, np.flatnonzero(labels < 0), strict)
            scores[np.bincount(proposal) < least_rays] = 0
            won = best_disjoint(proposal, ray, scores, len(labels))[proposal]
            labels[ray[won]] = labels.max() + 1 + np.unique(proposal[won], return_inverse=True)[1]

    def _density(self) -> float:
        """Organs in a square metre as each of them finds it, which in rows is far more than the field's mean."""
        tree = KDTree(self._places, balanced_tree=False, compact_nodes=False)
        fourth = tree.query(self._places[:: len(self._places) // 2000 + 1], [5])[0]
        return 3.67 / (np.pi * float(np.clip(np.median(fourth), 1e-3, 10)) ** 2)

    def _seeds(self, is_free: np.ndarray, is_anchor: np.ndarray, most: int = _SEEDS, reach: float = 1) -> np.ndarray:
        first, second, distance = self._overlaps.candidates(is_free, is_anchor, self._expected, most, reach)
        best = group_ranks(first, distance) < most
        keys = np.unique(np.minimum(first, second)[best] * len(is_free) + np.maximum(first, second)[best])
        return np.column_stack(np.divmod(keys, len(is_free)))

    def _grow(self, seeds: np.ndarray, free: np.ndarray, strict: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The members (proposal, ray) of each seed's track, and each proposal's log-odds."""
        count, rays, expected = len(seeds), self._rays, self._expected
        proposal, ray = np.repeat(np.arange(count), 2), seeds.ravel()
        points = meet(rays[ray], proposal, count, expected).points
        asked, look, _ = self._looks.containing(points)
        is_other = (look[:, None] != rays.look[seeds[asked]]).all(axis=1)
        asked, look = asked[is_other], look[is_other]
        looked = 2 + np.bincount(asked, minlength=count)

        tree = KDTree(self._places[free], balanced_tree=False, compact_nodes=False)
        for _ in range(2):  # the first new rays fix the height, which may bring better ones in reach
            centres = self._centres[look]
            share = (self._levels[look] - centres[:, 2]) / (points[asked, 2] - centres[:, 2])
            wanted = np.column_stack(
                [look * _APART_M, centres[:, :2] + (points[asked, :2] - centres[:, :2]) * share[:, None]]
            )
            near = tree.query(wanted, distance_upper_bound=_GATE * expected.noise, workers=-1)[1]
            found = near < len(free)
            proposal = np.concatenate([np.repeat(np.arange(count), 2), asked[found]])
            ray = np.concatenate([seeds.ravel(), free[near[found]]])
            meeting = meet(rays[ray], proposal, count, expected)
            points = meeting.points

        keep = self._gains(meeting) > 0
        keep[: 2 * count] = True
        proposal, ray = proposal[keep], ray[keep]
        meeting = meet(rays[ray], proposal, count, expected)
        height_odds = np.log(meeting.z_error / np.hypot(meeting.z_error, expected.spread))
        scores = group_sums(proposal, self._gains(meeting), count) + np.log(self.crowding / meeting.sizes)
        scores += looked * np.log(1 - _FOUND) + height_odds - 2 * np.log1p(meeting.surprise**2 / 3)
        if strict:
            scores[2 * meeting.sizes <= looked] = 0
        return proposal, ray, scores

    def _gains(self, meeting: Meeting) -> np.ndarray:
        """For each member, the log-odds that it shows this organ and is no stray."""
        miss2 = np.einsum("ij,ij->i", meeting.misses, meeting.misses) / self._expected.noise**2
        return np.log(_FOUND / (1 - _FOUND) / _STRAYS / self.crowding) - (_TAILS + 2) / 2 * np.log1p(miss2 / _TAILS)
