"""Run any SAHI `DetectionModel`."""

import threading
from typing import Any

import numpy as np

from uavphen.detect.boxes import Boxes
from uavphen.detect.detector import TileBoxes, is_near_cap, padded
from uavphen.detect.heads import suppress_doubles
from uavphen.detect.settings import ModelSettings

_USUAL_CAPS = (100, 300)  # torchvision's and Ultralytics'


class SahiDetector:
    """Tiles are padded to the model's input size, since it would otherwise enlarge them."""

    def __init__(self, model: Any, settings: ModelSettings, slice_size: int) -> None:
        self._model, self._iou = model, settings.iou
        self._confidence = model.confidence_threshold if settings.confidence is None else settings.confidence
        self._lock = threading.Lock()  # a SAHI model keeps its last prediction as its state
        self.classes = {int(key): str(name) for key, name in (model.category_mapping or {}).items()}
        trained_at = getattr(model.model, "overrides", {}).get("imgsz")
        self.input_side: int = int(np.max(model.image_size or trained_at or slice_size))
        self.provenance = {"name": f"{type(model).__name__}({model.model_path})", "confidence": self._confidence}

    def detect_tile(self, pixels: np.ndarray) -> TileBoxes:
        model = self._model
        with self._lock:
            own_confidence, model.confidence_threshold = model.confidence_threshold, self._confidence
            try:
                model.perform_inference(padded(pixels, self.input_side, self.input_side))
                model.convert_original_predictions(shift_amount=[0, 0], full_shape=None)
            finally:
                model.confidence_threshold = own_confidence
            found = model.object_prediction_list
            self.classes.update({int(one.category.id): str(one.category.name) for one in found})
        rows = np.array([[*one.bbox.to_xyxy(), one.score.value, one.category.id] for one in found]).reshape(-1, 6)
        boxes = Boxes(rows[:, :4], rows[:, 4], rows[:, 5].astype(int))
        is_full = any(len(boxes) <= cap and is_near_cap(boxes.scores, cap) for cap in _USUAL_CAPS)
        return TileBoxes(suppress_doubles(boxes[boxes.scores >= self._confidence], self._iou), is_full)
