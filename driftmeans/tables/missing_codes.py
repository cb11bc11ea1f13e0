"""Numbers that stand for a missing value, such as -999."""

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmeans.tables.schema import Column

_NINES = re.compile(r"-?9{2,}(\.(9+|25))?")
_ROUND = re.compile(r"-([1-9]0{2,}|8{3,}|7{3,}|3276[78])")
_SMALL = re.compile(r"-[19]")  # Common codes, but as common as measurements.


class _Sighting(NamedTuple):
    """A round number at one end of a column."""

    position: int
    value: float
    times: int
    far: bool  # This column alone shows that it is no measurement.
    apart: bool  # Nothing else in the column comes near it.


def judge_codes(
    numbers: NDArray[np.floating[Any]], columns: list[Column]
) -> tuple[dict[int, float], dict[int, float]]:
    """The unmistakable codes and the doubtful ones, by the position of their column.

    Evidence is pooled: -200 far below one sensor's readings is also a code beside it, in a
    column whose wide spread would leave that open.
    """
    sightings = [
        sighting
        for position, column in enumerate(columns)
        for value in _candidates(column)
        if (sighting := _sight(position, numbers[:, position], value)).apart
    ]
    times = Counter[float]()
    for sighting in sightings:
        times[sighting.value] += sighting.times
    proven = {s.value for s in sightings if s.far and s.value < -9 and times[s.value] > 1}
    codes = {s.position: s.value for s in sightings if s.value in proven}
    suspects = {
        s.position: s.value
        for s in sightings
        if s.value not in proven and (s.far or (s.value < 0 and s.times > 1))
    }
    return codes, suspects


def _candidates(column: Column) -> list[float]:
    found = []
    low = f"{column.minimum:.15g}"
    if column.minimum < 0 and any(kind.fullmatch(low) for kind in (_NINES, _ROUND, _SMALL)):
        found.append(column.minimum)
    if column.maximum >= 999 and _NINES.fullmatch(f"{column.maximum:.15g}"):
        found.append(column.maximum)
    return found


def _sight(position: int, values: NDArray[np.floating[Any]], value: float) -> _Sighting:
    times = int(np.count_nonzero(values == value))
    rest = values[(values != value) & ~np.isnan(values)].astype(np.float64)
    if not len(rest):
        return _Sighting(position, value, times, far=False, apart=value < -9)
    low, high = float(rest.min()), float(rest.max())
    gap = min(abs(low - value), abs(high - value))
    if -9 <= value < 0:
        return _Sighting(position, value, times, far=False, apart=low >= 0 and high >= 10)
    if gap < abs(value) / 2:
        return _Sighting(position, value, times, far=False, apart=False)
    # On a grid such as -100, 0, 100, 200 the lowest value is just one more step.
    steps = len(np.unique(rest)) - 1
    off_grid = steps > 0 and gap > 3 * (high - low) / steps
    far = off_grid and gap >= high - low
    if value < 0 <= low and not far:
        with np.errstate(over="ignore", invalid="ignore"):
            far = bool(_NINES.fullmatch(f"{value:.15g}") or (off_grid and gap >= rest.std()))
    return _Sighting(position, value, times, far=far, apart=True)
