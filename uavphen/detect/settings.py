"""The settings of detection. This module is light, so that the command line can read its defaults."""

import enum
from dataclasses import dataclass
from typing import TypeVar

from uavphen.errors import InputError

_Choice = TypeVar("_Choice", bound=enum.StrEnum)
TORCH_CPU = "torch-cpu"  # the runtime of CUDA cards, on the CPU


class Precision(enum.StrEnum):
    AUTO = "auto"  # fp16 on CUDA; bf16 if the CPU has it and the model's card shows that counts hold; else f32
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
    resolution: float | None = None  # of the images, in millimetres a pixel

    def __post_init__(self) -> None:
        if self.confidence is not None:
            require_between("--confidence", self.confidence, 0, 1)
        require_between("--iou", self.iou, 0, 1)
        if self.resolution is not None:
            require_between("--resolution", self.resolution, 0.01, 1000)
        _as_choice(self, "precision", Precision)
        object.__setattr__(self, "device", self.device.lower())

    @property
    def needs_torch(self) -> bool:
        return self.device == TORCH_CPU or self.device.startswith("cuda")


@dataclass(frozen=True)
class Slicing:
    slice_size: int = 640  # the largest side of a slice, in pixels
    overlap: float | None = None  # of neighbouring slices, as a share of slice_size; None suits it to the organs
    merge: MergeRule = MergeRule.NMS
    merge_metric: MergeMetric = MergeMetric.IOU
    merge_threshold: float = 0.5
    whole_frame: bool = False  # also look at the image reduced to one slice, for large objects
    scale: float | None = None  # enlarge the pixels by this before slicing; None suits them to the model

    def __post_init__(self) -> None:
        require_between("--slice-size", self.slice_size, 64, 4096)
        if self.overlap is not None:
            require_between("--overlap", self.overlap, 0, 0.75)
        require_between("--merge-threshold", self.merge_threshold, 0.01, 1)
        if self.scale is not None:
            require_between("--scale", self.scale, 0.05, 8)
        _as_choice(self, "merge", MergeRule)
        _as_choice(self, "merge_metric", MergeMetric)


def require_between(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{option} is {value:g}, but must be between {low:g} and {high:g}.")


def as_choice(option: str, value: object, choices: type[_Choice]) -> _Choice:
    if str(value).lower() not in list(choices):
        raise InputError(f"{option} is {value}, but must be one of {', '.join(choices)}.")
    return choices(str(value).lower())


def _as_choice(settings: object, field: str, choices: type[enum.StrEnum]) -> None:
    object.__setattr__(settings, field, as_choice(f"--{field.replace('_', '-')}", getattr(settings, field), choices))
