"""Share images between training, validation and test, or between folds."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uavphen.errors import InputError
from uavphen.learn.dataset import SPLITS, Dataset


def split(dataset: Dataset, shares: str | Sequence[float] = (7, 2, 1), seed: int = 0) -> Dataset:
    """`shares` are of train, val and test, as numbers or as text such as 7:2:1."""
    if isinstance(shares, str):
        if not re.fullmatch(r"\d+(\.\d+)?(:\d+(\.\d+)?){1,2}", shares):
            raise InputError(f"--split is {shares}, but must be shares of train, val and test, as in 7:2:1.")
        shares = [float(share) for share in shares.split(":")]
    parts = _parts(dataset, np.array(shares, float), seed)
    return dataset.having(replace(one, split=SPLITS[part]) for one, part in zip(dataset.pictures, parts, strict=True))


def by_default(dataset: Dataset, seed: int = 0) -> Dataset:
    """7:2:1, unless there are too few frames for that."""
    is_enough = len({(picture.source, picture.frame) for picture in dataset.pictures}) >= len(SPLITS)
    return split(dataset, seed=seed) if is_enough else dataset


def folds(dataset: Dataset, count: int, seed: int = 0) -> list[Dataset]:
    """The same images `count` times, each time with another part of them as val."""
    if count < 2:
        raise InputError(f"--folds is {count}, but must be 2 or more.")
    pairs = list(zip(dataset.pictures, _parts(dataset, np.ones(count), seed), strict=True))
    return [
        dataset.having(replace(one, split="val" if part == fold else "train") for one, part in pairs)
        for fold in range(count)
    ]


def with_val(dataset: Dataset, seed: int = 0) -> Dataset:
    """The set's own train and val. If it has no val, a fifth of the others is held out."""
    learning = dataset.having(replace(one, split="train") for one in dataset.only("", "train").pictures)
    if val := dataset.only("val").pictures:
        return dataset.having(learning.pictures + val)
    return split(learning, (4, 1), seed)


def _parts(dataset: Dataset, shares: np.ndarray, seed: int) -> np.ndarray:
    """Whole frames go, source by source, to the part that is furthest behind in that source and overall."""
    frames: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, picture in enumerate(dataset.pictures):
        frames[picture.source, picture.frame or picture.name].append(index)
    if not 0 < (shares > 0).sum() <= len(frames):
        raise InputError(
            f"{dataset.name} has images of {len(frames)} frames, too few to share between {(shares > 0).sum()} parts. "
            "Tiles of one frame stay together, so label tiles of more frames."
        )
    shares, groups = shares / shares.sum(), sorted(frames.items())
    groups = [groups[n] for n in np.random.default_rng(seed).permutation(len(groups))]
    groups.sort(key=lambda group: group[0][0])
    parts, held = np.empty(len(dataset.pictures), int), np.zeros(len(shares))
    for done, (_, members) in enumerate(groups):
        lack = np.where(shares > 0, shares * (held.sum() + len(members)) - held, -np.inf)
        is_empty = (held == 0) & (shares > 0)
        part = np.argmax(is_empty if is_empty.sum() >= len(groups) - done else lack)
        parts[members] = part
        held[part] += len(members)
    return parts
