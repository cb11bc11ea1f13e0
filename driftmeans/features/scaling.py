"""Each feature's mean, offset and divisor. A weight counts as that many copies of its row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

ROUNDING = 4 * np.finfo(np.float64).eps


def fit_scaling(values: Values, weights: Values | None, scale: str) -> tuple[Values, ...]:
    """Fit to `values`, features by rows, which it overwrites. Gaps are filled before scaling."""
    lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    size = np.nan_to_num(np.maximum(-lowest, highest))
    # Dividing by a power of two is exact, and keeps squares from overflowing or vanishing.
    unit = np.ldexp(1.0, np.frexp(size)[1] - 1)
    values /= unit[:, None]
    mean = _fill_gaps(values, weights)
    if scale == "none":
        return mean * unit, np.zeros_like(mean), np.ones_like(mean)
    if scale == "minmax":
        offset, spread = values.min(axis=1), np.ptp(values, axis=1)
    elif scale == "standard":
        offset, spread = mean, _deviation(values, mean, weights)
    else:
        first, offset, third = _quartiles(values, weights)
        # Where most rows share one value the quartiles meet, and say nothing about the spread.
        spread = np.where(third > first, third - first, _deviation(values, mean, weights))
    varies = (highest - lowest > size * ROUNDING) & (spread * unit > 0)
    return mean * unit, offset * unit, np.where(varies, spread * unit, 1.0)


def pooled_deviation(deviations: Sequence[float]) -> float:
    """The root mean square of several columns' standard deviations, or 1 if none varies."""
    return float(np.hypot.reduce(np.divide(deviations, len(deviations) ** 0.5), initial=0)) or 1.0


def _fill_gaps(values: Values, weights: Values | None) -> Values:
    """Put each feature's mean in its gaps, and return the means."""
    gaps = np.isnan(values)
    if not gaps.any():
        return _average(values, weights)
    values[gaps] = 0
    shares = 1 if weights is None else weights
    present = (~gaps * shares).sum(axis=1)
    mean: Values = (values * shares).sum(axis=1) / np.where(present > 0, present, 1)
    np.copyto(values, mean[:, None], where=gaps)
    return mean


def _average(values: Values, weights: Values | None) -> Values:
    return np.asarray(np.average(values, axis=1, weights=weights), np.float64)


def _deviation(values: Values, mean: Values, weights: Values | None) -> Values:
    values -= mean[:, None]
    return np.sqrt(_average(np.square(values, out=values), weights))


def _quartiles(values: Values, weights: Values | None) -> Values:
    shares = np.array([0.25, 0.5, 0.75])
    if weights is None:
        return np.asarray(np.quantile(values, shares, axis=1))
    copies = weights / min(1.0, weights.min())
    ranks = shares * (copies.sum() - 1)
    quartiles = np.empty((len(shares), len(values)))
    for feature, order in enumerate(np.argsort(values, axis=1)):
        ends = np.cumsum(copies[order])[:-1]
        below, above = values[
            feature, order[np.searchsorted(ends, ranks // 1 + [[0], [1]], "right")]
        ]
        quartiles[:, feature] = below + (above - below) * (ranks % 1)
    return quartiles
