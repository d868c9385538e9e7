"""Make one box of an object that neighbouring slices both saw."""

import numpy as np
import shapely
from sahi.postprocess import _numpy_backend as sahi_arrays  # the public functions import torch to choose a backend
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from uavphen.detect.boxes import Boxes
from uavphen.detect.settings import MergeRule, Slicing

_TOUCH_PX = 2.0


def merge_slices(boxes: Boxes, slices: np.ndarray, size: np.ndarray, slicing: Slicing) -> Boxes:
    """`slices` (n, 4) is the slice that each box was found in, and `size` the image's width and height."""
    shapes = shapely.box(*boxes.corners.T)
    first, second = shapely.STRtree(shapes).query(shapes)
    first, second = first[first < second], second[first < second]
    alike = iou(boxes.corners[first], boxes.corners[second], of_smaller=True) >= min(slicing.merge_threshold, 0.5)
    halves = _are_halves(boxes.corners, slices, size, first, second)
    crowded = np.zeros(len(boxes), bool)
    crowded[first[alike | halves]] = crowded[second[alike | halves]] = True

    links = sparse.coo_array((np.ones(halves.sum()), (first[halves], second[halves])), shape=(len(boxes),) * 2)
    whole = _enclose(boxes[crowded], connected_components(links, directed=False)[1][crowded])
    return Boxes.merge([boxes[~crowded], _by_rule(whole, slicing)])


def _are_halves(
    corners: np.ndarray, slices: np.ndarray, size: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """Whether two boxes, one of them cut by a seam, coincide in the strip that their slices share."""
    is_seam = slices != np.array([0, 0, *size])
    is_cut = (is_seam & (np.abs(corners - slices) <= _TOUCH_PX)).any(axis=1)
    low = np.tile(np.maximum(slices[first, :2], slices[second, :2]), 2)
    high = np.tile(np.minimum(slices[first, 2:], slices[second, 2:]), 2)
    coincide = iou(np.clip(corners[first], low, high), np.clip(corners[second], low, high)) >= 0.6
    return coincide & (is_cut[first] | is_cut[second]) & (slices[first] != slices[second]).any(axis=1)


def _by_rule(boxes: Boxes, slicing: Slicing) -> Boxes:
    """SAHI's merging, across classes: one organ boxed as two classes is still one organ."""
    if not len(boxes):
        return boxes
    table = np.column_stack([boxes.corners, boxes.scores, boxes.classes])
    arguments = table, slicing.merge_metric.upper(), slicing.merge_threshold
    if slicing.merge is MergeRule.NMS:
        return boxes[np.array(sahi_arrays.nms_numpy(*arguments))]
    merge = sahi_arrays.nmm_numpy if slicing.merge is MergeRule.NMM else sahi_arrays.greedy_nmm_numpy
    groups = np.arange(len(boxes))
    for kept, others in merge(*arguments).items():
        groups[others] = kept
    return _enclose(boxes, groups)


def _enclose(boxes: Boxes, groups: np.ndarray) -> Boxes:
    """One box around each group, with the score and class of its best."""
    if not len(boxes):
        return boxes
    order = np.lexsort((-boxes.scores, groups))
    boxes, starts = boxes[order], np.unique(groups[order], return_index=True)[1]
    low, high = np.minimum.reduceat(boxes.corners[:, :2], starts), np.maximum.reduceat(boxes.corners[:, 2:], starts)
    return Boxes(np.hstack([low, high]), boxes.scores[starts], boxes.classes[starts])


def iou(a: np.ndarray, b: np.ndarray, of_smaller: bool = False) -> np.ndarray:
    both = np.clip(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0, None).prod(axis=-1)
    area_a, area_b = ((box[..., 2:] - box[..., :2]).prod(axis=-1) for box in (a, b))
    return both / np.maximum(np.minimum(area_a, area_b) if of_smaller else area_a + area_b - both, 1e-9)
