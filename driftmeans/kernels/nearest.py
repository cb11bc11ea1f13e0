"""Labels (n, d) rows by the nearest of (k, d) centroids, as predict does.

Invariant: the answer is as exact as float64 can tell, and a row gets the same one alone as it does
among other rows or in a fit.
"""

import math

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.compiler import lean_kernel
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import Array, Data, copy_row, round_up, weight_of, wrap
from driftmeans.kernels.exact import nearest_two, squared_distance
from driftmeans.kernels.lloyd import label_around
from driftmeans.kernels.network import NEARLY_ZERO
from driftmeans.kernels.partition import Partition, new_partition, restart
from driftmeans.kernels.simd import STRIP
from driftmeans.kernels.solution import distances_from
from driftmeans.kernels.update import recompute_totals


def assign(
    rows: Array,
    centroids: Array,
    control: Control | None = None,
    prices: Array | None = None,
    weights: Array | None = None,
) -> tuple[Array, Array]:
    """Each row's nearest centroid, with ties to the lowest index, and its squared distance.

    With the `prices` of size limits, it is the centroid with the least squared distance + price ÷
    weight, where `weights` are relative to the mean weight in the fit.
    """
    k, d = centroids.shape
    if prices is not None and np.any(prices):
        runner = ChunkRunner(control or Control(), timed=False)
        return _assign_by_price(wrap(rows, weights, normalise=False), centroids, prices, runner)
    if len(rows) <= 4 or len(rows) * k * (1 + d // STRIP) <= costs.MAX_DIRECT_STRIPS:
        return _assign_directly(wrap(rows, normalise=False), centroids)
    data, runner = wrap(rows), ChunkRunner(control or Control(), timed=False)
    part = label_around(data, centroids, runner)
    recompute_totals(data, part, runner)
    return part.solution.labels[: data.n], part.solution.squared


def _assign_directly(data: Data, centroids: Array) -> tuple[Array, Array]:
    padded = np.zeros((len(centroids), round_up(data.d, STRIP)))
    padded[:, : data.d] = centroids
    labels, squared = np.empty(data.n, np.int32), np.empty(data.n)
    _label_rows(data, padded, labels, squared)
    return labels, squared


def _assign_by_price(
    data: Data, centroids: Array, prices: Array, runner: ChunkRunner
) -> tuple[Array, Array]:
    k = len(centroids)
    part = new_partition(data, k, chunked=True)
    restart(data, part, np.array(centroids, np.float64, order="C"))
    part.solution.prices[:k] = prices
    runner.run(_label_by_price, (data, part), data.n, costs.find_neighbour(data.d, k), part.chunks)
    return part.solution.labels[: data.n], part.solution.squared


@lean_kernel
def _label_by_price(data: Data, part: Partition, chunk: int, start: int, stop: int) -> None:
    solution, distances = part.solution, part.scratch.distances[chunk]
    for row in range(start, stop):
        copy_row(data, row, part.scratch.point[chunk])
        distances_from(part.scratch.point[chunk], solution, distances)
        weight, label, best = max(weight_of(data, row), NEARLY_ZERO), 0, math.inf
        for cluster in range(part.k):
            cost = weight * distances[cluster] + solution.prices[cluster]
            if cost < best:
                label, best = cluster, cost
        solution.labels[row] = label
        solution.squared[row] = squared_distance(data, row, solution.centroids, label)


@lean_kernel
def _label_rows(data: Data, centroids: Array, labels: Array, squared: Array) -> None:
    for row in range(data.n):
        labels[row], squared[row], _ = nearest_two(data, row, centroids, 0, len(centroids))


def warm_up() -> None:
    """Compile or load what `assign` needs."""
    rows = np.random.default_rng(0).random((1000, 64))
    for sample in (rows[:1], rows[:, :2], rows):  # These take the direct, narrow and wide paths.
        assign(sample, rows[:30, : sample.shape[1]])
    assign(rows[:1], rows[:2], prices=np.ones(2))
