"""Notice a flight that lies shifted against its plots, or against another flight of the same field."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely
from affine import Affine
from rasterio import features
from scipy import ndimage, signal
from scipy.special import xlogy

_REACH_M = 2.0
_LEAST_M = 0.1  # RTK surveys differ by less, and it moves few organs
_CLEAR = 8.0  # standard deviations of a match by chance
_REFERENCES = 3  # flights to try as the one that the others are held against
_MOST_CELLS = 4_000_000


@dataclass(frozen=True)
class Pattern:
    """Where a flight found organs, and where it looked."""

    xy: np.ndarray
    covered: shapely.Geometry


def against_plots(pattern: Pattern, plots: np.ndarray) -> np.ndarray | None:
    """The move (east, north) that would put the bare alleys between the plots, or None if they lie there."""
    canvas = _Canvas(pattern.covered.bounds)
    organs, covered, in_plots = canvas.count(pattern.xy), canvas.mask([pattern.covered]), canvas.mask(plots)
    inside, area = (np.round(canvas.correlate(in_plots, image)).clip(0) for image in (organs, covered))
    outside, rest = (organs.sum() - inside).clip(0), (covered.sum() - area).clip(0)
    density, other = inside / np.maximum(area, 1), outside / np.maximum(rest, 1)
    even = xlogy(organs.sum(), organs.sum() / max(covered.sum(), 1))
    gain = np.where(density > 2 * other, xlogy(inside, density) + xlogy(outside, other) - even, 0)
    # Rows leave bare margins on both sides of a plot, so a move must also beat its opposite.
    return canvas.best(gain, lambda at, zero: gain[at] - max(gain[zero], gain[::-1, ::-1][at]) > 30 + 0.3 * gain[at])


def against_each_other(patterns: list[Pattern]) -> list[np.ndarray | None]:
    """Each flight's move onto where most of them lie, or None if it lies there or nothing can be said."""
    matched: dict[int, np.ndarray] = {}
    for reference in sorted(patterns, key=lambda one: -len(one.xy))[:_REFERENCES]:
        found = [np.zeros(2) if one is reference else _against_flight(one, reference) for one in patterns]
        matched = max(matched, {index: move for index, move in enumerate(found) if move is not None}, key=len)
        if 2 * len(matched) > len(patterns):
            break
    moves = np.array(list(matched.values()))
    moves -= moves[np.linalg.norm(moves[:, None] - moves, axis=2).sum(axis=1).argmin()]
    needed = {index: move for index, move in zip(matched, moves, strict=True) if np.hypot(*move) >= _LEAST_M}
    return [needed.get(index) for index in range(len(patterns))]


def _against_flight(pattern: Pattern, reference: Pattern) -> np.ndarray | None:
    """The move (east, north) that would lay a flight's pattern of organs on the reference's; None if none would."""
    shared = pattern.covered.envelope & reference.covered.envelope
    if shared.area == 0:
        return None
    canvas = _Canvas(shared.bounds)

    def detail(one: Pattern) -> np.ndarray:
        organs, covered = canvas.count(one.xy), canvas.mask([one.covered])
        around = [ndimage.uniform_filter(image, int(2 / canvas.step) + 2) for image in (organs * covered, covered)]
        return ndimage.gaussian_filter((organs - around[0] / np.maximum(around[1], 1e-6)) * covered, 1)

    fixed, moving = detail(reference), detail(pattern)
    chance = np.sqrt(2 * np.pi * (fixed**2).sum() * (moving**2).sum() / fixed.size) + 1e-12
    match = canvas.correlate(fixed, moving) / chance
    if match.max() < _CLEAR:
        return None
    move = canvas.best(match, lambda at, zero: match[at] > 1.3 * match[zero])
    return np.zeros(2) if move is None else move


class _Canvas:
    """A raster whose rows run north, with room to shift in."""

    def __init__(self, bounds: tuple[float, float, float, float]) -> None:
        low, high = np.reshape(bounds, (2, 2)) + np.array([[-_REACH_M], [_REACH_M]])
        self.step = max(0.04, float(np.prod(high - low) / _MOST_CELLS) ** 0.5)
        self._low, self._shape = low, tuple(np.ceil((high - low) / self.step).astype(int)[::-1].tolist())
        self._reach = int(_REACH_M / self.step)

    def count(self, xy: np.ndarray) -> np.ndarray:
        cells = (xy - self._low)[:, ::-1] / self.step
        return np.histogramdd(cells, self._shape, [(0, side) for side in self._shape])[0]

    def mask(self, shapes: np.ndarray | list[shapely.Geometry]) -> np.ndarray:
        transform = Affine(self.step, 0, self._low[0], 0, self.step, self._low[1])
        return features.geometry_mask(shapes, self._shape, transform, invert=True).astype(float)

    def correlate(self, fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
        """Their product's sum, for each move of the second."""
        return signal.correlate(np.pad(fixed, self._reach), moving, "valid", "fft")

    def best(self, score: np.ndarray, is_convincing: Callable[[tuple, tuple], bool]) -> np.ndarray | None:
        """Plots and rows repeat, so of the moves that score nearly best, the shortest."""
        moves = (np.indices(score.shape) - self._reach) * self.step
        is_peak = (score == ndimage.maximum_filter(score, 5)) & (score >= 0.9 * score.max())
        at = np.unravel_index(np.where(is_peak, np.hypot(*moves), np.inf).argmin(), score.shape)
        move = np.array([moves[1][at], moves[0][at]])
        return move if np.hypot(*move) >= _LEAST_M and is_convincing(at, (self._reach,) * 2) else None
