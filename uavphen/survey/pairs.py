"""Pairs of rays, from two looks, that could be one organ."""

import numpy as np
from scipy.spatial import KDTree

from uavphen.survey.epipolar import around_baseline, baseline_axes
from uavphen.survey.looks import Looks
from uavphen.survey.rays import Expectation, Rays
from uavphen.survey.site import Site

_HEIGHT_RANGE = 0.07  # of the altitude: how far from the expected height an organ is looked for
_GATE = 6.0  # standard deviations
_APART = 1e6  # keeps the entries of different looks apart in one tree


class Overlaps:
    """An entry for each ray and each other look that may show its organ."""

    def __init__(self, site: Site, looks: Looks, rays: Rays) -> None:
        self._altitude, self._resolution = site.altitude, site.resolution
        slack = 0.4 * _HEIGHT_RANGE * site.altitude / site.resolution
        ray, other, depth = looks.containing(rays.ground, slack)
        is_own = other == rays.look[ray]
        deepest, own_depth = np.full(len(rays), -np.inf), np.full(len(rays), -np.inf)
        np.maximum.at(deepest, ray, depth)
        own_depth[ray[is_own]] = depth[is_own]
        self.is_owned = own_depth >= deepest  # an organ has about one such ray

        self.ray, other, self._is_inside = ray[~is_own], other[~is_own], depth[~is_own] > 0
        own = rays.look[self.ray]
        keys, self._pair = np.unique(np.minimum(own, other) * len(looks) + np.maximum(own, other), return_inverse=True)
        self._side = (own > other).astype(int)
        self._starts, ends = (site.cameras.centres[looks.frames[look]] for look in np.divmod(keys, len(looks)))
        self._axes = baseline_axes(ends - self._starts)
        self._parallax = np.linalg.norm(ends - self._starts, axis=1) / site.altitude

    def place(self, rays: Rays, lift: np.ndarray) -> None:
        """Work out each entry's metres along and across its epipolar line, for organs `lift` above the surface."""
        z = rays.ground[:, 2] + lift
        points = np.column_stack([rays.at(z), z])[self.ray] - self._starts[self._pair]
        self._along, angle, distance = around_baseline(self._axes[self._pair], points)
        self._across = angle * (np.bincount(self._pair, distance) / np.bincount(self._pair))[self._pair]

    def candidates(
        self, is_free: np.ndarray, is_anchor: np.ndarray, expected: Expectation, most: int, reach: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each free anchor, the likeliest free rays of each other look, with their distance in s.d.

        `reach` multiplies the usual range of heights.
        """
        across = 2**0.5 * expected.noise
        along = np.hypot(across, max(expected.spread, reach * _HEIGHT_RANGE * self._altitude / _GATE) * self._parallax)
        free = np.flatnonzero(is_free[self.ray])
        first, second, distance = self._near(free[is_anchor[self.ray[free]]], free, across, along, most, _GATE, 2)
        return self.ray[first], self.ray[second], distance

    def noise(self) -> float | None:
        """The s.d. of a ray about its organ, or None if the looks agree no better than chance.

        Across the epipolar line right pairs miss by a little and wrong ones by anything, whatever the heights.
        """
        inside = np.flatnonzero(self._is_inside)
        sample = inside[:: len(inside) // 3000 + 1]
        for pixels in (24, 96):
            width = pixels * self._resolution
            along = width + 0.6 * _HEIGHT_RANGE * self._altitude * self._parallax
            first, second, _ = self._near(sample, np.arange(len(self.ray)), width, along, 96, 1, np.inf)
            gaps = np.abs(self._across[first] - self._across[second]) / width
            if (spread := _bell(gaps, len(sample))) is not None:
                return spread * width / 2**0.5
        return None

    @property
    def chances(self) -> int:
        """How many times a ray's organ lay inside another look."""
        return int(self._is_inside.sum())

    def _near(
        self, asking: np.ndarray, among: np.ndarray, across: float, along: np.ndarray, most: int, gate: float, p: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        def coordinates(entries: np.ndarray, flip: int) -> np.ndarray:
            pair = self._pair[entries]
            group = (2 * pair + (self._side[entries] ^ flip)) * _APART
            return np.column_stack([group, self._across[entries] / across, self._along[entries] / along[pair]])

        tree = KDTree(coordinates(among, 0), balanced_tree=False, compact_nodes=False)
        distance, near = tree.query(coordinates(asking, 1), range(1, most + 1), 0, p, gate, workers=-1)
        found = near < len(among)
        return asking[np.nonzero(found)[0]], among[near[found]], distance[found]


def _bell(gaps: np.ndarray, chances: int) -> float | None:
    """The s.d. of a bell at 0 that stands out from chance, in gaps from 0 to 1.

    Chance may slope, since a strip is narrow and so has fewer pairs that lie far apart.
    """
    counts, x = np.histogram(gaps, 100, (0, 1))[0], np.linspace(0.005, 0.995, 100)
    spreads, shares = np.geomspace(0.02, 0.3, 20), np.geomspace(0.01, 0.98, 16)
    bells = (2 / np.pi) ** 0.5 / spreads[:, None] * np.exp(-((x / spreads[:, None]) ** 2) / 2)
    chance = 1 + np.linspace(0, 1, 6)[:, None] * (1 - 2 * x)
    share = shares[:, None, None, None]
    gain = np.log(share * bells[:, None] + (1 - share) * chance) @ counts - (np.log(chance) @ counts).max()
    most, best, _ = np.unravel_index(gain.argmax(), gain.shape)
    stands_out = gain.max() > 8 and best < len(spreads) - 1 and shares[most] * len(gaps) > 0.1 * chances
    return float(spreads[best]) if stands_out else None
