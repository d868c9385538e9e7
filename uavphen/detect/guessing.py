"""Estimate the resolution of plain images from the size of their organs, where it is not the model's own."""

import copy
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from uavphen.detect.boxes import Boxes
from uavphen.detect.images import middle, read_image
from uavphen.detect.slicing import SlicedDetector
from uavphen.errors import DamagedImageError

SAMPLES = 6
_SCALES = (0.2, 0.33, 0.55, 1.8, 3.0, 5.0)
_SIDE_PX = 512  # of a sample, as the network sees it
_LEAST_BOXES = 8
_GAIN = 1.3  # of another scale over the images as they are


def samples_of(files: Sequence[Path]) -> Iterable[np.ndarray]:
    for index in np.unique(np.linspace(0, len(files) - 1, SAMPLES).astype(int)):
        with suppress(DamagedImageError):
            yield read_image(files[index])


def suit_by_organs(detector: SlicedDetector, images: Iterable[np.ndarray]) -> list[str]:
    """Suit the detector to these images, unless its settings say how. Gives a note if that changed anything."""
    card = detector.card
    if not (card.ladder and card.typical_box_px and card.box_px) or detector.slicing.scale or detector.resolution:
        return []
    crops = [middle(image, round(_SIDE_PX / min(_SCALES))).copy() for image in images]
    usual, (least, most) = card.typical_box_px, card.box_px
    side, evidence, score = _look(detector, crops, 1)
    if not crops or (0.7 * usual <= side <= most and score >= (card.median_score or [0])[0]):
        return []
    looks = {scale: _look(detector, crops, scale) for scale in _SCALES}
    enough = evidence / _GAIN if side > most else evidence * _GAIN  # organs that are too large are boxed in parts
    fitting = [look for scale, look in looks.items() if least <= look[0] * scale <= most and look[1] > enough]
    if not fitting:
        return []
    side, rungs = max(fitting, key=lambda look: look[1])[0], card.ladder.rungs
    detector.suit(min(rungs[0].resolution_mm * usual / side, rungs[-1].resolution_mm))
    return [
        f"The organs seem to be about {side:.0f} px long, against {usual:.0f} px in the model's validation, so the "
        f"images were scaled by {detector.scale:g}. This is an estimate: give --resolution if you know it, or --scale."
    ]


def _look(detector: SlicedDetector, crops: list[np.ndarray], scale: float) -> tuple[float, float, float]:
    """Of the boxes found: the typical side, the sum a pixel of the scores beyond the confidence, the median score."""
    trial = copy.copy(detector)
    trial.slicing, trial.confidence = replace(detector.slicing, scale=scale), detector.model.confidence
    parts = [middle(crop, round(_SIDE_PX / scale)) for crop in crops]
    boxes = Boxes.merge(map(trial.detect, parts))
    if len(boxes) < _LEAST_BOXES:
        return np.nan, 0.0, 0.0
    evidence = (boxes.scores - trial.confidence).sum() / sum(part.size for part in parts)
    return boxes.typical_side, float(evidence), float(np.median(boxes.scores))
