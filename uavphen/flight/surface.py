"""A height field in world coordinates, and where rays meet it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from affine import Affine
from scipy import ndimage


@dataclass(frozen=True)
class Surface:
    """Bilinear between cell centres, and level beyond its edges. Holes are filled, and `known` is False there."""

    heights: np.ndarray  # (rows, columns) of world z
    to_world: Affine  # from (column, row), where (0, 0) is the first cell's corner
    known: np.ndarray | None = None

    @classmethod
    def sampled(cls, height: Callable[[np.ndarray], np.ndarray], bounds: np.ndarray, step: float) -> "Surface":
        """A function of x, y (n, 2) on a grid over (west, south, east, north)."""
        columns, rows = (np.ceil((bounds[2:] - bounds[:2]) / step).astype(int) + 1).tolist()
        to_world = Affine(step, 0, bounds[0] - step / 2, 0, step, bounds[1] - step / 2)
        xy = np.stack(cell_centres(to_world, (rows, columns)), axis=-1).reshape(-1, 2)
        return cls(height(xy).reshape(rows, columns), to_world)

    def height(self, points: np.ndarray) -> np.ndarray:
        """World z under points (n, 2 or more)."""
        return ndimage.map_coordinates(self.heights, self._indices(points), float, order=1, mode="nearest")

    def under(self, points: np.ndarray) -> np.ndarray:
        """The points (n, 3) of the surface under points (n, 2 or more)."""
        return np.column_stack([points[:, :2], self.height(points)])

    def is_known(self, points: np.ndarray) -> np.ndarray:
        if self.known is None:
            return np.ones(len(points), bool)
        return ndimage.map_coordinates(self.known, self._indices(points), order=0, mode="grid-constant")

    def bridged(self, rim: float) -> "Surface":
        """Take the holes as known, and `rim` metres beyond the outer edge of the known part."""
        if self.known is None:
            return self
        cells = int(rim / abs(self.to_world.determinant) ** 0.5)
        known = ndimage.maximum_filter(np.pad(self.known, cells), 2 * cells + 1)
        gaps = ndimage.label(~np.pad(known, 1))[0]
        to_world = self.to_world @ Affine.translation(-cells, -cells)
        return Surface(np.pad(self.heights, cells, mode="edge"), to_world, gaps[1:-1, 1:-1] != gaps[0, 0])

    def raised(self, lift: "float | Surface") -> "Surface":
        if not isinstance(lift, Surface):
            return replace(self, heights=self.heights + np.float32(lift))
        onto = ~lift.to_world @ self.to_world
        matrix = np.array([[onto.e, onto.d], [onto.b, onto.a]])
        offset = np.array(onto @ (0.5, 0.5))[::-1] - 0.5
        extra = ndimage.affine_transform(lift.heights, matrix, offset, self.heights.shape, "f4", 1, "nearest")
        return replace(self, heights=self.heights + extra)

    def intersect(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Where rays with unit directions (n, 3) first meet the surface. NaN if they start under it or never do."""
        low, high, steepest = self._extremes
        fall, run = -directions[:, 2], np.hypot(directions[:, 0], directions[:, 1])

        def clearance(rays: np.ndarray, distance: np.ndarray) -> np.ndarray:
            points = origins[rays] + directions[rays] * distance[:, None]
            return points[:, 2] - self.height(points)

        with np.errstate(divide="ignore", invalid="ignore"):
            near = np.where(origins[:, 2] > high, (origins[:, 2] - high) / fall, 0.0)
            least_step = np.minimum(abs(self.to_world.determinant) ** 0.5 / 2 / run, high - low + 0.01)
        middle = np.array(self.to_world @ (self.heights.shape[1] / 2, self.heights.shape[0] / 2))
        reach = np.linalg.norm(origins[:, :2] - middle, axis=1) + np.hypot(*(middle - self.to_world @ (0, 0))) * 1.5
        hits = np.full(len(origins), np.nan)
        rays = np.flatnonzero(np.isfinite(near) & (near >= 0) & np.isfinite(fall))
        above = clearance(rays, near[rays])
        rays, above = rays[above >= -1e-6], np.maximum(above[above >= -1e-6], 1e-9)
        near, brackets = near[rays], []
        while len(rays):
            # No slope is steeper than the steepest, so this step cannot pass through the surface.
            safe = above / np.maximum(fall[rays] + steepest * run[rays], 1e-6)
            far = near + np.maximum(safe, least_step[rays])
            below = clearance(rays, far)
            met = below <= 0
            brackets.append((rays[met], near[met], far[met], above[met], below[met]))
            go_on = ~met & (far * run[rays] < reach[rays]) & (origins[rays, 2] - far * fall[rays] < high + 1)
            rays, near, above = rays[go_on], far[go_on], below[go_on]
        if brackets:
            rays, near, far, above, below = map(np.concatenate, zip(*brackets, strict=True))
            hits[rays] = _root(clearance, rays, (near, above), (far, below))
        return origins + directions * hits[:, None]

    def _indices(self, points: np.ndarray) -> np.ndarray:
        columns, rows = ~self.to_world @ (points[:, 0], points[:, 1])
        return np.nan_to_num(np.array([rows, columns]) - 0.5, nan=-1.0)

    @cached_property
    def _extremes(self) -> tuple[float, float, float]:
        """The lowest and highest z, and a bound on the slope."""
        t = self.to_world
        rises = [np.abs(np.diff(self.heights, axis=axis)).max(initial=0) for axis in (0, 1)]
        steepest = np.hypot(rises[0] / np.hypot(t.b, t.e), rises[1] / np.hypot(t.a, t.d))
        return float(self.heights.min()), float(self.heights.max()), float(steepest)


def cell_centres(to_world: Affine, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """x and y, each of `shape`."""
    return to_world @ (np.arange(shape[1])[None, :] + 0.5, np.arange(shape[0])[:, None] + 0.5)


def _root(
    clearance: Callable[[np.ndarray, np.ndarray], np.ndarray],
    rays: np.ndarray,
    start: tuple[np.ndarray, np.ndarray],
    end: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """Regula falsi, Illinois' way, between (distance, clearance) on either side of the surface."""
    (a, at_a), (b, at_b) = start, end
    roots, open_ = b.copy(), np.arange(len(rays))
    for _ in range(40):
        c = b - at_b * (b - a) / (at_b - at_a)
        at_c = clearance(rays[open_], c)
        roots[open_] = c
        crossed, go_on = at_c * at_b < 0, np.abs(at_c) > 1e-6
        a, at_a = np.where(crossed, b, a)[go_on], np.where(crossed, at_b, at_a / 2)[go_on]
        b, at_b, open_ = c[go_on], at_c[go_on], open_[go_on]
        if not len(open_):
            break
    return roots
