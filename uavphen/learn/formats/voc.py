"""Pascal VOC: an XML file an image. Corners are taken as LabelImg and CVAT write them, counted from 0."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import defusedxml.ElementTree

from uavphen.detect.boxes import Boxes
from uavphen.learn.formats.labels import Labels, parsing

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(path: Path) -> Labels | None:
    """None for XML of another kind."""
    with parsing(path, "Pascal VOC"):
        root = defusedxml.ElementTree.parse(path).getroot()
        if root.tag != "annotation":
            return None
        width, height = (float(root.findtext(f"size/{side}") or 0) for side in ("width", "height"))
        labels = Labels(path, str(path.with_suffix(".txt")), (width, height) if width and height else None)
        for one in root.iterfind("object"):
            left, top, right, bottom = (float(one.findtext(f"bndbox/{corner}")) for corner in _CORNERS)
            labels.boxes.append((one.findtext("name").strip(), left, top, right, bottom))
    return labels


def write(path: Path, image: str, size: tuple[int, int], boxes: Boxes, classes: list[str]) -> None:
    def add(parent: Element, **texts: object) -> Element:
        for tag, text in texts.items():
            SubElement(parent, tag).text = str(text)
        return parent

    root = add(Element("annotation"), filename=image)
    add(SubElement(root, "size"), width=size[0], height=size[1], depth=3)
    for kind, corners in zip(boxes.classes, boxes.corners.round().astype(int), strict=True):
        one = add(SubElement(root, "object"), name=classes[kind], difficult=0)
        add(SubElement(one, "bndbox"), **dict(zip(_CORNERS, corners, strict=True)))
    indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(path, encoding="utf-8")
