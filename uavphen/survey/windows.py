"""The window of each frame that shows its share of the ground."""

import numpy as np

from uavphen.survey.ground import Ground
from uavphen.survey.looks import Looks
from uavphen.survey.site import Site


def windows_around(site: Site, points: np.ndarray, frames: np.ndarray, margin: float) -> Looks:
    """`frames` (points, views) are those that are to show each point, or -1. `margin` is in pixels."""
    point, column = np.nonzero(frames >= 0)
    order = np.argsort(frames[point, column], kind="stable")
    used, starts = np.unique(frames[point, column][order], return_index=True)
    shares = np.split(point[order], starts)[1:]
    windows = [_around(site, frame, points[own], margin) for frame, own in zip(used, shares, strict=True)]
    return _looks_of(site, used, np.array(windows, int).reshape(-1, 4), [points[own, 2] for own in shares])


def standing_in(site: Site, ground: Ground, windows: dict[int, np.ndarray], planned: Looks, views: int) -> Looks | None:
    """The looks through these windows, if they show all the ground as often as the planned ones do."""
    frames = np.array(list(windows))
    levels = site.cameras.centres[frames, 2:] - site.heights[frames, None] * [0.75, 1.25]
    looks, points = (
        _looks_of(site, frames, np.array(list(windows.values())), list(levels)),
        site.surface.under(ground.points),
    )
    own, wanted = (
        np.bincount(one.containing(points, -ground.step / 2 / site.resolution)[0], minlength=len(points))
        for one in (looks, planned)
    )
    return looks if (own >= np.minimum(wanted, views))[site.surface.is_known(points)].all() else None


def _looks_of(site: Site, frames: np.ndarray, windows: np.ndarray, heights: list[np.ndarray]) -> Looks:
    """`heights` are of the ground in each window."""
    reach = [_reach(site, *look) for look in zip(frames, windows, heights, strict=True)]
    return Looks(site.cameras, frames, windows, np.array(reach).reshape(-1, 4))


def _around(site: Site, frame: int, points: np.ndarray, margin: float) -> np.ndarray:
    pixels = site.cameras.world_to_pixel(frame, points)
    rim = margin * np.clip(site.resolution / site.resolutions[frame], 1, 4)  # where the ground rises, it looks larger
    low = np.maximum(np.floor(pixels.min(axis=0) - rim), 0)
    return np.concatenate([low, np.minimum(np.ceil(pixels.max(axis=0) + rim), site.cameras.sizes[frame])])


def _reach(site: Site, frame: int, window: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The box around the window's corners, on ground well above and below that which was planned for."""
    origins, directions = site.cameras.pixel_to_ray(frame, window[[[0, 1], [2, 1], [0, 3], [2, 3]]].astype(float))
    levels = np.array([heights.min() - 0.1 * site.altitude, heights.max() + 0.1 * site.altitude])
    distances = (origins[:, 2] - levels[:, None]) / np.maximum(-directions[:, 2], 0.2)
    corners = (origins + directions * distances[..., None])[..., :2].reshape(-1, 2)
    corners = np.where(
        np.isfinite(corners),
        corners,
        site.cameras.centres[frame, :2] + np.tile([[-1], [1]], (4, 1)) * 3 * site.altitude,
    )
    return np.concatenate([corners.min(axis=0) - 0.04 * site.altitude, corners.max(axis=0) + 0.04 * site.altitude])
