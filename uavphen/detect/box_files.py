"""Boxes on disk: a folder of YOLO files, or one COCO file."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from uavphen.detect.boxes import Boxes
from uavphen.errors import InputError
from uavphen.paths import files_under, without_suffix

MAX_COCO_BYTES = 2_000_000_000
MAX_YOLO_BYTES = 100_000_000
_CLASSES_FILE = "data.yaml"


class YoloFolder:
    """One file an image, of lines `class cx cy w h [score]`, in shares of the image's size."""

    def __init__(self, folder: Path) -> None:
        self._files = [path for path in files_under(folder, {".txt"}) if path.name.lower() != "classes.txt"]
        self.names = [without_suffix(str(path.absolute())) for path in self._files]  # A.JPG.txt is of A.JPG too
        self.classes = class_names(folder)

    def read(self, index: int, size: np.ndarray) -> Boxes:
        path = self._files[index]
        try:
            if path.stat().st_size > MAX_YOLO_BYTES:
                raise ValueError(f"it is over the limit of {MAX_YOLO_BYTES // 10**6} MB")
            lines = path.read_text(encoding="utf-8-sig").replace(",", ".").splitlines()
            lines = [line for line in lines if line.strip() and not line.startswith("#")]
            rows = np.loadtxt(lines, ndmin=2) if lines else np.empty((0, 6))
            if rows.shape[1] not in (5, 6) or not np.isfinite(rows).all() or (rows[:, 0] % 1).any():
                raise ValueError("its lines have other values")
            if (rows[:, 1:] > 1.5).any() or (rows[:, [0, 3, 4]] < 0).any():
                raise ValueError("it has values outside 0 to 1")
        except (OSError, ValueError) as error:
            raise InputError(
                f"{path} is not a YOLO file ({str(error).split(';')[0]}). Each line must be `class cx cy w h score`, "
                "with the box in shares of the frame's size."
            ) from error
        scores = rows[:, 5] if rows.shape[1] == 6 else np.ones(len(rows))
        return Boxes.around(rows[:, 1:3] * size, rows[:, 3:5] * size, scores, rows[:, 0])


class CocoFile:
    """A COCO file with `images` and `annotations`. Boxes made on resized copies are scaled to the frames."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            if path.stat().st_size > MAX_COCO_BYTES:
                raise ValueError(f"it is over the limit of {MAX_COCO_BYTES / 1e9:g} GB")
            coco = json.loads(path.read_bytes())
            coco = _with_images(coco) if isinstance(coco, list) else coco
            index_of = {image["id"]: index for index, image in enumerate(coco["images"])}
            self.names = [str(image["file_name"]) for image in coco["images"]]
            self._sizes = [(image.get("width"), image.get("height")) for image in coco["images"]]
            self.classes = {int(kind["id"]): str(kind["name"]) for kind in coco.get("categories", [])}
            rows = [
                [index_of[a["image_id"]], *a["bbox"], a.get("score", 1), a["category_id"]] for a in coco["annotations"]
            ]
            table = np.array(rows, dtype=float).reshape(len(rows), 7)
            if not np.isfinite(table).all():
                raise ValueError("a box is not a number")
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path} is not a COCO file ({error}). It needs `images` with file names, and `annotations`."
            ) from error
        table = table[np.argsort(table[:, 0], kind="stable")]
        self._boxes = Boxes.around(table[:, 1:3] + table[:, 3:5] / 2, table[:, 3:5], table[:, 5], table[:, 6])
        self._starts = np.searchsorted(table[:, 0], np.arange(len(self.names) + 1))

    def read(self, index: int, size: np.ndarray) -> Boxes:
        made_on = np.array(self._sizes[index] if all(self._sizes[index]) else size, dtype=float)
        scale = size / made_on
        if abs(scale[0] / scale[1] - 1) > 0.01:
            raise InputError(
                f"{self._path} has {self.names[index]} at {made_on[0]:g} x {made_on[1]:g} pixels, but its camera has "
                f"{size[0]} x {size[1]}. Detect on the frames as they are stored, not rotated or cropped."
            )
        return self._boxes[self._starts[index] : self._starts[index + 1]].moved(scale=scale)


def open_box_files(path: Path) -> YoloFolder | CocoFile:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a folder of YOLO files or a COCO file.")
    return YoloFolder(path) if path.is_dir() else CocoFile(path)


def yolo_name(image: str) -> str:
    return f"{without_suffix(image)}.txt"


def write_yolo_file(path: Path, boxes: Boxes, size: np.ndarray, scores: bool = True) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = np.column_stack([boxes.classes, boxes.centres / size, boxes.sizes / size, *[boxes.scores] * scores])
    np.savetxt(path, rows, "%d %.7f %.7f %.7f %.7f" + " %.5f" * scores)


def write_yolo(
    folder: Path, images: Sequence[str], sizes: Sequence[np.ndarray], found: Sequence[Boxes], classes: dict[int, str]
) -> None:
    for image, size, boxes in zip(images, sizes, found, strict=True):
        write_yolo_file(folder / yolo_name(image), boxes, size)
    (folder / _CLASSES_FILE).write_text(yaml.safe_dump({"names": classes}, allow_unicode=True), encoding="utf-8")


def write_coco(
    path: Path, images: Sequence[str], sizes: Sequence[np.ndarray], found: Sequence[Boxes], classes: dict[int, str]
) -> None:
    annotations: list[dict[str, Any]] = []
    for image_id, boxes in enumerate(found, 1):
        rectangles = np.hstack([boxes.corners[:, :2], boxes.sizes]).round(3).tolist()
        for bbox, score, kind in zip(rectangles, boxes.scores.round(5).tolist(), boxes.classes.tolist(), strict=True):
            facts = {"bbox": bbox, "area": round(bbox[2] * bbox[3], 2), "score": score, "iscrowd": 0}
            annotations.append({"id": len(annotations) + 1, "image_id": image_id, "category_id": kind, **facts})
    coco = {
        "images": [
            {"id": image_id, "file_name": image, "width": int(size[0]), "height": int(size[1])}
            for image_id, (image, size) in enumerate(zip(images, sizes, strict=True), 1)
        ],
        "annotations": annotations,
        "categories": [{"id": key, "name": name} for key, name in classes.items()],
    }
    path.write_text(json.dumps(coco), encoding="utf-8")


def _with_images(results: list[dict[str, Any]]) -> dict[str, Any]:
    """COCO's bare list of results, as Ultralytics saves it: the image's name stands in for its id."""
    names = {result["image_id"]: result.get("file_name", result["image_id"]) for result in results}
    return {"images": [{"id": key, "file_name": name} for key, name in names.items()], "annotations": results}


def numbered_names(names: dict[Any, Any] | list[Any]) -> dict[int, str]:
    return {int(key): str(name) for key, name in (names.items() if isinstance(names, dict) else enumerate(names))}


def class_names(folder: Path) -> dict[int, str]:
    try:
        if (path := folder / "classes.txt").is_file():
            return dict(enumerate(filter(None, map(str.strip, path.read_text(encoding="utf-8-sig").splitlines()))))
        if (path := folder / _CLASSES_FILE).is_file():
            return numbered_names(yaml.safe_load(path.read_bytes())["names"])
    except (ValueError, KeyError, TypeError, yaml.YAMLError) as error:
        raise InputError(f"{path} does not list class names ({error}). Mend or remove it.") from error
    return {}
