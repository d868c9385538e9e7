"""The cameras over their surface, and the lengths that follow from that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uavphen.flight.cameras import Cameras
from uavphen.flight.surface import Surface


@dataclass(frozen=True)
class Site:
    cameras: Cameras
    usable: np.ndarray  # (frames,) of bool
    surface: Surface

    @cached_property
    def heights(self) -> np.ndarray:
        """Of each camera above the surface."""
        return self.cameras.centres[:, 2] - self.surface.height(self.cameras.centres)

    @cached_property
    def altitude(self) -> float:
        return float(np.median(self.heights[self.usable]))

    @cached_property
    def resolutions(self) -> np.ndarray:
        """Metres of ground in a pixel at the middle of each frame."""
        return self.heights / np.maximum(-self.cameras.axes[:, 2], 0.1) / self.cameras.focal

    @cached_property
    def resolution(self) -> float:
        return float(np.median(self.resolutions[self.upright]))

    @cached_property
    def tilts(self) -> np.ndarray:
        """Radians from straight down."""
        return np.arccos(np.clip(-self.cameras.axes[:, 2], -1, 1))

    @cached_property
    def tilt(self) -> float:
        """The tilt of the more upright frames, so that oblique passes in a nadir survey do not count."""
        return float(np.percentile(self.tilts[self.usable], 25))

    @cached_property
    def upright(self) -> np.ndarray:
        """The indices of the usable frames that look down most steeply."""
        return np.flatnonzero(self.usable & (self.tilts <= self.tilt + 0.2))

    def reach(self, degrees: float) -> float:
        """How far from under a camera the ground is seen at that much more than the survey's own tilt."""
        return self.altitude * float(np.tan(min(self.tilt + np.radians(degrees), np.radians(65))))

    def bounds(self, reach: float) -> np.ndarray:
        """West, south, east and north of all that lies within `reach` of a camera."""
        centres = self.cameras.centres[self.usable, :2]
        return np.concatenate([centres.min(axis=0) - reach, centres.max(axis=0) + reach])
