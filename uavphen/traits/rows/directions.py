"""The way the rows run at each plant, and how far apart they are, from nothing but the plants' places."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks
from scipy.spatial import KDTree

from uavphen.traits.rows.rows import as_complex

NEIGHBOURS = 16
_ANGLES = np.linspace(0, np.pi, 18, endpoint=False)
_CHUNK = 20_000
_SAMPLE = 4000


@dataclass(frozen=True)
class Neighbourhood:
    """Each plant with its nearest others."""

    xy: np.ndarray  # (n, 2)
    others: np.ndarray  # (n, k) of indices, nearest first
    offsets: np.ndarray  # (n, k) from the plant to each, as x + iy

    @classmethod
    def of(cls, xy: np.ndarray, count: int = NEIGHBOURS, among: np.ndarray | None = None) -> "Neighbourhood":
        every = xy if among is None else among
        others = KDTree(every, balanced_tree=False).query(xy, min(count + 1, len(every)), workers=-1)[1][:, 1:]
        return cls(
            xy, others.astype(np.int32), (as_complex(every)[others] - as_complex(xy)[:, None]).astype(np.complex64)
        )

    def seen_along(self, directions: np.ndarray) -> np.ndarray:
        """The offsets as along + i * across each plant's own direction."""
        return self.offsets * np.conj(directions).astype(np.complex64)[:, None]


def rough_directions(near: Neighbourhood) -> np.ndarray:
    """Unit numbers x + iy. Votes are pooled, not directions, so that two blocks meet without a blend of both."""
    votes = np.empty((len(near.xy), len(_ANGLES)), np.float32)
    normals = np.array([-np.sin(_ANGLES), np.cos(_ANGLES)], np.float32)
    for start in range(0, len(votes), _CHUNK):
        offsets = near.offsets[start : start + _CHUNK]
        reach = np.maximum(np.abs(offsets[:, -1:]), 1e-6)
        across = (offsets / reach * 8).view(np.float32).reshape(*offsets.shape, 2) @ normals
        weights = 1.5 - np.abs(offsets) / reach
        votes[start : start + _CHUNK] = np.einsum("nka,nk->na", np.exp(-0.5 * np.minimum(across**2, 40)), weights)
    pooled = votes**2
    for _ in range(2):
        pooled = sum((pooled[column] for column in near.others.T), pooled)
    return np.exp(1j * _ANGLES[np.argmax(pooled * (votes + 1), axis=1)])


def refined(near: Neighbourhood, directions: np.ndarray, strip: float) -> np.ndarray:
    """From the neighbours within `strip` of each plant's line, and from those neighbours that run nearly its way."""
    for _ in range(2):
        seen = near.seen_along(directions)
        doubled = np.where(np.abs(seen.imag) < strip, near.offsets**2, 0).sum(axis=1)
        own = directions**2
        is_alike = (own[near.others] * np.conj(own)[:, None]).real > np.cos(np.radians(50))
        pooled = doubled + (doubled[near.others] * is_alike).sum(axis=1)
        directions = np.where(np.abs(pooled) > 0, np.exp(0.5j * np.angle(pooled)), directions)
    return directions


def row_spacing(xy: np.ndarray, directions: np.ndarray) -> float | None:
    """The first distance across the rows at which plants are common again, or None if there is no second row."""
    chosen = np.random.default_rng(0).permutation(len(xy))[:_SAMPLE]
    near = Neighbourhood.of(xy[chosen], 80, xy)
    seen, reach = near.seen_along(directions[chosen]), float(np.median(np.abs(near.offsets[:, -1])))
    across = np.abs(seen.imag)[np.abs(seen.real) < np.maximum(np.abs(seen.imag), reach / 3)]
    counts, edges = np.histogram(across, 200, (0, reach + 1e-9))
    counts = gaussian_filter1d(counts.astype(float), 2)
    peaks, shapes = find_peaks(counts, prominence=0.08 * counts.max())
    peaks = peaks[shapes["prominences"] > 0.3 * counts[peaks]]
    if not len(peaks):
        return None
    return float(np.median(across[np.abs(across / edges[peaks[0]] - 1) < 0.25]))


def are_in_rows(near: Neighbourhood, directions: np.ndarray, spacing: float) -> bool:
    """Whether the plants' own lines are far fuller than the ground beside them."""
    across = np.abs(near.seen_along(directions).imag) / min(spacing, 2 * float(np.median(np.abs(near.offsets[:, -1]))))
    return bool((across < 0.15).sum() > 3 * ((across > 0.3) & (across < 0.45)).sum())
