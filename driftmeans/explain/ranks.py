"""Quartiles and mean ranks of numeric columns by cluster, from one sort of each column.

Invariant: a row counts as `copies` rows, and quartiles are those that NumPy gives for rows repeated
that often.

`values` is (columns, rows), with NaN for a blank. Results are (k + 1, columns): the last entry
stands for all rows together.
"""

from typing import NamedTuple

import numpy as np

from driftmeans.kernels.compiler import kernel
from driftmeans.kernels.control import Control
from driftmeans.kernels.threads import run_parallel
from driftmeans.metrics.groups import Floats, Indices

_CHUNK_CELLS = 2**17


class RankSummary(NamedTuple):
    q1: Floats
    median: Floats
    q3: Floats
    mean: Floats
    missing: Floats  # the share of blank cells
    low: Floats
    high: Floats
    # These two are in standard deviations of all rows' ranks, which no long tail can stretch.
    contrast: Floats  # the mean rank, less that of all rows
    spread: Floats  # the standard deviation of the ranks


_Q1, _MEDIAN, _Q3, _MEAN, _MISSING, _LOW, _HIGH, _CONTRAST, _SPREAD = range(9)


def summarise_ranks(
    values: Floats, labels: Indices, copies: Floats, *, k: int, control: Control
) -> RankSummary:
    out = np.zeros((len(values), len(RankSummary._fields), k + 1))
    step = max(1, _CHUNK_CELLS // len(labels))

    def summarise(chunk: int) -> None:
        control.check()
        columns = slice(chunk * step, (chunk + 1) * step)
        # NumPy's vectorised sort gives way to a slower one when it meets NaN.
        order = np.argsort(np.fmin(values[columns], np.inf))
        _summarise(values[columns], order, labels, copies, out[columns])

    run_parallel(summarise, -(-len(values) // step), control.threads)
    return RankSummary(*out.transpose(1, 2, 0))


@kernel
def _summarise(
    values: Floats, order: Indices, labels: Indices, copies: Floats, out: Floats
) -> None:
    for j in range(len(values)):
        present = len(labels)
        while present and np.isnan(values[j, order[j, present - 1]]):
            present -= 1
        mass = _blanks_and_mass(values[j], labels, copies, out[j])
        _quartiles(values[j], order[j, :present], labels, copies, mass, out[j])
        _mean_ranks(values[j], order[j, :present], labels, copies, mass, out[j])


@kernel
def _blanks_and_mass(column: Floats, labels: Indices, copies: Floats, out: Floats) -> Floats:
    """Fills in the share of blanks, and returns the copies that have a value."""
    k = out.shape[1] - 1
    mass = np.zeros(k + 1)
    for i in range(len(column)):
        for c in (labels[i], k):
            if np.isnan(column[i]):
                out[_MISSING, c] += copies[i]
            else:
                mass[c] += copies[i]
    for c in range(k + 1):
        out[_MISSING, c] = out[_MISSING, c] / (out[_MISSING, c] + mass[c]) if mass[c] else 1.0
    return mass


@kernel
def _quartiles(
    column: Floats, order: Indices, labels: Indices, copies: Floats, mass: Floats, out: Floats
) -> None:
    """Lay the sorted copies end to end. Quantile q is the mean value over the stretch of one copy
    that starts at q × (mass − 1), which is linear interpolation between two neighbours."""
    k = len(mass) - 1
    passed = np.zeros(k + 1)
    for c in range(k + 1):
        for statistic in (_Q1, _MEDIAN, _Q3, _MEAN, _LOW, _HIGH):
            out[statistic, c] = np.nan
    for i in order:
        value = column[i]
        for c in (labels[i], k):
            if passed[c] == 0:
                out[_LOW, c] = out[_MEAN, c] = value
            previous, out[_HIGH, c] = out[_HIGH, c], value
            out[_MEAN, c] += (value - out[_LOW, c]) * (copies[i] / mass[c])
            length, before = min(1.0, mass[c]), passed[c]
            passed[c] += copies[i]
            for quartile in (_Q1, _MEDIAN, _Q3):
                start = (quartile + 1) / 4 * (mass[c] - length)
                if before <= start:
                    out[quartile, c] = value
                elif before < start + length:
                    # What is left of the stretch moves up from the previous value to this one.
                    left = (start + length - before) / length
                    out[quartile, c] += left * (value - previous)


@kernel
def _mean_ranks(
    column: Floats, order: Indices, labels: Indices, copies: Floats, mass: Floats, out: Floats
) -> None:
    """Ranks run from −1/2 to 1/2, and equal values share the middle one of theirs."""
    k = len(mass) - 1
    sums, squares = np.zeros(k + 1), np.zeros(k + 1)
    start, below = 0, 0.0
    while start < len(order):
        stop, tied = start, 0.0
        while stop < len(order) and column[order[stop]] == column[order[start]]:
            tied += copies[order[stop]]
            stop += 1
        rank = (below + tied / 2) / mass[k] - 0.5
        for i in order[start:stop]:
            for c in (labels[i], k):
                sums[c] += copies[i] * rank
                squares[c] += copies[i] * rank * rank
        start, below = stop, below + tied
    varies = out[_LOW, k] < out[_HIGH, k]
    for c in range(k + 1):
        out[_CONTRAST, c], out[_SPREAD, c] = 0.0, 1.0
        if varies and mass[c]:
            mean, deviation = sums[c] / mass[c], np.sqrt(squares[k] / mass[k])
            out[_CONTRAST, c] = mean / deviation
            out[_SPREAD, c] = np.sqrt(max(squares[c] / mass[c] - mean * mean, 0.0)) / deviation
