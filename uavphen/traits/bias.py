"""The detector's bias on one flight, from patches that a person counted."""

import numpy as np
from scipy.special import stdtrit


def ratio_of_sums(above: np.ndarray, below: np.ndarray) -> tuple[float, float]:
    """The ratio estimator over paired samples, and the margin of its 95% interval."""
    ratio = above.sum() / below.sum()
    error = np.std(above - ratio * below, ddof=1) / (below.mean() * len(below) ** 0.5)
    return ratio, stdtrit(len(below) - 1, 0.975) * error


def estimate_bias(detected: np.ndarray, counted: np.ndarray) -> dict[str, float]:
    """The ratio less one, with its 95% interval. A bias of -0.1 means that the detector finds 10% fewer."""
    patches, (ratio, margin) = len(counted), ratio_of_sums(detected, counted)
    # Patches that all agree show only that misses are rare: by the rule of three, under 3 in all that were counted.
    margin = max(margin, 3 / counted.sum())
    figures = {"bias": ratio - 1, "low": max(ratio - margin, 0) - 1, "high": ratio + margin - 1}
    totals = {"patches": patches, "detected": int(detected.sum()), "counted": int(counted.sum())}
    return {name: round(float(value), 4) for name, value in figures.items()} | totals


def describe_bias(figures: dict[str, float]) -> str:
    return (
        "Against {counted} organs counted blind on {patches} patches, the detector's bias is {bias:+.1%} "
        "(95% interval {low:+.1%} to {high:+.1%})."
    ).format(**figures)
