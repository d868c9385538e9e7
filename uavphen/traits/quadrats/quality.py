"""How good a photo is, judged without a reference."""

import functools
import importlib.util
import json
import threading
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.special import gamma

from uavphen.detect.images import sharpness

PRISTINE_FILE = Path(__file__).with_name("niqe_pristine.json")
_PATCH_PX = 96
_SHAPES = np.arange(0.2, 10, 0.001)  # of generalised Gaussians
_RATIOS = gamma(2 / _SHAPES) ** 2 / (gamma(1 / _SHAPES) * gamma(3 / _SHAPES))
_LEAST_SHARPNESS = 0.13
_DARKEST_WHITE, _MOST_BURNT = 70, 0.3
_loading = threading.Lock()


def quality_of(pixels: np.ndarray) -> dict[str, float | str]:
    """Lower is better for niqe, brisque and piqe. The last two need the `quality` extra."""
    grey, detail = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), sharpness(pixels)
    faults = {
        "blurred": detail < _LEAST_SHARPNESS,
        "too dark": np.percentile(grey, 99) < _DARKEST_WHITE,
        "too bright": (grey >= 250).mean() > _MOST_BURNT,
    }
    scores = {"sharpness": detail, "niqe": niqe(grey), "brisque": np.nan, "piqe": np.nan}
    if has_quality_extra() and grey.std() > 1:
        with _loading:  # libsvm reads its model through one global buffer, which two threads would corrupt
            brisque, piqe = _scorers()
        with np.errstate(all="ignore"):
            scores |= {"brisque": brisque.score(pixels), "piqe": piqe(grey)[0]}
    return {name: round(float(value), 3) for name, value in scores.items()} | {
        "flags": ", ".join(name for name, is_so in faults.items() if is_so)
    }


def has_quality_extra() -> bool:
    return all(importlib.util.find_spec(package) for package in ("brisque", "pypiqe"))


@functools.cache
def _scorers() -> tuple[Any, Any]:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        from brisque import BRISQUE
        from pypiqe import piqe

    scorer = BRISQUE(url=False)
    scale = scorer.scale_features  # it is given arrays of one number, which NumPy 2.5 no longer takes for numbers
    scorer.scale_features = lambda features: scale(np.hstack(list(features)))
    return scorer, piqe


def niqe(grey: np.ndarray) -> float:
    """Mittal, Soundararajan and Bovik (2013): how far the patches' statistics lie from those of sharp field images."""
    features = _features(grey)[0]
    features = features[np.isfinite(features).all(axis=1)]
    if len(features) < 2:
        return np.nan
    mean, covariance = _pristine()
    apart = features.mean(axis=0) - mean
    return float(np.sqrt(apart @ np.linalg.pinv((covariance + np.cov(features.T)) / 2) @ apart))


def fit_pristine(greys: Iterable[np.ndarray]) -> dict[str, list]:
    """The content of PRISTINE_FILE, from the patches of each image that have three quarters of its best contrast."""
    chosen = np.vstack([features[contrast > 0.75 * contrast.max()] for features, contrast in map(_features, greys)])
    return {"mean": chosen.mean(axis=0).tolist(), "covariance": np.cov(chosen.T).tolist()}


@functools.cache
def _pristine() -> tuple[np.ndarray, np.ndarray]:
    model = json.loads(PRISTINE_FILE.read_bytes())
    return np.array(model["mean"]), np.array(model["covariance"])


def _features(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """18 numbers for each patch at each of two scales, and each patch's local contrast."""
    rows, columns = (side // _PATCH_PX for side in grey.shape)
    if not rows * columns:
        return np.empty((0, 36)), np.empty(0)
    image, features, contrasts = grey[: rows * _PATCH_PX, : columns * _PATCH_PX].astype(float), [], []
    for side in (_PATCH_PX, _PATCH_PX // 2):
        image = cv2.resize(image, (columns * side, rows * side), interpolation=cv2.INTER_AREA)
        mean = cv2.GaussianBlur(image, (7, 7), 7 / 6)
        deviation = np.sqrt(np.abs(cv2.GaussianBlur(image**2, (7, 7), 7 / 6) - mean**2))
        patches, contrast = (
            one.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(-1, side, side)
            for one in ((image - mean) / (deviation + 1), deviation)
        )
        shape, _, left, right = _asymmetric_gaussian(patches)
        features += [shape, (left + right) / 2]
        for shift in ((0, 1), (1, 0), (1, 1), (1, -1)):
            features += _asymmetric_gaussian(patches * np.roll(patches, shift, (1, 2)))
        contrasts.append(contrast.mean(axis=(1, 2)))
    return np.column_stack(features), contrasts[0]


def _asymmetric_gaussian(patches: np.ndarray) -> list[np.ndarray]:
    """Each patch's shape, mean, and scales to the left and right, by matching moments."""
    values = patches.reshape(len(patches), -1)
    with np.errstate(divide="ignore", invalid="ignore"):
        left, right = (np.sqrt((values**2 * side).sum(axis=1) / side.sum(axis=1)) for side in (values < 0, values > 0))
        skew = left / right
        ratio = (
            np.abs(values).mean(axis=1) ** 2
            / (values**2).mean(axis=1)
            * (skew**3 + 1)
            * (skew + 1)
            / (skew**2 + 1) ** 2
        )
    shape = np.interp(ratio, _RATIOS, _SHAPES)
    left, right = (side * np.sqrt(gamma(1 / shape) / gamma(3 / shape)) for side in (left, right))
    return [shape, (right - left) * gamma(2 / shape) / gamma(1 / shape), left, right]
