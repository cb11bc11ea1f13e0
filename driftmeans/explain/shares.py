"""How often each cluster has each value of a column, and which values stand out."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmeans.explain.variables import Variable
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.results.clusters import CommonValue, OverRepresented

COMMON_VALUES, OVER_REPRESENTED_VALUES = 3, 5
# The least excess over a share p of all rows that is worth telling, in units of p × (1 − p).
_LEAST_EXCESS = 0.2
_LONGEST_VALUE = 1_000
_MOST_ROWS = 0.75  # values that this share of a cluster has count in full
_FURTHER_VALUE = 0.85  # what each further value in a phrase multiplies its strength by


@dataclass(frozen=True)
class ValueShares:
    """By cluster: what is said about one column of categories."""

    common: list[list[CommonValue]]
    over_represented: list[list[OverRepresented]]


@dataclass(frozen=True)
class _Pairs:
    """Each pair of a cluster and a value that occurs, in order of cluster and then of value."""

    clusters: Indices
    values: Indices
    counts: NDArray[Any]  # rows
    mass: NDArray[Any]  # rows, by weight


def value_shares(variable: Variable, groups: ClusterGroups, kept: Indices | None) -> ValueShares:
    k, names = len(groups.mass), variable.values
    codes = variable.cells if kept is None else variable.cells[kept]
    counted = None if groups.copies is None else groups.copies > 0
    pairs = _tally(groups.labels, codes, counted, groups.copies, k=k, values=len(names))

    rows = np.diff(groups.starts).tolist()
    common: list[list[CommonValue]] = [[] for _ in range(k)]
    for c, value, count, _ in _best(pairs, pairs.counts, COMMON_VALUES):
        share = count / rows[c]
        common[c].append(CommonValue(value=names[value], count=count, share=share))

    if variable.includes is not None:
        names = variable.choices
        cell, choices = np.nonzero(variable.includes[pairs.values])
        clusters, counts, mass = pairs.clusters[cell], pairs.counts[cell], pairs.mass[cell]
        pairs = _tally(clusters, choices, counts, mass, k=k, values=len(names))
    overall = np.bincount(pairs.values, pairs.mass, len(names)) / groups.mass.sum()
    significance = _significance(pairs, overall, groups)
    found: list[list[OverRepresented]] = [[] for _ in range(k)]
    for c, value, count, weight in _best(pairs, significance, OVER_REPRESENTED_VALUES):
        share = min(1.0, weight / groups.mass[c])
        found[c].append(
            OverRepresented(
                value=names[value][:_LONGEST_VALUE],
                count=count,
                share=share,
                overall_share=overall[value],
                lift=share / overall[value],
            )
        )
    return ValueShares(common, found)


class TypicalValues(NamedTuple):
    values: list[str]
    share: float  # of the cluster's rows
    excess: float  # standard deviations above all rows


def typical_values(found: list[OverRepresented], most: int = 1) -> TypicalValues:
    """The few values that together describe a cluster best. Values that few of its rows have do
    not describe it, however rare they are elsewhere, and so count for less."""
    best = TypicalValues([], 0, 0)
    values, share, overall = [], 0.0, 0.0
    for value in sorted(found, key=lambda value: value.overall_share - value.share)[:most]:
        values.append(value.value)
        share, overall = share + value.share, overall + value.overall_share
        excess = (share - overall) / math.sqrt(max(overall * (1 - overall), 1e-9))
        excess *= min(1, share / _MOST_ROWS) * _FURTHER_VALUE ** (len(values) - 1)
        if excess > best.excess:
            best = TypicalValues(values.copy(), share, excess)
    return best


def _tally(
    clusters: NDArray[Any],
    codes: NDArray[Any],
    counts: NDArray[Any] | None,
    mass: Floats | None,
    *,
    k: int,
    values: int,
) -> _Pairs:
    """Add up `counts` and `mass`, which default to 1, by cluster and by code from 0."""
    keys = np.multiply(clusters, values + 1, dtype=np.intp)
    keys += np.maximum(codes, -1)
    keys += 1
    distinct = None
    if k * (values + 1) > max(len(keys), 2**12):
        # A count for every possible pair would be larger than the column.
        distinct, keys = np.unique(keys, return_inverse=True)
    rows = np.bincount(keys, counts)
    weights = rows if mass is None else np.bincount(keys, mass)
    found = np.flatnonzero(rows)
    cluster, code = np.divmod(found if distinct is None else distinct[found], values + 1)
    filled = code > 0
    found = found[filled]
    return _Pairs(cluster[filled], code[filled] - 1, rows[found].astype(np.intp), weights[found])


def _significance(pairs: _Pairs, overall: Floats, groups: ClusterGroups) -> Floats:
    """Standard errors by which a value's share in a cluster exceeds its share of all rows. It is
    0 where the excess is small, or could well be chance."""
    p, sizes = overall[pairs.values], np.diff(groups.starts)[pairs.clusters]
    excess, variance = pairs.mass / groups.mass[pairs.clusters] - p, p * (1 - p)
    # A cluster is drawn from all rows without replacement.
    error = np.sqrt(np.maximum(variance * (1 - groups.shares[pairs.clusters]) / sizes, 1e-18))
    # The more values there are, the more the luckiest of them stands out.
    chance = max(2.0, math.sqrt(2 * math.log(len(overall) + 1)))
    repeated = pairs.counts >= np.minimum(3, sizes)
    clear = repeated & (excess > np.maximum(_LEAST_EXCESS * variance, chance * error))
    return np.asarray(clear * excess / error)


def _best(pairs: _Pairs, scores: NDArray[Any], most: int) -> list[tuple[int, int, int, float]]:
    """Each cluster's pairs of the highest positive scores: cluster, value, count and mass."""
    order = np.lexsort((-scores, pairs.clusters))
    place = np.arange(len(order)) - np.searchsorted(pairs.clusters, pairs.clusters)
    best = order[(place < most) & (scores[order] > 0)]
    fields = (pairs.clusters, pairs.values, pairs.counts, pairs.mass)
    return list(zip(*(field[best].tolist() for field in fields), strict=True))
