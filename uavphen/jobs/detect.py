"""Detect on plain images."""

from pathlib import Path
from typing import Any

import numpy as np

from uavphen.detect.box_files import write_coco, write_yolo, yolo_name
from uavphen.detect.boxes import Boxes
from uavphen.detect.guessing import samples_of, suit_by_organs
from uavphen.detect.images import image_size
from uavphen.detect.slicing import SlicedDetector
from uavphen.errors import InputError, refuse_unknown
from uavphen.jobs.options import detection_settings
from uavphen.outputs import check_targets, staged
from uavphen.paths import IMAGE_SUFFIXES, PathLike, files_under
from uavphen.progress import Progress, silent
from uavphen.threads import cancelling_threads


class Detections(dict[str, Boxes]):
    """Each image's boxes, by its name."""

    notes: list[str]


def detect_images(
    images: PathLike,
    output: PathLike | None = None,
    *,
    model: Any,
    overwrite: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> Detections:
    """Boxes for an image, or for each one in a folder and below it, by its name.

    `output` is a folder for YOLO files, or a .json file for COCO. The settings are those of `uavphen detect`.
    """
    model_settings, slicing = detection_settings(settings)
    refuse_unknown(settings, "detect")
    source = Path(images)
    files = files_under(source, IMAGE_SUFFIXES) if source.is_dir() else [source]
    if not files or not source.exists():
        raise InputError(f"There are no images at {source}. Give an image, or a folder of JPEG, PNG or TIFF files.")
    names = [file.relative_to(source).as_posix() if source.is_dir() else file.name for file in files]
    target = None if output is None else Path(output)
    is_coco = target is not None and target.suffix.lower() == ".json"
    if target is not None:
        check_targets([target] if is_coco else _yolo_files(target, names), overwrite)
    sizes = [np.array(image_size(file)) for file in files]

    detector, found = SlicedDetector(model, model_settings, slicing), []
    notes = suit_by_organs(detector, samples_of(files))
    with cancelling_threads() as threads:
        for boxes in threads.map(lambda file: detector.detect(detector.model.read(file)), files):
            found.append(boxes)
            progress("Detecting", len(found), len(files))
    if target is not None:
        with staged(target.resolve()) as (draft,):
            (write_coco if is_coco else write_yolo)(draft, names, sizes, found, detector.model.classes)
    detections = Detections(zip(names, found, strict=True))
    detections.notes = notes
    return detections


def _yolo_files(folder: Path, names: list[str]) -> list[Path]:
    owners: dict[str, str] = {}
    for name in names:
        if (other := owners.setdefault(yolo_name(name).casefold(), name)) != name:
            raise InputError(
                f"{other} and {name} would share one YOLO file. Rename one, or write COCO to a .json file."
            )
    return [folder / "data.yaml", *(folder / yolo_name(name) for name in names)]
