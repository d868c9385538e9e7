"""Training samples: square crops of the labelled images, as another flight might have seen them."""

import functools
import itertools
import math

import cv2
import numpy as np

from uavphen.detect.boxes import Boxes
from uavphen.detect.detector import PAD_GREY
from uavphen.detect.exif import read_upright
from uavphen.learn.appearance import vary
from uavphen.learn.dataset import LEAST_VISIBLE, Dataset, Picture
from uavphen.learn.occlusion import occlude
from uavphen.learn.recipe import Recipe

_BOX_PX = (11, 80)  # the sizes at which every source's typical organ is shown
_LEAST_SCALE = 0.4  # a small network that learns a wider range of sizes is worse at all of them
_COARSEST_BOX_PX = 8
_FREE_TURNS = 0.5  # the share of rotations that are by any angle; quarter turns keep boxes exact
_CACHE_BYTES = 2_000_000_000


class Sampler:
    """Sample number n is always the same, so a resumed run goes on as if it had never stopped."""

    def __init__(self, sets: list[Dataset], recipe: Recipe) -> None:
        sources = [(one, name) for one in sets for name in sorted({picture.source for picture in one.pictures})]
        sets = [one.having(picture for picture in one.pictures if picture.source == name) for one, name in sources]
        self._sets, self._recipe, self._names = sets, recipe, frozenset(recipe.augmentations)
        self._box_px = [np.nan_to_num(one.box_px, nan=32) for one in sets]
        self._areas = [np.array([math.prod(picture.size) for picture in one.pictures], float) for one in sets]
        weights = np.sqrt([len(one.boxes) + 1 for one in sets])  # a small source gets more than its share
        self._shares = weights / weights.sum()
        largest = max(areas.max() for areas in self._areas)
        self._read = functools.lru_cache(max(2, int(_CACHE_BYTES / 3 / largest)))(read_upright)

    def __reduce__(self) -> tuple[type, tuple]:
        return Sampler, (self._sets, self._recipe)  # for loader processes, each with a cache of its own

    def __getitem__(self, number: int) -> tuple[np.ndarray, Boxes]:
        random = np.random.default_rng([self._recipe.seed, number])
        side, (picture, scale, detail) = self._recipe.crop, self._view(random)
        canvas, found = np.empty((side, side, 3), np.uint8), []
        for left, top, right, bottom in self._cells(min(picture.size) * scale, random):
            cell = canvas[top:bottom, left:right]
            placing = self._placing(picture.size, np.array(cell.shape[1::-1]), scale, random)
            cell[:] = vary(_warped(self._read(picture.path), placing, cell.shape[1::-1], detail), self._names, random)
            boxes = _carried(picture.boxes, placing, cell.shape[1::-1])
            boxes = occlude(cell, boxes, random) if "occlusion" in self._names else boxes
            found.append(boxes.moved(np.array([left, top])))
            picture, scale, detail = self._view(random)  # or large organs would teach it to pass over small neighbours
        return canvas, Boxes.merge(found)

    def _view(self, random: np.random.Generator) -> tuple[Picture, float, float]:
        which = random.choice(len(self._sets), p=self._shares)
        areas = self._areas[which]
        picture = self._sets[which].pictures[random.choice(len(areas), p=areas / areas.sum())]
        return picture, *self._scale(self._box_px[which], random)

    def _scale(self, box_px: float, random: np.random.Generator) -> tuple[float, float]:
        """How much to enlarge, and how much to reduce before that, as a higher flight would."""
        scale, lot = 1.0, random.random()
        if "scale" in self._names and lot > 0.2:
            low, high = (
                (0.7, 1.4) if lot < 0.6 else np.maximum(np.array(_BOX_PX) / box_px, [min(_LEAST_SCALE, 40 / box_px), 0])
            )
            scale = _log_uniform(low, high, random)
        detail = min(scale, 1.0)
        if "coarse" in self._names and random.random() < 0.3:
            detail = _log_uniform(min(_COARSEST_BOX_PX / box_px, detail), detail, random)
        return scale, detail

    def _cells(self, image_side: float, random: np.random.Generator) -> list[tuple[int, int, int, int]]:
        """The parts of the sample, each of which shows another image."""
        side = self._recipe.crop
        count = max(min(math.ceil(side / image_side), 4), 1 + (random.random() < 0.5)) if "mosaic" in self._names else 1
        columns, rows = (
            itertools.pairwise([0, *((np.arange(1, count) + shifts) * side / count).astype(int).tolist(), side])
            for shifts in random.uniform(-0.4, 0.4, (2, count - 1)) * (count == 2)
        )
        return [(left, top, right, bottom) for (left, right), (top, bottom) in itertools.product(columns, rows)]

    def _placing(
        self, size: tuple[int, int], cell: np.ndarray, scale: float, random: np.random.Generator
    ) -> np.ndarray:
        """The affine map (2, 3) from an image's pixels to a cell's."""
        flips = [-1 if name in self._names and random.random() < 0.5 else 1 for name in ("hflip", "vflip")]
        linear = np.diag(flips) * float(scale)
        if self._names & {"rotation", "quarter-turns"}:
            is_free = "rotation" in self._names and random.random() < _FREE_TURNS
            angle = random.uniform(0, 2 * np.pi) if is_free else random.integers(4) * np.pi / 2
            linear = np.round([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]], 9) @ linear
        if "shear" in self._names:
            linear = (np.eye(2) + random.uniform(-0.15, 0.15, (2, 2)) * (1 - np.eye(2))) @ linear
        extent = np.array(size, float)
        reach = np.minimum(np.abs(np.linalg.inv(linear)) @ cell, extent) / 2
        centre = random.uniform(reach / 2, extent - reach / 2)  # beyond the limits below, so that edges get their turn
        if "translation" not in self._names:
            centre = (centre // (2 * reach) + 0.5) * 2 * reach
        centre = np.clip(centre, reach, extent - reach)
        return np.column_stack([linear, np.round(cell / 2 - linear @ centre)])


def _log_uniform(low: float, high: float, random: np.random.Generator) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _warped(pixels: np.ndarray, placing: np.ndarray, cell: tuple[int, ...], detail: float) -> np.ndarray:
    """Only the part that shows is reduced to `detail`, by area as a camera's pixels would."""
    corners = np.array([[0, 0], [cell[0], 0], [0, cell[1]], cell]) - placing[:, 2]
    seen, size = corners @ np.linalg.inv(placing[:, :2]).T, np.array(pixels.shape[1::-1])
    low = np.clip(seen.min(axis=0) - 2 / detail, 0, size - 1).astype(int)
    high = np.clip(seen.max(axis=0) + 2 / detail, low + 1, size).astype(int)
    reduced = np.maximum(np.round((high - low) * detail), 1).astype(int)
    part = cv2.resize(pixels[low[1] : high[1], low[0] : high[0]], reduced.tolist(), interpolation=cv2.INTER_AREA)
    linear = placing[:, :2] * (high - low) / reduced
    shift = placing[:, :2] @ low + placing[:, 2] + linear.sum(axis=1) / 2 - 0.5  # OpenCV counts from pixel centres
    return cv2.warpAffine(part, np.column_stack([linear, shift]), cell, borderValue=(PAD_GREY,) * 3)


def _carried(boxes: Boxes, placing: np.ndarray, cell: tuple[int, ...]) -> Boxes:
    """Each box goes as the ellipse within it: its corners would make a turned box far too large."""
    linear = placing[:, :2]
    centres, sizes = boxes.centres @ linear.T + placing[:, 2], np.sqrt(boxes.sizes**2 @ (linear**2).T)
    return Boxes.around(centres, sizes, boxes.scores, boxes.classes).clipped(cell, LEAST_VISIBLE)
