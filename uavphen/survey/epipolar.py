"""Coordinates in which two views of one point agree, whatever its height."""

import numpy as np


def baseline_axes(baselines: np.ndarray) -> np.ndarray:
    """For baselines (n, 3), the unit vectors (n, 3, 3) along each, level across it, and down from it."""
    along = baselines + np.array([1e-9, 0, 0])  # two frames from one spot, or one above the other, still get axes
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    across = np.cross(along, [0, 0, 1])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    return np.stack([along, across, np.cross(along, across)], axis=1)


def around_baseline(axes: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vectors from a camera as: distance along the baseline, angle around it, and distance from it.

    Two rays that meet have the same angle.
    """
    along, across, down = np.einsum("...ij,...j->i...", axes, vectors)
    return along, np.arctan2(across, down), np.hypot(across, down)
