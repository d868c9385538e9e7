"""Count the ears in one photo of a quadrat."""

import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from uavphen.detect.boxes import Boxes
from uavphen.detect.detector import STRIDE, resized
from uavphen.detect.exif import gps_position, read_upright
from uavphen.detect.slicing import SlicedDetector
from uavphen.detect.turning import detect_turned
from uavphen.errors import DamagedImageError
from uavphen.traits.quadrats.expected import LEAST_SHARE, likeliest
from uavphen.traits.quadrats.frames import find_frame, in_order, rectified, side_px
from uavphen.traits.quadrats.quality import quality_of

CORNERS = [f"{axis}{number}" for number in range(1, 5) for axis in "xy"]
_MARGIN = 0.12  # of the side, around the frame, so that an ear on a bar is seen whole
_FIRST_SIDE_PX = 700  # of the frame, for the first look at a large photo
_NEAR_ONE = 1.5


@dataclass(frozen=True)
class Counted:
    figures: dict[str, Any]
    pixels: np.ndarray | None = None
    corners: np.ndarray | None = None
    boxes: Boxes = field(default_factory=Boxes.empty)
    is_inside: np.ndarray = field(default_factory=lambda: np.empty(0, bool))


def count_photo(path: Path, given: np.ndarray | None, side_m: float, detector: SlicedDetector) -> Counted:
    """`given` are corners from a person."""
    try:
        pixels, place = read_upright(path), gps_position(path)
    except DamagedImageError as error:
        return Counted({"problem": f"the file cannot be read ({error.__cause__})"})
    size, figures = np.array(pixels.shape[1::-1]), dict(zip(("longitude", "latitude"), place or (), strict=False))
    corners = find_frame(pixels) if given is None else in_order(given)
    if corners is None or (given is not None and not _is_quadrat(corners, size)):
        problem = "no whole frame was found" if corners is None else "the corners given are no frame within the photo"
        shown = _scaled(pixels, min(1.0, 1000 / size.max()))
        return Counted(figures | quality_of(shown) | {"problem": problem}, pixels)

    side = side_px(corners)
    start = (np.maximum(corners.min(axis=0) - _MARGIN * side, 0) // STRIDE * STRIDE).astype(int)
    stop = np.minimum(np.ceil((corners.max(axis=0) + _MARGIN * side) / STRIDE) * STRIDE, size).astype(int)
    crop = pixels[start[1] : stop[1], start[0] : stop[0]]
    seen = _scaled(crop, _FIRST_SIDE_PX / side if side > _NEAR_ONE * _FIRST_SIDE_PX else 1.0)
    quality = quality_of(seen)
    boxes, is_inside = _ears(detector, crop, seen, corners - start)
    boxes = boxes.moved(start)
    figures |= {"count": int(is_inside.sum()), "density": round(is_inside.sum() / side_m**2, 2)}
    figures |= {"resolution_mm": round(1000 * side_m / side, 3)} | dict(
        zip(CORNERS, corners.ravel().round(1), strict=True)
    )
    return Counted(figures | quality, pixels, corners, boxes, is_inside)


def _ears(
    detector: SlicedDetector, crop: np.ndarray, seen: np.ndarray, corners: np.ndarray
) -> tuple[Boxes, np.ndarray]:
    """The ears in the crop's pixels, and which of them count. `seen` is the crop at a first guess of scale."""
    confidence, ear_px, lenient = detector.confidence, detector.card.typical_box_px, copy.copy(detector)
    is_own_confidence = detector.settings.confidence is None  # a user's is a sharp limit
    lenient.confidence = LEAST_SHARE * confidence
    first = detector.detect(seen)
    # Ears stand above the frame and differ between varieties, so their own size tells the best scale.
    if ear_px and len(first) >= 5 and not 1 / _NEAR_ONE < (change := ear_px / first.typical_side) < _NEAR_ONE:
        seen = _scaled(crop, np.clip(change, 0.3, 3) * seen.shape[1] / crop.shape[1])
    boxes = detect_turned(lenient, seen).moved(scale=np.array(crop.shape[1::-1]) / seen.shape[1::-1])
    depths = (0.5 - np.abs(rectified(corners, boxes.centres) - 0.5).max(axis=1)) * side_px(corners)
    is_sure = boxes.scores >= confidence
    is_counted = (
        likeliest(boxes.scores, depths / boxes.sizes.max(axis=1), confidence)
        if is_own_confidence
        else is_sure & (depths > 0)
    )
    return boxes[is_sure | is_counted], is_counted[is_sure | is_counted]


def _scaled(pixels: np.ndarray, scale: float) -> np.ndarray:
    """To whole strides of the network, which then needs no padding."""
    return resized(pixels, *(max(1, round(side * scale / STRIDE)) * STRIDE for side in pixels.shape[1::-1]))


def _is_quadrat(corners: np.ndarray, size: np.ndarray) -> bool:
    shape = shapely.Polygon(corners)
    is_within = ((corners >= -1) & (corners <= size + 1)).all()
    return bool(is_within and shape.area >= max(0.999 * shape.convex_hull.area, 0.5 * side_px(corners) ** 2, 32**2))
