"""Run any SAHI `DetectionModel`."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from uavphen.detect.boxes import Boxes
from uavphen.detect.cards import ModelFile
from uavphen.detect.detector import Detector, Map, TileBoxes, is_near_cap, padded
from uavphen.detect.heads import suppress_doubles
from uavphen.detect.settings import TORCH_CPU, ModelSettings

_USUAL_CAPS = (100, 300)  # torchvision's and Ultralytics'


class SahiDetector(Detector):
    """Tiles are padded to the model's input size, since it would otherwise enlarge them."""

    def __init__(self, model: Any, settings: ModelSettings, slice_size: int) -> None:
        self._model, self._iou, self.confidence = model, settings.iou, model.confidence_threshold
        self._lock = threading.Lock()  # a SAHI model keeps its last prediction as its state
        self.classes = {int(key): str(name) for key, name in (model.category_mapping or {}).items()}
        trained_at = getattr(model.model, "overrides", {}).get("imgsz")
        self.input_side = int(np.max(model.image_size or trained_at or slice_size))
        self.provenance = {"name": f"{type(model).__name__}({model.model_path})"}

    def detect_tiles(self, tiles: list[np.ndarray], confidence: float, run: Map) -> Iterator[TileBoxes]:
        return (self._detect(tile, confidence) for tile in tiles)

    def _detect(self, pixels: np.ndarray, confidence: float) -> TileBoxes:
        model, side = self._model, self.input_side
        with self._lock:
            own_confidence, model.confidence_threshold = model.confidence_threshold, confidence
            try:
                model.perform_inference(pixels.copy() if side is None else padded(pixels, side, side))
                model.convert_original_predictions(shift_amount=[0, 0], full_shape=None)
            finally:
                model.confidence_threshold = own_confidence
            found = model.object_prediction_list
        rows = np.array([[*one.bbox.to_xyxy(), one.score.value, one.category.id] for one in found]).reshape(-1, 6)
        boxes = self._named(
            Boxes(rows[:, :4], rows[:, 4], rows[:, 5].astype(int)), [one.category.name for one in found]
        )
        is_full = any(len(boxes) <= cap and is_near_cap(boxes.scores, cap) for cap in _USUAL_CAPS)
        return TileBoxes(suppress_doubles(boxes[boxes.scores >= confidence], self._iou), is_full)

    def _named(self, boxes: Boxes, names: list[str]) -> Boxes:
        self.classes.update(zip(boxes.classes.tolist(), map(str, names), strict=True))
        return boxes


class TorchvisionDetector(SahiDetector):
    """A .pth file of `uavphen train`. It takes tiles of any size, and numbers its classes after the background."""

    def __init__(self, file: ModelFile, settings: ModelSettings) -> None:
        from uavphen.detect.torchvision_models import through_sahi

        model = through_sahi(file.path, "cpu" if settings.device == TORCH_CPU else settings.device)
        super().__init__(model, settings, 0)
        self.classes, self.confidence, self.input_side = model.model.names, file.card.confidence, None
        self.provenance = file.provenance | {"iou": settings.iou, "precision": "f32"}

    def _named(self, boxes: Boxes, names: list[str]) -> Boxes:
        return replace(boxes, classes=boxes.classes - 1)[boxes.classes > 0]
