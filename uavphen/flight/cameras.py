"""Every frame's pose, as columns, and projection both ways."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from uavphen.flight.sensor import Sensor

Frames = int | np.integer | np.ndarray
"""One frame's index for all points, or an index for each point."""


@dataclass(frozen=True)
class Cameras:
    """Poses in world coordinates: metres, z up. A frame that is not aligned has NaN."""

    sensors: tuple[Sensor, ...]
    sensor: np.ndarray  # (n,) index into sensors
    centres: np.ndarray  # (n, 3)
    rotations: np.ndarray  # (n, 3, 3), world to camera
    shutter: np.ndarray | None = None  # (n, 6): rotation vector and translation over half of a rolling shutter's sweep

    def __len__(self) -> int:
        return len(self.centres)

    @cached_property
    def aligned(self) -> np.ndarray:
        return np.isfinite(self.centres).all(axis=1) & np.isfinite(self.rotations).all(axis=(1, 2))

    @cached_property
    def sizes(self) -> np.ndarray:
        """Width and height in pixels, (n, 2)."""
        return np.array([(sensor.width, sensor.height) for sensor in self.sensors])[self.sensor]

    @cached_property
    def focal(self) -> np.ndarray:
        """Focal length in pixels, (n,)."""
        return np.array([sensor.fy for sensor in self.sensors])[self.sensor]

    @property
    def axes(self) -> np.ndarray:
        """The direction in which each camera looks, (n, 3)."""
        return self.rotations[:, 2]

    def scaled(self, factor: float) -> "Cameras":
        shutter = None if self.shutter is None else self.shutter * np.repeat([1, factor], 3)
        return replace(self, centres=self.centres * factor, shutter=shutter)

    def world_to_pixel(self, frames: Frames, points: np.ndarray) -> np.ndarray:
        """(m, 3) to (m, 2). Pixels may lie outside the image, and are NaN where the lens cannot see."""
        local = np.einsum("...ij,...j->...i", self.rotations[frames], points - self.centres[frames])
        pixels = self._by_sensor(Sensor.camera_to_pixel, frames, local, 2)
        if self.shutter is not None:
            for _ in range(6):  # the row sets the moment, which moves the row by about a hundredth as much
                turn, shift = self._motion(self.shutter, frames, pixels)
                pixels = self._by_sensor(Sensor.camera_to_pixel, frames, _rotate(turn, local - shift), 2)
        return pixels

    def pixel_to_ray(self, frames: Frames, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(m, 2) to the origins and unit directions, each (m, 3), of rays in the world."""
        directions = self._by_sensor(Sensor.pixel_to_camera, frames, pixels, 3)
        origins = np.zeros_like(directions)
        if self.shutter is not None:
            turn, origins = self._motion(self.shutter, frames, pixels)
            directions = _rotate(-turn, directions)
        origins, directions = (np.einsum("...ji,...j->...i", self.rotations[frames], v) for v in (origins, directions))
        return origins + self.centres[frames], directions / np.linalg.norm(directions, axis=1, keepdims=True)

    def inside(self, frames: Frames, pixels: np.ndarray, margin: float | np.ndarray = 0.0) -> np.ndarray:
        """Whether pixels (m, 2) lie in their images, at least `margin` from the edge."""
        return np.minimum(pixels, self.sizes[frames] - pixels).min(axis=1) >= margin

    def _motion(self, shutter: np.ndarray, frames: Frames, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moment = np.clip(2 * pixels[:, 1] / self.sizes[frames, 1] - 1, -2, 2)
        motion = moment[:, None] * shutter[frames]
        return motion[:, :3], motion[:, 3:]

    def _by_sensor(
        self, method: Callable[[Sensor, np.ndarray], np.ndarray], frames: Frames, values: np.ndarray, width: int
    ) -> np.ndarray:
        if len(self.sensors) == 1:
            return method(self.sensors[0], values)
        which = np.broadcast_to(self.sensor[frames], len(values))
        out = np.empty((len(values), width))
        for index in np.unique(which):
            out[which == index] = method(self.sensors[index], values[which == index])
        return out


def _rotate(rotation_vectors: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Rodrigues' formula, which unlike SciPy's rotations lets NaN through."""
    angle = np.linalg.norm(rotation_vectors, axis=1, keepdims=True)
    across = np.cross(rotation_vectors, points)
    second_order = np.sinc(angle / (2 * np.pi)) ** 2 / 2 * np.cross(rotation_vectors, across)
    return points + np.sinc(angle / np.pi) * across + second_order
