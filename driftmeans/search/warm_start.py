"""Starting from an earlier run's centroids, for data that has changed a little."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from driftmeans.kernels.chunks import ChunkRunner, OutOfTime
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import Array, Data, wrap
from driftmeans.kernels.nearest import assign
from driftmeans.search.plan import SearchPlan
from driftmeans.search.quick import quick_fit
from driftmeans.search.sampling import distinct_rows, draw_by_importance
from driftmeans.search.ward import merge_down

# K-Means steps on every row. From centroids that nearly fit, later ones gain next to nothing.
MAX_ITER = 30
SAMPLE_ROWS, ROWS_PER_CLUSTER, PASSES = 3_000, 30, 60


class WarmStart(NamedTuple):
    """Earlier centroids in the rows' space. NaN is a feature that the earlier run did not have."""

    centroids: Array
    shares: Array


def warm_plan(plan: SearchPlan) -> SearchPlan:
    """A short run of K-Means, unless the plan asks for a particular search or a thorough one."""
    usual = SearchPlan(effort=plan.effort, metric=plan.metric, seed=plan.seed)
    if plan != usual or plan.effort == "thorough":
        return plan
    return replace(plan, algorithm="kmeans", max_iter=MAX_ITER)


def starting_centroids(
    rows: Array,
    weights: Array | None,
    k: int,
    earlier: WarmStart,
    plan: SearchPlan,
    control: Control,
    *,
    relocate: bool,
) -> Array:
    """k centroids: the earlier ones, with some relocated if that suits the rows better.

    K-Means alone would never take a centroid from a cluster that has gone to one that is new.
    """
    rng, size = np.random.default_rng(plan.seed), max(SAMPLE_ROWS, ROWS_PER_CLUSTER * k)
    data = sample = wrap(rows, weights, spherical=plan.metric == "cosine")
    start, runner = _resized(earlier, k, data), ChunkRunner(control)
    if not relocate:
        return start
    try:
        if data.n > 2 * size:
            sample = draw_by_importance(data, size, distinct_rows(data, k, runner), rng, runner)
        moved = quick_fit(
            sample, k, rng, runner, passes=PASSES, relocations=2 + k // 2, start=start
        ).centroids
    except OutOfTime:
        return start
    # A fit to a sample always suits that sample better, so it is judged on all rows.
    if sample is data or _inertia(data, moved, control) < _inertia(data, start, control):
        return moved
    return start


def _resized(earlier: WarmStart, k: int, data: Data) -> Array:
    """Too many centroids are merged. Too few are repeated, and K-Means then sends each copy, which
    gets no row, to a far one."""
    centroids = earlier.centroids
    if np.isnan(centroids).any():
        mean = data.rows.mean(axis=0, dtype=np.float64)
        centroids = np.where(np.isnan(centroids), mean, centroids)
    if len(centroids) > k:
        return merge_down(centroids, earlier.shares, k)[0]
    return np.resize(centroids, (k, centroids.shape[1]))


def _inertia(data: Data, centroids: Array, control: Control) -> float:
    squared = assign(data.rows, centroids, control)[1]
    if len(data.weights):
        squared *= data.weights
    return float(squared.sum())
