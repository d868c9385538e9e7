"""A surface model on disk, in any CRS and of any size, read in part as a `Surface`."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from affine import Affine
from pyproj import CRS
from rasterio.windows import Window
from scipy import ndimage

from uavphen.errors import InputError
from uavphen.flight.crs import describe, parse_crs
from uavphen.flight.flight import Flight
from uavphen.flight.georeference import Georeference
from uavphen.flight.rasters import open_raster
from uavphen.flight.surface import Surface, cell_centres

MAX_CELLS = 16_000_000  # held in memory at once
WORKING_STEP_M = 0.15
REACH_M = 150.0  # how far beyond the cameras a flight may look
_HEIGHT_RANGE = (-1500.0, 30_000.0)  # in metres or feet; anything else is a nodata value that was not declared


@dataclass(frozen=True)
class Dsm:
    path: Path
    crs: CRS | None
    transform: Affine
    shape: tuple[int, int]
    _overviews: list[tuple[Georeference, Surface]] = field(default_factory=list, repr=False)

    @classmethod
    def open(cls, path: Path) -> "Dsm":
        with open_raster(path) as raster:
            if raster.count > 2 or raster.dtypes[0] == "uint8":
                raise InputError(f"{path} is a picture, not a model of heights. Give the DSM.")
            return cls(path, parse_crs(raster.crs and raster.crs.to_wkt(), path), raster.transform, raster.shape)

    def surface_under(self, flight: Flight) -> Surface:
        """All that the flight can see, at a resolution that fits in memory."""
        if self._overviews and self._overviews[0][0] is flight.georeference:
            return self._overviews[0][1]
        centres = flight.cameras.centres[flight.cameras.aligned, :2]
        bounds = np.concatenate([centres.min(axis=0) - REACH_M, centres.max(axis=0) + REACH_M])
        surface = self.read(flight.georeference, bounds, WORKING_STEP_M)
        if surface is None:
            raise InputError(
                f"{self.path} has no heights under the flight: it lies elsewhere, or its CRS "
                f"({describe(self.crs)}) is wrong. Export the DSM from {flight.path.name}."
            )
        self._overviews[:] = [(flight.georeference, surface)]
        return surface

    def intersect(self, flight: Flight, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Where rays meet the DSM at its full resolution. NaN where they end in a hole or pass it by."""
        overview = self.surface_under(flight)
        slack = 0.1 * np.ptp(overview.heights) + 1  # the overview skips peaks and pits
        levels = np.array([overview.heights.max() + slack, overview.heights.min() - slack])
        fall = np.maximum(-directions[:, 2:], 1e-6)
        distances = np.clip((origins[:, 2:] - levels) / fall, 0, 2000)
        paths = origins[:, None, :2] + directions[:, None, :2] * distances[..., None]
        hits = np.full_like(origins, np.nan)
        groups = [np.flatnonzero(np.isfinite(paths).all(axis=(1, 2)))]
        while groups:
            if not len(rays := groups.pop()):
                continue
            bounds = np.concatenate([paths[rays].min(axis=(0, 1)), paths[rays].max(axis=(0, 1))])
            window = self._window(flight.georeference, bounds)
            if window is not None and window.width * window.height > MAX_CELLS and len(rays) > 1:
                ends = paths[rays].reshape(-1, 4)
                groups += np.array_split(rays[np.argsort(ends[:, np.ptp(ends, axis=0).argmax()])], 2)
            elif (surface := self.read(flight.georeference, bounds)) is not None:
                found = surface.intersect(origins[rays], directions[rays])
                hits[rays] = np.where(surface.is_known(found)[:, None], found, np.nan)
        return hits

    def under(self, flight: Flight, xy: np.ndarray) -> np.ndarray:
        """The points (n, 3) of the DSM at world x, y. NaN in its holes."""
        origins = np.column_stack([xy, np.full(len(xy), 10_000.0)])
        return self.intersect(flight, origins, np.tile([0.0, 0.0, -1.0], (len(xy), 1)))

    def read(self, georeference: Georeference, bounds: np.ndarray, step: float = 0.0) -> Surface | None:
        """The part within world `bounds`, in cells of about `step` metres. None if it has no heights."""
        window = self._window(georeference, bounds)
        if window is None:
            return None
        to_world = self._to_world(georeference, window)
        native_step = abs(to_world.determinant) ** 0.5
        every = max(1.0, step // native_step, (window.width * window.height / MAX_CELLS) ** 0.5)
        shape = (max(1, round(window.height / every)), max(1, round(window.width / every)))
        with open_raster(self.path) as raster:
            stored = raster.read(1, window=window, out_shape=shape, masked=True, out_dtype="float32")
            heights = stored.filled(np.nan) * np.float32(raster.scales[0]) + np.float32(raster.offsets[0])
        known = (heights > _HEIGHT_RANGE[0]) & (heights < _HEIGHT_RANGE[1])
        if not known.any():
            return None
        if not known.all():
            heights = heights[
                tuple(ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True))
            ]
        to_world = to_world @ Affine.scale(window.width / shape[1], window.height / shape[0])
        z = georeference.height_to_world(*cell_centres(to_world, shape), heights, self.crs)
        return Surface(z.astype(np.float32), to_world, known)

    def _window(self, georeference: Georeference, bounds: np.ndarray) -> Window | None:
        corners = georeference.plan_to_map(bounds[[[0, 1], [0, 3], [2, 1], [2, 3]]], self.crs)
        cells = np.array(~self.transform @ tuple(corners.T))
        if not np.isfinite(cells).all():
            return None
        start = np.maximum(np.floor(cells.min(axis=1)) - 2, 0)
        stop = np.minimum(np.ceil(cells.max(axis=1)) + 2, self.shape[::-1])
        return (
            Window(*start.astype(int).tolist(), *(stop - start).astype(int).tolist()) if (stop > start).all() else None
        )

    def _to_world(self, georeference: Georeference, window: Window) -> Affine:
        """Over a field, any projection is affine to within a few millimetres."""
        cells = np.stack(np.meshgrid(*[np.linspace(0, 1, 3)] * 2), axis=-1).reshape(-1, 2) * [
            window.width,
            window.height,
        ]
        on_map = np.column_stack(self.transform @ tuple((cells + np.array([window.col_off, window.row_off])).T))
        fit = np.linalg.lstsq(np.column_stack([cells, np.ones(9)]), georeference.plan_to_world(on_map, self.crs))[0]
        return Affine(*fit.T.ravel())
