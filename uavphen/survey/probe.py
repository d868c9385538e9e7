"""Measure how far the crop lies above or below a surface, before anything is planned on it.

Points of one frame are paired with all that lie on their epipolar lines in its neighbours, and each pair votes for a
depth. Wrong pairs scatter and right ones pile up, so no first guess is needed: the surface may be tens of metres out.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from uavphen.flight.surface import Surface
from uavphen.progress import Progress
from uavphen.survey.epipolar import around_baseline, baseline_axes
from uavphen.survey.groups import spans
from uavphen.survey.site import Site
from uavphen.threads import cores

_ANCHORS = 400
_BIN = 0.005  # of log depth
_DEPTHS_M = (0.5, 600.0)
_SIGNIFICANT = 7.0  # standard deviations over the votes that chance gives


@dataclass(frozen=True)
class PointSource:
    read: Callable[[int], tuple[np.ndarray, float]]  # a frame's points (n, 2), and their accuracy in pixels
    partners: int  # how many neighbours it can afford to read


@dataclass(frozen=True)
class Sounding:
    place: np.ndarray  # x, y
    offset: float  # of the crop above the surface; NaN if the views did not agree on any
    had_points: bool  # enough that they should have agreed


def common_offset(site: Site, source: PointSource) -> Sounding:
    """One offset for a surface whose shape is trusted. A small one is believed at once, a large one when repeated."""
    nadirs = site.cameras.centres[site.usable, :2]
    quantiles = [(0.5, 0.5), (0.3, 0.3), (0.7, 0.7), (0.3, 0.7), (0.7, 0.3), (0.5, 0.1), (0.5, 0.9)]
    places = [np.array([np.quantile(nadirs[:, 0], x), np.quantile(nadirs[:, 1], y)]) for x, y in quantiles]
    found: list[Sounding] = []
    failed = []
    with ThreadPoolExecutor(cores()) as threads:
        for frame in dict.fromkeys(_frames_over(site, np.array(places))):
            sounding = _sound(site, source, frame, threads.map)
            if np.isnan(sounding.offset):
                failed.append(sounding)
                continue
            near = 0.06 * (site.heights[frame] - sounding.offset)
            if abs(sounding.offset) < near or any(abs(sounding.offset - other.offset) < near for other in found):
                return sounding
            found.append(sounding)
    if len(found) == 1 and not any(sounding.had_points for sounding in failed):
        return found[0]
    return Sounding(places[0], np.nan, any(sounding.had_points for sounding in failed + found))


def offset_field(site: Site, source: PointSource, bounds: np.ndarray, progress: Progress) -> Surface | None:
    """Offsets all over (west, south, east, north), for a surface whose shape is unknown."""
    spacing = 0.8 * site.altitude
    axes = (np.linspace(low, high, int((high - low) / spacing) + 2) for low, high in bounds.reshape(2, 2).T)
    frames = np.unique(_frames_over(site, np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)))
    found = []
    with ThreadPoolExecutor(cores()) as threads:
        for done, sounding in enumerate(threads.map(lambda frame: _sound(site, source, frame, map), frames), 1):
            found += [sounding] if np.isfinite(sounding.offset) else []
            progress("Finding the surface", done, len(frames))
    if not found:
        return None
    places, offsets = np.array([one.place for one in found]), np.array([one.offset for one in found])
    around = KDTree(places).query(places, range(1, min(len(found), 7) + 1))[1]
    is_sound = np.abs(offsets - np.median(offsets[around], axis=1)) < 0.3 * site.altitude
    places, offsets = (places[is_sound], offsets[is_sound]) if is_sound.any() else (places, offsets)
    wider = bounds + np.array([-1, -1, 1, 1]) * site.altitude
    return Surface.sampled(lambda xy: _local_planes(places, offsets, xy, spacing), wider, site.altitude / 8)


def _local_planes(places: np.ndarray, values: np.ndarray, at: np.ndarray, spacing: float) -> np.ndarray:
    """Interpolate by a weighted plane through the nearest places, level where they do not fix a slope."""
    distances, near = KDTree(places).query(at, range(1, min(len(places), 9) + 1))
    terms = np.concatenate([np.ones((*near.shape, 1)), (places[near] - at[:, None]) / spacing], axis=2)
    weights = (0.1 + (distances / spacing) ** 2) ** -2
    weighted = (terms * (weights / weights.sum(axis=1, keepdims=True))[..., None]).transpose(0, 2, 1)
    return np.linalg.solve(weighted @ terms + np.diag([0, 3e-3, 3e-3]), weighted @ values[near, None])[:, 0, 0]


def _frames_over(site: Site, places: np.ndarray) -> np.ndarray:
    return site.upright[KDTree(site.cameras.centres[site.upright, :2]).query(places)[1]]


def _partners(site: Site, frame: int, count: int) -> np.ndarray:
    """The nearest frames that look the same way, from far enough to show parallax."""
    cameras = site.cameras
    distances = np.linalg.norm(cameras.centres - cameras.centres[frame], axis=1)
    others = np.flatnonzero(site.usable & (distances > 0.3))
    turned = cameras.axes[others] @ cameras.axes[frame] < 0.9
    return others[np.lexsort((distances[others], turned))[:count]]


def _sound(site: Site, source: PointSource, frame: int, run: Callable) -> Sounding:
    cameras, centre = site.cameras, site.cameras.centres[frame]
    partners = _partners(site, frame, source.partners)
    (pixels, accuracy), *others = run(source.read, [frame, *partners])
    pixels = pixels[np.argsort(np.linalg.norm(pixels - cameras.sizes[frame] / 2, axis=1))[:_ANCHORS]]
    anchors = cameras.pixel_to_ray(frame, pixels)
    rays = [cameras.pixel_to_ray(partner, uv) for partner, (uv, _) in zip(partners, others, strict=True)]
    for looseness in (1, 3, 10):  # wind and a poor alignment need a wider line
        tolerance = looseness * accuracy / cameras.focal[frame]
        pairs = zip(partners, rays, strict=True)
        met = [_meetings(anchors, other, centre, cameras.centres[partner], tolerance) for partner, other in pairs]
        points = np.vstack([np.empty((0, 3)), *met])
        offsets = points[:, 2] - site.surface.height(points)
        peak = _peak(site.heights[frame] - offsets, site.heights[frame])
        if peak is not None:
            return Sounding(np.median(points[peak, :2], axis=0), float(np.median(offsets[peak])), True)
    return Sounding(centre[:2], np.nan, len(pixels) >= 100 and any(len(uv) >= 100 for uv, _ in others))


def _meetings(
    first: tuple[np.ndarray, np.ndarray],
    second: tuple[np.ndarray, np.ndarray],
    start: np.ndarray,
    end: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """The points (n, 3) where rays of two frames pass within `tolerance` radians of each other."""
    (origins, directions), (other_origins, other_directions) = first, second
    axes = baseline_axes((end - start)[None])[0]
    along, angles, out = around_baseline(axes, directions)
    other_along, other_angles, other_out = around_baseline(axes, other_directions)
    order = np.argsort(other_angles)
    b, a = spans(*(np.searchsorted(other_angles[order], angles + side * tolerance) for side in (-1, 1)))
    b = order[b]
    converging = along[a] / out[a] - other_along[b] / other_out[b]
    a, b, converging = a[converging > 1e-4], b[converging > 1e-4], converging[converging > 1e-4]
    return origins[a] + directions[a] * ((other_origins[b] - origins[a]) @ axes[0] / converging / out[a])[:, None]


def _peak(depths: np.ndarray, expected: float) -> np.ndarray | None:
    """Which of the depths make up their one significant pile."""
    bins = np.log(np.clip(depths, *_DEPTHS_M) / _DEPTHS_M[0]) / _BIN
    count = int(np.log(_DEPTHS_M[1] / _DEPTHS_M[0]) / _BIN)
    votes = np.histogram(bins, count - 1, (1, count))[0].astype(float)
    widths = np.array([3, 7, 15, 31])
    piles = np.array([ndimage.uniform_filter1d(votes, width) * width for width in widths])
    chance = np.array([ndimage.median_filter(pile, 81 + 2 * width) for pile, width in zip(piles, widths, strict=True)])
    strength = (piles - chance) / np.sqrt(np.maximum(chance, 0) + 2)
    # Rows of plants repeat, and pile up one plant out too. Where two piles are alike, trust the surface.
    is_expected = np.abs(_DEPTHS_M[0] * np.exp((np.arange(count - 1) + 1.5) * _BIN) - expected) < 0.06 * expected
    width, at = np.unravel_index(np.argmax(strength * np.where(is_expected, 1.3, 1)), strength.shape)
    return np.abs(bins - at - 1.5) <= widths[width] / 2 + 1 if strength[width, at] > _SIGNIFICANT else None
