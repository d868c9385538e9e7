"""Detect on an image and its mirror images, for steadier scores where time matters little."""

import copy

import numpy as np

from uavphen.detect.boxes import Boxes
from uavphen.detect.heads import suppress_doubles
from uavphen.detect.merging import iou
from uavphen.detect.slicing import SlicedDetector

_SAME_IOU = 0.5


def detect_mirrored(detector: SlicedDetector, pixels: np.ndarray) -> Boxes:
    """Each box's score is its mean over the four views."""
    lenient, size, views = copy.copy(detector), np.array(pixels.shape[1::-1]), []
    lenient.confidence = detector.confidence / 5
    for across, down in ((1, 1), (-1, 1), (1, -1), (-1, -1)):
        found, signs = lenient.detect(np.ascontiguousarray(pixels[::down, ::across])), np.array([across, down])
        views.append(Boxes.around(found.centres * signs + size * (signs < 0), found.sizes, found.scores, found.classes))
    boxes, scores = suppress_doubles(Boxes.merge(views), _SAME_IOU), []
    for view in filter(len, views):
        overlaps = iou(boxes.corners[:, None], view.corners)
        is_own = (overlaps >= _SAME_IOU) & (overlaps == overlaps.max(axis=0))
        scores.append((is_own * view.scores).max(axis=1))
    steady = Boxes(boxes.corners, sum(scores, np.zeros(len(boxes))) / len(views), boxes.classes)
    return steady[steady.scores >= detector.confidence]
