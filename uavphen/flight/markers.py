"""A project's own markers, as a check on the camera model."""

from dataclasses import dataclass

import numpy as np

from uavphen.flight.cameras import Cameras


@dataclass(frozen=True)
class Marks:
    """Where markers were pinned in frames."""

    marker: np.ndarray  # (n,)
    frame: np.ndarray  # (n,)
    pixels: np.ndarray  # (n, 2)

    @classmethod
    def empty(cls) -> "Marks":
        return cls(np.empty(0, int), np.empty(0, int), np.empty((0, 2)))


def triangulate_markers(cameras: Cameras, marks: Marks) -> tuple[np.ndarray, np.ndarray]:
    """World points (m, 3) of the markers pinned in two or more aligned frames, and each mark's error in pixels."""
    origins, directions = cameras.pixel_to_ray(marks.frame, marks.pixels)
    points, errors = [np.empty((0, 3))], [np.empty(0)]
    for marker in np.unique(marks.marker):
        own = (marks.marker == marker) & np.isfinite(directions).all(axis=1)
        if own.sum() < 2:
            continue
        across = np.eye(3) - directions[own, :, None] * directions[own, None, :]
        weights = np.ones(own.sum())
        for _ in range(2):  # a pixel spans more of the world in a frame further away
            weighted = across * weights[:, None, None]
            point = np.linalg.lstsq(weighted.sum(axis=0), np.einsum("nij,nj->i", weighted, origins[own]))[0]
            weights = cameras.focal[marks.frame[own]] ** 2 / (((point - origins[own]) ** 2).sum(axis=1) + 1e-12)
        seen = cameras.world_to_pixel(marks.frame[own], np.tile(point, (own.sum(), 1)))
        if np.isfinite(seen).all():
            points.append(point[None])
            errors.append(np.linalg.norm(seen - marks.pixels[own], axis=1))
    return np.vstack(points), np.concatenate(errors)
