"""From labels as a file states them to boxes that can be trusted, with a list of what was changed."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np

from uavphen.detect.boxes import Boxes
from uavphen.detect.heads import suppress_doubles
from uavphen.learn.formats.labels import Labels

_SLACK_PX = 0.51  # rounding in the files is no fault
_DOUBLE_IOU = 0.95


def spellings(declared: Iterable[str], used: Iterable[str]) -> dict[str, str]:
    """Each class name's commonest spelling. `Boll` and `boll ` are one class."""
    counts = Counter(used)
    groups: dict[str, list[str]] = {}
    for name in dict.fromkeys([*declared, *sorted(counts, key=lambda name: (name.zfill(9), name))]):
        groups.setdefault(class_key(name), []).append(name)
    return {name: max(group, key=counts.__getitem__).strip() for group in groups.values() for name in group}


def class_key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", name)).strip().casefold()


def stretch_to(labels: Labels, size: tuple[int, int]) -> np.ndarray | None:
    """From the labels' units to pixels, or None if they were made on an image of another shape."""
    stretch = np.array(size) / (labels.size or size)
    return stretch if labels.size == (1, 1) or abs(stretch[0] / stretch[1] - 1) < 0.02 else None


def repaired(boxes: Boxes, size: tuple[int, int]) -> tuple[Boxes, list[str]]:
    changes = []

    def tell(number: int | np.integer, what: str) -> None:
        if number:
            changes.append(f"{number} {what}")

    pairs = boxes.corners.reshape(-1, 2, 2)
    tell((pairs[:, 0] > pairs[:, 1]).any(axis=1).sum(), "boxes had their corners swapped, and were turned")
    corners = np.sort(pairs, axis=1).reshape(-1, 4)
    cut = Boxes(np.clip(corners, 0, np.tile(size, 2)), boxes.scores, boxes.classes)
    is_kept = (cut.sizes >= 1).all(axis=1)
    tell((~is_kept).sum(), "boxes were empty or off the image, and were removed")
    tell((np.abs(cut.corners - corners) > _SLACK_PX).any(axis=1)[is_kept].sum(), "boxes were cut at the image's edge")
    single = suppress_doubles(cut[is_kept], _DOUBLE_IOU)
    tell(is_kept.sum() - len(single), "boxes were doubles, and were removed")
    return single, changes
