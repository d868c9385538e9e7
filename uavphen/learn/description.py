"""What a data set says of itself: Ultralytics' data.yaml, and the dataset.json that `uavphen dataset` writes."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from uavphen.detect.box_files import class_names, numbered_names
from uavphen.errors import InputError, some_of
from uavphen.learn.dataset import SPLITS
from uavphen.learn.formats.labels import parsing
from uavphen.paths import files_under

FACTS_FILE, FACTS_FORMAT = "dataset.json", 1
YAML_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Description:
    root: Path  # all images and labels lie below it
    classes: dict[int, str] = field(default_factory=dict)
    splits: dict[str, set[Path]] = field(default_factory=dict)  # the folders or images of each, if a YAML names them
    facts: dict[str, Any] = field(default_factory=dict)

    def splits_of(self, image: Path) -> list[str]:
        places = {image, *image.parents}
        return [split for split, named in self.splits.items() if named & places]


def describe(source: Path) -> Description:
    """`source` is a folder, a YAML file, or a file of labels."""
    root = source if source.is_dir() else source.parent
    if source.is_file() and root.name.lower() == "annotations":
        root = root.parent
    if source.is_dir() and (inner := _yaml_in(source)):
        source = inner
    classes, splits = dict[int, str](), dict[str, set[Path]]()
    if source.suffix.lower() in YAML_SUFFIXES:
        root, classes, splits = _read_yaml(source)
    elif source.is_dir():
        folders = (root, root / "labels", root.parent, *sorted(path.parent for path in root.glob("*/*/classes.txt")))
        classes = next(filter(None, map(class_names, folders)), {})
    return Description(root, classes, splits, _facts(root / FACTS_FILE))


def _yaml_in(folder: Path) -> Path | None:
    if (folder / "data.yaml").is_file():
        return folder / "data.yaml"
    found = [path for path in files_under(folder, YAML_SUFFIXES) if b"names:" in path.read_bytes()]
    if len(found) > 1:
        raise InputError(f"{folder} holds several data sets: {some_of(found)}. Name one.")
    return next(iter(found), None)


def _read_yaml(path: Path) -> tuple[Path, dict[int, str], dict[str, set[Path]]]:
    with parsing(path, "data set's YAML"):
        try:
            content = yaml.safe_load(path.read_bytes())
        except yaml.YAMLError as error:
            raise ValueError(" ".join(str(error).split())) from error
        root = path.parent / str(content.get("path") or "")
        root = root.resolve() if root.is_dir() else path.parent  # it is often a folder of another computer
        entries = {name: content[name] for name in SPLITS if content.get(name)}
        splits = {
            name: {place for one in (named if isinstance(named, list) else [named]) for place in _places(root, one)}
            for name, named in entries.items()
        }
        if missing := [name for name in ("train", "val") if name in splits and not splits[name]]:
            raise ValueError(f"its {missing[0]} images, {entries[missing[0]]}, are not there")
        classes = numbered_names(content["names"])
    while not all(place.is_relative_to(root) for places in splits.values() for place in places) and root.parents:
        root = root.parent
    return root, classes, splits


def _places(root: Path, entry: str) -> list[Path]:
    """The longest ending of the path that exists: Roboflow writes ../train/images for train/images."""
    parts = Path(entry.strip().replace("\\", "/")).parts
    endings = [root.joinpath(*parts[start:]) for start in range(len(parts))] or [root]
    place = next((one for one in sorted(endings, key=lambda one: ".." in one.parts) if one.exists()), None)
    if place is not None and place.suffix.lower() == ".txt":
        lines = filter(str.strip, place.read_text(encoding="utf-8-sig").splitlines())
        return [image for line in lines for image in _places(place.parent, line)]
    return [place.parent.resolve() / place.name] if place else []


def _facts(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    with parsing(path, "JSON"):
        facts = json.loads(path.read_bytes())
    if not isinstance(facts, dict) or "uavphen_format" not in facts:
        return {}
    if facts["uavphen_format"] > FACTS_FORMAT:
        raise InputError(f"{path} was written by a newer uavphen. Update uavphen.")
    return facts
