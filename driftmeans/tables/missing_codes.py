"""Numbers that stand for a missing value, such as -999, or 99 on a scale from 1 to 5."""

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmeans.tables.names import names_an_amount
from driftmeans.tables.schema import Column

Floats = NDArray[np.floating[Any]]

_NINES = re.compile(r"-?9{2,}(\.(9+|25))?")
_ROUND = re.compile(r"-([1-9]0{2,}|127|777|888|([1-8])\2{3,}|3276[78])")
_SMALL = re.compile(r"-[19]")  # Common codes, but as common as measurements.
# Surveys code "refused", "don't know" and "not asked" with numbers just outside the answers.
_LONG_CODES = (777, 888, 996, 997, 998, 999, 7777, 8888, 9997, 9998, 9999, 99998, 99999)
_NEGATIVE_CODES = (-7, -8, -9, -66, -77, -88, -97, -98, -99, -999)
_SURVEY_CODES = (77, 88, 97, 98, 99, *_LONG_CODES, *_NEGATIVE_CODES)
_NEAR_CODES = (-1, -2, -3)  # These are codes only if the answers start at 1.
_LONGEST_SCALE, _OLDEST_AGE = 12, 120
_ENOUGH_ANSWERS, _ENOUGH_FOR_NINE = 5, 16


class _Candidate(NamedTuple):
    """A round number at one end of a column."""

    position: int
    value: float
    times: int
    far: bool  # This column alone shows that it is no measurement.
    apart: bool  # Nothing else in the column comes near it.
    remote: bool = False  # It is many times as far from the other values as they are spread.

    def is_proof(self, name: str) -> bool:
        """-500 may well be a refund, and 9999 a price, but -999 is neither."""
        if names_an_amount(name) and not _NINES.fullmatch(f"{min(self.value, 0):.15g}"):
            return self.remote and self.value < 0
        return self.remote or (self.far and self.value < -9)


def judge_codes(
    numbers: Floats, columns: list[Column]
) -> tuple[dict[int, list[float]], dict[int, float]]:
    """The unmistakable codes and the doubtful ones, by the position of their column.

    Evidence is pooled: -200 far below one sensor's readings is also a code beside it, in a
    column whose wide spread would leave that open.
    """
    candidates = [
        candidate
        for position, column in enumerate(columns)
        for value in _round_extremes(column)
        if (candidate := _weigh(position, numbers[:, position], value)).apart
    ]
    times = Counter[float]()
    for candidate in candidates:
        times[candidate.value] += candidate.times
    repeated = [candidate for candidate in candidates if times[candidate.value] > 1]
    proven = {c.value for c in repeated if c.is_proof(columns[c.position].name)}
    codes = {c.position: [c.value] for c in candidates if c.value in proven}
    codes |= _survey_codes(numbers, columns)
    suspects = {
        c.position: c.value
        for c in candidates
        if c.value not in codes.get(c.position, ()) and (c.far or (c.value < 0 and c.times > 1))
    }
    return codes, suspects


def _survey_codes(numbers: Floats, columns: list[Column]) -> dict[int, list[float]]:
    ending_in_one = [
        position
        for position, column in enumerate(columns)
        if column.whole
        and (column.distinct or 0) <= _OLDEST_AGE + len(_SURVEY_CODES)
        and not {column.minimum, column.maximum}.isdisjoint(_SURVEY_CODES + _NEAR_CODES)
        and not names_an_amount(column.name)
    ]
    found = {at: _outside_the_answers(numbers[:, at]) for at in ending_in_one}
    # 9 is near enough to a scale from 1 to 5 to be a count. It takes several such columns.
    nines = [
        at for at, column in enumerate(columns) if _has_nine_above_a_scale(numbers, at, column)
    ]
    found |= {at: [9.0] for at in nines if len(nines) >= 2}
    return {position: codes for position, codes in found.items() if codes}


def _outside_the_answers(values: Floats) -> list[float]:
    """The survey codes in a column whose other values are a short scale, or ages."""
    # A scale from -3 to 3 may leave out its 0 too, but reaches as far on each side.
    skips_zero = not (values == 0).any() and {1, 2, 3, 4}.issubset(np.unique(values).tolist())
    is_code = np.isin(values, _SURVEY_CODES + _NEAR_CODES * skips_zero)
    codes, answers = values[is_code], values[~is_code & ~np.isnan(values)]
    if len(answers) < _ENOUGH_ANSWERS or answers.min() < 0 or answers.min() == answers.max():
        return []
    if answers.max() > _LONGEST_SCALE:
        codes = codes[np.isin(codes, _LONG_CODES)]
        return np.unique(codes).tolist() if answers.max() <= _OLDEST_AGE and len(codes) > 1 else []
    return np.unique(codes).tolist() if len(answers) > len(codes) else []


def _has_nine_above_a_scale(numbers: Floats, position: int, column: Column) -> bool:
    if not (column.whole and column.maximum == 9 and column.minimum in (0, 1)):
        return False
    values = numbers[:, position]
    answers = values[values < 9]
    is_scale = 2 <= answers.max() <= 5 and len(np.unique(answers)) > answers.max() - column.minimum
    return is_scale and len(answers) >= max(_ENOUGH_FOR_NINE, 3 * (values == 9).sum())


def _round_extremes(column: Column) -> list[float]:
    found = []
    low = f"{column.minimum:.15g}"
    if column.minimum < 0 and any(kind.fullmatch(low) for kind in (_NINES, _ROUND, _SMALL)):
        found.append(column.minimum)
    if column.maximum >= 999 and _NINES.fullmatch(f"{column.maximum:.15g}"):
        found.append(column.maximum)
    return found


def _weigh(position: int, values: Floats, value: float) -> _Candidate:
    first = np.abs(values[:1000] - value)
    if abs(value) > 9 and ((first > 0) & (first < abs(value) / 2)).any():
        return _Candidate(position, value, 0, far=False, apart=False)  # The usual case, quickly.
    times = int(np.count_nonzero(values == value))
    rest = values[(values != value) & ~np.isnan(values)].astype(np.float64)
    if not len(rest):
        return _Candidate(position, value, times, far=False, apart=value < -9)
    low, high = float(rest.min()), float(rest.max())
    distance = min(abs(low - value), abs(high - value))
    if -9 <= value < 0:
        return _Candidate(position, value, times, far=False, apart=low >= 0 and high >= 10)
    if distance < abs(value) / 2:
        return _Candidate(position, value, times, far=False, apart=False)
    # On a grid such as -100, 0, 100, 200 the lowest value is just one more step.
    steps = len(np.unique(rest)) - 1
    off_grid = steps > 0 and distance > 3 * (high - low) / steps
    far = off_grid and distance >= high - low
    if value < 0 <= low and not far:
        with np.errstate(over="ignore", invalid="ignore"):
            far = bool(_NINES.fullmatch(f"{value:.15g}") or (off_grid and distance >= rest.std()))
    remote = far and distance > 50 * (high - low)
    return _Candidate(position, value, times, far=far, apart=True, remote=remote)
