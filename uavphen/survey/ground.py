"""The ground to be counted, as a grid of small cells, and its outlines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from affine import Affine
from rasterio import features
from scipy import ndimage

from uavphen.errors import InputError
from uavphen.flight.surface import cell_centres

MAX_CELLS = 60_000_000  # 375 ha from 12 m


@dataclass(frozen=True)
class Ground:
    to_world: Affine
    wanted: np.ndarray  # (rows, columns) of bool

    @classmethod
    def within(cls, bounds: np.ndarray, step: float, field: shapely.Geometry | None = None) -> "Ground":
        """All cells in (west, south, east, north), or those of them that touch `field`."""
        if field is not None:
            bounds = np.clip(np.reshape(field.bounds, (2, 2)), bounds[:2], bounds[2:]).ravel()
        start, stop = np.floor(bounds[:2] / step) - 1, np.ceil(bounds[2:] / step) + 1
        columns, rows = (stop - start).astype(int).tolist()
        if rows * columns > MAX_CELLS:
            raise InputError(
                f"The flight spans {columns * step:,.0f} x {rows * step:,.0f} m, more than can be planned at once "
                "from its altitude. Count it in parts with --boundary."
            )
        to_world = Affine(step, 0, start[0] * step, 0, step, start[1] * step)
        if field is None:
            return cls(to_world, np.ones((rows, columns), bool))
        return cls(to_world, features.geometry_mask([field], (rows, columns), to_world, all_touched=True, invert=True))

    @property
    def step(self) -> float:
        return self.to_world.a

    @cached_property
    def points(self) -> np.ndarray:
        """The centres (n, 2) of the wanted cells."""
        return np.column_stack([axis[self.wanted] for axis in cell_centres(self.to_world, self.wanted.shape)])

    def widened(self, metres: float) -> "Ground":
        cells = int(np.ceil(metres / self.step))
        wanted = ndimage.maximum_filter(np.pad(self.wanted, cells), 2 * cells + 1)
        return Ground(self.to_world @ Affine.translation(-cells, -cells), wanted) if cells else self

    def raster(self, values: np.ndarray, elsewhere: int | bool) -> np.ndarray:
        """A value for each of `points`, laid out on the grid."""
        raster = np.full(self.wanted.shape, elsewhere, values.dtype)
        raster[self.wanted] = values
        return raster

    def wholly(self, seen: np.ndarray) -> np.ndarray:
        """Of the cells whose centres are `seen`, those that are seen all over: no neighbour is unseen."""
        return ndimage.minimum_filter(self.raster(seen, True), 3, mode="nearest")[self.wanted]


def outlines(labels: np.ndarray, transform: Affine) -> dict[int, shapely.Geometry]:
    """The polygon of each label that is 0 or more in a raster."""
    parts: dict[int, list[shapely.Polygon]] = {}
    for shape, label in features.shapes(labels.astype(np.int32), labels >= 0, transform=transform):
        shell, *holes = map(np.array, shape["coordinates"])
        parts.setdefault(int(label), []).append(shapely.Polygon(shell, holes))
    return {label: shapely.MultiPolygon(parts[label]) for label in sorted(parts)}


def outline(mask: np.ndarray, transform: Affine) -> shapely.Geometry:
    return outlines(np.where(mask, 0, -1), transform).get(0, shapely.MultiPolygon())
