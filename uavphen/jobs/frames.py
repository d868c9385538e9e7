"""A flight's image files, held against its calibration."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from uavphen.detect.exif import date_taken
from uavphen.detect.images import image_size
from uavphen.errors import DamagedImageError, InputError
from uavphen.flight.flight import Flight
from uavphen.flight.photos import find_photos
from uavphen.paths import PathLike


def with_photos(flight: Flight, images: PathLike | None, resized: bool = False) -> tuple[Flight, list[Path | None]]:
    """Each frame's file or None, and the flight with its sensors at the files' size where that is safe or asked for.

    OpenDroneMap calibrates on reduced copies as a matter of course, so for it larger files are the originals.
    """
    photos = find_photos(flight, None if images is None else Path(images))
    if not (resized or _calibrates_on_copies(flight)):
        return flight, photos
    sensors = list(flight.cameras.sensors)
    for index, sensor in enumerate(sensors):
        width, height = _first_size([photos[f] for f in np.flatnonzero(flight.cameras.sensor == index)])
        is_same_shape = abs(height - width * sensor.height / sensor.width) <= 1 + width / sensor.width
        if width and is_same_shape and (resized or width > sensor.width):
            sensors[index] = sensor.resized(width, height)
    return replace(flight, cameras=replace(flight.cameras, sensors=tuple(sensors))), photos


def in_files_pixels(flight: Flight, images: PathLike | None) -> Flight:
    """For work that reads no pixels. Frames are searched for only if they are named, or may be of another size."""
    return flight if images is None and not _calibrates_on_copies(flight) else with_photos(flight, images)[0]


def _calibrates_on_copies(flight: Flight) -> bool:
    return flight.program == "OpenDroneMap"


def check_frame_size(photo: Path, size: np.ndarray) -> None:
    width, height = image_size(photo)
    if (width, height) != tuple(size):
        cause = "rotated" if (height, width) == tuple(size) else "resized or cropped"
        raise InputError(
            f"{photo} is {width} x {height} pixels, but its camera was calibrated at {size[0]} x {size[1]}: it is a "
            f"{cause} copy. Give the folder of the frames that were aligned with --images. To count on copies that "
            "were all resized alike, add --resized-frames."
        )


def first_date(photos: list[Path | None]) -> str | None:
    for photo in islice(filter(None, photos), 5):
        with suppress(DamagedImageError):
            return date_taken(photo)
    return None


def _first_size(photos: list[Path | None]) -> tuple[int, int]:
    for photo in filter(None, photos):
        try:
            return image_size(photo)
        except DamagedImageError:
            continue
    return 0, 0
