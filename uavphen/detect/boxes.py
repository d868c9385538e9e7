"""Detections, as columns."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Boxes:
    corners: np.ndarray  # (n, 4): left, top, right, bottom in pixels
    scores: np.ndarray  # (n,)
    classes: np.ndarray  # (n,) of class ids

    @classmethod
    def empty(cls) -> "Boxes":
        return cls(np.empty((0, 4)), np.empty(0), np.empty(0, int))

    @classmethod
    def around(cls, centres: np.ndarray, sizes: np.ndarray, scores: np.ndarray, classes: np.ndarray) -> "Boxes":
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2], dtype=float)
        return cls(corners, scores.astype(float), classes.astype(int))

    @classmethod
    def merge(cls, parts: Iterable["Boxes"]) -> "Boxes":
        columns = zip(*((part.corners, part.scores, part.classes) for part in (cls.empty(), *parts)), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: np.ndarray | slice) -> "Boxes":
        return Boxes(self.corners[which], self.scores[which], self.classes[which])

    @property
    def centres(self) -> np.ndarray:
        return (self.corners[:, :2] + self.corners[:, 2:]) / 2

    @property
    def sizes(self) -> np.ndarray:
        return self.corners[:, 2:] - self.corners[:, :2]

    @property
    def typical_side(self) -> float:
        """The median of the longer sides."""
        return float(np.median(self.sizes.max(axis=1))) if len(self) else np.nan

    def moved(self, shift: np.ndarray | float = 0.0, scale: np.ndarray | float = 1.0) -> "Boxes":
        """Scaled about (0, 0), then shifted. Each may be a number or (x, y)."""
        return Boxes((self.corners.reshape(-1, 2, 2) * scale + shift).reshape(-1, 4), self.scores, self.classes)

    def clipped(self, size: np.ndarray | tuple[int, ...], least_share: float = 0.0) -> "Boxes":
        """Cut to an image of (width, height), without those that have no more than `least_share` inside it."""
        cut = Boxes(np.clip(self.corners, 0, np.tile(size, 2)), self.scores, self.classes)
        return cut[(cut.sizes > 0).all(axis=1) & (cut.sizes.prod(axis=1) > least_share * self.sizes.prod(axis=1))]

    def centred_in(self, window: np.ndarray) -> "Boxes":
        """Those whose centres lie in (left, top, right, bottom)."""
        centres = self.centres
        return self[((centres >= window[:2]) & (centres < window[2:])).all(axis=1)]
