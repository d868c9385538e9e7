"""Masks: an image of the organs' pixels, either all white or each organ in a colour of its own."""

import re
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from uavphen.detect.images import image_size
from uavphen.learn.formats.labels import UNNAMED, Labels, parsing

_LEAST_PIXELS = 4


def is_mask(path: Path) -> bool:
    """`path` is relative to the data set."""
    return path.stem.lower().endswith("_mask") or any(part.lower() in ("mask", "masks") for part in path.parts)


def read(path: Path) -> Labels:
    image = path.with_name(re.sub(r"_mask$", "", path.stem, flags=re.IGNORECASE) + ".txt")
    labels = Labels(path, str(image), image_size(path))
    with parsing(path, "mask"):
        values = np.atleast_3d(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR))
        brightest = values.max(axis=2)
    is_grey = (values == brightest[..., None]).all()
    if path.suffix.lower() in (".jpg", ".jpeg") or (is_grey and (brightest == 255).sum() > (brightest > 0).sum() / 2):
        regions = (brightest > 127).astype(int)  # edges may be soft
    else:
        colours = np.append(0, values @ 256 ** np.arange(values.shape[2]))
        regions = np.unique(colours, return_inverse=True)[1][1:].reshape(brightest.shape)
    for value, (rows, columns) in enumerate(ndimage.find_objects(regions), 1):
        for left, top, right, bottom in _organs(regions[rows, columns] == value):
            labels.enclose(
                UNNAMED, [columns.start + left, columns.start + right], [rows.start + top, rows.start + bottom]
            )
    return labels


def _organs(mask: np.ndarray) -> list[tuple[int, int, int, int]]:
    """Touching organs are parted where the distance to the edge falls under half of their component's greatest."""
    components, boxes = ndimage.label(mask, np.ones((3, 3)))[0], []
    for number, (rows, columns) in enumerate(ndimage.find_objects(components), 1):
        inside = np.pad(components[rows, columns] == number, 1)
        if inside.sum() < _LEAST_PIXELS:
            continue
        depth = ndimage.distance_transform_edt(inside)
        cores = ndimage.label(depth >= depth.max() / 2, np.ones((3, 3)))[0]
        nearest = ndimage.distance_transform_edt(cores == 0, return_distances=False, return_indices=True)
        for down, across in ndimage.find_objects(np.where(inside, cores[tuple(nearest)], 0)):
            left, top = columns.start - 1, rows.start - 1
            boxes.append((left + across.start, top + down.start, left + across.stop, top + down.stop))
    return boxes
