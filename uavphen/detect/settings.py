"""The settings of detection. This module is light, so that the command line can read its defaults."""

import enum
import os
from dataclasses import dataclass

from uavphen.errors import InputError


class Precision(enum.StrEnum):
    AUTO = "auto"  # bf16 if the CPU has it and the model's card shows that counts hold, else f32
    F32 = "f32"
    BF16 = "bf16"


class MergeRule(enum.StrEnum):
    NMS = "nms"
    NMM = "nmm"
    GREEDY_NMM = "greedy-nmm"


class MergeMetric(enum.StrEnum):
    IOU = "iou"
    IOS = "ios"


@dataclass(frozen=True)
class ModelSettings:
    confidence: float | None = None  # None is the model's own
    iou: float = 0.5
    device: str = "cpu"
    precision: Precision = Precision.AUTO

    def __post_init__(self) -> None:
        if self.confidence is not None:
            require_between("--confidence", self.confidence, 0, 1)
        require_between("--iou", self.iou, 0, 1)
        _as_choice(self, "precision", Precision)


@dataclass(frozen=True)
class Slicing:
    slice_size: int = 640  # the largest side of a slice, in pixels
    overlap: float = 0.1  # of neighbouring slices, as a share of slice_size
    merge: MergeRule = MergeRule.NMS
    merge_metric: MergeMetric = MergeMetric.IOU
    merge_threshold: float = 0.5
    whole_frame: bool = False  # also look at the image reduced to one slice, for large objects
    scale: float = 1.0  # enlarge the pixels by this before slicing

    def __post_init__(self) -> None:
        require_between("--slice-size", self.slice_size, 64, 4096)
        require_between("--overlap", self.overlap, 0, 0.75)
        require_between("--merge-threshold", self.merge_threshold, 0.01, 1)
        require_between("--scale", self.scale, 0.05, 4)
        _as_choice(self, "merge", MergeRule)
        _as_choice(self, "merge_metric", MergeMetric)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def require_between(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{option} is {value:g}, but must be between {low:g} and {high:g}.")


def _as_choice(settings: object, field: str, choices: type[enum.StrEnum]) -> None:
    value = str(getattr(settings, field)).lower()
    if value not in list(choices):
        raise InputError(f"--{field.replace('_', '-')} is {value}, but must be one of {', '.join(choices)}.")
    object.__setattr__(settings, field, choices(value))
