"""Keeps values in the range where their squares can be summed. It needs only NumPy."""

import math

import numpy as np
from numpy.typing import NDArray

# The squares of smaller differences lose digits, and then vanish.
_TINY = 1e-152
# Weights beyond these overflow or vanish in sums.
LIGHTEST_WEIGHT, HEAVIEST_WEIGHT = 1e-100, 1e100


def largest_safe(width: int, weight: float) -> float:
    """The largest magnitude at which every sum of squared distances stays finite."""
    return math.sqrt(1e307 / width / weight) / 2


def unit_for_tiny(spread: float) -> float | None:
    """A divisor for values whose spread is too small to square. A power of two divides exactly."""
    return math.ldexp(1, math.frexp(spread)[1]) if 0 < spread < _TINY else None


def normalise_rows(block: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Give each finite row length 1, in place. Returns which rows have a direction."""
    with np.errstate(over="ignore"):
        squares = np.square(block).sum(axis=1)
    extreme = ~((squares > 1e-280) & (squares < 1e280))
    if extreme.any():
        peaks = np.abs(block[extreme]).max(axis=1)
        block[extreme] /= np.where((peaks > 0) & (peaks < np.inf), peaks, 1)[:, None]
        squares[extreme] = np.square(block[extreme]).sum(axis=1)
    directed: NDArray[np.bool_] = squares > 0
    block /= np.sqrt(np.where(directed, squares, 1))[:, None]
    return directed
