"""Rows in real images, as they are and as a tilted camera would see them, through the real detector; and speeds."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import geopandas as gpd
import numpy as np
import shapely
from harness import python
from scipy.spatial import KDTree
from sown import sow

from uavphen.detect.exif import read_upright
from uavphen.detect.settings import ModelSettings, Slicing
from uavphen.detect.slicing import SlicedDetector
from uavphen.learn.dataset import Picture
from uavphen.learn.reading import open_dataset
from uavphen.traits.rows.clusterers import Clusterer
from uavphen.traits.rows.converging import rows_in_image

SETS = {"maize-plots": 1, "maize-residue": 0}  # the axis across which their rows lie
_FRAMES = 600
DEGREES = (90, 80, 70, 60)


def true_rows(picture: Picture, axis: int) -> np.ndarray:
    """Model-labelled: the labelled plants, parted where 30 px lie between them across the rows."""
    across = picture.boxes.centres[:, axis]
    order = np.argsort(across)
    return np.cumsum(np.append(0, np.diff(across[order]) > 30))[np.argsort(order)]


def tilted(pixels: np.ndarray, axis: int, degrees: float) -> tuple[np.ndarray, np.ndarray]:
    """The view along the rows of a camera that looks down at that angle, and the map from the image to it."""
    height, width = pixels.shape[:2]
    if degrees == 90:
        return pixels, np.eye(3)
    centred = np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, 1.0]])
    centred = centred[[1, 0, 2]] if axis else centred
    lean, distance = np.radians(90 - degrees), max(width, height)  # a lens of 53 degrees
    view = np.array([[1, 0, 0], [0, np.cos(lean), 0], [0, -np.sin(lean) / distance, 1]]) @ centred
    corners = cv2.perspectiveTransform(np.array([[[0, 0], [width, 0], [0, height], [width, height]]], float), view)[0]
    view = np.array([[1, 0, -corners[:, 0].min()], [0, 1, -corners[:, 1].min()], [0, 0, 1]]) @ view
    return cv2.warpPerspective(pixels, view, np.ptp(corners, axis=0).astype(int).tolist()), view


def right_rows(truth: np.ndarray, found: np.ndarray) -> int:
    """Of the plants that were detected: rows that have all of theirs, and none of another's."""
    rows = [set(found[truth == row]) for row in np.unique(truth)]
    return sum(len(own) == 1 and -1 not in own and len(set(truth[found == min(own)])) == 1 for own in rows)


def scores(
    labels: Path, split: str = "val", clusterers: tuple[Clusterer, ...] = tuple(Clusterer)
) -> Iterator[dict[str, Any]]:
    detector = SlicedDetector("maize-seedlings", ModelSettings(), Slicing())
    right, seconds, total = Counter[Any](), dict.fromkeys(clusterers, 0.0), Counter[float]()
    for name, axis in SETS.items():
        for picture in open_dataset(labels / name).only(split).pictures:
            rows = true_rows(picture, axis)
            for degrees in DEGREES:
                pixels, view = tilted(read_upright(picture.path), axis, degrees)
                boxes = detector.detect(pixels)
                back = cv2.perspectiveTransform(boxes.centres[None], np.linalg.inv(view))[0]
                distance, nearest = KDTree(picture.boxes.centres).query(back)
                total[degrees] += rows.max() + 1
                for kind in clusterers:
                    started = time.perf_counter()
                    found = rows_in_image(boxes.centres, float(np.median(boxes.sizes)), kind).row
                    seconds[kind] += time.perf_counter() - started
                    right[kind, degrees] += right_rows(rows[nearest[distance < 12]], found[distance < 12])
                total[0] += 1
    for kind in clusterers:
        shares = {f"{degrees} degrees": f"{right[kind, degrees]} of {total[degrees]}" for degrees in DEGREES}
        whole = sum(right[kind, degrees] for degrees in DEGREES) / sum(total[degrees] for degrees in DEGREES)
        yield {
            "Clusterer": kind,
            **shares,
            "Right": f"{whole:.1%}",
            "ms an image": round(1000 * seconds[kind] / total[0], 1),
        }


def speeds(labels: Path) -> Iterator[dict[str, Any]]:
    """Whole processes: a video of 640 px frames, and maps of plants."""
    images = [cv2.imread(str(path)) for path in sorted((labels / "maize-residue" / "val" / "images").iterdir())]
    with tempfile.TemporaryDirectory() as scratch:
        film = cv2.VideoWriter(
            video := str(Path(scratch, "drive.mp4")), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 640)
        )
        for frame in range(_FRAMES):
            film.write(np.roll(images[frame // 30 % len(images)], 8 * frame, axis=0))
        film.release()
        for name, options in (("with its overlay", []), ("`--no-overlay`", ["--no-overlay"])):
            seconds, gigabytes = python("-m", "uavphen", "rows", video, "-o", Path(scratch, name), *options)
            rate = f"{_FRAMES / seconds:.0f} frames a second"
            yield {
                "Input": f"A video of {_FRAMES} frames, {name}",
                "Seconds": round(seconds, 1),
                "Peak GB": round(gigabytes, 2),
                "Result": rate,
            }
        for count, length in ((40, 60), (500, 370)):
            field = sow(np.random.default_rng(101), count, length, bend=3, heading=25, gaps=length / 40)
            plants, result = (Path(scratch, f"{name}{count}.gpkg") for name in ("plants", "rows"))
            gpd.GeoDataFrame(geometry=shapely.points(field.xy + np.array([5e5, 46e5])), crs=32615).to_file(plants)
            seconds, gigabytes = python("-m", "uavphen", "rows", plants, "-o", result)
            found, gaps = (gpd.read_file(result, layer=name) for name in ("rows", "gaps"))
            middles = shapely.get_coordinates(gaps.centroid) - np.array([5e5, 46e5])
            distance, nearest = KDTree(field.gaps[:, :2]).query(middles)
            hits, false = (
                (KDTree(middles).query(field.gaps[:, :2])[0] < 0.3).mean(),
                (distance > field.gaps[nearest, 2] / 2).sum(),
            )
            error = found["count"].sum() / (field.row >= 0).sum() - 1
            told = f"{len(found)} rows, plants {error:+.1%}, {hits:.0%} of {len(field.gaps):,} gaps, {false} false"
            yield {
                "Input": f"{len(field.xy):,} points in {count} rows",
                "Seconds": round(seconds, 1),
                "Peak GB": round(gigabytes, 2),
                "Result": told,
            }
