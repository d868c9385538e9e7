"""Points in pixels: a text file an image of lines `x,y`, or one table with the columns image, x and y."""

import re
from pathlib import Path

from uavphen.learn.formats.labels import UNNAMED, Labels, parsing
from uavphen.tables import numbers, read_table

LINE = re.compile(r"\s*(-?\d+(?:\.\d*)?)(?:\s*[,;]\s*|\s+)(-?\d+(?:\.\d*)?)\s*")


def read(path: Path) -> Labels:
    labels = Labels(path, str(path))
    with parsing(path, "points"):
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    for number, line in enumerate(lines, 1):
        if point := LINE.fullmatch(line):
            labels.points.append((UNNAMED, float(point[1]), float(point[2])))
        elif re.search(r"\d", line):
            labels.faults.append(f"line {number}: it is not `x,y`")
    return labels


def read_all(path: Path) -> list[Labels]:
    table, images = read_table(path, ["image", "x", "y"], ["class"]), dict[str, Labels]()
    names = table["class"] if "class" in table else [UNNAMED] * len(table)
    for image, name, (x, y) in zip(table["image"], names, numbers(table, ["x", "y"], path), strict=True):
        images.setdefault(image, Labels(path, str(path.parent / image))).points.append((name or UNNAMED, x, y))
    return list(images.values())
