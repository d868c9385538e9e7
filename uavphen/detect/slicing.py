"""Sliced inference: a large image through a model that takes small ones."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np
from sahi.slicing import get_slice_bboxes

from uavphen.detect.boxes import Boxes
from uavphen.detect.cards import find_model
from uavphen.detect.detector import Detector
from uavphen.detect.merging import merge_slices
from uavphen.detect.openvino_runtime import STRIDE, OpenVinoDetector
from uavphen.detect.sahi_runtime import SahiDetector
from uavphen.detect.settings import ModelSettings, Slicing, cores

CONTEXT_PX = 8  # at least this much is seen beyond a window
_SEAM_SLACK_PX = 4  # two slices place one organ a little differently, and one of them must keep it
_LEAST_SIDE_PX = 128


class SlicedDetector:
    """A model with its slicing. Slices of all images share one thread a core."""

    def __init__(self, model: Any, settings: ModelSettings, slicing: Slicing) -> None:
        """`model` is a shipped model's name, an .onnx or .pt file, or a SAHI `DetectionModel`."""
        self.slicing = slicing
        self.model: Detector = (
            SahiDetector(model, settings, slicing.slice_size)
            if hasattr(model, "perform_inference")
            else OpenVinoDetector(find_model(model), settings)
        )
        self._threads = ThreadPoolExecutor(cores())

    @property
    def provenance(self) -> dict[str, Any]:
        return self.model.provenance | asdict(self.slicing)

    def detect(self, pixels: np.ndarray) -> Boxes:
        """Boxes on RGB pixels (height, width, 3) of any size."""
        scaled, scale = _resized(pixels, self.slicing.scale)
        side = min(self.slicing.slice_size, self.model.input_side or self.slicing.slice_size)
        return self._sliced(scaled, side, self._threads.map, self.slicing.whole_frame).moved(scale=1 / scale)

    def detect_window(self, pixels: np.ndarray, window: np.ndarray) -> Boxes:
        """The boxes whose centres lie in (left, top, right, bottom), in the whole image's pixels."""
        # On the network's own lattice, an organ gets the same score wherever the window happens to start.
        left, top = start = np.maximum(window[:2] - CONTEXT_PX, 0) // STRIDE * STRIDE
        right, bottom = -(-(window[2:] + CONTEXT_PX) // STRIDE) * STRIDE
        return self.detect(pixels[top:bottom, left:right]).moved(start).centred_in(window)

    def join(self, found: list[Boxes], slices: np.ndarray, size: np.ndarray, overview: Boxes | None = None) -> Boxes:
        """The boxes of an image of (width, height), from those of each slice that `lay_out` gave."""
        # Each organ gets one chance: keeping what either slice finds would overcount along the seams.
        found = [boxes.centred_in(core) for boxes, core in zip(found, slice_cores(slices), strict=True)]
        found.append(overview or Boxes.empty())
        origins = np.repeat(np.vstack([slices, [0, 0, *size]]), list(map(len, found)), axis=0)
        return merge_slices(Boxes.merge(found), origins, size, self.slicing)

    def _sliced(self, pixels: np.ndarray, side: int, run: Any = map, whole_frame: bool = False) -> Boxes:
        size = np.array(pixels.shape[1::-1])
        overlap = min(round(self.slicing.overlap * self.slicing.slice_size), side * 3 // 4)
        slices = lay_out(size, side, overlap, shrink=self.model.input_side is None)
        found = list(run(lambda s: self._one_slice(pixels[s[1] : s[3], s[0] : s[2]]).moved(s[:2]), slices))
        if len(slices) == 1:
            return found[0]
        overview = Boxes.empty()
        if whole_frame:
            reduced, scale = _resized(pixels, side / size.max())
            overview = self._one_slice(reduced).moved(scale=1 / scale)
        return self.join(found, slices, size, overview)

    def _one_slice(self, pixels: np.ndarray) -> Boxes:
        found = self.model.detect_tile(pixels)
        if found.is_full and max(pixels.shape) > _LEAST_SIDE_PX:
            return self._sliced(pixels, max(pixels.shape) * 2 // 3)
        return found.boxes.clipped((pixels.shape[1], pixels.shape[0]))


def lay_out(size: np.ndarray, side: int, overlap: int, shrink: bool = True) -> np.ndarray:
    """Slices (n, 4) over an image of (width, height). With `shrink` they are no larger than covering it takes."""

    def length(extent: int) -> int:
        count = max(1, math.ceil((extent - overlap) / (side - overlap)))
        return min(side, math.ceil((overlap + (extent - overlap) / count) / STRIDE) * STRIDE) if shrink else side

    width, height = (max(length(extent), overlap + 1) for extent in size.tolist())
    ratios = (overlap + 0.5) / height, (overlap + 0.5) / width
    return np.array(get_slice_bboxes(int(size[1]), int(size[0]), height, width, False, *ratios))


def slice_cores(slices: np.ndarray, slack: float = _SEAM_SLACK_PX) -> np.ndarray:
    """Each slice up to the middle of its overlaps, and `slack` beyond."""
    inner = np.empty(slices.shape)
    for axis in (0, 1):
        starts, first, place = np.unique(slices[:, axis], return_index=True, return_inverse=True)
        seams = np.array([-np.inf, *(starts[1:] + slices[first[:-1], axis + 2]) / 2, np.inf])
        inner[:, axis], inner[:, axis + 2] = seams[place] - slack, seams[place + 1] + slack
    return inner


def _resized(pixels: np.ndarray, factor: float) -> tuple[np.ndarray, np.ndarray]:
    """The image, and the exact scale (x, y) that whole pixels allowed."""
    size = np.array(pixels.shape[1::-1])
    wanted = np.maximum(np.round(size * factor), 1).astype(int)
    if factor != 1:
        pixels = cv2.resize(pixels, wanted.tolist(), interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR)
    return pixels, wanted / size
