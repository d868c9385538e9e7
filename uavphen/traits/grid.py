"""Square cells aligned to multiples of their size, so that dates line up."""

from dataclasses import dataclass

import numpy as np
import shapely
from affine import Affine

from uavphen.errors import InputError

MAX_CELLS = 5_000_000


@dataclass(frozen=True)
class Grid:
    size: float
    west: int  # in cells from the CRS's origin
    north: int
    columns: int
    rows: int

    @classmethod
    def over(cls, field: shapely.Geometry, size: float) -> "Grid":
        if not 0.01 <= size <= 10_000:
            raise InputError(f"--cell is {size:g}, but must be between 0.01 and 10,000 metres.")
        # A hair's breadth is rounding, and opens no new row of cells.
        corners = (np.reshape(field.bounds, (2, 2)) + np.array([[1e-6], [-1e-6]])) // size
        (west, south), (east, north) = corners.astype(int).tolist()
        grid = cls(size, west, north + 1, east - west + 1, north - south + 1)
        if grid.columns * grid.rows > MAX_CELLS:
            raise InputError(
                f"Cells of {size:g} m would number {grid.columns * grid.rows:,}, over the limit of {MAX_CELLS:,}. "
                "Choose a larger --cell or a smaller field."
            )
        return grid

    @property
    def transform(self) -> Affine:
        return Affine(self.size, 0, self.west * self.size, 0, -self.size, self.north * self.size)

    def squares(self) -> np.ndarray:
        """All cells, row by row from the north-west."""
        rows, columns = np.indices((self.rows, self.columns)).reshape(2, -1)
        x, y = self.west + columns, self.north - rows
        return shapely.box(x * self.size, (y - 1) * self.size, (x + 1) * self.size, y * self.size)

    def index(self, xy: np.ndarray) -> np.ndarray:
        """The place in `squares` of the cell that holds each point."""
        x, y = np.floor(xy[:, :2] / self.size).astype(int).T
        return np.clip(self.north - 1 - y, 0, self.rows - 1) * self.columns + np.clip(
            x - self.west, 0, self.columns - 1
        )
