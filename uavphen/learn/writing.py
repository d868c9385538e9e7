"""Write a data set, whole or cut into tiles."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import simplejpeg
import yaml

from uavphen.detect.box_files import write_coco, write_yolo_file
from uavphen.detect.exif import read_upright
from uavphen.learn.dataset import LEAST_VISIBLE, SPLITS, Dataset, Picture
from uavphen.learn.description import FACTS_FILE, FACTS_FORMAT
from uavphen.learn.formats import labelme, voc
from uavphen.progress import Progress
from uavphen.tables import write_csv
from uavphen.threads import cancelling_threads


def tile_windows(size: tuple[int, int], side: int) -> Iterator[tuple[int, int, int, int]]:
    """Side by side. The last of a row or column moves back, to be of full size too."""
    lefts, tops = (sorted({max(min(at, extent - side), 0) for at in range(0, extent, side)}) for extent in size)
    return ((left, top, min(left + side, size[0]), min(top + side, size[1])) for top in tops for left in lefts)


def save_tile(path: Path, pixels: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), 97, "RGB", "444"))


def cut_into_tiles(dataset: Dataset, side: int, folder: Path, progress: Progress) -> Dataset:
    """The tiles are written to `folder`. An image that is small enough stays as it is."""

    def cut(picture: Picture) -> list[Picture]:
        if max(picture.size) <= side:
            return [picture]
        pixels, tiles = read_upright(picture.path), []
        for left, top, right, bottom in tile_windows(picture.size, side):
            name, size = f"{picture.name}_x{left}_y{top}", (right - left, bottom - top)
            save_tile(path := folder / f"{name}.jpg", pixels[top:bottom, left:right])
            boxes = picture.boxes.moved(-np.array([left, top])).clipped(size, LEAST_VISIBLE)
            tiles.append(replace(picture, path=path, name=name, size=size, boxes=boxes))
        return tiles

    tiles = []
    with cancelling_threads() as threads:
        for done, own in enumerate(threads.map(cut, dataset.pictures), 1):
            tiles += own
            progress("Cutting tiles", done, len(dataset.pictures))
    return dataset.having(tiles)


def write_dataset(dataset: Dataset, folder: Path, kind: str, folds: list[Dataset], progress: Progress) -> None:
    """As SPLIT/images, with the labels beside them. `kind` is yolo, coco, voc or labelme."""
    classes = dataset.classes
    for done, picture in enumerate(dataset.pictures, 1):
        image = folder / _place(picture)
        image.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(picture.path, image)
        if classes and kind == "yolo":
            labels = folder / picture.split / "labels" / f"{picture.name}.txt"
            write_yolo_file(labels, picture.boxes, np.array(picture.size), scores=False)
        elif classes and kind == "voc":
            labels = folder / picture.split / "annotations" / f"{picture.name}.xml"
            voc.write(labels, image.name, picture.size, picture.boxes, classes)
        elif classes and kind == "labelme":
            image.with_suffix(".json").write_text(labelme.text(image.name, picture.size, picture.boxes, classes))
        progress("Writing", done, len(dataset.pictures))
    parts = {split: part.pictures for split in ("", *SPLITS) if (part := dataset.only(split)).pictures}
    for split, pictures in parts.items() if classes and kind == "coco" else ():
        names, sizes = [f"images/{_place(one).name}" for one in pictures], [np.array(one.size) for one in pictures]
        found = [replace(one.boxes, classes=one.boxes.classes + 1) for one in pictures]  # COCO keeps 0 for background
        write_coco(folder / split / "annotations.json", names, sizes, found, dict(enumerate(classes, 1)))
    if classes:
        whole = {"train": "images", "val": "images"} if "" in parts else {}
        _write_yaml(folder / "data.yaml", whole | {split: f"{split}/images" for split in parts if split}, classes)
    for number, fold in enumerate(folds, 1):
        lists = {split: f"fold{number}-{split}.txt" for split in ("train", "val")}
        for split, name in lists.items():
            lines = (f"./{_place(replace(one, split='')).as_posix()}\n" for one in fold.only(split).pictures)
            (folder / name).write_text("".join(lines), encoding="utf-8")
        _write_yaml(folder / f"fold{number}.yaml", lists, classes)
    facts = {name: getattr(dataset, name) for name in ("classes", "terms", "resolution_mm", "from_points")}
    images = {one.name: {"source": one.source, "frame": one.frame} for one in dataset.pictures}
    (folder / FACTS_FILE).write_text(json.dumps({"uavphen_format": FACTS_FORMAT, **facts, "images": images}, indent=1))
    write_csv(pd.DataFrame(dataset.repairs, columns=["file", "change"]), folder / "repairs.csv")


def _place(picture: Picture) -> Path:
    return Path(picture.split, "images", picture.name + picture.path.suffix)


def _write_yaml(path: Path, splits: dict[str, str], classes: list[str]) -> None:
    content = splits | {"names": dict(enumerate(classes))}
    path.write_text(yaml.safe_dump(content, allow_unicode=True, sort_keys=False), encoding="utf-8")
