"""From a network's output to boxes."""

import enum

import cv2
import numpy as np

from uavphen.detect.boxes import Boxes
from uavphen.detect.detector import TileBoxes, is_near_cap


class Head(enum.Enum):
    ANCHORS = enum.auto()  # (4 + classes, anchors): centre and size in pixels, then a score a class
    TOP_BOXES = enum.auto()  # (cap, 6): corners in pixels, score, class
    QUERIES = enum.auto()  # RT-DETR's (cap, 6): centre and size as shares of the input, score, class
    QUERY_SCORES = enum.auto()  # older RT-DETR exports' (cap, 4 + classes)


def decode(head: Head, output: np.ndarray, size: tuple[int, int], confidence: float, iou: float) -> TileBoxes:
    """Boxes over `confidence`, without doubles. `size` is the input's width and height."""
    rows = output.T if head is Head.ANCHORS else output
    has_class_scores = head in (Head.ANCHORS, Head.QUERY_SCORES)
    scores = rows[:, 4:].max(axis=1) if has_class_scores else rows[:, 4]
    rows, scores = rows[scores > confidence].astype(float), scores[scores > confidence].astype(float)
    classes = rows[:, 4:].argmax(axis=1) if has_class_scores else rows[:, 5].astype(int)
    if head is Head.TOP_BOXES:
        boxes = Boxes(rows[:, :4], scores, classes)
    else:
        unit = 1 if head is Head.ANCHORS else np.array(size)
        boxes = Boxes.around(rows[:, :2] * unit, rows[:, 2:4] * unit, scores, classes)
    is_full = head is not Head.ANCHORS and is_near_cap(scores, len(output))
    return TileBoxes(suppress_doubles(boxes, iou), is_full)


def suppress_doubles(boxes: Boxes, iou: float) -> Boxes:
    """Non-maximum suppression within each class. Even the heads that are meant to need none give doubles."""
    rectangles = np.hstack([boxes.corners[:, :2], boxes.sizes])
    kept = cv2.dnn.NMSBoxesBatched(rectangles, boxes.scores.astype("f4"), boxes.classes.astype("i4"), 0, iou)
    return boxes[np.array(kept, dtype=int)]
