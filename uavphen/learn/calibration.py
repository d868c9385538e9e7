"""Measure on validation images how a model is to be used: its confidence, and the resolutions that it suits."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import logit

from uavphen.detect.boxes import Boxes
from uavphen.detect.settings import ModelSettings, Precision, Slicing
from uavphen.detect.slicing import SlicedDetector
from uavphen.learn import metrics
from uavphen.learn.dataset import Dataset
from uavphen.learn.metrics import LOWEST_SCORE, Trial
from uavphen.learn.trials import reducing, run_trials
from uavphen.progress import Progress

_REDUCTIONS = (1, 1.5, 2, 3, 4, 5, 6, 8)
_VIEWS = (1, 0.75, 0.6, 0.5, 0.35, 0.25)  # the sizes at which the network may see organs, against those in validation
_LEAST_BOX_PX = 10  # for the network
_AP_GIVEN_UP, _ERROR_TAKEN_ON = 0.025, 0.01  # for a smaller and faster view
_COARSEST_BOX_PX = 6  # in the image
_LEAST_AP_KEPT = 0.8  # of the full resolution's, for a resolution to be of use
_MOST_PIXELS = 80_000_000  # of each set, for each resolution


def calibrate(model: Path, sets: list[Dataset], organ_size_m: float | None, progress: Progress) -> dict[str, Any]:
    """The measured part of a card. `model` must have none yet."""
    detector = SlicedDetector(model, ModelSettings(LOWEST_SCORE, precision=Precision.F32), Slicing())
    val = [one.only("val") for one in sets]
    by_set = [run_trials(detector, one, progress=progress) for one in val]
    trials = [trial for own in by_set for trial in own]
    confidence = round(metrics.unbiased_confidence(trials), 3)
    box_px, largest_px = Boxes.merge(one.boxes for one in val).typical_side, max(one.box_px for one in sets)
    card: dict[str, Any] = {
        "confidence": confidence,
        "figures": {one.name: _plain(metrics.figures(own, confidence)) for one, own in zip(val, by_set, strict=True)},
        "median_score": _score_range(trials, confidence),
        "typical_box_px": round(box_px, 1),
        "box_px": [round(0.7 * box_px), round(1.5 * largest_px)],
        "bf16_logit_shift": _bf16_shift(model, val, trials) if model.suffix == ".onnx" else None,
    }
    if organ_size_m is not None:
        rungs = _ladder(detector, list(map(_thinned, val)), box_px, confidence, progress)
        resolution = 1000 * organ_size_m / box_px
        card["box_px"][0] = round(0.7 * box_px * min(rung["scale"] / rung["reduction"] for rung in rungs))
        card["resolutions"] = [{"resolution_mm": round(resolution * rung["reduction"], 2), **rung} for rung in rungs]
        card["finest_mm"] = round(1000 * organ_size_m / max(largest_px, box_px), 2)
    return card


def _ladder(
    detector: SlicedDetector, val: list[Dataset], box_px: float, confidence: float, progress: Progress
) -> list[dict[str, Any]]:
    rungs: list[dict[str, Any]] = []
    for done, reduction in enumerate(one for one in _REDUCTIONS if one == 1 or box_px / one >= _COARSEST_BOX_PX):
        progress("Trying coarser images", done, len(_REDUCTIONS))
        scale, skill, trials = _best_view(detector, val, reduction, box_px)
        if rungs and not skill > _LEAST_AP_KEPT * rungs[0]["ap50"]:
            break
        shift, error = float(logit(confidence) - logit(metrics.unbiased_confidence(trials))), _error(trials)
        rung = {"reduction": reduction, "scale": scale, "logit_shift": shift, "ap50": skill, "counting_error": error}
        rungs.append(_plain(rung))
    return rungs


def _best_view(
    detector: SlicedDetector, val: list[Dataset], reduction: float, box_px: float
) -> tuple[float, float, list[Trial]]:
    """The least scale that is nearly as good as any, with its AP50 and its trials."""
    tried: list[tuple[float, float, list[Trial]]] = []
    for view in (one for one in _VIEWS if one == 1 or one * box_px >= _LEAST_BOX_PX):
        detector.slicing = Slicing(scale=round(view * reduction, 2))
        trials = [trial for one in val for trial in run_trials(detector, one, reducing(reduction))]
        skill = _skill(trials)
        is_as_good = (
            skill >= ap - _AP_GIVEN_UP and _error(trials) <= _error(own) + _ERROR_TAKEN_ON for _, ap, own in tried
        )
        if not all(is_as_good):
            break
        tried.append((detector.scale, skill, trials))
    return tried[-1]


def _skill(trials: list[Trial]) -> float:
    """AP50, or F1 where all labels are points."""
    if all(one.is_points for one in trials):
        return metrics.box_figures(trials, metrics.unbiased_confidence(trials))["f1"]
    return metrics.average_precisions(trials)["ap50"]


def _error(trials: list[Trial]) -> float:
    return metrics.count_errors(*metrics.counts(trials, metrics.unbiased_confidence(trials)))["counting_error"]


def _thinned(dataset: Dataset) -> Dataset:
    pixels = sum(math.prod(picture.size) for picture in dataset.pictures)
    return dataset.having(dataset.pictures[:: max(1, math.ceil(pixels / _MOST_PIXELS))])


def _score_range(trials: list[Trial], confidence: float) -> list[float] | None:
    counted = (one.found.scores[one.found.scores >= confidence] for one in trials)
    medians = [np.median(scores) for scores in counted if len(scores)]
    return np.percentile(medians, [2, 98]).round(2).tolist() if medians else None


def _bf16_shift(model: Path, val: list[Dataset], exact: list[Trial]) -> float | None:
    """The mean change of log-odds between scores of equal rank, over those near any usual confidence."""
    detector = SlicedDetector(model, ModelSettings(LOWEST_SCORE, precision=Precision.BF16), Slicing())
    if detector.provenance["precision"] != "bf16":
        return None
    rough = [trial for one in val for trial in run_trials(detector, one)]
    before, after = (-np.sort(-np.concatenate([one.found.scores for one in trials])) for trials in (exact, rough))
    ranks = np.flatnonzero(((before > 0.15) & (before < 0.6))[: len(after)])
    return round(float(np.mean(logit(after[ranks]) - logit(before[ranks]))), 4) if len(ranks) >= 50 else None


def _plain(figures: dict[str, Any]) -> dict[str, Any]:
    """As JSON can hold them."""
    return {name: round(value, 4) if math.isfinite(value) else None for name, value in figures.items()}
