"""The classes and colours that the QGIS styles and the report share."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

_RAMP = np.array(
    [(255, 255, 204), (161, 218, 180), (65, 182, 196), (44, 127, 184), (37, 52, 148)]
)  # ColorBrewer YlGnBu
CLASS_COLOURS = ((214, 39, 120), (230, 120, 0), (110, 60, 190), (0, 130, 70), (20, 20, 20), (140, 86, 75))
UNSEEN_COLOUR = (190, 190, 190)
_MOST_GRADES = 7


@dataclass(frozen=True)
class Grades:
    edges: np.ndarray  # densities; a grade takes its lower edge and not its upper one
    labels: list[str]
    unit: str

    @classmethod
    def of(cls, zones: pd.DataFrame, cell_area: float | None = None) -> "Grades":
        """Round classes of density or, given a cell's area, of the count in a whole cell."""
        values = zones["density"].dropna().to_numpy(float) * (cell_area or 1)
        low, high = np.percentile(values, [1, 99]) if len(values) else (0, 1)
        least = max((high - low) / (_MOST_GRADES - 1), 1 if cell_area else 0.01)
        decade = 10 ** np.floor(np.log10(least))
        step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least)
        edges = np.arange((low + 1e-6) // step, (high + 1e-6) // step + 2) * step
        edges[0] = min(edges[0], (values.min(initial=np.inf) + 1e-6) // step * step) if len(values) else 0
        edges[-1] = max(edges[-1], (values.max(initial=0) + 1e-6) // step * step + step)
        ranges = list(pairwise(edges))
        if cell_area is None:
            return cls(edges, [f"{a:g} to {b:g}" for a, b in ranges], "per m²")
        labels = [f"{a:,.0f}" if b - a == 1 else f"{a:,.0f} to {b - 1:,.0f}" for a, b in ranges]
        return cls(np.maximum(edges - 0.5, 0) / cell_area, labels, "per whole cell")

    @property
    def colours(self) -> np.ndarray:
        return ramp(np.linspace(0, 1, len(self.labels)))

    def index(self, density: np.ndarray) -> np.ndarray:
        """The grade of each density, or -1 where there is none."""
        return np.where(np.isnan(density), -1, np.searchsorted(self.edges[1:-1], density, "right"))


def ramp(shares: np.ndarray) -> np.ndarray:
    """RGB (n, 3) for values from 0 to 1."""
    return np.column_stack([np.interp(shares, np.linspace(0, 1, len(_RAMP)), band) for band in _RAMP.T]).astype(
        np.uint8
    )


def class_colour(index: int) -> tuple[int, int, int]:
    return CLASS_COLOURS[index % len(CLASS_COLOURS)]
