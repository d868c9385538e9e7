"""The plots of a trial, from its four corners."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from uavphen.errors import InputError

MAX_PLOTS = 1_000_000


@dataclass(frozen=True)
class Layout:
    """Rows lie side by side from the first corner to the second. Ranges follow each other towards the fourth."""

    ranges: int
    rows: int
    range_alley: float = 0.0  # metres between ranges
    row_alley: float = 0.0  # metres between rows
    buffer: float = 0.0  # metres taken off each side of each plot
    serpentine: bool = False
    first: int = 1

    def __post_init__(self) -> None:
        if min(self.ranges, self.rows) < 1 or self.ranges * self.rows > MAX_PLOTS:
            raise InputError(f"{self.ranges} ranges of {self.rows} rows must make from 1 to {MAX_PLOTS:,} plots.")
        if not all(0 <= length < np.inf for length in (self.range_alley, self.row_alley, self.buffer)):
            raise InputError("Alleys and the buffer must be 0 metres or more.")

    def plots(self, corners: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """Their numbers and polygons, in order. The corners (4, 2) are in metres, in order around the trial."""
        outline = shapely.Polygon(corners)
        if not outline.is_valid or outline.area < 0.999 * outline.convex_hull.area:
            raise InputError("The four corners cross or fold. Give them in order around the trial.")
        ranges, places = np.indices((self.ranges, self.rows)).reshape(2, -1)
        rows = np.where(self.serpentine & (ranges % 2 == 1), self.rows - 1 - places, places)
        sides = np.linalg.norm(corners - np.roll(corners, -1, axis=0), axis=1)
        across = self._shares(rows, self.rows, self.row_alley, sides[[0, 2]].mean())[:, [0, 1, 1, 0], None]
        along = self._shares(ranges, self.ranges, self.range_alley, sides[[1, 3]].mean())[:, [0, 0, 1, 1], None]
        near, far = (corners[a] + across * (corners[b] - corners[a]) for a, b in ((0, 1), (3, 2)))
        numbers = pd.DataFrame({"plot": self.first + np.arange(len(rows)), "range": ranges + 1, "row": rows + 1})
        return numbers, shapely.polygons(near + along * (far - near))

    def _shares(self, index: np.ndarray, count: int, alley: float, side: float) -> np.ndarray:
        """Where each plot starts and ends (n, 2), as shares of a side."""
        length = (side - alley * (count - 1)) / count
        if length <= 2 * self.buffer:
            raise InputError(
                f"Nothing is left of {count} plots on a side of {side:.2f} m. Narrow the alleys or the buffer."
            )
        return (index[:, None] * (length + alley) + np.array([self.buffer, length - self.buffer])) / side
