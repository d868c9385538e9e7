"""Sliced inference: a large image through a model that takes small ones."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

import numpy as np
from sahi.slicing import get_slice_bboxes

from uavphen.detect.boxes import Boxes
from uavphen.detect.cards import Card, ModelFile, find_model
from uavphen.detect.detector import STRIDE, Detector, Map, Pixels, rescored, shifted
from uavphen.detect.merging import merge_slices
from uavphen.detect.openvino_runtime import OpenVinoDetector
from uavphen.detect.sahi_runtime import SahiDetector, TorchvisionDetector
from uavphen.detect.settings import ModelSettings, Slicing
from uavphen.detect.workers import require_torch
from uavphen.threads import cores

CONTEXT_PX = 8  # at least this much is seen beyond a window
_SEAM_SLACK_PX = 4  # two slices place one organ a little differently, and one of them must keep it
_LEAST_SIDE_PX = 128
_USUAL_OVERLAP, _ORGANS_IN_OVERLAP = 0.1, 1.5


class SlicedDetector:
    """A model with its slicing. Slices of all images share one thread a core."""

    def __init__(self, model: Any, settings: ModelSettings, slicing: Slicing) -> None:
        """`model` is a shipped model's name, a model file, or a SAHI `DetectionModel`."""
        self.slicing, self.settings = slicing, settings
        self._file = None if hasattr(model, "perform_inference") else find_model(model)
        self.model = _runtime(self._file, settings) if self._file else SahiDetector(model, settings, slicing.slice_size)
        self.card = self._file.card if self._file else Card()
        self.confidence = self.model.confidence if settings.confidence is None else settings.confidence
        self._threads = ThreadPoolExecutor(cores())
        self.resolution: float | None = None
        self._suited = 1.0, 0.0
        if settings.resolution is not None:
            self.suit(settings.resolution)

    @property
    def scale(self) -> float:
        return self.slicing.scale or self._suited[0]

    @property
    def overlap_px(self) -> int:
        """By default, enough for an organ on a seam to show whole in one slice."""
        if self.slicing.overlap is not None:
            return round(self.slicing.overlap * self.slicing.slice_size)
        usual = round(_USUAL_OVERLAP * self.slicing.slice_size)
        if not (self.resolution and self.card.ladder and self.card.typical_box_px):
            return usual
        organ_px = self.card.typical_box_px * self.card.ladder.rungs[0].resolution_mm / self.resolution * self.scale
        return min(usual, round(_ORGANS_IN_OVERLAP * organ_px))

    @property
    def provenance(self) -> dict[str, Any]:
        used = {"confidence": self.confidence, "scale": self.scale, "logit_shift": self._suited[1]}
        return (
            self.model.provenance | asdict(self.slicing) | used | {"overlap": self.overlap_px / self.slicing.slice_size}
        )

    def suit(self, resolution_mm: float, altitude_m: float | None = None) -> None:
        """From now on, scale pixels and scores as the model's card says for this resolution. Settings come first."""
        self.resolution = self.settings.resolution or float(f"{resolution_mm:.2g}")
        if self._file and self.card.ladder and self.slicing.scale is None:
            self._suited = self.card.ladder.suit(self._file.name, self.resolution, altitude_m)

    def detect(self, pixels: Pixels) -> Boxes:
        """Boxes on RGB pixels (height, width, 3) of any size."""
        scaled, scale = self._resized(pixels, self.scale)
        side = min(self.slicing.slice_size, self.model.input_side or self.slicing.slice_size)
        return self._sliced(scaled, side, self._threads.map, self.slicing.whole_frame).moved(scale=1 / scale)

    def detect_window(self, pixels: Pixels, window: np.ndarray) -> Boxes:
        """The boxes whose centres lie in (left, top, right, bottom), in the whole image's pixels."""
        # On the network's own lattice, an organ gets the same score wherever the window happens to start.
        step, context = STRIDE / self.scale, CONTEXT_PX / min(self.scale, 1)
        left, top = start = np.round(np.maximum(window[:2] - context, 0) // step * step).astype(int)
        right, bottom = np.round(np.ceil((window[2:] + context) / step) * step).astype(int)
        return self.detect(pixels[top:bottom, left:right]).moved(start).centred_in(window)

    def join(self, found: list[Boxes], slices: np.ndarray, size: np.ndarray, overview: Boxes | None = None) -> Boxes:
        """The boxes of an image of (width, height), from those of each slice that `lay_out` gave."""
        # Each organ gets one chance: keeping what either slice finds would overcount along the seams.
        found = [boxes.centred_in(core) for boxes, core in zip(found, slice_cores(slices), strict=True)]
        found.append(overview or Boxes.empty())
        origins = np.repeat(np.vstack([slices, [0, 0, *size]]), list(map(len, found)), axis=0)
        return merge_slices(Boxes.merge(found), origins, size, self.slicing)

    def _sliced(self, pixels: Pixels, side: int, run: Map = map, whole_frame: bool = False) -> Boxes:
        size = _size(pixels)
        overlap = min(self.overlap_px, side * 3 // 4)
        slices = lay_out(size, side, overlap, shrink=self.model.input_side is None)
        found = self._tiles([pixels[top:bottom, left:right] for left, top, right, bottom in slices.tolist()], run)
        if len(slices) == 1:
            return found[0]
        overview = Boxes.empty()
        if whole_frame:
            reduced, scale = self._resized(pixels, side / size.max())
            overview = self._tiles([reduced], run)[0].moved(scale=1 / scale)
        return self.join(
            [boxes.moved(at) for boxes, at in zip(found, slices[:, :2], strict=True)], slices, size, overview
        )

    def _tiles(self, tiles: list[Pixels], run: Map) -> list[Boxes]:
        shift = self._suited[1] - self.model.logit_error
        return [
            self._sliced(tile, max(tile.shape) * 2 // 3)
            if found.is_full and max(tile.shape) > _LEAST_SIDE_PX
            else rescored(found.boxes, shift).clipped(_size(tile))
            for tile, found in zip(
                tiles, self.model.detect_tiles(tiles, shifted(self.confidence, -shift), run), strict=True
            )
        ]

    def _resized(self, pixels: Pixels, factor: float) -> tuple[Pixels, np.ndarray]:
        """The image, and the exact scale (x, y) that whole pixels allowed."""
        if factor == 1:
            return pixels, np.ones(2)
        size = _size(pixels)
        wanted = np.maximum(np.round(size * factor), 1).astype(int)
        # A small image would be padded to whole strides, and the grey raises all its scores a little.
        whole = np.round(wanted / STRIDE).astype(int) * STRIDE
        wanted = np.where((whole <= self.slicing.slice_size) & (np.abs(whole / wanted - 1) < 0.07), whole, wanted)
        return self.model.resized(pixels, *wanted.tolist()), wanted / size


def _runtime(file: ModelFile, settings: ModelSettings) -> Detector:
    if file.path.suffix.lower() == ".pth":
        require_torch(str(file.path))
        return TorchvisionDetector(file, settings)
    if settings.needs_torch:
        require_torch(f"--device {settings.device}")
        from uavphen.detect.torch_runtime import TorchDetector

        return TorchDetector(file, settings)
    return OpenVinoDetector(file, settings)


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


def _size(pixels: Pixels) -> np.ndarray:
    return np.array([pixels.shape[1], pixels.shape[0]])
