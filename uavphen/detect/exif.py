"""What a photo's EXIF tells: which way is up, and when and where it was taken."""

from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np
from PIL import ExifTags

from uavphen.detect.images import read_exif, read_image


def read_upright(path: Path) -> np.ndarray:
    """As viewers and labelling programs show it: turned as its EXIF says."""
    pixels, orientation = read_image(path), read_exif(path).get(ExifTags.Base.Orientation)
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    down, across = (-1 if orientation in flipped else 1 for flipped in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(pixels[::down, ::across])


def date_taken(path: Path) -> str | None:
    """From EXIF, as 2026-07-31."""
    taken = read_exif(path).get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal, "")
    with suppress(ValueError):
        return date.fromisoformat(str(taken)[:10].replace(":", "-")).isoformat()
    return None


def gps_position(path: Path) -> tuple[float, float] | None:
    """Longitude and latitude, from EXIF. Phones without a fix write zeros."""
    gps, tags = read_exif(path).get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPS
    try:
        lon, lat = (
            float(np.dot(np.array(gps[tag], float), [1, 1 / 60, 1 / 3600]))
            for tag in (tags.GPSLongitude, tags.GPSLatitude)
        )
    except (KeyError, ValueError, TypeError, ZeroDivisionError):
        return None
    west, south = (
        str(gps.get(tag)).upper().startswith(side)
        for tag, side in ((tags.GPSLongitudeRef, "W"), (tags.GPSLatitudeRef, "S"))
    )
    return (-lon if west else lon, -lat if south else lat) if lon <= 180 and lat <= 90 and (lon or lat) else None
