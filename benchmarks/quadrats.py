"""Frames drawn over real photos of wheat: how well they are found, and their ears counted."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from drawn_frames import PAINTS, draw_frame
from PIL import Image

import uavphen
from uavphen.detect.boxes import Boxes
from uavphen.detect.images import read_image
from uavphen.jobs.quadrat_photos import CORNERS
from uavphen.traits.quadrats.frames import find_frame, side_px

_SEEDS = (201, 202, 203, 204)  # on which nothing was chosen
Labelled = tuple[np.ndarray, Boxes]


def scores(labels: Path) -> Iterator[dict[str, Any]]:
    pictures = uavphen.dataset(labels / "wheat-ears" / "val").pictures
    singles = [(read_image(one.path), one.boxes) for one in pictures]
    yield {"Each frame over": "one image"} | _scored(singles, _SEEDS)
    yield {"Each frame over": "four, two by two"} | _scored(
        [_joined(singles[n : n + 4]) for n in range(0, len(singles) - 3, 4)], _SEEDS[:1]
    )


def _joined(four: list[Labelled]) -> Labelled:
    """One image is smaller than a frame of 0.5 m at its resolution."""
    pixels = np.vstack([np.hstack([one[0] for one in four[first : first + 2]]) for first in (0, 2)])
    return pixels, Boxes.merge(one[1].moved(np.array(divmod(n, 2)[::-1]) * len(one[0])) for n, one in enumerate(four))


def _scored(scenes: list[Labelled], seeds: tuple[int, ...]) -> dict[str, Any]:
    truth, frames = [], []
    drawings = [(random, scene) for random in map(np.random.default_rng, seeds) for scene in scenes]
    with tempfile.TemporaryDirectory() as folder:
        for number, (random, (pixels, ears)) in enumerate(drawings):
            photo, corners = draw_frame(pixels, ears.corners, random, list(PAINTS)[number % len(PAINTS)])
            Image.fromarray(photo).save(Path(folder, f"{number:04d}.png"), compress_level=1)
            truth.append(shapely.contains_xy(shapely.Polygon(corners), *ears.centres.T).sum())
            frames.append(corners)
        started = time.perf_counter()
        table = uavphen.quadrat(folder).photos
        seconds = time.perf_counter() - started
    found, true = table[CORNERS].to_numpy(float).reshape(-1, 4, 1, 2), np.array(truth)
    misses = np.linalg.norm(found - np.array(frames)[:, None], axis=3).min(axis=1).max(axis=1) / list(
        map(side_px, frames)
    )
    counted = table["count"].to_numpy(float, na_value=np.nan)
    is_judged = (true > 0) & np.isfinite(counted)
    return {
        "Ears inside": round(np.median(true)),
        "Corners within 1%": f"{(misses <= 0.01).sum()} of {len(table)}",
        "Not found": int(np.isnan(misses).sum()),
        "Found without a frame": sum(find_frame(pixels) is not None for pixels, _ in scenes),
        "Counting error": f"{(np.abs(counted - true)[is_judged] / true[is_judged]).mean():.3f}",
        "Bias": f"{counted[is_judged].sum() / true[is_judged].sum() - 1:+.1%}",
        "Seconds a photo": round(seconds / len(table), 2),
    }
