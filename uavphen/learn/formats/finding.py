"""Tell which format a folder's labels are in, and read them."""

import json
import re
from pathlib import Path

from uavphen.errors import InputError
from uavphen.learn.formats import coco, global_wheat, labelme, masks, points, voc, yolo
from uavphen.learn.formats.labels import Labels, parsing
from uavphen.paths import split_name

LABEL_SUFFIXES = frozenset({".txt", ".json", ".xml", ".csv"})
_TABLES = {
    frozenset({"image_id", "bbox"}): global_wheat.read_2020,
    frozenset({"image_name", "boxesstring"}): global_wheat.read_2021,
    frozenset({"image", "x", "y"}): points.read_all,
}


def read_labels(
    files: list[Path], images: list[Path], mask_files: list[Path], classes: dict[int, str]
) -> dict[str, tuple[list[Labels], list[str]]]:
    """By format: the labels, and the classes that its files declare."""
    found: dict[str, tuple[list[Labels], list[str]]] = {}

    def add(kind: str, labels: list[Labels], declared: list[str] | None = None) -> None:
        if labels:
            found.setdefault(kind, ([], []))[0].extend(labels)
            found[kind][1].extend(declared or [])

    stems, texts = {split_name(image)[0][0] for image in images}, []
    for path in files:
        suffix = path.suffix.lower()
        if suffix == ".xml":
            add("Pascal VOC", list(filter(None, [voc.read(path)])))
        elif suffix == ".json":
            with parsing(path, "JSON"):
                content = json.loads(path.read_bytes())
            if isinstance(content, dict) and "shapes" in content:
                add("LabelMe", [labelme.read(path, content)])
            elif isinstance(content, dict) and {"images", "annotations"} <= content.keys():
                add("COCO", *coco.read(path, content))
        elif split_name(path.stem)[0][0] in stems or path.parent.name.lower() in ("labels", "points"):
            texts += [path] * (path.name.lower() != "classes.txt")
        elif suffix == ".csv":
            header = set(re.findall(r"\w+", " ".join(_head(path)[:1]).lower()))
            add("a table", next((read(path) for columns, read in _TABLES.items() if columns <= header), []))
    lines = [line for path in texts[:50] for line in _head(path) if line.strip()]
    if sum(bool(points.LINE.fullmatch(line)) for line in lines) > len(lines) / 2:
        add("points", [points.read(path) for path in texts])
    else:
        add("YOLO", [yolo.read(path, classes) for path in texts], [classes[key] for key in sorted(classes)])
    if not found:  # masks often come with boxes too, which a person may have corrected
        add("masks", [masks.read(path) for path in mask_files])
    return found


def choose(
    found: dict[str, tuple[list[Labels], list[str]]], wanted: str | None, folder: Path
) -> tuple[list[Labels], list[str]]:
    names = {kind.split()[-1].lower(): kind for kind in found}
    if wanted is not None and wanted.lower() not in names:
        raise InputError(f"{folder} has no labels as {wanted}. It has: {', '.join(names) or 'none'}.")
    if wanted is None and len(found) > 1:
        raise InputError(
            f"{folder} has labels as {' and as '.join(found)}, which may differ. "
            f"Choose with `uavphen dataset --from {'|'.join(names)}`."
        )
    return found[names[wanted.lower()]] if wanted else next(iter(found.values()), ([], []))


def _head(path: Path) -> list[str]:
    with parsing(path, "label"), path.open(encoding="utf-8-sig") as stream:
        return stream.read(2000).splitlines()
