"""Image files as RGB arrays, in stored order: `exif.py` turns them upright."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, WebPImagePlugin

from uavphen.errors import DamagedImageError, InputError

MAX_PIXELS = 400_000_000  # the largest aerial cameras take 280 MP
# Some cameras write these flaws into every file, and the pixels are whole.
_HARMLESS = re.compile(r"\b\d{1,2} extraneous bytes|Invalid SOS parameters|unknown JFIF revision")
_JPEG, _TIFF = b"\xff\xd8", (b"II", b"MM")


def _open_heic(path: Path) -> Any:
    """It comes upright, since HEIC keeps its rotation outside EXIF."""
    from pillow_heif import HeifImageFile

    return HeifImageFile(path)


# Not through Image.open: Ultralytics patches that to run pip when it meets a damaged file.
_PILLOW: dict[bytes, Callable[[Path], Any]] = {
    _JPEG: JpegImagePlugin.JpegImageFile,
    b"\x89P": PngImagePlugin.PngImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"\0\0": _open_heic,
    b"RI": WebPImagePlugin.WebPImageFile,
}
_lent = threading.local()
_opening = threading.Lock()


def image_size(path: Path) -> tuple[int, int]:
    """Width and height, from the header alone."""
    with _reading(path):
        kind = _kind(path)
        if kind in _TIFF:
            import tifffile

            with tifffile.TiffFile(path) as tiff:
                width, height = tiff.pages.first.imagewidth, tiff.pages.first.imagelength
        else:
            with _open(_PILLOW[kind], path) as image:
                width, height = image.size
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{path} has {width} x {height} pixels, over the limit of {MAX_PIXELS // 10**6} MP. "
            "If it is an orthomosaic, give it to `uavphen count`."
        )
    return width, height


def read_image(path: Path, borrow: bool = False) -> np.ndarray:
    """(height, width, 3) of uint8. Borrowed pixels come a sixth sooner, but last only until this thread's next."""
    width, height = image_size(path)
    if borrow and len(getattr(_lent, "pixels", b"")) < 3 * width * height:
        _lent.pixels = np.empty(3 * width * height, np.uint8)
    with _reading(path):
        kind = _kind(path)
        if kind == _JPEG:
            return _decode_jpeg(path.read_bytes(), colorspace="RGB", buffer=_lent.pixels if borrow else None)
        if kind in _TIFF:
            import tifffile

            with tifffile.TiffFile(path) as tiff:
                pixels, axes = tiff.pages.first.asarray(), tiff.pages.first.axes
            pixels = np.moveaxis(pixels, 0, -1) if axes.startswith("S") else pixels
        else:
            with _open(_PILLOW[kind], path) as image:
                pixels = np.asarray(image if image.mode.startswith("I") else image.convert("RGB"))
        pixels = pixels.reshape(*pixels.shape[:2], -1)
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., [0, 0, 0]]
        return to_bytes(pixels, white_level(pixels))


def whole_jpeg(path: Path) -> bytearray | None:
    """The bytes of a JPEG that has its end, for a decoder that would not miss it. None for any other file."""
    image_size(path)
    with _reading(path):
        data = bytearray(path.read_bytes())
    return data if data.startswith(_JPEG) and _has_end(data) else None


def read_small_grey(path: Path, least_width: int) -> np.ndarray:
    """(height, width) of uint8, reduced as far as is quick but to no less than `least_width`."""
    width, height = image_size(path)
    least_height = least_width * height // width
    with _reading(path):
        if _kind(path) == _JPEG:
            options = {"colorspace": "GRAY", "min_width": min(least_width, width), "min_height": 1}
            return _decode_jpeg(path.read_bytes(), **options)[..., 0]
    grey = cv2.cvtColor(read_image(path), cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (least_width, least_height), interpolation=cv2.INTER_AREA)


def read_exif(path: Path) -> Image.Exif:
    with _reading(path):
        kind = _kind(path)
        with _open(TiffImagePlugin.TiffImageFile if kind in _TIFF else _PILLOW[kind], path) as image:
            exif = image.getexif()
            for part in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo):  # a TIFF's can be read only while it is open
                exif.get_ifd(part)
    return exif


def white_level(pixels: np.ndarray) -> float:
    """The value that stands for white. A 16-bit file often holds 10, 12 or 14 bits."""
    if pixels.dtype == np.uint8:
        return 255.0
    brightest = float(np.nanmax(pixels, initial=0))
    if pixels.dtype.kind == "f" and brightest <= 2:
        return 1.0
    return next((2.0**bits - 1 for bits in (8, 10, 12, 14) if brightest < 2**bits), 65535.0)


def to_bytes(pixels: np.ndarray, white: float) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels)
    return np.clip(np.nan_to_num(pixels * np.float32(255 / white)) + 0.5, 0, 255).astype(np.uint8, order="C")


def middle(pixels: np.ndarray, side: int = 512) -> np.ndarray:
    top, left = (max(0, extent // 2 - side // 2) for extent in pixels.shape[:2])
    return pixels[top : top + side, left : left + side]


def sharpness(pixels: np.ndarray) -> float:
    """Fine detail against contrast in the middle of an RGB image: the s.d. of its Laplacian over its own s.d."""
    grey = cv2.cvtColor(middle(pixels), cv2.COLOR_RGB2GRAY)
    detail, contrast = (cv2.meanStdDev(image)[1].item() for image in (cv2.Laplacian(grey, cv2.CV_16S), grey))
    return detail / max(contrast, 1.0)


def _open(opener: Callable[[Path], Any], path: Path) -> Any:
    """Pillow's own limit on pixels is below some cameras', and is the whole process's, so it is put back."""
    with _opening:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return opener(path)
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _kind(path: Path) -> bytes:
    with path.open("rb") as stream:
        kind = stream.read(2)
    if kind not in (*_TIFF, *_PILLOW):
        raise ValueError("it is no JPEG, TIFF, PNG, BMP, WebP or HEIC image")
    return kind


def _has_end(jpeg: bytes | bytearray) -> bool:
    return jpeg.endswith(b"\xff\xd9") or jpeg.rfind(b"\xff\xd9") > jpeg.rfind(b"\xff\xda")


def _decode_jpeg(data: bytes, **options: object) -> np.ndarray:
    try:
        return simplejpeg.decode_jpeg(data, strict=True, **options)
    except ValueError as error:
        if not _HARMLESS.search(str(error)) or not _has_end(data):
            raise
        return simplejpeg.decode_jpeg(data, strict=False, **options)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SyntaxError, RuntimeError, LookupError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DamagedImageError(f"{path} cannot be read ({cause}). Copy it again from the camera's card.") from error
