"""The report's maps, drawn as pixels so that a million organs weigh no more than a thousand."""

import base64

import cv2
import numpy as np
import shapely
from affine import Affine

from uavphen.results.grades import UNSEEN_COLOUR, Grades, class_colour, ramp
from uavphen.results.raster import on_grid
from uavphen.results.result import Result

_SIDE_PX = 1100
_WHITE, _GROUND, _INK = (255, 255, 255), (247, 245, 240), (70, 70, 70)
STEEP_DEGREES = 30


class Maps:
    """Each map is a data URL of the same extent, north up."""

    def __init__(self, result: Result) -> None:
        self._result, census = result, result.census
        west, south, east, north = census.field.bounds
        self._step = step = max(east - west, north - south) / (_SIDE_PX - 8)
        self._shape = (int((north - south) / step) + 8, int((east - west) / step) + 8)
        self._to_map = Affine(step, 0, west - 4 * step, 0, -step, north + 4 * step)
        self._part = self._burn([census.field, census.covered])

    @property
    def scale_bar(self) -> tuple[float, float]:
        """A round length in metres, and its percentage of a map's width."""
        width = self._shape[1] * self._step
        decade = 10 ** np.floor(np.log10(width / 3))
        length = max(decade * factor for factor in (1, 2, 5) if decade * factor <= width / 3)
        return length, 100 * length / width

    def dots(self) -> str:
        image, census = self._paint(np.zeros(self._shape, int), np.array([_GROUND])), self._result.census
        pixels = self._pixels(shapely.get_coordinates(census.organs.geometry.to_numpy())).astype(int)
        spacing = np.sqrt((self._part == 1).sum() / max(len(pixels), 1))
        width = int(np.clip(spacing / 3, 1, 7))
        dot = cv2.getStructuringElement(cv2.MORPH_ELLIPSE if width > 3 else cv2.MORPH_RECT, (width, width))
        for index, name in enumerate(census.classes):
            x, y = pixels[(census.organs["class"] == name).to_numpy()].T
            hits = np.bincount(y * self._shape[1] + x, minlength=self._part.size).reshape(self._shape)
            ink = 1 - (1 - min(0.9, 0.5 * spacing**2)) ** cv2.dilate(hits.astype(np.float32), dot)  # crowds darken
            at = np.nonzero(ink)
            image[at] = image[at] + ink[at][:, None] * (np.array(class_colour(index)) - image[at])
        return self._finish(image, [] if self._result.plots is None else self._result.plots.geometry)

    def cells(self, grades: Grades) -> str:
        grid = self._result.grid
        graded = grades.index(on_grid(self._result, self._result.cells["density"]))
        to_cells = ~grid.transform @ self._to_map
        columns = (to_cells.c + to_cells.a * (np.arange(self._shape[1]) + 0.5)).astype(int).clip(0, grid.columns - 1)
        rows = (to_cells.f + to_cells.e * (np.arange(self._shape[0]) + 0.5)).astype(int).clip(0, grid.rows - 1)
        return self._finish(self._paint(graded[np.ix_(rows, columns)], grades.colours), [])

    def plots(self, grades: Grades, shapes: np.ndarray, density: np.ndarray) -> str:
        colours = np.vstack([grades.colours, UNSEEN_COLOUR])[grades.index(density)]
        return self._finish(self._paint(self._burn(shapes), colours, _GROUND), shapes)

    def coverage(self) -> str:
        """Each frame's ground, coloured by how far off nadir it was seen."""
        frames = self._result.census.frames
        frame = self._burn(frames.geometry)
        x, y, altitude = frames[["camera_x", "camera_y", "altitude_m"]].to_numpy(np.float64).T
        column, row = np.nan_to_num(self._pixels(np.column_stack([x, y]))).astype(np.float32).T
        out = np.hypot(
            np.arange(self._shape[1], dtype="f4") - column[frame],
            np.arange(self._shape[0], dtype="f4")[:, None] - row[frame],
        )
        degrees = np.degrees(np.arctan(out * np.nan_to_num(self._step / altitude).astype(np.float32)[frame]))
        shade = np.where(frame < 0, -1, np.minimum(degrees, STEEP_DEGREES).astype(int))
        return self._finish(self._paint(shade, ramp(np.linspace(0, 1, STEEP_DEGREES + 1))), frames.geometry[:2000])

    def _pixels(self, xy: np.ndarray) -> np.ndarray:
        return np.column_stack(~self._to_map @ tuple(xy.T))

    def _burn(self, shapes: np.ndarray | list[shapely.Geometry]) -> np.ndarray:
        """The index of the last shape over each pixel, or -1."""
        burnt = np.full(self._shape, -1, np.int32)
        for index, shape in enumerate(shapes):
            cv2.fillPoly(burnt, self._rings([shape]), index)
        return burnt

    def _rings(self, shapes: np.ndarray | list[shapely.Geometry]) -> list[np.ndarray]:
        xy, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(shapes)), return_index=True)
        return np.split(self._pixels(xy).clip(-1e4, 1e4).astype(np.int32), np.flatnonzero(np.diff(ring)) + 1)

    def _paint(self, index: np.ndarray, colours: np.ndarray, other: tuple[int, ...] = UNSEEN_COLOUR) -> np.ndarray:
        """Covered ground by its index into `colours`, where -1 is `other`; the rest of the field grey."""
        palette = np.vstack([colours, _WHITE, UNSEEN_COLOUR, other]).astype(np.uint8)
        return palette.take(np.where(self._part == 1, index, self._part - 2), axis=0)

    def _finish(self, image: np.ndarray, shapes: np.ndarray | list[shapely.Geometry]) -> str:
        return data_url(cv2.polylines(image, self._rings([self._result.census.field, *shapes]), True, _INK), "png")


def data_url(rgb: np.ndarray, kind: str) -> str:
    encoded = cv2.imencode(f".{kind}", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]
    return f"data:image/{kind};base64,{base64.b64encode(encoded).decode()}"
