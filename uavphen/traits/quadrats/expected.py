"""How many of a few boxes are ears inside a frame."""

import numpy as np
from scipy.special import expit, logit

_STEEPNESS = 3.0
_CENTRE_ERROR = 0.04  # of a box's length
LEAST_SHARE = 0.2  # of the confidence: a box with a lower score adds next to nothing


def likeliest(scores: np.ndarray, depths: np.ndarray, confidence: float) -> np.ndarray:
    """Which boxes to count: as many as are expected. `depths` are of their centres inside the frame, in box lengths.

    Among so few, sharp limits would let chance decide each doubtful box. One right on a limit counts half.
    """
    chances = expit(_STEEPNESS * (logit(scores) - logit(confidence))) * expit(depths / _CENTRE_ERROR)
    return np.argsort(np.argsort(-chances)) < round(float(chances.sum()))
