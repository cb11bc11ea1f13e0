"""The search for the few conditions that best pick out one cluster, on binned cells.

A rule's score is its F1, less a little for each condition and for each digit of a threshold.
Conditions are added greedily, and then each is chosen again given the others.

Invariant: a condition is chosen only if it scores higher than leaving its slot empty.

`bins` is (columns, rows). A rule is (MOST_CONDITIONS, 5): each condition's column, its operator,
and either a threshold's index or up to three categories, filled up with NONE.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmeans.explain.thresholds import BINS, BLANK
from driftmeans.kernels.compiler import inlined, kernel
from driftmeans.metrics.groups import Floats, Indices

MOST_CONDITIONS, MOST_VALUES = 4, 3
ABOVE, AT_MOST, IN, NOT_IN = range(4)
NONE = -1
COLUMN, OPERATOR, FIRST_VALUE = range(3)
CONDITION_FIELDS = FIRST_VALUE + MOST_VALUES
# The bin of the categories that are too rare to have one of their own. No rule lists it.
RARE = BLANK - 1

_FIRST_RECALL_WEIGHT = 4.0
_CONDITION_COST, _DIGIT_COST, _VALUE_COST = 0.01, 0.002, 0.004


class Binned(NamedTuple):
    """A sample in cluster order: cluster c has the rows from starts[c] to starts[c + 1]."""

    bins: NDArray[np.uint8]
    copies: Floats
    starts: Indices
    used_bins: Indices  # by column
    is_nominal: NDArray[np.bool_]  # by column: whether its bins have no order
    digits: Floats  # by column and threshold


class _Rows(NamedTuple):
    """The rows on which one cluster's rule is sought. The cluster's own come first."""

    bins: NDArray[np.uint8]
    copies: Floats
    own: int
    mass: float  # the copies of its own rows


@kernel
def search_rules(
    binned: Binned, first: int, columns: Indices, most_rows: int, rules: Indices
) -> None:
    """Fills in the rules of the clusters from `first` on, each from its own row of `columns`."""
    for i in range(len(rules)):
        rows = _gather(binned, first + i, columns[i], most_rows)
        if rows.own:
            _search(rows, binned, columns[i], rules[i])


@kernel
def _gather(binned: Binned, cluster: int, columns: Indices, most_rows: int) -> _Rows:
    """Up to `most_rows` of the cluster's rows, and as many of the others, at even steps."""
    start, stop = binned.starts[cluster], binned.starts[cluster + 1]
    inside, outside = stop - start, len(binned.copies) - (stop - start)
    own, others = min(inside, most_rows), min(outside, most_rows)
    places, copies = np.empty(own + others, np.intp), np.empty(own + others)
    mass = 0.0
    for i in range(own):
        places[i] = start + int(i * (inside / own))
        copies[i] = binned.copies[places[i]] * (inside / own)
        mass += copies[i]
    for i in range(others):
        place = int(i * (outside / others))
        places[own + i] = place if place < start else place + inside
        copies[own + i] = binned.copies[places[own + i]] * (outside / others)
    bins = np.empty((len(columns), len(places)), np.uint8)
    for j in range(len(columns)):
        for i in range(len(places)):
            bins[j, i] = binned.bins[columns[j], places[i]]
    return _Rows(bins, copies, own, mass)


@kernel
def _search(rows: _Rows, binned: Binned, columns: Indices, rule: Indices) -> None:
    # Bit s is set in each row that fails condition s.
    failures = np.zeros(len(rows.copies), np.uint8)
    # A later condition can remove wrong rows but never win back lost ones. So at first a lost row
    # costs more, which is what a larger mass does to F1.
    cautious = _Rows(rows.bins, rows.copies, rows.own, _FIRST_RECALL_WEIGHT * rows.mass)
    for slot in range(MOST_CONDITIONS):
        if not _choose(cautious, binned, columns, failures, slot, rule[slot]):
            break
    for _ in range(2):
        for slot in range(MOST_CONDITIONS):
            is_new = rule[slot, COLUMN] == NONE
            if not _choose(rows, binned, columns, failures, slot, rule[slot]) and is_new:
                break


@kernel
def _choose(
    rows: _Rows,
    binned: Binned,
    columns: Indices,
    failures: NDArray[np.uint8],
    slot: int,
    condition: Indices,
) -> bool:
    """Put in one slot the best condition given the others, or none if none is worth its cost."""
    passing, count, own = np.empty(len(failures) + 1, np.intp), 0, 0
    hits = covered = 0.0
    for i in range(len(failures)):
        failures[i] &= ~(1 << slot)
        passing[count] = i
        count += failures[i] == 0
    for i in passing[:count]:
        covered += rows.copies[i]
        if i < rows.own:
            own, hits = own + 1, hits + rows.copies[i]
    # A rule that takes every row says nothing, so the first condition need not improve on it.
    is_only = count == len(failures) and own < count
    best = 0.0 if is_only else _f1(hits, covered, rows.mass) * (1 + _CONDITION_COST)
    best_place = NONE
    inside, outside = np.zeros(BINS), np.zeros(BINS)
    _set(condition, NONE, NONE, NONE)
    for j, column in enumerate(columns):
        used = binned.used_bins[column]
        for b in range(used):
            inside[b] = outside[b] = 0
        for i in passing[:own]:
            inside[rows.bins[j, i]] += rows.copies[i]
        for i in passing[own:count]:
            outside[rows.bins[j, i]] += rows.copies[i]
        if binned.is_nominal[column]:
            score = _best_values(inside[:used], outside, rows.mass, best, condition)
        else:
            digits = binned.digits[column]
            score = _best_threshold(inside[:used], outside, rows.mass, digits, best, condition)
        if score > best:
            best, best_place, condition[COLUMN] = score, j, column
    if best_place != NONE:
        _mark_failures(rows.bins[best_place], condition, slot, failures)
    return best_place != NONE


@inlined
def _f1(hits: float, covered: float, mass: float) -> float:
    return 2 * hits / (covered + mass)


@inlined
def _set(condition: Indices, column: int, operator: int, value: int) -> None:
    condition[COLUMN], condition[OPERATOR] = column, operator
    for place in range(FIRST_VALUE, CONDITION_FIELDS):
        condition[place] = value


@kernel
def _best_threshold(
    inside: Floats, outside: Floats, mass: float, digits: Floats, best: float, condition: Indices
) -> float:
    """Overwrites `condition`, but for its column, if a threshold scores above `best`."""
    all_hits = all_covered = hits = covered = 0.0
    for b in range(len(inside)):
        all_hits, all_covered = all_hits + inside[b], all_covered + inside[b] + outside[b]
    for b in range(len(inside) - 1):
        hits, covered = hits + inside[b], covered + inside[b] + outside[b]
        below, above = _f1(hits, covered, mass), _f1(all_hits - hits, all_covered - covered, mass)
        score = max(below, above) * (1 - _DIGIT_COST * digits[b])
        if score > best:
            best = score
            _set(condition, NONE, ABOVE if above > below else AT_MOST, b)
    return best


@kernel
def _best_values(
    inside: Floats, outside: Floats, mass: float, best: float, condition: Indices
) -> float:
    """Likewise for a short list of categories to take, or to leave out, which is built greedily."""
    for operator, sign in ((IN, 1.0), (NOT_IN, -1.0)):
        hits = covered = 0.0
        for b in range(len(inside) if operator == NOT_IN else 0):
            hits, covered = hits + inside[b], covered + inside[b] + outside[b]
        listed = np.full(MOST_VALUES, NONE)
        for count in range(MOST_VALUES):
            pick, top = NONE, 0.0
            for b in range(min(len(inside), RARE)):
                rows = inside[b] + outside[b]
                score = _f1(hits + sign * inside[b], covered + sign * rows, mass)
                if rows and score > top and b != listed[0] and b != listed[1]:
                    pick, top = b, score
            if pick == NONE:
                break
            listed[count] = pick
            hits += sign * inside[pick]
            covered += sign * (inside[pick] + outside[pick])
            # Of two equal conditions, the one that says what the rows are is easier to read.
            score = top * (1 - _VALUE_COST * (count + (operator == NOT_IN) * 1.5))
            if score > best:
                best = score
                condition[OPERATOR] = operator
                for place in range(MOST_VALUES):
                    condition[FIRST_VALUE + place] = listed[place]
    return best


@kernel
def _mark_failures(
    bins: NDArray[np.uint8], condition: Indices, slot: int, failures: NDArray[np.uint8]
) -> None:
    operator = condition[OPERATOR]
    a, b, c = condition[FIRST_VALUE], condition[FIRST_VALUE + 1], condition[FIRST_VALUE + 2]
    for i in range(len(bins)):
        holds = (bins[i] != BLANK) & meets(bins[i], operator, a, b, c)
        failures[i] |= (not holds) << slot


@inlined
def meets(cell: float, operator: int, a: float, b: float, c: float) -> bool:
    """Whether a cell meets a condition. NaN meets none."""
    if operator == ABOVE:
        return cell > a
    if operator == AT_MOST:
        return cell <= a
    is_listed = (cell == a) | (cell == b) | (cell == c)
    return is_listed if operator == IN else (cell == cell) & (not is_listed)
