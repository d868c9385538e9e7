"""Training labels in YOLO's layout, from corrected patches or from boxes drawn on a preview."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
import yaml
from PIL import Image

from uavphen.detect.box_files import class_names, write_yolo_file
from uavphen.detect.boxes import Boxes
from uavphen.detect.detector import PAD_GREY
from uavphen.detect.images import read_image
from uavphen.errors import InputError
from uavphen.jobs.imagery import Imagery, Patch, open_imagery
from uavphen.outputs import staged
from uavphen.paths import PathLike
from uavphen.results.geopackage import read_geopackage
from uavphen.traits.edits import edits_of

_SIDE_PX = 384  # what a person sees when correcting


def export_labels(result: PathLike, output: PathLike) -> int:
    """Add the patches around a result's edits, with all their boxes, to a data set. Returns how many."""
    census = read_geopackage(Path(result)).census
    edits = edits_of(census)
    patches: list[Patch] = []
    if edits.empty:
        raise InputError(f"{result} has no corrections yet. Correct some patches first.")
    with open_imagery(census) as imagery:
        points = np.column_stack([shapely.get_coordinates(edits.geometry.to_numpy()), edits["z"]])
        for frame, point, pixel in zip(edits["frame"], points, edits[["u", "v"]].to_numpy(), strict=True):
            if not any(
                p.frame == frame and (p.window[:2] < pixel).all() and (pixel < p.window[2:]).all() for p in patches
            ):
                patches.append(imagery.patch(frame, point, _SIDE_PX))
        labelled = [(_counted_pixels(imagery, patch, census.covered), imagery.boxes(patch)[1]) for patch in patches]
    _add_to_set(Path(output), labelled, census.classes)
    return len(labelled)


def label_image(image: PathLike, boxes: Sequence[Sequence[float]], class_name: str, output: PathLike) -> None:
    """Add an image with boxes (left, top, right, bottom) of one class to a data set."""
    corners = np.array(boxes, float).reshape(-1, 4)
    _add_to_set(
        Path(output),
        [(read_image(Path(image)), Boxes(corners, np.ones(len(corners)), np.zeros(len(corners), int)))],
        [class_name],
    )


def _counted_pixels(imagery: Imagery, patch: Patch, covered: shapely.Geometry) -> np.ndarray:
    """Grey beyond the counted ground: organs there have no boxes, and would be learnt as background."""
    corners = np.array([imagery.to_map(patch.frame, uv) for uv in patch.window[[[0, 1], [2, 1], [2, 3], [0, 3]]]])
    counted = covered & shapely.Polygon(corners[:, :2]).buffer(0.5)
    height = corners[:, 2].mean()
    in_frame = shapely.transform(counted, lambda xy: imagery.to_pixels(patch.frame, np.insert(xy, 2, height, axis=1)))
    rows, columns = np.indices(patch.pixels.shape[:2])
    is_counted = shapely.contains_xy(in_frame, columns + patch.window[0], rows + patch.window[1])
    return np.where(is_counted[..., None], patch.pixels, np.uint8(PAD_GREY))


def _add_to_set(folder: Path, labelled: list[tuple[np.ndarray, Boxes]], classes: list[str]) -> None:
    """Files are named by their pixels, so that a patch which is saved again replaces itself and nothing else."""
    names, description = class_names(folder), {"train": "images", "val": "images"}
    if (folder / "data.yaml").is_file():
        description = yaml.safe_load((folder / "data.yaml").read_bytes())
    for name in classes:
        if name not in names.values():
            names[max(names, default=-1) + 1] = name
    ids = np.array([next(key for key in names if names[key] == name) for name in classes], int)
    with staged(folder.resolve()) as (draft,):
        (draft / "images").mkdir(parents=True)
        for pixels, boxes in labelled:
            stem, size = hashlib.sha256(pixels.tobytes()).hexdigest()[:12], np.array(pixels.shape[1::-1])
            Image.fromarray(pixels).save(draft / "images" / f"{stem}.png")
            renumbered = Boxes(boxes.corners, boxes.scores, ids[boxes.classes]).clipped(size)
            write_yolo_file(draft / "labels" / f"{stem}.txt", renumbered, size, scores=False)
        (draft / "data.yaml").write_text(
            yaml.safe_dump(description | {"names": names}, allow_unicode=True), encoding="utf-8"
        )
