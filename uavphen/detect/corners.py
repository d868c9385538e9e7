"""Points of an image's texture that another view of the same ground is likely to share."""

from pathlib import Path

import cv2
import numpy as np

from uavphen.detect.images import image_size, read_small_grey

_WIDTH_PX = 640
_MOST = 2500


def texture_corners(path: Path) -> tuple[np.ndarray, float]:
    """Corners (n, 2) in the full image's pixels, and how far off they may be, in the same pixels."""
    grey = read_small_grey(path, _WIDTH_PX)
    corners = cv2.goodFeaturesToTrack(cv2.GaussianBlur(grey, (0, 0), 0.8), _MOST, 0.01, 4, blockSize=5)
    scale = np.array(image_size(path)) / grey.shape[::-1]
    return np.empty((0, 2)) if corners is None else (corners.reshape(-1, 2) + 0.5) * scale, float(scale[0])
