"""An orthomosaic, read in windows as square RGB pixels."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
import shapely
from rasterio.enums import ColorInterp, Resampling
from rasterio.windows import Window

from uavphen.errors import InputError
from uavphen.flight.crs import LOCAL, WGS84, Reprojection, metric_crs, parse_crs

_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


def is_orthomosaic(source: object) -> bool:
    return isinstance(source, str | Path) and Path(source).suffix.lower() in (".tif", ".tiff", ".jp2")


@dataclass(frozen=True)
class Patch:
    pixels: np.ndarray  # (height, width, 3), as stored
    valid: np.ndarray  # (height, width)


class Orthomosaic:
    """Windows and pixels here are in the squared grid: a mosaic in degrees has pixels that are not square."""

    def __init__(
        self, raster: rasterio.io.DatasetReader, result_crs: object = None, shift: Sequence[float] = (0, 0)
    ) -> None:
        self._raster, self._lock = raster, threading.Lock()
        if raster.count < 3:
            raise InputError(f"{raster.name} has no colours. Give an RGB orthomosaic, or a project with its frames.")
        is_named = all(colour in raster.colorinterp for colour in _RGB)
        self._bands = [raster.colorinterp.index(colour) + 1 for colour in _RGB] if is_named else [1, 2, 3]
        self.own_crs = parse_crs(raster.crs and raster.crs.to_wkt(), raster.name)
        self.crs, self.reprojection = LOCAL, None
        self._stretch, self._shift = np.ones(2), np.zeros(2)
        middle = np.array(raster.shape[::-1]) / 2
        if self.own_crs is not None:
            lon, lat = Reprojection(self.own_crs, WGS84).forward(self.to_map(middle[None]))[0]
            if not abs(lat) <= 90:
                raise InputError(f"{raster.name} lies nowhere on Earth: its CRS is wrong. Export it again.")
            self.crs = metric_crs([parse_crs(result_crs), self.own_crs], lon, lat)
            self.reprojection = Reprojection(self.own_crs, self.crs)
        corner = self.to_map(middle + np.array([[0, 0], [1, 0], [0, 1]]))
        steps = np.linalg.norm(corner[1:] - corner[0], axis=1)
        self.resolution = float(steps.prod() ** 0.5)
        stretch = steps / self.resolution if abs(steps[0] / steps[1] - 1) > 0.02 else 1
        self.size = np.round(2 * middle * stretch).astype(int)
        self._stretch, self._shift = self.size / (2 * middle), np.array(shift, float)

    @property
    def extent(self) -> shapely.Polygon:
        return shapely.transform(shapely.box(0, 0, *self.size), self.to_map)

    @property
    def row_bytes(self) -> int:
        """What reading any part of a row costs in a striped file; 0 in a tiled one."""
        raster = self._raster
        is_striped = raster.block_shapes[0][1] >= raster.width
        return is_striped * raster.width * raster.count * np.dtype(raster.dtypes[0]).itemsize

    def to_map(self, pixels: np.ndarray) -> np.ndarray:
        xy = np.column_stack(self._raster.transform @ tuple((pixels / self._stretch).T))
        return self._shift + (xy if self.reprojection is None else self.reprojection.forward(xy))

    def to_pixels(self, xy: np.ndarray) -> np.ndarray:
        xy = xy - self._shift if self.reprojection is None else self.reprojection.backward(xy - self._shift)
        return np.column_stack(~self._raster.transform @ tuple(xy.T)) * self._stretch

    def read(self, window: np.ndarray) -> Patch:
        """(left, top, right, bottom). Safe to call from several threads."""
        start, stop = window.reshape(2, 2)
        stored = Window(*start / self._stretch, *(stop - start) / self._stretch)
        shape = tuple((stop - start)[::-1].tolist())
        with self._lock:
            bands = self._raster.read(self._bands, window=stored, out_shape=(3, *shape), resampling=Resampling.bilinear)
            nodata = self._raster.nodata
            if nodata is None:
                valid = self._raster.read_masks(self._bands[0], window=stored, out_shape=shape) > 0
            else:  # one band at the nodata value is just a dark or bright pixel
                valid = (bands != nodata).any(axis=0)
        if bands.dtype.kind == "f":
            valid &= np.isfinite(bands).all(axis=0)
        return Patch(np.moveaxis(bands, 0, -1), valid)

    def sample(self) -> np.ndarray:
        """Valid pixels (n, 3) from all over, or none for a file of bytes, whose range is known."""
        if self._raster.dtypes[0] == "uint8":
            return np.empty((0, 3), np.uint8)
        starts = (np.indices((6, 6)).reshape(2, -1).T + 0.5) / 6 * np.maximum(self.size - 256, 0)
        patches = [
            self.read(np.concatenate([start, np.minimum(start + 256, self.size)])) for start in starts.astype(int)
        ]
        return np.vstack([patch.pixels[patch.valid] for patch in patches])
