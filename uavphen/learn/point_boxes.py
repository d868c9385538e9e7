"""Boxes for organs that were labelled by a point."""

import cv2
import numpy as np
from scipy.spatial import KDTree

_LEAST_GREEN_PIXELS = 12
_MARGIN_PX = 2


def usual_side(point_sets: list[np.ndarray]) -> float:
    """A side at which the boxes of neighbours seldom touch."""
    gaps = [KDTree(points).query(points, 2)[0][:, 1] for points in point_sets if len(points) > 1]
    return max(4.0, round(0.7 * float(np.median(np.concatenate(gaps))))) if gaps else 32.0


def squares(points: np.ndarray, side: float) -> np.ndarray:
    return np.hstack([points - side / 2, points + side / 2])


def around_green(pixels: np.ndarray, points: np.ndarray, side: float) -> np.ndarray:
    """Each box closes on the green pixels that are nearest to its point, so that a model learns true sizes."""
    red, green, blue = cv2.split(cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 0.8))
    excess = (2 * green - red - blue) / (red + green + blue + 30)
    at_points = np.clip(points.astype(int), 0, np.array(pixels.shape[1::-1]) - 1)
    soil, leaf = np.median(excess), np.median(cv2.dilate(excess, np.ones((7, 7)))[at_points[:, 1], at_points[:, 0]])
    places = np.argwhere(excess > soil + 0.4 * (leaf - soil))[:, ::-1] + 0.5
    owners = KDTree(points).query(places, distance_upper_bound=0.75 * side)[1]
    corners = squares(points, 0.6 * side)
    for number in range(len(points)):
        if len(own := places[owners == number]) >= _LEAST_GREEN_PIXELS:
            low, high = np.percentile(own, [2, 98], axis=0)
            corners[number] = *(low - _MARGIN_PX), *(high + _MARGIN_PX)
    return corners
