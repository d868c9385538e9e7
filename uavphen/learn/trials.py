"""Run a model over labelled images."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from uavphen.detect.exif import read_upright
from uavphen.detect.slicing import SlicedDetector
from uavphen.errors import InputError
from uavphen.learn.dataset import Dataset, Picture
from uavphen.learn.metrics import Trial
from uavphen.learn.repairs import class_key
from uavphen.progress import Progress, silent
from uavphen.threads import cancelling_threads

Change = Callable[[np.ndarray], np.ndarray]


def run_trials(
    detector: SlicedDetector, dataset: Dataset, change: Change | None = None, progress: Progress = silent
) -> list[Trial]:
    """`change` may alter or resize each image first. Boxes come back in the labels' pixels and classes."""

    def run(picture: Picture) -> Trial:
        pixels = read_upright(picture.path)
        pixels = change(pixels) if change else pixels
        found = detector.detect(pixels).moved(scale=np.array(picture.size) / pixels.shape[1::-1])
        classes = np.array([places.get(kind, -1) for kind in found.classes.tolist()], int)
        return Trial(picture.boxes, replace(found, classes=classes)[classes >= 0], dataset.from_points)

    places, trials = _class_places(detector.model.classes, dataset), []
    with cancelling_threads() as threads:
        for trial in threads.map(run, dataset.pictures):
            trials.append(trial)
            progress("Detecting", len(trials), len(dataset.pictures))
    return trials


def reducing(factor: float) -> Change:
    """As a flight that many times higher would see it."""
    return lambda pixels: cv2.resize(
        pixels, [max(1, round(side / factor)) for side in pixels.shape[1::-1]], interpolation=cv2.INTER_AREA
    )


def _class_places(known: dict[int, str], dataset: Dataset) -> dict[int, int]:
    """Classes go by name. Those that the labels lack are not judged."""
    if len(dataset.classes) == 1 and len(known) <= 1:
        return dict.fromkeys(known or [0], 0)
    keys = list(map(class_key, dataset.classes))
    places = {kind: keys.index(class_key(name)) for kind, name in known.items() if class_key(name) in keys}
    if not places:
        raise InputError(
            f"The model finds {', '.join(known.values())}, but {dataset.name} has labels of "
            f"{', '.join(dataset.classes) or 'nothing'}. Give the classes the same names."
        )
    return places
