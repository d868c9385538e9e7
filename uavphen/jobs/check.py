"""The guided check: a person counts random patches without seeing the detector's boxes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely

from uavphen.detect.boxes import Boxes
from uavphen.detect.settings import require_between
from uavphen.errors import InputError
from uavphen.jobs.imagery import open_imagery
from uavphen.jobs.patches import random_points, save_patch
from uavphen.outputs import check_targets, staged
from uavphen.paths import PathLike
from uavphen.progress import Progress, silent
from uavphen.results.files import update_result
from uavphen.results.geopackage import read_geopackage
from uavphen.traits.bias import estimate_bias
from uavphen.traits.census import Census
from uavphen.traits.edits import machine_organs

_ORGANS_A_PATCH = 12
_SIDE_PX = (96, 800)
_RIM = 0.12  # of the square's side, shown around it


def check_patches(
    result: PathLike,
    output: PathLike,
    *,
    patches: int = 20,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """Write random patches into a folder. In each, a person counts the organs whose centres are in its `square`."""
    targets = [Path(output, f"{number:02d}.png").resolve() for number in range(1, patches + 1)]
    census = _unedited(read_geopackage(Path(result)).census)
    places, side = _sample(census, patches, seed)
    check_targets(targets, overwrite)
    shown = []
    with open_imagery(census) as imagery, staged(*targets) as drafts:
        for place, draft, target in zip(places, drafts, targets, strict=True):
            frame, point = imagery.frame_over(place)["frame"], imagery.on_canopy(place)
            patch = imagery.patch(frame, point, round(side * (1 + 2 * _RIM)))
            centre = imagery.to_pixels(frame, point[None])[0] - patch.window[:2]
            square = np.round([centre - side / 2, centre + side / 2]).astype(int).tolist()
            cv2.rectangle(patch.pixels, square[0], square[1], (255, 220, 0))
            shown.append(save_patch(patch, draft, target, Boxes.empty(), np.empty(0)) | {"square": square})
            progress("Cropping", len(shown), patches)
    return shown


def check(result: PathLike, counts: Sequence[int], *, seed: int = 0) -> dict[str, float]:
    """The detector's bias against the counts of the patches of that seed. It is kept in the result and its report."""
    old = read_geopackage(Path(result))
    census, counted = _unedited(old.census), np.array(counts, float)
    places, side = _sample(census, len(counts), seed)
    if counted.min() < 0 or not counted.sum():
        raise InputError("The counts must be 0 or more, and not all 0. Check more patches.")
    points, detected = shapely.get_coordinates(census.organs.geometry.to_numpy(), include_z=True), []
    with open_imagery(census) as imagery:
        for place in places:
            frame = imagery.frame_over(place)
            near = points[np.abs(points[:, :2] - place).max(axis=1) < 0.002 * side * frame["resolution_mm"] + 1]
            pixels = imagery.to_pixels(frame["frame"], np.vstack([imagery.on_canopy(place), near]))
            detected.append((np.abs(pixels[1:] - pixels[0]).max(axis=1, initial=0) < side / 2).sum())
    figures = estimate_bias(np.array(detected, float), counted)
    record = figures | {"seed": seed, "counts": list(counts)}
    update_result(old, replace(old.census, provenance=old.census.provenance | {"check": record}))
    return figures


def _unedited(census: Census) -> Census:
    return replace(census, organs=machine_organs(census), deleted=None)


def _sample(census: Census, patches: int, seed: int) -> tuple[np.ndarray, int]:
    """The patches' middles, and a side in pixels that holds a dozen organs or so and fits in the field."""
    require_between("The number of patches", patches, 5, 500)
    metres_a_pixel = census.frames["resolution_mm"].median() / 1000
    wanted = (_ORGANS_A_PATCH * census.covered.area / max(len(census.organs), 1)) ** 0.5 / metres_a_pixel
    side = int(np.clip(wanted, *_SIDE_PX))
    while (inner := census.covered.buffer(-0.75 * side * metres_a_pixel, quad_segs=2)).area < 0.1 * census.covered.area:
        side = side * 3 // 4
    return random_points(inner, patches, np.random.default_rng(seed)), side
