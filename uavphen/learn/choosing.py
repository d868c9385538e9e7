"""Choose the tiles that are most worth labelling: unlike each other, and where the model is least sure."""

import math
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.special import logit

from uavphen.detect.boxes import Boxes
from uavphen.detect.exif import read_upright
from uavphen.detect.slicing import SlicedDetector
from uavphen.errors import DamagedImageError
from uavphen.learn.recipe import TILE_PX
from uavphen.learn.writing import tile_windows
from uavphen.progress import Progress

_CANDIDATES_A_TILE, _LEAST_CANDIDATES, _LEAST_FRAMES = 6, 200, 40


@dataclass(frozen=True)
class Tile:
    image: str  # below the folder of images
    window: tuple[int, int, int, int]
    boxes: Boxes
    looks: np.ndarray  # its colours and texture
    doubt: float


def choose_tiles(
    folder: Path,
    images: list[str],
    taken: Collection[tuple[str, tuple[int, ...]]],
    count: int,
    detector: SlicedDetector | None,
    progress: Progress,
) -> list[Tile]:
    """The candidates fall into `count` groups by their looks, and each group gives its most doubtful tile."""
    random = np.random.default_rng(len(taken))
    wanted, tiles = max(_CANDIDATES_A_TILE * count, _LEAST_CANDIDATES), list[Tile]()
    each = math.ceil(wanted / min(len(images), max(_LEAST_FRAMES, count)))
    for image in random.permutation(images).tolist():
        progress("Choosing tiles", min(len(tiles), wanted), wanted)
        if len(tiles) >= wanted:
            break
        try:
            pixels = read_upright(folder / image)
        except DamagedImageError:
            continue
        free = [window for window in tile_windows(pixels.shape[1::-1], TILE_PX) if (image, window) not in taken]
        for window in (free[index] for index in random.permutation(len(free))[:each]):
            tiles.append(_looked_at(image, window, pixels[window[1] : window[3], window[0] : window[2]], detector))
    if len(tiles) <= count:
        return tiles
    looks = np.array([tile.looks for tile in tiles])
    looks = (looks - looks.mean(axis=0)) / (looks.std(axis=0) + 1e-9) + random.normal(0, 1e-6, looks.shape)
    with warnings.catch_warnings(action="ignore"):  # of an empty group, whose place another tile takes
        middles, groups = kmeans2(looks, count, minit="++", rng=random)
    order = np.lexsort((np.linalg.norm(looks - middles[groups], axis=1), [-tile.doubt for tile in tiles]))
    firsts = order[np.unique(groups[order], return_index=True)[1]]
    return [tiles[index] for index in list(dict.fromkeys([*firsts, *order]))[:count]]


def _looked_at(
    image: str, window: tuple[int, int, int, int], pixels: np.ndarray, detector: SlicedDetector | None
) -> Tile:
    colours = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab)
    texture = cv2.Laplacian(colours[..., 0], cv2.CV_32F).std()
    looks = np.append(np.percentile(colours[::4, ::4].reshape(-1, 3), [5, 50, 95], axis=0), texture)
    if detector is None:
        return Tile(image, window, Boxes.empty(), looks, 0.0)
    boxes, limit = detector.detect(pixels), detector.model.confidence
    is_near = np.abs(logit(boxes.scores) - logit(limit)) < 0.7
    doubt = is_near.sum() / np.sqrt(
        1 + (boxes.scores >= limit).sum()
    )  # neither crowded nor bare tiles win by that alone
    return Tile(image, window, boxes[boxes.scores >= limit], looks, float(doubt))
