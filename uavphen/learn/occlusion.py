"""Bars and leaves over a training sample, from which a network learns where a partly hidden organ lies."""

import cv2
import numpy as np

from uavphen.detect.boxes import Boxes

_CHANCE = 0.6
_MOST_HIDDEN = 0.8  # of a box that keeps its label


def occlude(pixels: np.ndarray, boxes: Boxes, random: np.random.Generator) -> Boxes:
    """Draws on `pixels`, and gives the boxes that still show, at their whole size."""
    if not len(boxes) or random.random() > _CHANCE:
        return boxes
    size, organ_px = np.array(pixels.shape[1::-1]), boxes.typical_side
    hidden = np.zeros(pixels.shape[:2], np.uint8)
    for _ in range(random.integers(1, 2 + size.max() // organ_px)):
        is_bar, strip = random.random() < 0.5, np.zeros_like(hidden)
        place, angle = random.uniform(0, size).tolist(), random.uniform(0, 180)
        if is_bar:
            outline = cv2.boxPoints(
                (place, (random.uniform(3, 15) * organ_px, random.uniform(0.15, 0.7) * organ_px), angle)
            )
            cv2.fillConvexPoly(strip, outline.astype(np.int32), 1)
        else:
            cv2.ellipse(
                strip, (place, (random.uniform(1, 5) * organ_px, random.uniform(0.08, 0.4) * organ_px), angle), 1, -1
            )
        of_the_crop = pixels[tuple(random.integers(hidden.shape))] * random.uniform(0.7, 1.3)
        colour = random.uniform(30, 240) + random.normal(0, 35, 3) if is_bar else of_the_crop
        shadow = np.roll(strip, random.integers(-6, 7, 2), (0, 1))
        cv2.copyTo(cv2.convertScaleAbs(pixels, alpha=random.uniform(0.6, 1)), shadow, pixels)
        covered = np.nonzero(strip)
        grain = random.normal(1, random.uniform(0, 0.05), (len(covered[0]), 1))
        pixels[covered], hidden[covered] = np.clip(colour * grain, 0, 255), 1
    sums, (left, top, right, bottom) = cv2.integral(hidden), boxes.corners.round().astype(int).T
    lost = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return boxes[lost <= _MOST_HIDDEN * boxes.sizes.prod(axis=1)]
