"""How many of a few boxes are ears."""

import numpy as np
from scipy.special import expit, logit

_STEEPNESS = 3.0
LEAST_SHARE = 0.2  # of the confidence: a box with a lower score adds next to nothing


def likeliest(scores: np.ndarray, confidence: float) -> np.ndarray:
    """Which boxes to count: as many as are expected to be ears, where one at the confidence is half an ear.

    Among so few, a sharp limit would let chance decide each doubtful box.
    """
    expected = round(float(expit(_STEEPNESS * (logit(scores) - logit(confidence))).sum()))
    return np.argsort(np.argsort(-scores)) < expected
