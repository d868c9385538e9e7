"""The tables of the Global Wheat Head Detection sets."""

from pathlib import Path

from uavphen.learn.formats.labels import Labels, parsing
from uavphen.tables import read_table

_CLASS = "wheat_ear"


def read_2020(path: Path) -> list[Labels]:
    """A row a box: `[left, top, width, height]`."""
    table, images = read_table(path, ["image_id", "bbox"], ["width", "height", "source"]), dict[str, Labels]()
    with parsing(path, "Global Wheat"):
        for row in table.to_dict("records"):
            size = (float(row["width"]), float(row["height"])) if "width" in row else None
            labels = Labels(path, str(path.parent / row["image_id"]), size, source=row.get("source", ""))
            left, top, width, height = map(float, row["bbox"].strip("[]").split(","))
            images.setdefault(row["image_id"], labels).boxes.append((_CLASS, left, top, left + width, top + height))
    return list(images.values())


def read_2021(path: Path) -> list[Labels]:
    """A row an image: `left top right bottom;...`, or `no_box`."""
    images = []
    with parsing(path, "Global Wheat"):
        for row in read_table(path, ["image_name", "BoxesString"], ["domain"]).to_dict("records"):
            images.append(Labels(path, str(path.parent / row["image_name"]), source=row.get("domain", "")))
            for box in filter(None, row["BoxesString"].replace("no_box", "").split(";")):
                left, top, right, bottom = map(float, box.split())
                images[-1].boxes.append((_CLASS, left, top, right, bottom))
    return images
