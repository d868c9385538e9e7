"""COCO: one JSON file for many images."""

from pathlib import Path
from typing import Any

from uavphen.learn.formats.labels import Labels, parsing


def read(path: Path, content: dict[str, Any]) -> tuple[list[Labels], list[str]]:
    """The labels of each image, and the classes."""
    with parsing(path, "COCO"):
        classes = {kind["id"]: str(kind["name"]) for kind in content.get("categories", [])}
        images = {}
        for image in content["images"]:
            size = (float(image["width"]), float(image["height"])) if image.get("width") else None
            images[image["id"]] = Labels(path, str(path.parent / image["file_name"].replace("\\", "/")), size)
        for one in content["annotations"]:
            labels, name = images[one["image_id"]], classes.get(one["category_id"], str(one["category_id"]))
            if one.get("iscrowd") or len(one.get("bbox") or []) != 4:
                labels.faults.append(f"annotation {one.get('id')} is a crowd or has no box")
            else:
                left, top, width, height = map(float, one["bbox"])
                labels.boxes.append((name, left, top, left + width, top + height))
    return list(images.values()), list(classes.values())
