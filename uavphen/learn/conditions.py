"""What each study compares."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from uavphen.detect.architectures import DEFAULT, GHOST, LITE, TORCHVISION
from uavphen.errors import InputError
from uavphen.learn.dataset import Dataset
from uavphen.learn.recipe import AGRICULTURAL, DEFAULT_EPOCHS, GENERIC, RANDOM, Recipe
from uavphen.paths import PathLike

_ARCHITECTURES = ("yolov10n", "yolov10s", "yolov8n", "yolov8m", GHOST, "rtdetr-l", "faster-rcnn-resnet50", "retinanet")
_AUGMENTATIONS = (
    *("none", "hflip", "vflip", "shear", "rotation", "translation"),
    *("brightness", "hsv", "blur", "rain", "fog", "sun-flare"),
)
_SHARES_OF_SCHEDULE = (0.125, 0.25, 0.5, 1.0)


@dataclass(frozen=True)
class Condition:
    name: str
    recipe: Recipe
    columns: dict[str, Any] = field(default_factory=dict)  # that describe it in the results

    def labels_of(self, dataset: Dataset, seed: int) -> Dataset:
        """With one seed, a smaller share of the training boxes is a part of a larger one. Validation keeps all."""
        share, random = self.columns.get("share_of_boxes", 1), np.random.default_rng(seed)
        lots = random.permutation(total := len(dataset.only("train").boxes)) < round(share * total)
        pictures, taken = [], 0
        for one in dataset.pictures:
            count = len(one.boxes) * (one.split == "train")
            pictures.append(replace(one, boxes=one.boxes[lots[taken : taken + count]]) if count else one)
            taken += count
        return dataset.having(pictures)


def conditions_of(
    kind: str, base: Recipe, only: list[str] | None, generic: PathLike | None
) -> tuple[list[Condition], list[str]]:
    """The conditions, and notes. `only` names architectures, augmentations, starts or percentages."""
    only = only and list(dict.fromkeys(str(name).strip() for name in only))
    if kind == "architectures":  # only YOLOv10n has agricultural weights, which would not be fair
        start = RANDOM if base.start == AGRICULTURAL else base.start
        return [Condition(name, replace(base, architecture=name, start=start)) for name in only or _ARCHITECTURES], []
    if kind == "augmentations":
        sets = {name: base.augmentations if name == "default" else name.split("+") for name in only or _AUGMENTATIONS}
        return [Condition(name, replace(base, augmentations=tuple(names))) for name, names in sets.items()], []
    if kind == "label-quality":
        percentages = [name.rstrip("%") for name in only or map(str, range(100, 20, -10))]
        if strange := [name for name in percentages if not (name.isdecimal() and 0 < int(name) <= 100)]:
            raise InputError(f"--only has {strange[0]}, but takes percentages of the boxes, as in 100,50.")
        return [Condition(f"{name}%", base, {"share_of_boxes": int(name) / 100}) for name in percentages], []
    return _starts(base, only, generic)


def _starts(base: Recipe, only: list[str] | None, generic: PathLike | None) -> tuple[list[Condition], list[str]]:
    """Each point of a learning curve is a whole run, since the learning rate falls towards a run's end."""
    starts, notes = {RANDOM: RANDOM}, []
    if generic is not None or base.architecture in (GHOST, *TORCHVISION):
        starts[GENERIC] = str(generic or GENERIC)
    else:
        notes.append(f"Generic weights were left out. Give a COCO checkpoint of {base.architecture} with --generic.")
    if base.architecture in (DEFAULT, LITE) or base.start != AGRICULTURAL:
        starts[AGRICULTURAL] = base.start
    if unknown := [name for name in only or () if name not in starts]:
        raise InputError(f"--only has {unknown[0]}, but the starts at hand are: {', '.join(starts)}.")
    epochs = base.epochs or (None if base.minutes else DEFAULT_EPOCHS)
    conditions = []
    for name in only or starts:
        for share in _SHARES_OF_SCHEDULE:
            shorter: dict[str, Any] = {
                "epochs": epochs and epochs * share,
                "minutes": base.minutes and base.minutes * share,
            }
            recipe, columns = replace(base, start=starts[name], **shorter), {"start": name, "share_of_schedule": share}
            conditions.append(Condition(f"{name}, {share:g} of the schedule", recipe, columns))
    return conditions, [] if only else notes
