"""What slicing needs of a model, whichever runtime is behind it."""

import abc
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from uavphen.detect.boxes import Boxes
from uavphen.detect.images import read_image

PAD_GREY = 114  # what Ultralytics pads with in training
STRIDE = 32
Pixels = Any  # RGB bytes (height, width, 3): an array, or a tensor on the runtime's device
Map = Callable[..., Iterable[Any]]


@dataclass(frozen=True)
class TileBoxes:
    boxes: Boxes
    is_full: bool = False  # the model gave as many boxes as it can, so there may be more


class Detector(abc.ABC):
    """Safe to call from several threads."""

    classes: dict[int, str]
    provenance: dict[str, Any]  # all that decides which boxes it gives
    confidence: float = 0.3  # its own default
    logit_error: float = 0.0  # by which its precision moves the scores' log-odds
    input_side: int | None = None  # of the largest square that fits its only input, or None if it takes any size

    @abc.abstractmethod
    def detect_tiles(self, tiles: list[Pixels], confidence: float, run: Map) -> Iterable[TileBoxes]:
        """Boxes on tiles of one size, which are never resized. `run` is a `map` that may use other threads."""

    def read(self, path: Path) -> Pixels:
        """The pixels last only until this thread reads its next."""
        return read_image(path, borrow=True)

    def resized(self, pixels: Pixels, width: int, height: int) -> Pixels:
        return resized(pixels, width, height)

    def as_array(self, pixels: Pixels) -> np.ndarray:
        return np.asarray(pixels)


def resized(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    method = cv2.INTER_AREA if needs_averaging(pixels, width) else cv2.INTER_LINEAR
    return cv2.resize(pixels, (width, height), interpolation=method)


def needs_averaging(pixels: Pixels, width: int) -> bool:
    """Resizing by area is several times slower, and makes a difference only where pixels would be skipped."""
    return bool(width < 0.6 * pixels.shape[1])


def padded(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """A contiguous copy with grey added to the right and below."""
    below, right = height - pixels.shape[0], width - pixels.shape[1]
    return cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(PAD_GREY,) * 3)


def is_near_cap(scores: np.ndarray, cap: int) -> bool:
    """Whether plausible boxes nearly fill a head that gives at most `cap`."""
    return bool((scores >= 0.1).sum() >= 0.9 * cap)


def shifted(score: Any, logit_shift: float) -> Any:
    """A score, or an array of them, with that much added to its log-odds."""
    gain = np.exp(logit_shift)
    return score * gain / (1 + score * (gain - 1))


def rescored(boxes: Boxes, logit_shift: float) -> Boxes:
    return replace(boxes, scores=shifted(boxes.scores, logit_shift))
