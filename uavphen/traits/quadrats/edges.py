"""Straight edges in a photo, and the paint of the bars that they belong to."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import ndimage

_ANGLE_BINS = 720  # over a full turn: a line's normal points away from the paint
_BESIDE_PX = 2.5
_FAINT = 9.0  # the squared gradient at which an edge counts half
_PAINTS = 3


@dataclass(frozen=True)
class Edges:
    colours: np.ndarray  # Lab, with the hues stretched
    products: np.ndarray  # xx, xy and yy of the colours' gradients, which add up where signs would cancel
    voters: np.ndarray  # (n, 4) for the pixels on an edge: x, y, the normal's angle, and a weight
    is_paint: np.ndarray | None = None  # from 0 to 1

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Edges":
        colours = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab).astype(np.float32)
        colours = cv2.GaussianBlur(
            (colours - np.array([0, 128, 128], "f4")) * np.array([1, 2.5, 2.5], "f4"), (0, 0), 0.7
        )
        x, y = (cv2.Scharr(colours, cv2.CV_32F, *order) / 32 for order in ((1, 0), (0, 1)))
        products = np.dstack([cv2.transform(a * b, np.ones((1, 3))) for a, b in ((x, x), (x, y), (y, y))])
        xx, xy, yy = cv2.split(cv2.GaussianBlur(products, (0, 0), 1.0))
        weights = (np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-6)) ** 4 * (xx + yy) / (xx + yy + _FAINT)
        row, column = at = np.nonzero(weights > 0.3)
        return cls(
            colours, products, np.column_stack([column, row, np.arctan2(2 * xy[at], (xx - yy)[at]) / 2, weights[at]])
        )

    @property
    def size(self) -> np.ndarray:
        return np.array(self.colours.shape[1::-1])

    def of_paint(self, paint: np.ndarray) -> "Edges":
        """Only the edges that have this paint on one side."""
        return replace(self, is_paint=_likeness(self.colours, paint))

    def evidence(self, places: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """From 0 to 1: how surely an edge with that normal passes through each place."""
        xx, xy, yy = np.moveaxis(sampled(self.products, places), -1, 0)
        x, y = normals[..., 0], normals[..., 1]
        across = x * x * xx + 2 * x * y * xy + y * y * yy
        return np.clip(across / (xx + yy + 1e-6), 0, 1) ** 12 * across / (across + _FAINT) * self._fit(places, normals)

    def paint_at(self, places: np.ndarray) -> np.ndarray:
        return np.zeros(places.shape[:-1]) if self.is_paint is None else sampled(self.is_paint, places)[..., 0]

    def crest(self, places: np.ndarray, axis: int) -> np.ndarray:
        """1 where the gradient is the steepest of the 17 places around along `axis`, and less beside it."""
        steepness = sampled(self.products, places)[..., ::2].sum(axis=-1)
        return steepness / (ndimage.maximum_filter1d(steepness, 17, axis=axis) + 1e-6)

    def lines(self, count: int) -> np.ndarray:
        """(count, 3) of a, b, c in ax + by + c = 0, the plainest first. A pixel votes for lines that run its way."""
        voters = np.vstack([self.voters, self.voters + np.array([0, 0, np.pi, 0])])
        weights = voters[:, 3] * self._fit(voters[:, :2], np.column_stack([np.cos(voters[:, 2]), np.sin(voters[:, 2])]))
        is_voting = weights > 0.15 if self.is_paint is not None else np.arange(len(voters)) < len(self.voters)
        (x, y), weights = (voters[is_voting, :2] - self.size / 2).T, weights[is_voting]
        own = np.round(voters[is_voting, 2] / 2 / np.pi * _ANGLE_BINS).astype(int)
        angles, reach = np.arange(_ANGLE_BINS) * 2 * np.pi / _ANGLE_BINS, int(np.hypot(*self.size) / 2) + 2
        cosines, sines, votes = np.cos(angles), np.sin(angles), np.zeros(_ANGLE_BINS * 2 * reach)
        for turn in range(-6, 7):
            angle = (own + turn) % _ANGLE_BINS
            distance = (x * cosines[angle] + y * sines[angle] + reach + 0.5).astype(int)
            votes += np.bincount(angle * 2 * reach + distance, weights * np.exp(-(turn**2) / 32), len(votes))
        votes = cv2.GaussianBlur(votes.reshape(_ANGLE_BINS, -1).astype("f4"), (5, 1), 0.8)
        votes -= cv2.blur(votes, (41, 1))  # stems that all lean one way are no line
        angle, distance = np.nonzero((votes >= ndimage.maximum_filter(votes, (7, 5), mode="wrap")) & (votes > 0))
        best = np.argsort(-votes[angle, distance])[:count]
        normals = np.column_stack([cosines, sines])[angle[best]]
        return np.column_stack([normals, reach - distance[best] - normals @ self.size / 2])

    def along(self, lines: np.ndarray) -> np.ndarray:
        """(lines, pixels, 2) on each, with the middle one nearest to the photo's origin."""
        normals, reach = lines[:, :2], int(np.hypot(*self.size))
        return -(lines[:, 2:] * normals)[:, None] + np.arange(-reach, reach)[:, None] * tangents(lines)[:, None]

    def paints(self) -> list[np.ndarray]:
        """The colours that keep to the sides of the plainest lines, far more than they fill the photo."""
        lines = self.lines(30)
        places, normals = self.along(lines), lines[:, None, :2]
        is_edge = ndimage.uniform_filter1d(self.evidence(places, normals), 25) > 0.6
        beside = np.vstack([sampled(self.colours, places + side * normals)[is_edge] for side in (-3, 3)])
        beside, everywhere, paints = (
            beside[:: len(beside) // 1000 + 1],
            self.colours[::20, ::20].reshape(-1, 3),
            list[np.ndarray](),
        )
        while len(beside) >= 20 and len(paints) < _PAINTS:
            guesses = beside[:: len(beside) // 150 + 1, None]
            alike = _likeness(beside, guesses) > 0.8
            best = np.argmax(alike.mean(axis=1) - (_likeness(everywhere, guesses) > 0.8).mean(axis=1))
            paints.append(np.median(beside[_likeness(beside, guesses[best, 0]) > 0.5], axis=0))
            beside = beside[_likeness(beside, paints[-1]) < 0.5]
        return paints

    def _fit(self, places: np.ndarray, normals: np.ndarray) -> np.ndarray | float:
        if self.is_paint is None:
            return 1.0
        behind, before = (self.paint_at(places + side * _BESIDE_PX * normals) for side in (-1, 1))
        return behind * (1 - 0.8 * before)


def tangents(lines: np.ndarray) -> np.ndarray:
    return lines[..., 1::-1] * [-1, 1]


def sampled(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(..., channels) at places (..., 2); zero outside."""
    flat = places.reshape(-1, 2).astype(np.float32)
    grid = np.pad(flat, ((0, 1024 - len(flat) % 1024), (0, 0))).reshape(-1, 1024, 2)  # OpenCV limits a map's sides
    values = cv2.remap(image, grid, None, cv2.INTER_LINEAR).reshape(grid.size // 2, -1)
    return values[: len(flat)].reshape(*places.shape[:-1], values.shape[1])


def _likeness(colours: np.ndarray, paint: np.ndarray) -> np.ndarray:
    """Shade and grain change a paint's lightness much, and its hue little."""
    shade = (colours[..., 0] + 20) / (paint[..., 0] + 20)
    hue = ((colours[..., 1:] - paint[..., 1:] * shade[..., None]) ** 2).sum(axis=-1)
    distance = (np.log(shade) / 0.22) ** 2 + hue / (10 + 0.06 * np.linalg.norm(paint[..., 1:], axis=-1)) ** 2
    return (1 / (1 + distance**3)).astype(np.float32)
