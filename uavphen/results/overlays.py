"""Photos with what was found drawn on them."""

from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from uavphen.detect.boxes import Boxes
from uavphen.traits.rows.converging import ImageRows

_ROW_COLOURS = ((255, 60, 160), (0, 220, 255), (255, 150, 0), (150, 110, 255))
_COUNTED, _LEFT_OUT, _GUIDE = (255, 40, 140), (235, 235, 235), (255, 240, 0)
_LARGEST_PX = 2000


def save_overlay(folder: Path, image: str, pixels: np.ndarray) -> None:
    """Other kinds keep their suffix in the name, so that a.png and a.jpg do not share a file."""
    path = folder / (image if image.lower().endswith((".jpg", ".jpeg")) else f"{image}.jpg")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(simplejpeg.encode_jpeg(pixels, 88, "RGB", "420"))


def rows_overlay(pixels: np.ndarray, boxes: Boxes, rows: ImageRows) -> np.ndarray:
    canvas = _Canvas(pixels)
    for row, (middle, heading) in enumerate(zip(rows.middles, rows.headings, strict=True)):
        colour, reach = _ROW_COLOURS[row % len(_ROW_COLOURS)], heading * sum(pixels.shape)
        canvas.line([middle - reach, middle + reach], colour)
        canvas.boxes(boxes[rows.row == row], colour)
    canvas.boxes(boxes[rows.row < 0], _LEFT_OUT)
    if guidance := rows.guidance(pixels.shape[1::-1]):
        canvas.line(list(guidance[:2]), _GUIDE, 3)
    return canvas.pixels


def quadrat_overlay(
    pixels: np.ndarray, corners: np.ndarray | None, boxes: Boxes, is_inside: np.ndarray, caption: str
) -> np.ndarray:
    canvas = _Canvas(pixels)
    canvas.boxes(boxes[~is_inside], _LEFT_OUT)
    canvas.boxes(boxes[is_inside], _COUNTED, 2)
    if corners is not None:
        canvas.line([complex(*corner) for corner in (*corners, corners[0])], _GUIDE, 2)
    canvas.caption(caption)
    return canvas.pixels


class _Canvas:
    """A copy of a photo, reduced if it is large, that takes places in the photo's own pixels."""

    def __init__(self, pixels: np.ndarray) -> None:
        self._scale = min(1.0, _LARGEST_PX / max(pixels.shape))
        self.pixels = cv2.resize(pixels, None, fx=self._scale, fy=self._scale, interpolation=cv2.INTER_AREA)
        self._pen = max(1, round(max(self.pixels.shape) / 1200))

    def line(self, places: list[complex], colour: tuple[int, int, int], width: int = 1) -> None:
        points = (np.array([(one.real, one.imag) for one in places]) * self._scale).round().astype(np.int32)
        cv2.polylines(self.pixels, [points], False, colour, width * self._pen, cv2.LINE_AA)

    def boxes(self, boxes: Boxes, colour: tuple[int, int, int], width: int = 1) -> None:
        rings = (boxes.corners * self._scale).round().astype(np.int32)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
        cv2.polylines(self.pixels, list(np.ascontiguousarray(rings)), True, colour, width * self._pen)

    def caption(self, text: str) -> None:
        size = 0.6 * max(1.0, self.pixels.shape[1] / 800)
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, self._pen)
        self.pixels[: 2 * height, : width + height] = 0
        cv2.putText(
            self.pixels,
            text,
            (height // 2, height * 3 // 2),
            cv2.FONT_HERSHEY_SIMPLEX,
            size,
            _GUIDE,
            self._pen,
            cv2.LINE_AA,
        )
