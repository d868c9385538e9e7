"""A look is one window of one frame."""

from dataclasses import dataclass

import numpy as np

from uavphen.flight.cameras import Cameras
from uavphen.survey.groups import group_ranks, spans


@dataclass(frozen=True)
class Looks:
    cameras: Cameras
    frames: np.ndarray  # (n,), none twice
    windows: np.ndarray  # (n, 4): left, top, right, bottom in whole pixels
    reach: np.ndarray  # (n, 4): west, south, east, north of all that a window can show

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def by_frame(self) -> dict[int, np.ndarray]:
        return dict(zip(self.frames.tolist(), self.windows, strict=True))

    def containing(self, points: np.ndarray, slack: float = 0.0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every pair of a point (n, 3) and a look that shows it, and how many pixels inside the window it lies."""
        found = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
        if len(points) and len(self):
            low, high = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
            # Sorted by band, then by x, the points in a box are a few runs.
            band, width = np.median(self.reach[:, 3] - self.reach[:, 1]) / 6, high[0] - low[0] + 1
            keys = (points[:, 1] - low[1]) // band * width + points[:, 0] - low[0]
            order = np.argsort(keys)
            keys, ordered = keys[order], points[order]
            for look in np.flatnonzero(((self.reach[:, :2] <= high) & (self.reach[:, 2:] >= low)).all(axis=1)):
                (west, south), (east, north) = np.clip(self.reach[look].reshape(2, 2), low, high) - low
                bands = np.arange(south // band, north // band + 1) * width
                near = spans(np.searchsorted(keys, bands + west - 1e-6), np.searchsorted(keys, bands + east + 1e-6))[0]
                u, v = self.cameras.world_to_pixel(self.frames[look], ordered[near]).T
                left, top, right, bottom = self.windows[look]
                depth = np.minimum(np.minimum(u - left, right - u), np.minimum(v - top, bottom - v))
                inside = depth > -slack
                found.append((order[near[inside]], np.full(inside.sum(), look), depth[inside]))
        shown, looks, depths = map(np.concatenate, zip(*found, strict=True))
        return shown, looks, depths

    def best(self, points: np.ndarray, count: int) -> np.ndarray:
        """For each point, the `count` looks that show it furthest from their edges; -1 where there are fewer.

        The first is the point's owner. So the border between two owners runs down the middle of their overlap.
        """
        point, look, depth = self.containing(points)
        rank = group_ranks(point, -depth)
        best = np.full((len(points), count), -1)
        best[point[rank < count], rank[rank < count]] = look[rank < count]
        return best
