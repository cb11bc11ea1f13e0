"""Round numbers at which a rule may cut a column, and each cell's bin between them.

Invariant: a cell in bin b is above the first b thresholds of its column, and at most the others.

`column`, `order` and `bins` are (rows,). `thresholds` and `digits` have an entry for each cut.
"""

import math

import numpy as np
from numpy.typing import NDArray

from driftmeans.kernels.compiler import kernel
from driftmeans.metrics.groups import Floats, Indices

BINS = 256
BLANK = BINS - 1  # the bin of a blank cell
_MOST_THRESHOLDS = BINS - 2


@kernel
def cut_into_bins(
    column: Floats, order: Indices, thresholds: Floats, digits: Floats, bins: NDArray[np.uint8]
) -> int:
    """Fills in the last three for one column, whose `order` is rising with the blanks last.
    Returns the number of thresholds. About as many cells lie between each and the next."""
    present, distinct = 0, 0
    while present < len(order) and not np.isnan(column[order[present]]):
        distinct += present == 0 or column[order[present]] > column[order[present - 1]]
        present += 1
    steps = present - 1 if distinct <= _MOST_THRESHOLDS else _MOST_THRESHOLDS
    count = 0
    for step in range(steps):
        low = column[order[step * (present - 1) // steps]]
        high = column[order[(step + 1) * (present - 1) // steps]]
        if low < high:
            thresholds[count], digits[count] = _roundest(low, high)
            count += 1
    passed = 0
    for place in range(len(order)):
        while passed < count and column[order[place]] > thresholds[passed]:
            passed += 1
        bins[order[place]] = passed if place < present else BLANK
    return count


@kernel
def _roundest(low: float, high: float) -> tuple[float, float]:
    """The roundest number from `low` to just under `high`, and its significant digits, of which
    a last 5 counts as half."""
    if low <= 0 < high:
        return 0.0, 0.0
    power = math.ceil(math.log10(high - low)) if high - low < 1e20 else 99
    if abs(power) > 20:
        return low, 17.0  # Powers of ten are exact only up to here.
    for unit, exponent in ((1, power), (5, power - 1), (1, power - 1)):
        scale = 10.0 ** abs(exponent)
        middle = (low + high) / 2 * scale if exponent < 0 else (low + high) / 2 / scale
        nearest = np.floor(middle / unit + 0.5) * unit
        for multiple in (nearest, nearest - unit):
            # Dividing two whole numbers gives the same float as reading the decimal does.
            value = multiple / scale if exponent < 0 else multiple * scale
            if low <= value < high and 0 < abs(multiple) < 1e15:
                while multiple % 10 == 0:
                    multiple /= 10
                return value, np.floor(math.log10(abs(multiple))) + 1 - (multiple % 5 == 0) / 2
    return low, 17.0
