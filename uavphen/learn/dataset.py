"""Labelled images."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from uavphen.detect.boxes import Boxes

SPLITS = ("train", "val", "test")
LEAST_VISIBLE = 0.25  # the share of a cut box that must be left for it to stay a label


@dataclass(frozen=True)
class Picture:
    path: Path
    name: str  # unique in its set, without a suffix
    size: tuple[int, int]  # width and height
    boxes: Boxes
    split: str = ""  # one of SPLITS, or none
    source: str = ""  # the site or flight
    frame: str = ""  # shared by the tiles of one frame


@dataclass(frozen=True)
class Dataset:
    name: str
    classes: list[str]  # a box's class is its place here
    pictures: list[Picture]
    terms: str = ""  # who labelled it, and its licence
    resolution_mm: float | None = None
    from_points: bool = False  # the boxes were drawn around points, so only their number and places are true
    repairs: list[tuple[str, str]] = field(default_factory=list)  # the file, and what was changed on reading it

    def __str__(self) -> str:
        splits = ", ".join(f"{len(part.pictures)} {name}" for name in SPLITS if (part := self.only(name)).pictures)
        images = f"{len(self.pictures):,} images" + (f" ({splits})" if splits else "")
        return f"{self.name}: {images}, {len(self.boxes):,} boxes of {', '.join(self.classes) or 'no class'}"

    @property
    def boxes(self) -> Boxes:
        return Boxes.merge(picture.boxes for picture in self.pictures)

    @property
    def box_px(self) -> float:
        """The longer side of the typical box."""
        return self.boxes.typical_side

    def only(self, *splits: str) -> "Dataset":
        return self.having(picture for picture in self.pictures if picture.split in splits)

    def having(self, pictures: Iterable[Picture]) -> "Dataset":
        return replace(self, pictures=list(pictures))

    def numbered_as(self, spelled: dict[str, str]) -> "Dataset":
        """With the classes of `spelled`, which gives the new name of each class that has boxes."""
        classes = list(dict.fromkeys(spelled.values()))
        places = np.array([classes.index(spelled[name]) if name in spelled else -1 for name in self.classes], int)
        pictures = [replace(p, boxes=replace(p.boxes, classes=places[p.boxes.classes])) for p in self.pictures]
        return replace(self, classes=classes, pictures=pictures)
