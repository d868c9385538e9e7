"""Sightings as lines, and the points where groups of them meet."""

from dataclasses import dataclass, replace

import numpy as np

from uavphen.flight.surface import Surface
from uavphen.survey.groups import group_sums


@dataclass(frozen=True)
class Rays:
    """At height z a ray is at `ground[:, :2] + slope * (z - ground[:, 2])`."""

    look: np.ndarray  # (n,)
    ground: np.ndarray  # (n, 3), where it meets the surface
    slope: np.ndarray  # (n, 2)

    def __len__(self) -> int:
        return len(self.look)

    def __getitem__(self, which: np.ndarray) -> "Rays":
        return Rays(self.look[which], self.ground[which], self.slope[which])

    def at(self, z: np.ndarray | float) -> np.ndarray:
        return self.ground[:, :2] + self.slope * (z - self.ground[:, 2])[:, None]

    def shifted(self, shift: np.ndarray) -> "Rays":
        return replace(self, ground=self.ground + np.pad(shift, ((0, 0), (0, 1))))


@dataclass(frozen=True)
class Expectation:
    """What is believed about the organs, and refined with each round of matching."""

    surface: Surface
    lift: Surface  # their height above the surface
    spread: float  # of their heights about that, in metres
    noise: float  # of a ray about its organ, in metres

    def height(self, xy: np.ndarray) -> np.ndarray:
        return self.surface.height(xy) + self.lift.height(xy)


@dataclass(frozen=True)
class Meeting:
    """Where the rays of each track come closest."""

    points: np.ndarray  # (tracks, 3), drawn towards the expected height as far as parallax is weak
    free_z: np.ndarray  # by parallax alone
    z_error: np.ndarray  # the s.d. of free_z
    surprise: np.ndarray  # free_z less the expected height, in s.d.
    sizes: np.ndarray  # rays in each track
    misses: np.ndarray  # (rays, 2): from its track's point to each ray


def meet(rays: Rays, track: np.ndarray, count: int, expected: Expectation) -> Meeting:
    """Least squares, level by level: near nadir that is the error in the image too."""
    sizes = np.bincount(track, minlength=count)
    base = rays.at(0.0)
    mean_base, mean_slope = (group_sums(track, v, count) / np.maximum(sizes, 1)[:, None] for v in (base, rays.slope))
    base, slope = base - mean_base[track], rays.slope - mean_slope[track]
    parallax = group_sums(track, np.einsum("ij,ij->i", slope, slope), count) + 1e-12
    free_z = -group_sums(track, np.einsum("ij,ij->i", base, slope), count) / parallax
    z_error = expected.noise / np.sqrt(parallax)

    ground_z = group_sums(track, rays.ground[:, 2], count) / np.maximum(sizes, 1)
    rough_z = np.where(z_error < 4 * expected.spread, free_z, ground_z)
    usual_z = expected.height(mean_base + mean_slope * rough_z[:, None])
    surprise = (free_z - usual_z) / np.hypot(expected.spread, z_error)
    spread2 = expected.spread**2 * (3 + surprise**2) / 4  # Student's t: a tall plot beside a short one is no error
    z = usual_z + (free_z - usual_z) * spread2 / (spread2 + z_error**2)
    points = np.column_stack([mean_base + mean_slope * z[:, None], z])
    return Meeting(points, free_z, z_error, surprise, sizes, base + slope * z[track, None])
