"""What slicing needs of a model, whichever runtime is behind it."""

from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np

from uavphen.detect.boxes import Boxes

PAD_GREY = 114  # what Ultralytics pads with in training


@dataclass(frozen=True)
class TileBoxes:
    boxes: Boxes
    is_full: bool = False  # the model gave as many boxes as it can, so there may be more


class Detector(Protocol):
    @property
    def classes(self) -> dict[int, str]: ...

    @property
    def input_side(self) -> int | None:
        """The side of the largest square that fits the model's only input, or None if it takes any size."""

    @property
    def provenance(self) -> dict[str, Any]:
        """All that decides which boxes it gives."""

    def detect_tile(self, pixels: np.ndarray) -> TileBoxes:
        """Boxes on RGB pixels, which are never resized. Safe to call from several threads."""


def padded(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """A contiguous copy with grey added to the right and below."""
    below, right = height - pixels.shape[0], width - pixels.shape[1]
    return cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(PAD_GREY,) * 3)


def is_near_cap(scores: np.ndarray, cap: int) -> bool:
    """Whether plausible boxes nearly fill a head that gives at most `cap`."""
    return bool((scores >= 0.1).sum() >= 0.9 * cap)
