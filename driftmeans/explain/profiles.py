"""Each cluster beside all rows, on every column."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from driftmeans.explain.ranks import RankSummary, summarise_ranks
from driftmeans.explain.shares import ValueShares, typical_values, value_shares
from driftmeans.explain.variables import Variable
from driftmeans.kernels.control import Control
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.metrics.sampling import Drawn, draw
from driftmeans.results.clusters import (
    CategoryProfile,
    ColumnProfile,
    NumberProfile,
    OrderedProfile,
    Quartiles,
)

# Quartiles are exact up to this size. A larger table is sampled, cluster by cluster.
EXACT_ROWS, EXACT_CELLS = 100_000, 1_000_000
FEWEST_SAMPLED_ROWS, MOST_SAMPLED_ROWS = 1_000, 50_000
# With more pairs of a cluster and a column, each cluster lists only its most telling columns.
MOST_ENTRIES, FEWEST_COLUMNS = 20_000, 3


@dataclass(frozen=True)
class Profiles:
    """Clusters are in the partition's order, and columns are indices into `variables`."""

    variables: list[Variable]
    cluster_shares: Floats
    drawn: Drawn  # the rows behind `ranks`
    is_exact: bool  # whether those are all rows
    ranks: RankSummary
    places: dict[int, int]  # where each column that has an order stands in `ranks`
    shares: dict[int, ValueShares]  # for each column of categories or answers

    @cached_property
    def strengths(self) -> Floats:
        """By cluster and column: standard deviations between the cluster and the other rows.
        Whatever has an order has a sign. Categories count by their typical values."""
        found = np.zeros((len(self.cluster_shares), len(self.variables)))
        for j, shares in self.shares.items():
            most = self.variables[j].values_at_once
            found[:, j] = [typical_values(v, most).excess for v in shares.over_represented]
        found[:, list(self.places)] = self.ranks.contrast[:-1]
        return found / np.maximum(1 - self.cluster_shares, 1e-9)[:, None]

    @cached_property
    def telling_columns(self) -> list[int]:
        """Those that steered. Where only vectors did, the others can still describe the rows."""
        steering = [j for j, variable in enumerate(self.variables) if variable.steers]
        return steering or [j for j, variable in enumerate(self.variables) if variable.may_name]

    def entries(self, cluster: int, check: Callable[[], None]) -> dict[str, ColumnProfile]:
        check()
        columns: range | list[int] = range(len(self.variables))
        most = max(MOST_ENTRIES // len(self.cluster_shares), FEWEST_COLUMNS)
        if len(columns) > most:
            columns = sorted(np.argsort(-np.abs(self.strengths[cluster]))[:most].tolist())
        statistics = self.statistics(cluster)
        return {self.variables[j].name: self._entry(cluster, j, statistics) for j in columns}

    def median_answer(self, cluster: int, j: int) -> str | None:
        median = self.ranks.median[cluster, self.places[j]]
        return None if np.isnan(median) else self.variables[j].values[int(median)]

    def statistics(self, cluster: int) -> list[list[float]]:
        """For each numeric column, the fields of RankSummary. Cluster -1 is all rows."""
        statistics: list[list[float]] = self._table[cluster].tolist()
        return statistics

    @cached_property
    def _table(self) -> Floats:
        return np.array(self.ranks).transpose(1, 2, 0)

    @cached_property
    def _overall(self) -> dict[int, Quartiles]:
        statistics = self.statistics(-1)
        return {
            j: Quartiles(**_quartiles(self.variables[j], statistics[place]))
            for j, place in self.places.items()
            if j not in self.shares
        }

    def _entry(self, cluster: int, j: int, statistics: list[list[float]]) -> ColumnProfile:
        if j in self.shares:
            found = self.shares[j].over_represented[cluster]
            if j not in self.places:
                return CategoryProfile(kind="category", over_represented=found)
            return OrderedProfile(
                kind="ordered",
                over_represented=found,
                median=self.median_answer(cluster, j),
                overall_median=self.median_answer(-1, j),
                contrast=self.ranks.contrast[cluster, self.places[j]],
            )
        variable, own = self.variables[j], statistics[self.places[j]]
        return NumberProfile(
            **_quartiles(variable, own),
            kind="date" if variable.kind == "date" else "flag" if variable.is_flag else "number",
            overall=self._overall[j],
            contrast=own[RankSummary._fields.index("contrast")],
        )


def profile_sample(groups: ClusterGroups, *, numeric_columns: int) -> Drawn:
    """The rows that quartiles are taken of."""
    size, width = len(groups.labels), max(numeric_columns, 1)
    if size > EXACT_ROWS or size * width > EXACT_CELLS:
        size = min(max(EXACT_CELLS // width, FEWEST_SAMPLED_ROWS), MOST_SAMPLED_ROWS)
    return draw(groups, size=size, at_least=min(max(size // len(groups.mass), 8), 2_000))


def profile_clusters(
    variables: list[Variable],
    groups: ClusterGroups,
    drawn: Drawn,
    kept: Indices | None,
    control: Control,
) -> Profiles:
    k = len(groups.mass)
    numeric = [j for j, variable in enumerate(variables) if variable.is_ranked]
    rows = drawn.index if kept is None else kept[drawn.index]
    values = np.empty((len(numeric), len(rows)))
    for place, j in enumerate(numeric):
        control.check()
        values[place] = variables[j].read(rows)
        if variables[j].kind == "longitude":
            values[place] = unwrap_longitudes(values[place])
    ranks = summarise_ranks(values, drawn.labels, drawn.copies, k=k, control=control)
    shares = {}
    for j, variable in enumerate(variables):
        if variable.kind in ("category", "ordered", "multi_select"):
            control.check()
            shares[j] = value_shares(variable, groups, kept)
    places = {j: place for place, j in enumerate(numeric)}
    is_exact = len(rows) == len(groups.order) or not numeric
    return Profiles(variables, groups.shares, drawn, is_exact, ranks, places, shares)


def unwrap_longitudes(longitudes: Floats) -> Floats:
    """Where the places lie across the 180th meridian, count on past it: −179 becomes 181."""
    known = np.sort(longitudes[~np.isnan(longitudes)])
    steps = np.diff(known)
    if not len(steps) or steps.max() <= max(known[0] + 360 - known[-1], 90):
        return longitudes
    return np.where(longitudes <= known[steps.argmax()], longitudes + 360, longitudes)


def _quartiles(variable: Variable, statistics: list[float]) -> dict[str, Any]:
    q1, median, q3, mean, missing, *_ = statistics
    values: list[float | str | None] = [q1, median, q3, mean]
    if median != median:
        values = [None] * 4
    elif variable.kind == "date":
        values = [variable.moment(round(days * 86_400) / 86_400) for days in (q1, median, q3, mean)]
    elif variable.kind == "longitude":
        values = [degrees - 360 * (degrees > 180) for degrees in (q1, median, q3, mean)]
    return dict(zip(("q1", "median", "q3", "mean"), values, strict=True), missing=missing)
