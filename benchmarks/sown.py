"""Sown fields whose rows, gaps and weeds are known."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Sown:
    xy: np.ndarray
    row: np.ndarray  # -1 for a weed
    gaps: np.ndarray  # (n, 3): x and y of the middle, and the length

    def __add__(self, other: "Sown") -> "Sown":
        rows = np.where(other.row < 0, -1, other.row + self.row.max() + 1)
        return Sown(np.vstack([self.xy, other.xy]), np.append(self.row, rows), np.vstack([self.gaps, other.gaps]))


def sow(
    rng: np.random.Generator,
    rows: int = 40,
    length: float = 60.0,
    *,
    bend: float = 0.0,
    heading: float = 0.0,
    at: tuple[float, float] = (0, 0),
    weeds: float = 0.03,
    gaps: float = 0.0,
) -> Sown:
    """With 4% skips. `bend` is how far the rows swing aside, and `gaps` the failed stretches in a row."""
    apart, step, skips, scatter = 0.76, 0.18, 0.04, 0.02

    def placed(along: np.ndarray, across: np.ndarray | float) -> np.ndarray:
        turn = np.exp(1j * np.radians(heading))
        z = (along + 1j * (across + bend * np.sin(along / 60 * 2 * np.pi))) * turn + complex(*at)
        return np.column_stack([z.real, z.imag])

    points, owners, found = [], [], []
    for row in range(rows):
        along = np.arange(rng.uniform(0, step), length, step)
        along = (along + rng.normal(0, 0.12 * step, len(along)))[rng.random(len(along)) > skips]
        for start in rng.uniform(1, length - 4, rng.poisson(gaps)):
            along = along[(along < start) | (along > start + rng.uniform(0.8, 3))]
        points.append(placed(along, row * apart + rng.normal(0, scatter, len(along))))
        owners += [row] * len(along)
        wide = np.diff(along) > 1
        found.append(np.column_stack([placed((along[1:] + along[:-1])[wide] / 2, row * apart), np.diff(along)[wide]]))
    count = round(weeds * len(owners))
    points.append(placed(rng.uniform(0, length, count), rng.uniform(-0.5, rows - 0.5, count) * apart))
    return Sown(np.vstack(points), np.array(owners + [-1] * count), np.vstack(found))
