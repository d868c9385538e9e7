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
from uavphen.detect.images import read_image
from uavphen.jobs.quadrat_photos import CORNERS
from uavphen.traits.quadrats.frames import find_frame, side_px


def scores(labels: Path, seed: int = 0) -> Iterator[dict[str, Any]]:
    pictures = uavphen.dataset(labels / "wheat-ears" / "val").pictures
    random, truth, frames = np.random.default_rng(seed), [], []
    with tempfile.TemporaryDirectory() as folder:
        for number, picture in enumerate(pictures):
            paint = list(PAINTS)[number % len(PAINTS)]
            photo, corners = draw_frame(read_image(picture.path), picture.boxes.corners, random, paint)
            Image.fromarray(photo).save(Path(folder, f"{number:04d}.png"), compress_level=1)
            truth.append(shapely.contains_xy(shapely.Polygon(corners), *picture.boxes.centres.T).sum())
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
    yield {
        "Corners within 1%": f"{(misses <= 0.01).sum()} of {len(table)}",
        "Not found": int(np.isnan(misses).sum()),
        "Found without a frame": sum(find_frame(read_image(one.path)) is not None for one in pictures),
        "Counting error": f"{(np.abs(counted - true)[is_judged] / true[is_judged]).mean():.3f}",
        "Bias": f"{counted[is_judged].sum() / true[is_judged].sum() - 1:+.1%}",
        "Seconds a photo": round(seconds / len(table), 2),
    }
