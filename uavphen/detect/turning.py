"""Detect on an image in each of its quarter turns, for steadier boxes where time matters little."""

import numpy as np

from uavphen.detect.boxes import Boxes
from uavphen.detect.heads import suppress_doubles
from uavphen.detect.merging import iou
from uavphen.detect.slicing import SlicedDetector

_SAME_IOU = 0.5
_VIEWS = ((1, 1, False), (-1, -1, False), (-1, 1, True), (1, -1, True))  # the steps across and down; transposed


def detect_turned(detector: SlicedDetector, pixels: np.ndarray) -> Boxes:
    """Each box and its score are means over the four views, so a score may lie under the detector's confidence."""
    views = [_view(detector, pixels, *view) for view in _VIEWS]
    boxes = suppress_doubles(Boxes.merge(views), _SAME_IOU)
    scores, corners = np.zeros(len(boxes)), np.zeros((len(boxes), 4))
    for view in filter(len, views):
        overlaps = iou(boxes.corners[:, None], view.corners)
        own = ((overlaps >= _SAME_IOU) & (overlaps == overlaps.max(axis=0))) * view.scores
        scores += own.max(axis=1)
        corners += own.max(axis=1, keepdims=True) * view.corners[own.argmax(axis=1)]
    seen = scores > 0
    return Boxes(corners[seen] / scores[seen, None], scores[seen] / len(views), boxes.classes[seen])


def _view(detector: SlicedDetector, pixels: np.ndarray, across: int, down: int, is_transposed: bool) -> Boxes:
    flipped, signs, axes = pixels[::down, ::across], np.array([across, down]), [1, 0] if is_transposed else [0, 1]
    found = detector.detect(np.ascontiguousarray(flipped.transpose(*axes, 2)))
    centres = found.centres[:, axes] * signs + np.array(pixels.shape[1::-1]) * (signs < 0)
    return Boxes.around(centres, found.sizes[:, axes], found.scores, found.classes)
