"""Which split, source and frame an image is of, as far as its name tells."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from uavphen.learn.dataset import Dataset, Picture

_SPLIT = re.compile(r"(?:^|_)(train|val|test)(?:ing|id|idation)?\d*$")
# What tilers add to a frame's name: Roboflow's hash, or numbers after the frame's own number.
_TILE = re.compile(r"(_(jpe?g|png|tiff?))?\.rf\.\w+$|(_x\d+_y\d+)+$|(?<=\d)(_\d+)+$", re.IGNORECASE)
_LEAST_FRAMES = 3


def split_named(path: Path, root: Path) -> list[str]:
    """The split that a folder of the path, or a file of many images' labels, is named for."""
    *folders, name = path.relative_to(root).parts
    is_shared = path.suffix.lower() in (".csv", ".json")
    names = [*folders, *[Path(name).stem] * is_shared]
    return [match[1] for part in names if (match := _SPLIT.search(part.lower()))][-1:]


def with_origins(dataset: Dataset, stated: dict[str, dict[str, Any]]) -> Dataset:
    """`stated` is what dataset.json has for each image's name."""
    pictures = dataset.pictures
    frames = [_TILE.sub("", picture.name) for picture in pictures]
    if len(set(frames)) < _LEAST_FRAMES:  # the numbers count frames, not tiles
        frames = [re.sub(r"(_x\d+_y\d+)+$", "", picture.name) for picture in pictures]
    return dataset.having(
        replace(picture, **stated.get(picture.name) or dict[str, Any](source=picture.source or source, frame=frame))
        for picture, source, frame in zip(pictures, _sources(dataset), frames, strict=True)
    )


def _sources(dataset: Dataset) -> list[str]:
    """The name up to its first hyphen, or else the folder, if that sorts the images into a few groups."""

    def folder(picture: Picture) -> str:
        names = (one.name for one in picture.path.parents if one.name.lower() != "images")
        return next((name for name in names if not _SPLIT.search(name.lower())), "")

    for guesses in ([one.name.partition("-")[0] for one in dataset.pictures], list(map(folder, dataset.pictures))):
        if 1 < len(Counter(guesses)) <= len(guesses) / 3:
            return guesses
    return [dataset.name] * len(dataset.pictures)
