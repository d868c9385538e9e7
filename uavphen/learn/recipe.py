"""The settings of training. This module is light, so that the command line can read its defaults."""

from dataclasses import dataclass, fields
from typing import Any

from uavphen.detect.architectures import ARCHITECTURES, DEFAULT, GHOST, RT_DETR, TORCHVISION
from uavphen.detect.settings import require_between
from uavphen.errors import InputError, refuse_unknown

GEOMETRY = ("hflip", "vflip", "rotation", "quarter-turns", "shear", "translation", "scale", "coarse", "mosaic")
APPEARANCE = ("brightness", "hsv", "blur", "noise", "rain", "fog", "sun-flare", "occlusion")
AUGMENTATIONS = GEOMETRY + APPEARANCE
NADIR = ("hflip", "vflip", "rotation", "translation", "scale", "coarse", "mosaic", "brightness", "hsv", "blur", "noise")
STUDIES = ("architectures", "pretraining", "augmentations", "label-quality")
DEFAULT_EPOCHS = 100
FORMATS = ("yolo", "coco", "voc", "labelme")
TILE_PX = 640
AGRICULTURAL, GENERIC, RANDOM = "agricultural", "generic", "random"


@dataclass(frozen=True)
class Recipe:
    architecture: str = DEFAULT
    start: str = AGRICULTURAL  # or GENERIC, RANDOM, a shipped model, or an .onnx or .pt file
    head_only: bool = False  # keep the start's features as they are
    epochs: float | None = None
    minutes: float | None = None
    augmentations: tuple[str, ...] = NADIR
    crop: int = 384  # the side of a training sample, in pixels
    batch: int = 8
    learning_rate: float = 0.012
    seed: int = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        listed = self.augmentations.split(",") if isinstance(self.augmentations, str) else self.augmentations
        names = [name.strip().lower() for name in listed]
        object.__setattr__(self, "augmentations", tuple(name for name in names if name not in ("", "none")))
        object.__setattr__(self, "start", str(self.start))
        for option, given, known in (
            ("--architecture", [self.architecture], ARCHITECTURES),
            ("--augmentations", self.augmentations, AUGMENTATIONS),
        ):
            if unknown := [name for name in given if name not in known]:
                raise InputError(f"{option} has no {unknown[0]}. Choose from: {', '.join(known)}.")
        if self.epochs is not None:
            require_between("--epochs", self.epochs, 0.01, 100_000)
        if self.minutes is not None:
            require_between("--minutes", self.minutes, 0.001, 100_000)
        require_between("--crop", self.crop, 128 if self.architecture in RT_DETR else 64, 2048)
        require_between("--batch", self.batch, 2, 1024)
        require_between("--learning-rate", self.learning_rate, 1e-6, 0.1)
        require_between("--seed", self.seed, 0, 2**31)
        if self.crop % 32:
            raise InputError(f"--crop is {self.crop}, but must be a multiple of 32.")
        if self.start == GENERIC and self.architecture not in (GHOST, *TORCHVISION):
            raise InputError(
                f"The generic weights of {self.architecture} are Ultralytics' COCO checkpoint. Download "
                f"{self.architecture.removesuffix('-lite')}.pt, and give it with --start."
            )

    @classmethod
    def of(cls, **options: Any) -> "Recipe":
        refuse_unknown(options.keys() - {one.name for one in fields(cls)}, "train")
        options["architecture"] = options.get("architecture") or _architecture_of(options.get("start", AGRICULTURAL))
        return cls(**options)


def _architecture_of(start: Any) -> str:
    from uavphen.detect.cards import models

    return DEFAULT if start in (AGRICULTURAL, GENERIC, RANDOM) else models(start)[0].get("architecture", DEFAULT)
