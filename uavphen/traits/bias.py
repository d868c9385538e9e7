"""The detector's bias on one flight, from patches that a person counted."""

import numpy as np
from scipy.special import stdtrit


def estimate_bias(detected: np.ndarray, counted: np.ndarray) -> dict[str, float]:
    """The ratio estimator less one, with its 95% interval. A bias of -0.1 means that the detector finds 10% fewer."""
    patches, ratio = len(counted), detected.sum() / counted.sum()
    error = np.std(detected - ratio * counted, ddof=1) / (counted.mean() * patches**0.5)
    # Patches that all agree show only that misses are rare: by the rule of three, under 3 in all that were counted.
    margin = max(stdtrit(patches - 1, 0.975) * error, 3 / counted.sum())
    figures = {"bias": ratio - 1, "low": max(ratio - margin, 0) - 1, "high": ratio + margin - 1}
    totals = {"patches": patches, "detected": int(detected.sum()), "counted": int(counted.sum())}
    return {name: round(float(value), 4) for name, value in figures.items()} | totals


def describe_bias(figures: dict[str, float]) -> str:
    return (
        "Against {counted} organs counted blind on {patches} patches, the detector's bias is {bias:+.1%} "
        "(95% interval {low:+.1%} to {high:+.1%})."
    ).format(**figures)
