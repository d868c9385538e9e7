"""A drawn cotton trial: soil and leaves as one flat picture, and bolls that stand above it."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from uavphen.flight.cameras import Cameras

FIELD_M = np.array([6.0, 4.0])  # east and north, centred on the origin
PLOT_BOLLS_PER_M2 = (8, 22, 14, 30)  # plots side by side, from the west
_PIXEL_M = 0.003
_REACH_M = FIELD_M / 2 + 2.2
_BOLL_M = 0.07
_SPRITE_PX = 96
_LEAF_COLOURS = np.array([(70, 95, 55), (45, 70, 48), (150, 128, 95), (96, 70, 58), (178, 165, 125), (34, 28, 30)])


@dataclass(frozen=True)
class Scene:
    ground: np.ndarray  # RGB, north up
    bolls: np.ndarray  # (n, 3)
    sprites: list[np.ndarray]  # RGBA, one for each boll

    @classmethod
    def grow(cls, rng: np.random.Generator) -> "Scene":
        bolls = _place_bolls(rng)
        kinds = [_boll_sprite(rng) for _ in range(40)]
        return cls(_draw_ground(rng), bolls, [kinds[index] for index in rng.integers(len(kinds), size=len(bolls))])

    def photograph(self, cameras: Cameras, frame: int) -> np.ndarray:
        size, coarse = cameras.sizes[frame], cameras.sizes[frame] // 8
        pixels = (np.stack(np.meshgrid(*map(np.arange, coarse)), axis=-1).reshape(-1, 2) + 0.5) * 8
        origins, directions = cameras.pixel_to_ray(frame, pixels)
        on_ground = _to_picture((origins - directions * origins[:, 2:] / directions[:, 2:])[:, :2])
        lookup = cv2.resize(on_ground.reshape(*coarse[::-1], 2).astype(np.float32), size.tolist())
        image = cv2.remap(self.ground, lookup, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

        centres = cameras.world_to_pixel(frame, self.bolls)
        scales = 1.4 * _BOLL_M * cameras.focal[frame] / (cameras.centres[frame, 2] - self.bolls[:, 2]) / _SPRITE_PX
        for boll in np.flatnonzero(cameras.inside(frame, centres, -20)):
            _paste(image, self.sprites[boll], centres[boll], scales[boll])
        return image


def _to_picture(xy: np.ndarray) -> np.ndarray:
    return (xy * [1, -1] + _REACH_M) / _PIXEL_M


def _in_rows(rng: np.random.Generator, count: int, spread: float) -> np.ndarray:
    """Points along north-south rows, two to a plot."""
    pitch = FIELD_M[0] / len(PLOT_BOLLS_PER_M2) / 2
    x = (np.floor(rng.uniform(-1, 1, count) * (FIELD_M[0] / 2 - 1e-6) / pitch) + 0.5) * pitch
    return np.column_stack([x + rng.normal(0, spread, count), rng.uniform(-1, 1, count) * (FIELD_M[1] / 2 + 0.5)])


def _place_bolls(rng: np.random.Generator) -> np.ndarray:
    most = max(PLOT_BOLLS_PER_M2)
    xy = _in_rows(rng, int(2 * most * FIELD_M.prod()), 0.15)
    plot = np.clip((xy[:, 0] / FIELD_M[0] + 0.5) * len(PLOT_BOLLS_PER_M2), 0, len(PLOT_BOLLS_PER_M2) - 1).astype(int)
    xy = xy[rng.random(len(xy)) < np.array(PLOT_BOLLS_PER_M2)[plot] / most]
    xy = np.delete(xy, KDTree(xy).query_pairs(1.15 * _BOLL_M, output_type="ndarray")[:, 1], axis=0)
    return np.column_stack([xy, np.sort(rng.normal(0.2, 0.04, len(xy)))])


def _draw_ground(rng: np.random.Generator) -> np.ndarray:
    size = (2 * _REACH_M / _PIXEL_M).astype(int)
    grain = sum(
        strength
        * cv2.resize(rng.standard_normal(size[::-1] // every, np.float32), size.tolist(), interpolation=cv2.INTER_CUBIC)
        for every, strength in ((150, 7), (20, 5), (4, 5))
    )
    soil = np.clip(np.asarray(grain)[..., None] + np.array([176, 156, 136], np.float32), 0, 255).astype(np.uint8)
    leaves = np.vstack([_in_rows(rng, 9000, 0.13), rng.uniform(-1, 1, (2500, 2)) * _REACH_M])
    lobes = np.linspace(0, 2 * np.pi, 10, endpoint=False)
    for centre in _to_picture(leaves):
        turned = lobes + rng.uniform(0, 6)
        radii = rng.uniform(5, 15) * rng.uniform(0.8, 1.2, 10) * np.tile([1, 0.65], 5)
        edge = (centre + radii[:, None] * np.column_stack([np.cos(turned), np.sin(turned)])).astype(np.int32)
        cv2.fillPoly(soil, [edge + np.array([5, 4], np.int32)], (38, 32, 34), cv2.LINE_AA)
        cv2.fillPoly(soil, [edge], (rng.choice(_LEAF_COLOURS) * rng.uniform(0.8, 1.15)).tolist(), cv2.LINE_AA)
    return cv2.GaussianBlur(soil, (0, 0), 0.7)


def _boll_sprite(rng: np.random.Generator) -> np.ndarray:
    """Four or five locks of lint, lit from one side."""
    y, x = np.indices((_SPRITE_PX,) * 2) / _SPRITE_PX - 0.5
    locks = rng.integers(4, 6)
    bulge = np.full(x.shape, -1.0)
    for angle in np.arange(locks) * 2 * np.pi / locks + rng.uniform(0, 6):
        centre = rng.uniform(0.13, 0.18) * np.array([np.cos(angle), np.sin(angle)])
        bulge = np.maximum(bulge, 1 - ((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / rng.uniform(0.18, 0.22) ** 2)
    shade = np.clip(0.3 * (1 - bulge) + 0.9 * (x + y) - 0.05, 0, 1)[..., None]
    colour = (1 - shade) * np.array([254, 254, 255]) + shade * np.array([175, 182, 205])
    sprite = np.dstack([colour, np.clip(bulge * 6, 0, 1)]).astype(np.float32)
    return cv2.GaussianBlur(sprite, (0, 0), 1.2)


def _paste(image: np.ndarray, sprite: np.ndarray, centre: np.ndarray, scale: float) -> None:
    half = scale * _SPRITE_PX / 2
    start = np.maximum(centre - half, 0).astype(int)
    patch = image[start[1] : max(int(centre[1] + half) + 1, 0), start[0] : max(int(centre[0] + half) + 1, 0)]
    if patch.size:
        placed = np.column_stack([np.eye(2) * scale, centre - half - start + (scale - 1) / 2])
        warped = cv2.warpAffine(sprite, placed, patch.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        patch[:] = patch + warped[..., 3:] * (warped[..., :3] - patch)
