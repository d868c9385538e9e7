"""Run a YOLO model with PyTorch. On a CUDA card, pixels are decoded there and only boxes come back."""

import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from torchvision.io import ImageReadMode, decode_jpeg
from torchvision.ops import batched_nms

from uavphen.detect.boxes import Boxes
from uavphen.detect.cards import ModelFile
from uavphen.detect.checkpoints import traced
from uavphen.detect.detector import PAD_GREY, STRIDE, Detector, Map, Pixels, TileBoxes, needs_averaging
from uavphen.detect.images import whole_jpeg
from uavphen.detect.settings import TORCH_CPU, ModelSettings, Precision
from uavphen.errors import InputError

_BATCH_PIXELS = {"cuda": 40 * 640**2, "cpu": 2 * 640**2}


class TorchDetector(Detector):
    def __init__(self, file: ModelFile, settings: ModelSettings) -> None:
        try:
            self._device = torch.empty(0, device="cpu" if settings.device == TORCH_CPU else settings.device).device
        except (RuntimeError, AssertionError) as error:
            raise InputError(
                f"PyTorch has no device {settings.device}. Install its CUDA build, or leave out --device."
            ) from error
        is_half = self._device.type == "cuda" and settings.precision is Precision.AUTO
        precision, facts = "fp16" if is_half else "f32", {"names.json": ""}
        with traced(file.path, file.sha256, str(self._device), precision).open("rb") as stream:
            self._network = torch.jit.load(stream, self._device, facts)
        self._iou, self._turn = settings.iou, threading.Lock()
        self.classes, self.confidence = dict(enumerate(json.loads(facts["names.json"]))), file.card.confidence
        self.provenance = file.provenance | {"iou": settings.iou, "precision": precision, "runtime": "torch"}

    def read(self, path: Path) -> Pixels:
        if (jpeg := whole_jpeg(path)) is not None:
            data = torch.frombuffer(jpeg, dtype=torch.uint8)
            with self._turn, suppress(RuntimeError):  # the usual reader takes more kinds, and says what is wrong
                return decode_jpeg(data, ImageReadMode.RGB, self._device).permute(1, 2, 0)
        return self._on_device(super().read(path))

    def resized(self, pixels: Pixels, width: int, height: int) -> Pixels:
        planes = self._on_device(pixels).permute(2, 0, 1)[None].float()
        mode = "area" if needs_averaging(pixels, width) else "bilinear"
        return functional.interpolate(planes, (height, width), mode=mode)[0].round().byte().permute(1, 2, 0)

    def as_array(self, pixels: Pixels) -> np.ndarray:
        return pixels.cpu().contiguous().numpy()

    def detect_tiles(self, tiles: list[Pixels], confidence: float, run: Map) -> Iterator[TileBoxes]:
        height, width = tiles[0].shape[:2]
        at_once = max(1, _BATCH_PIXELS[self._device.type] // (height * width))
        for first in range(0, len(tiles), at_once):
            batch = torch.stack([self._on_device(tile) for tile in tiles[first : first + at_once]])
            batch = functional.pad(batch, (0, 0, 0, -width % STRIDE, 0, -height % STRIDE), value=PAD_GREY)
            rows = self._boxes(batch, confidence)
            for tile in range(len(batch)):
                own = rows[rows[:, 6] == tile]
                yield TileBoxes(Boxes(own[:, :4], own[:, 4], own[:, 5].astype(int)))

    def _boxes(self, batch: torch.Tensor, confidence: float) -> np.ndarray:
        """Rows of corners, score, class and tile."""
        # Unoptimised, since TorchScript would otherwise compile for seconds at each new shape.
        with self._turn, torch.inference_mode(), torch.jit.optimized_execution(False):
            output = self._network(batch).transpose(1, 2)
            scores, classes = output[..., 4:].max(dim=2)
            tiles, anchors = where = (scores > confidence).nonzero(as_tuple=True)
            centres, sizes = output[tiles, anchors, :4].split(2, dim=1)
            corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1)
            kept = batched_nms(corners, scores[where], tiles * len(self.classes) + classes[where], self._iou)
            rows = torch.column_stack([corners, scores[where], classes[where], tiles])[kept]
        return rows.cpu().numpy().astype(float)

    def _on_device(self, pixels: Pixels) -> torch.Tensor:
        return pixels if torch.is_tensor(pixels) else torch.from_numpy(np.array(pixels)).to(self._device)
