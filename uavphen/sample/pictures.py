"""Drawn pictures to try the other commands on: labelled flowers, wheat in a frame, and maize in rows."""

from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from uavphen.detect.box_files import write_yolo_file
from uavphen.detect.boxes import Boxes
from uavphen.paths import PathLike

_GREENS = np.array([(62, 96, 48), (40, 66, 36), (92, 124, 62), (24, 36, 24)])


def draw_flowers(folder: PathLike, count: int = 12, side: int = 320, seed: int = 0) -> Path:
    """A data set of violet flowers on leaves, in YOLO's layout."""
    folder, rng = Path(folder), np.random.default_rng(seed)
    for number in range(count):
        image = _leaves(rng, side, (26, 16))
        centres = _apart(rng, int(rng.integers(8, 30)), side, 26)
        sizes = rng.uniform(18, 28, len(centres))
        for centre, size in zip(centres, sizes, strict=True):
            for petal in np.exp(1j * (np.arange(5) * 0.4 * np.pi + rng.uniform(0, 6))):
                _blob(image, centre + 0.28 * size * petal, petal, (0.46 * size, 0.34 * size), (190, 150, 225), rng)
            _blob(image, centre, 1, (4, 4), (240, 210, 60), rng)
        places, shape = np.column_stack([centres.real, centres.imag]), np.column_stack([sizes, sizes])
        boxes = Boxes.around(places, shape, np.ones(len(sizes)), np.zeros(len(sizes))).clipped((side, side))
        _save(folder / "images" / f"flowers{number + 1}.jpg", image)
        write_yolo_file(folder / "labels" / f"flowers{number + 1}.txt", boxes, np.array([side, side]), scores=False)
    (folder / "classes.txt").write_text("flower\n")
    return folder


def draw_quadrat(path: PathLike, seed: int = 0) -> int:
    """A photo of ears with a wooden frame over them. Gives the number inside it."""
    rng = np.random.default_rng(seed)
    image, centres = _leaves(rng, 900, (150, 9)), _apart(rng, int(rng.integers(60, 130)), 900, 55)
    turn = np.exp(1j * rng.uniform(-0.2, 0.2))
    square = [450 + 450j + half * turn * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) for half in (350, 325)]
    cv2.fillPoly(
        image, [np.column_stack([one.real, one.imag]).round().astype(np.int32) for one in square], (176, 128, 84)
    )
    for centre in centres:
        heading = np.exp(1j * rng.uniform(0, 2 * np.pi))
        _blob(image, centre, heading, (62, 21), (70, 84, 44), rng)
        for step in range(-6, 7):
            splay = heading * np.exp(0.5j * (-1) ** step)
            _blob(image, centre + heading * (4 * step + 4j * (-1) ** step), splay, (15, 7), (186, 200, 132), rng)
    _save(Path(path), image)
    inside = (centres - 450 - 450j) / turn
    return int((np.maximum(np.abs(inside.real), np.abs(inside.imag)) < 325).sum())


def draw_maize(path: PathLike, seed: int = 0) -> int:
    """Four rows of seedlings, as a camera that looks ahead and down sees them. Gives the number of plants."""
    rng = np.random.default_rng(seed)
    clods = cv2.resize(rng.normal(0, 11, (120, 160)), (640, 480)) + rng.normal(0, 6, (480, 640))
    image, plants = np.clip(clods[..., None] + np.array([104, 94, 86]), 0, 255).astype(np.uint8), 0
    for across in np.arange(-1.5, 2) * 150 + rng.uniform(-25, 25):
        for y in np.arange(20, 470, 40) + rng.normal(0, 3, 12):
            nearness, first = 0.75 + y / 1600, rng.uniform(0, 6)
            centre = complex(320 + across * nearness + rng.normal(0, 2), y)
            for leaf in np.exp(1j * (first + np.array([0, 3.0, 1.4]))):
                _blob(image, centre + 7 * nearness * leaf, leaf, (16 * nearness, 6 * nearness), (72, 128, 78), rng)
            plants += 1
    _save(Path(path), image)
    return plants


def _leaves(rng: np.random.Generator, side: int, shape: tuple[float, float]) -> np.ndarray:
    image = np.full((side, side, 3), _GREENS[-1], np.uint8)
    for x, y, angle in rng.uniform(0, side, (int(2 * side**2 / shape[0] / shape[1]), 3)):
        _blob(image, complex(x, y), np.exp(1j * angle), shape, rng.choice(_GREENS), rng)
    return image


def _apart(rng: np.random.Generator, count: int, side: int, least: float) -> np.ndarray:
    places: list[complex] = []
    for place in rng.uniform(8, side - 8, (count, 2)) @ np.array([1, 1j]):
        places += [place] * all(abs(place - other) > least for other in places)
    return np.array(places)


def _blob(
    image: np.ndarray,
    at: complex,
    heading: complex,
    shape: tuple[float, float],
    colour: object,
    rng: np.random.Generator,
) -> None:
    shaded = np.clip(np.array(colour) * rng.uniform(0.8, 1.15), 0, 255).tolist()
    cv2.ellipse(image, ((at.real, at.imag), shape, float(np.angle(heading, deg=True))), shaded, -1, cv2.LINE_AA)


def _save(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(simplejpeg.encode_jpeg(cv2.GaussianBlur(image, (0, 0), 0.7), 92))
