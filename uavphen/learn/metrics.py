"""How well boxes agree with labels, and counts with true counts."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster
from scipy import stats

from uavphen.detect.boxes import Boxes
from uavphen.detect.merging import iou

LOWEST_SCORE = 0.01
_MATCH_IOU = 0.5


@dataclass(frozen=True)
class Trial:
    """One image's labels, and what a model found on it down to LOWEST_SCORE."""

    true: Boxes
    found: Boxes
    is_points: bool = False  # the true boxes' sizes mean nothing

    def of_class(self, kind: int) -> "Trial":
        return Trial(self.true[self.true.classes == kind], self.found[self.found.classes == kind], self.is_points)

    @cached_property
    def hits(self) -> np.ndarray:
        """Whether each box found has a label of its own, the best scores choosing first."""
        hits, true = np.zeros(len(self.found), bool), self.true
        is_free = np.ones(len(true), bool)
        for index in np.argsort(-self.found.scores) if len(true) else ():
            box = self.found.corners[index]
            if self.is_points:  # a point within the box, the nearer to its middle the better
                fit = 1 - (np.abs(true.centres - (box[:2] + box[2:]) / 2) / (box[2:] - box[:2])).max(axis=1)
            else:
                fit = iou(true.corners, box)
            best = np.argmax(fit := fit * is_free * (true.classes == self.found.classes[index]))
            if fit[best] >= _MATCH_IOU:
                hits[index], is_free[best] = True, False
        return hits


def figures(trials: Sequence[Trial], confidence: float) -> dict[str, float]:
    """All of them. A figure that the images leave undefined is NaN."""
    true, counted = counts(trials, confidence)
    totals = {"images": len(trials), "true": int(true.sum()), "counted": int(counted.sum())}
    return totals | average_precisions(trials) | box_figures(trials, confidence) | count_figures(true, counted)


def counts(trials: Sequence[Trial], confidence: float) -> tuple[np.ndarray, np.ndarray]:
    """True and counted, by image."""
    pairs = [(len(one.true), (one.found.scores >= confidence).sum()) for one in trials]
    true, counted = np.array(pairs, int).reshape(-1, 2).T
    return true, counted


def box_figures(trials: Sequence[Trial], confidence: float) -> dict[str, float]:
    true, counted = (column.sum() for column in counts(trials, confidence))
    hits = sum(one.hits[one.found.scores >= confidence].sum() for one in trials)
    precision, recall = _share(hits, counted), _share(hits, true)
    rates = {"omission_rate": 1 - recall, "error_rate": 1 - precision}
    return {"precision": precision, "recall": recall, "f1": _share(2 * hits, true + counted), **rates}


def count_errors(true: np.ndarray, counted: np.ndarray) -> dict[str, float]:
    """The relative counting error is the mean over the images that have organs."""
    misses, some = counted - true, true > 0
    error = _share((np.abs(misses[some]) / true[some]).sum(), some.sum())
    return {"counting_error": error, "counting_accuracy": 1 - error, "bias": _share(misses.sum(), true.sum())}


def count_figures(true: np.ndarray, counted: np.ndarray) -> dict[str, float]:
    """R² is about the line counted = true."""
    squares = ((counted - true) ** 2).sum()
    tests = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}
    with warnings.catch_warnings(action="ignore"):  # of constant counts, whose NaN says it all
        fit = {"rmse": _share(squares, len(true)) ** 0.5, "r2": 1 - _share(squares, len(true) * true.var())}
        fit |= {name: float(test(true, counted)[0]) if len(true) > 1 else np.nan for name, test in tests.items()}
    return count_errors(true, counted) | fit


def average_precisions(trials: Sequence[Trial]) -> dict[str, float]:
    """As COCO defines them, but with no cap on an image's boxes. Images labelled by points take no part."""
    trials = [one for one in trials if not one.is_points]
    if not any(len(one.true) for one in trials):
        return {"ap50": np.nan, "ap50_95": np.nan}
    evaluator = COCOeval_faster(_coco([one.true for one in trials]), _coco([one.found for one in trials]), "bbox")
    evaluator.params.maxDets = [max(1, *(len(one.found) for one in trials))]
    evaluator.params.areaRng, evaluator.params.areaRngLbl = [[0, 1e10]], ["all"]
    evaluator.evaluate()
    evaluator.accumulate()
    precision = evaluator.eval["precision"]  # (overlaps, recalls, classes, 1, 1)
    return {"ap50": float(precision[0][precision[0] >= 0].mean()), "ap50_95": float(precision[precision >= 0].mean())}


def unbiased_confidence(trials: Sequence[Trial]) -> float:
    """At which as many boxes are counted as there are labels."""
    scores = -np.sort(-np.concatenate([one.found.scores for one in trials]))
    true = sum(len(one.true) for one in trials)
    return float(scores[true - 1 : true + 1].mean()) if 0 < true <= len(scores) else LOWEST_SCORE


def _coco(images: list[Boxes]) -> Any:
    boxes = Boxes.merge(images)
    owners = np.repeat(np.arange(len(images)), list(map(len, images))).tolist()
    rectangles = np.hstack([boxes.corners[:, :2], boxes.sizes]).tolist()
    rows = zip(owners, boxes.classes.tolist(), rectangles, boxes.scores.tolist(), strict=True)
    annotations = [
        {"id": n, "image_id": image, "category_id": kind, "bbox": box, "area": box[2] * box[3], "score": score}
        for n, (image, kind, box, score) in enumerate(rows, 1)
    ]
    categories = [{"id": kind} for kind in np.unique(boxes.classes).tolist()]
    return COCO(
        {"images": [{"id": n} for n in range(len(images))], "annotations": annotations, "categories": categories}
    )


def _share(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else np.nan
