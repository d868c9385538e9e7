"""Rows of plants. Places and directions are complex numbers, x + iy, which turn and project in one product."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.spatial import KDTree

LEAST_PLANTS = 3  # in a row
MOST_TURN = np.radians(30)  # from one plant to the next


@dataclass(frozen=True)
class Rows:
    """The plants of all rows, in order along each."""

    plant: np.ndarray  # the index among the points that were given
    row: np.ndarray  # from 0, rising
    on_line: np.ndarray  # the plant's place on its row's smooth line
    spacing: float  # between rows

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.row)

    @property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The places of each row's first and last plant."""
        lasts = np.cumsum(self.sizes) - 1
        return lasts - self.sizes + 1, lasts

    @property
    def is_link(self) -> np.ndarray:
        """(plants - 1,): whether a plant and the next are of one row."""
        return np.diff(self.row) == 0

    @property
    def steps(self) -> np.ndarray:
        return np.abs(np.diff(self.on_line))

    def links(self, which: np.ndarray) -> np.ndarray:
        return segments(self.on_line[:-1][which], self.on_line[1:][which])

    def cut(self, links: np.ndarray) -> "Rows":
        return replace(self, row=np.cumsum(np.append(False, links | ~self.is_link))[: len(self.row)])

    def having(self, kept: np.ndarray) -> "Rows":
        row = np.unique(self.row[kept], return_inverse=True)[1]
        return Rows(self.plant[kept], row, self.on_line[kept], self.spacing)

    def of_at_least(self, plants: int) -> "Rows":
        return self.having(self.sizes[self.row] >= plants)


def as_complex(xy: np.ndarray) -> np.ndarray:
    return xy[:, 0] + 1j * xy[:, 1]


def as_xy(places: np.ndarray) -> np.ndarray:
    return np.stack([places.real, places.imag], axis=-1)


def segments(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    return shapely.linestrings(as_xy(np.column_stack([starts, stops])))


def tree_of(places: np.ndarray) -> KDTree:
    return KDTree(as_xy(places), balanced_tree=False)
