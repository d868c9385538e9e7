"""LabelMe: a JSON file beside each image."""

import json
import math
from pathlib import Path
from typing import Any

from uavphen.detect.boxes import Boxes
from uavphen.learn.formats.labels import Labels, parsing


def read(path: Path, content: dict[str, Any]) -> Labels:
    with parsing(path, "LabelMe"):
        size = (float(content["imageWidth"]), float(content["imageHeight"])) if content.get("imageWidth") else None
        labels = Labels(path, str(path.with_suffix(".txt")), size)  # its imagePath goes stale when files are renamed
        for shape in content["shapes"]:
            name, kind = str(shape["label"]), shape.get("shape_type") or "polygon"
            xs, ys = ([float(point[axis]) for point in shape["points"]] for axis in (0, 1))
            if kind in ("point", "points"):
                labels.points += [(name, x, y) for x, y in zip(xs, ys, strict=True)]
            elif kind == "circle":
                radius = math.hypot(xs[1] - xs[0], ys[1] - ys[0])
                labels.enclose(name, [xs[0] - radius, xs[0] + radius], [ys[0] - radius, ys[0] + radius])
            else:
                labels.enclose(name, xs, ys)
    return labels


def text(
    image: str, size: tuple[int, int], boxes: Boxes, classes: list[str], flags: dict[str, bool] | None = None
) -> str:
    corners = boxes.corners.reshape(-1, 2, 2).round(2).tolist()
    shapes = [
        {"label": classes[kind], "points": points, "group_id": None, "shape_type": "rectangle", "flags": {}}
        for kind, points in zip(boxes.classes, corners, strict=True)
    ]
    facts = {"imagePath": image, "imageData": None, "imageWidth": size[0], "imageHeight": size[1]}
    return json.dumps({"version": "5.5.0", "flags": flags or {}, "shapes": shapes, **facts}, indent=1)
