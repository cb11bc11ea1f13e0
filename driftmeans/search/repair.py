"""Brings sums of whole rows within their limits, after the flow has split a few rows.

That problem is NP-hard, so it is tried in several ways: chains of moves and swaps near the borders,
then any exchange that comes closer, on very small data an integer program, and last of all random
exchanges that lead out of a dead end.
"""

import heapq
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.spatial.distance import cdist

from driftmeans.kernels.data import Array, Data
from driftmeans.search.size_limits import violations

_NO_ROW = -1
# Exchanges are sought with this many nearest clusters, among this many rows nearest each border.
_NEIGHBOURS, _BORDER_ROWS = 10, 48
_MAX_STEPS_PER_CLUSTER = 30
# Random exchanges end after this many looks at a pair of clusters, which is a few seconds.
_MAX_RANDOM_LOOKS = 60_000
# The solver cannot be canceled, and a single one of its nodes can take minutes.
_MAX_PROGRAM_VARIABLES, _MAX_PROGRAM_NODES, _MAX_PROGRAM_SECONDS = 300, 2000, 3


class _Exchange(NamedTuple):
    """One row goes from `source` to `target` and one comes back. Either may be _NO_ROW."""

    source: int
    target: int
    leaving: int
    arriving: int
    amount: float  # the net size that goes to the target
    cost: float  # how far past their borders the rows end up


class _Options(NamedTuple):
    """All exchanges between two clusters: the matrices are (leaving, arriving)."""

    source: int
    target: int
    leaving: Array
    arriving: Array
    amounts: Array
    costs: Array

    def cheapest(self, allowed: Array) -> _Exchange | None:
        costs = np.where(allowed, self.costs, np.inf)
        i, j = divmod(int(costs.argmin()), costs.shape[1])
        if costs[i, j] == np.inf:
            return None
        rows = self.leaving[i], self.arriving[j]
        return _Exchange(self.source, self.target, *rows, self.amounts[i, j], costs[i, j])


class Repair:
    """Changes `labels` in place. `check` may raise to stop it."""

    def __init__(
        self, data: Data, centroids: Array, prices: Array, labels: Array, check: Callable[[], None]
    ) -> None:
        self._data, self._centroids, self._prices = data, centroids, prices
        self._labels, self._check, self._k = labels, check, len(centroids)
        self._loads = np.bincount(labels, data.sizes, self._k)
        self._lower = self._upper = self._loads
        self._looks = 0
        self._members: dict[int, Array] = {}
        self._borders: dict[int, dict[int, tuple[Array, Array, Array]]] = {}

    def by_exchanges(self, lower: Array, upper: Array) -> bool:
        """Return whether every load ends within these limits."""
        self._lower, self._upper = lower, upper
        for _ in range(_MAX_STEPS_PER_CLUSTER * self._k):
            outside = violations(self._loads, lower, upper)
            if not outside.any():
                return True
            worst = int(outside.argmax())
            exchanges = self._find_chain(worst) or self._find_improvement(worst)
            if not exchanges:
                return False
            for exchange in exchanges:
                self._apply(exchange)
        return False

    def by_random_exchanges(self, lower: Array, upper: Array) -> bool:
        """The same from a dead end: swap two rows at random, and seek exchanges again."""
        rng, last_look = np.random.default_rng(0), self._looks + _MAX_RANDOM_LOOKS
        while self._k > 1 and self._looks < last_look:
            worst = int(violations(self._loads, lower, upper).argmax())
            options = self._options(worst, rng.choice(self._nearest_clusters(worst)[:_NEIGHBOURS]))
            shuffled = options._replace(costs=rng.random(options.costs.shape))
            if step := shuffled.cheapest(np.isfinite(options.costs)):
                self._apply(step)
            if self.by_exchanges(lower, upper):
                return True
        return False

    def by_integer_program(self, lower: Array, upper: Array) -> bool:
        """The same for a few large rows, where packing them matters more than the borders."""
        data, k = self._data, self._k
        if data.n * k > _MAX_PROGRAM_VARIABLES:
            return False
        costs = cdist(data.rows, self._centroids, "sqeuclidean") * data.row_weights()[:, None]
        unit = data.sizes.mean()
        one_cluster = sparse.kron(sparse.eye(data.n), np.ones((1, k)))
        loads = sparse.kron(data.sizes[None] / unit, sparse.eye(k))
        found = optimize.milp(
            costs.ravel() / (costs.mean() or 1.0),
            integrality=np.ones(costs.size, np.int8),
            bounds=optimize.Bounds(0, 1),
            constraints=[
                optimize.LinearConstraint(one_cluster, 1, 1),
                optimize.LinearConstraint(loads, lower / unit, upper / unit),
            ],
            options={
                "node_limit": _MAX_PROGRAM_NODES,
                "time_limit": _MAX_PROGRAM_SECONDS,
                "mip_rel_gap": 0.01,
            },
        )
        if found.x is None:
            return False
        labels = found.x.reshape(data.n, k).argmax(axis=1)
        loads = np.bincount(labels, data.sizes, k)
        if violations(loads, lower, upper).any():
            return False
        self._labels[:], self._loads, self._members, self._borders = labels, loads, {}, {}
        return True

    def _violation(self, cluster: int, change: Array | float) -> Array:
        return violations(self._loads[cluster] + change, self._lower[cluster], self._upper[cluster])

    def _nearest_clusters(self, cluster: int) -> list[int]:
        distances = ((self._centroids - self._centroids[cluster]) ** 2).sum(axis=1)
        return [other for other in np.argsort(distances).tolist() if other != cluster]

    def _border(self, source: int, target: int) -> tuple[Array, Array, Array]:
        """The source's rows nearest to the target, their sizes and their costs, after _NO_ROW."""
        borders = self._borders.setdefault(source, {})
        if target not in borders:
            if source not in self._members:
                self._members[source] = np.flatnonzero(self._labels == source)
            rows, own = self._members[source], self._centroids[source]
            step = self._centroids[target] - own
            costs = step @ step - 2 * (self._data.rows[rows] - own) @ step
            costs = np.maximum(costs + self._prices[target] - self._prices[source], 0)
            nearest = np.argsort(costs, kind="stable")[:_BORDER_ROWS]
            borders[target] = (
                np.append(_NO_ROW, rows[nearest]),
                np.append(0.0, self._data.sizes[rows[nearest]]),
                np.append(0.0, costs[nearest]),
            )
        return borders[target]

    def _options(self, source: int, target: int) -> _Options:
        self._looks += 1
        leaving, leaving_sizes, leaving_costs = self._border(source, target)
        arriving, arriving_sizes, arriving_costs = self._border(target, source)
        costs = leaving_costs[:, None] + arriving_costs
        # A cluster's only row may be swapped, but not taken.
        if len(leaving) == 2:
            costs[1, 0] = np.inf
        if len(arriving) == 2:
            costs[0, 1] = np.inf
        amounts = leaving_sizes[:, None] - arriving_sizes
        return _Options(source, target, leaving, arriving, amounts, costs)

    def _find_chain(self, start: int) -> list[_Exchange]:
        """Exchanges that each mend one cluster, up to a cluster that is left no worse than it was.

        The cheapest chain is extended first, as in Dijkstra's algorithm.
        """
        order, visited = itertools.count(), set()
        queue: list[tuple[float, int, bool, list[_Exchange]]] = [(0.0, next(order), False, [])]
        while queue:
            cost, _, finished, chain = heapq.heappop(queue)
            if finished:
                return chain
            cluster, received = (chain[-1].target, chain[-1].amount) if chain else (start, 0.0)
            if cluster in visited:
                continue
            visited.add(cluster)
            self._check()
            for target in self._nearest_clusters(cluster)[:_NEIGHBOURS]:
                if target in visited:
                    continue
                options = self._options(cluster, target)
                mends = self._violation(cluster, received - options.amounts) == 0
                if chain and chain[-1].arriving != _NO_ROW:  # That row has left this cluster.
                    mends[options.leaving == chain[-1].arriving] = False
                harmless = self._violation(target, options.amounts) <= self._violation(target, 0.0)
                for finishes, allowed in ((True, mends & harmless), (False, mends & ~harmless)):
                    if step := options.cheapest(allowed):
                        entry = (cost + step.cost, next(order), finishes, [*chain, step])
                        heapq.heappush(queue, entry)
        return []

    def _find_improvement(self, cluster: int) -> list[_Exchange]:
        """An exchange with the nearest cluster that can lower the two squared violations."""
        for target in self._nearest_clusters(cluster):
            self._check()
            options = self._options(cluster, target)
            before = self._violation(cluster, 0.0) ** 2 + self._violation(target, 0.0) ** 2
            gains = before - self._violation(cluster, -options.amounts) ** 2
            gains -= self._violation(target, options.amounts) ** 2
            if step := options.cheapest(gains > max(gains.max() / 2, before / 100)):
                return [step]
        return []

    def _apply(self, exchange: _Exchange) -> None:
        for row, cluster, change in (
            (exchange.leaving, exchange.target, exchange.amount),
            (exchange.arriving, exchange.source, -exchange.amount),
        ):
            if row != _NO_ROW:
                self._labels[row] = cluster
            self._loads[cluster] += change
            self._members.pop(cluster, None)
            self._borders.pop(cluster, None)
