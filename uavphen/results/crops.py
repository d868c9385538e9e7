"""A random sample of organs, boxed on their raw pixels."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from uavphen.detect.images import read_image, to_bytes, white_level
from uavphen.errors import InputError
from uavphen.flight.orthomosaic import Orthomosaic
from uavphen.flight.rasters import open_raster
from uavphen.threads import cores
from uavphen.traits.census import Census

_FRAMES, _ORGANS = 4, 40
_SIDE_PX = 128
_Reader = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Crop:
    pixels: np.ndarray
    organ: int
    frame: str
    score: float


def sample_crops(census: Census) -> list[Crop]:
    """From a few frames across the field, since each has to be decoded again. None if the frames are gone."""
    frames = census.frames[census.frames["path"].notna() & census.frames["frame"].isin(census.organs["frame"].unique())]
    frames = frames.iloc[np.unique(((np.arange(_FRAMES) + 0.5) / _FRAMES * len(frames)).astype(int))[: len(frames)]]

    def crops_of(frame: str, path: str) -> list[Crop]:
        boxes = census.sightings[census.sightings["frame"] == frame]
        boxes = boxes.sample(min(len(boxes), _ORGANS // len(frames)), random_state=0)
        with (
            suppress(InputError),
            pixels_of(Path(path), census.provenance.get("is_orthomosaic", False)) as (read, size),
        ):
            return [_crop(read, size, box) for _, box in boxes.iterrows()]
        return []

    with ThreadPoolExecutor(cores()) as threads:
        crops = [crop for some in threads.map(crops_of, frames["frame"], frames["path"]) for crop in some]
    return sorted(crops, key=lambda crop: -crop.score)


@contextmanager
def pixels_of(path: Path, is_orthomosaic: bool) -> Iterator[tuple[_Reader, np.ndarray]]:
    """A function from (left, top, right, bottom) to RGB pixels, and the image's width and height."""
    if is_orthomosaic:
        with open_raster(path) as raster:
            mosaic = Orthomosaic(raster)
            white = white_level(mosaic.sample())
            yield lambda window: to_bytes(mosaic.read(window).pixels, white), mosaic.size
    else:
        image = read_image(path, borrow=True)
        yield lambda window: image[window[1] : window[3], window[0] : window[2]], np.array(image.shape[1::-1])


def square_around(centre: np.ndarray, side: float, size: np.ndarray) -> np.ndarray:
    """(left, top, right, bottom), moved and shrunk to lie in an image of (width, height)."""
    side = int(min(side, size.min()))
    start = np.clip(np.nan_to_num(centre) - side / 2, 0, size - side).astype(int)
    return np.concatenate([start, start + side])


def _crop(read: _Reader, size: np.ndarray, sighting: pd.Series) -> Crop:
    box = sighting[["u_min", "v_min", "u_max", "v_max"]].to_numpy(float).reshape(2, 2)
    window = square_around(box.mean(axis=0), max(2.5 * np.ptp(box, axis=0).max(), 48), size)
    pixels = cv2.resize(read(window), (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_CUBIC)
    corners = (box - window[:2]) * _SIDE_PX / (window[2] - window[0])
    cv2.rectangle(pixels, *corners.round().astype(int).tolist(), (255, 0, 150), 2)
    return Crop(pixels, int(sighting["organ"]), sighting["frame"], float(sighting["score"]))
