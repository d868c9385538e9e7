"""Rows in one image, where perspective makes them meet in a point."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from uavphen.survey.groups import group_sums
from uavphen.traits.rows.clusterers import Clusterer
from uavphen.traits.rows.rows import LEAST_PLANTS, as_complex

_MOST_CONVERGENCE = 0.6  # the change of the rows' spacing from the image's middle to its edge
_MOST_VOTERS = 400


@dataclass(frozen=True)
class ImageRows:
    row: np.ndarray  # of each plant, from 0 at the left or top; -1 for none
    middles: np.ndarray  # a point of each row's line, as x + iy
    headings: np.ndarray  # each line's direction, up the image

    def x_at(self, y: float) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.middles.real + (y - self.middles.imag) * self.headings.real / self.headings.imag

    def guidance(self, size: tuple[int, int]) -> tuple[complex, complex, float] | None:
        """The bottom and top of the line between the two rows ahead, and how far apart they are at the bottom."""
        width, height = size
        is_ahead = np.abs(self.headings.imag) > 0.5
        bottom, top = self.x_at(height)[is_ahead], self.x_at(0)[is_ahead]
        if not len(bottom):
            return None
        order = np.argsort(bottom)
        pair = order[np.clip(np.searchsorted(bottom[order], width / 2), 1, max(len(order) - 1, 1)) - 1 :][:2]
        return complex(bottom[pair].mean(), height), complex(top[pair].mean(), 0), float(np.ptp(bottom[pair]) or np.nan)


def rows_in_image(centres: np.ndarray, plant_px: float, clusterer: Clusterer) -> ImageRows:
    """`plant_px` is the size of a typical plant, which tells how straight a row can be."""
    if len(centres) < LEAST_PLANTS:
        return ImageRows(np.full(len(centres), -1), np.empty(0, complex), np.empty(0, complex))
    places = as_complex(centres)
    about = places - places.mean()
    radius = max(float(np.abs(about).max()), 1.0)
    angle, convergence = _pencil(about[:: math.ceil(len(about) / _MOST_VOTERS)], radius, plant_px)
    across = _across(about, radius, np.array([angle]), np.array([convergence]))[0]
    labels = _by_peaks(across, plant_px) if clusterer is Clusterer.PEAKS else _by_library(across, plant_px, clusterer)
    return _fitted(
        places, labels, np.exp(1j * angle) * (1 - convergence * (about * np.exp(-1j * angle)).conj() / radius)
    )


def _across(places: np.ndarray, radius: float, angles: np.ndarray, convergences: np.ndarray) -> np.ndarray:
    """(guesses, plants): which of the lines through one point each plant is on, in pixels at a typical plant."""
    seen = places * np.exp(-1j * angles)[:, None]
    shrinking = 1 - convergences[:, None] * seen.real / radius
    return seen.imag / shrinking * np.exp(np.log(shrinking).mean(axis=1, keepdims=True))


def _pencil(places: np.ndarray, radius: float, plant_px: float) -> tuple[float, float]:
    """The direction and convergence at which most plants share a line: from a coarse search to a fine one."""
    angles, convergences, width = (
        np.radians(np.arange(0, 180, 2.0)),
        np.linspace(-1, 1, 13) * _MOST_CONVERGENCE,
        0.04 * radius,
    )
    for _ in range(2):
        angle, convergence = (grid.ravel() for grid in np.meshgrid(angles, convergences))
        across = _across(places, radius, angle, convergence) / max(width, 0.7 * plant_px)
        bins = (2 * (across - across.min())).astype(int)
        span = bins.max() + 2
        cells = bins + span * np.arange(len(bins))[:, None]
        counts = np.bincount(cells.ravel(), minlength=span * len(bins)).reshape(len(bins), span)
        best = np.argmax(((counts[:, 1:] + counts[:, :-1]) ** 2).sum(axis=1) * (1 - 0.1 * np.abs(convergence)))
        angles = angle[best] + np.radians(np.linspace(-2, 2, 11))
        convergences, width = convergence[best] + np.linspace(-0.1, 0.1, 11), 0
    return float(angle[best]), float(convergence[best])


def _by_peaks(across: np.ndarray, plant_px: float) -> np.ndarray:
    """Rows are peaks of the plants' density. A weak peak counts only where the strong ones leave room for a row."""
    step = plant_px / 4
    bins = ((across - across.min()) / step).astype(int) + 8
    density = gaussian_filter1d(np.bincount(bins, minlength=bins.max() + 9).astype(float), 2.5)
    peaks = find_peaks(density, distance=8)[0]
    strong = peaks[density[peaks] >= 0.4 * density[peaks].max()]
    spacing = (
        float(np.min(np.diff(strong))) if len(strong) == 3 else np.median(np.diff(strong)) if len(strong) > 1 else 24.0
    )
    peaks = find_peaks(density, distance=max(0.65 * spacing, 1))[0]
    nearest = np.abs(bins[:, None] - peaks).argmin(axis=1)
    labels = np.where(np.abs(bins - peaks[nearest]) <= 0.35 * spacing, nearest, -1)
    rooms = np.abs(peaks[:, None] - strong).min(axis=1) / spacing
    is_in_step = (len(strong) > 1) & (np.abs(rooms - rooms.round()) < 0.2)
    is_row = is_in_step | (np.bincount(labels + 1, minlength=len(peaks) + 1)[1:] >= LEAST_PLANTS)
    return np.where(is_row[nearest], labels, -1)


def _by_library(across: np.ndarray, plant_px: float, clusterer: Clusterer) -> np.ndarray:
    from sklearn import cluster

    finder = {
        Clusterer.AFFINITY: cluster.AffinityPropagation(damping=0.8, preference=-60, random_state=0),
        Clusterer.DBSCAN: cluster.DBSCAN(eps=1, min_samples=LEAST_PLANTS),
        Clusterer.OPTICS: cluster.OPTICS(min_samples=LEAST_PLANTS, cluster_method="dbscan", eps=1),
    }[clusterer]
    with warnings.catch_warnings(action="ignore"):  # without convergence there are no rows, and that is the answer
        return finder.fit_predict(across[:, None] / plant_px)


def _fitted(places: np.ndarray, labels: np.ndarray, expected: np.ndarray) -> ImageRows:
    """Least squares across each line, so that no direction is special. A row of very few plants runs as `expected`."""
    is_in = labels >= 0
    row = np.unique(labels[is_in], return_inverse=True)[1]
    sizes = np.bincount(row)

    def means(values: np.ndarray) -> np.ndarray:
        return (group_sums(row, values.real, len(sizes)) + 1j * group_sums(row, values.imag, len(sizes))) / sizes

    middles = means(places[is_in])
    headings = np.exp(
        0.5j
        * np.angle(
            np.where(sizes >= LEAST_PLANTS, means((places[is_in] - middles[row]) ** 2), means(expected[is_in]) ** 2)
        )
    )
    headings *= np.where(headings.imag > 0, -1, 1)
    whole = np.exp(0.5j * np.angle((headings**2).sum()))
    sideways = whole * 1j * (np.sign(-whole.imag) if abs(whole.imag) > 0.5 else 1)
    order = np.argsort((middles * np.conj(sideways)).real)
    numbered = np.full(len(labels), -1)
    numbered[is_in] = np.argsort(order)[row]
    return ImageRows(numbered, middles[order], headings[order])
