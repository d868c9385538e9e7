"""An orthomosaic of the drawn flight, as programs make it: each spot from the frame most nearly above."""

from pathlib import Path

import cv2
import numpy as np
import rasterio
from affine import Affine
from pyproj import CRS
from scipy.spatial import KDTree

from uavphen.detect.images import read_image
from uavphen.flight.cameras import Cameras
from uavphen.sample.scene import FIELD_M

_PIXEL_M, _BLOCK_PX = 0.0025, 8
_MARGIN_M = 0.2


def write_mosaic(path: Path, frames: list[Path], cameras: Cameras, middle: np.ndarray, crs: CRS) -> None:
    """On the bare ground, so that the bolls above it are cut or doubled at the seams."""
    half = FIELD_M / 2 + _MARGIN_M
    blocks = np.round(2 * half / _PIXEL_M / _BLOCK_PX).astype(int)
    xy = ((np.dstack(np.meshgrid(*map(np.arange, blocks))) + 0.5) * _BLOCK_PX * _PIXEL_M - half) * [1, -1]
    owners = KDTree(cameras.centres[:, :2]).query(xy)[1]
    mosaic = np.zeros((*(blocks[::-1] * _BLOCK_PX), 3), np.uint8)
    for frame in np.unique(owners).tolist():
        where = np.argwhere(owners == frame)
        (top, left), (bottom, right) = np.maximum(where.min(axis=0) - 1, 0), where.max(axis=0) + 2
        ground = xy[top:bottom, left:right]
        pixels = cameras.world_to_pixel(frame, np.insert(ground.reshape(-1, 2), 2, 0, axis=1)) - 0.5
        lookup = cv2.resize(pixels.reshape(ground.shape).astype(np.float32), None, fx=_BLOCK_PX, fy=_BLOCK_PX)
        is_own = np.kron(owners[top:bottom, left:right] == frame, np.ones((_BLOCK_PX, _BLOCK_PX), np.uint8))
        part = mosaic[top * _BLOCK_PX : bottom * _BLOCK_PX, left * _BLOCK_PX : right * _BLOCK_PX]
        part[:] = cv2.copyTo(cv2.remap(read_image(frames[frame]), lookup, None, cv2.INTER_LINEAR), is_own, part.copy())
    transform = Affine(_PIXEL_M, 0, middle[0] - half[0], 0, -_PIXEL_M, middle[1] + half[1])
    storage = {"compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": 90, "tiled": True}
    with rasterio.open(
        path, "w", "GTiff", *mosaic.shape[1::-1], 3, crs.to_wkt(), transform, "uint8", **storage
    ) as file:
        file.write(np.moveaxis(mosaic, 2, 0))
