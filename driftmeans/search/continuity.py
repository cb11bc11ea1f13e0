"""Keeping an earlier run's clusters where a fresh search has found others that are no better.

Data without clear groups has many clusterings of nearly the same inertia, and a few new rows decide
which of them is the lowest. Segments that people work with should not change for that.
"""

from dataclasses import replace

import numpy as np

from driftmeans.kernels.control import Control
from driftmeans.kernels.data import Array
from driftmeans.kernels.nearest import assign
from driftmeans.search import fitting
from driftmeans.search.plan import SearchPlan

# The earlier clusters are kept at the cost of up to this share of the inertia.
TOLERANCE = 0.01
# Two clusters are the same one if their Jaccard overlap is at least this.
SAME = 0.75


def continued(
    fresh: fitting.Fit,
    earlier: Array,
    rows: Array,
    weights: Array | None,
    plan: SearchPlan,
    control: Control,
) -> fitting.Fit:
    """K-Means from the `earlier` centroids if `fresh` has other clusters and gains little by it."""
    k = len(earlier)
    if control.expired or _are_alike(assign(rows, earlier, control)[0], fresh.labels, k):
        return fresh
    steps = replace(plan, algorithm="kmeans", restarts=1)
    kept = fitting.fit(rows, k, steps, weights=weights, start=earlier, control=control)
    return kept if kept.inertia <= (1 + TOLERANCE) * fresh.inertia else fresh


def _are_alike(one: Array, other: Array, k: int) -> bool:
    pairs, shared = np.unique(one.astype(np.int64) * k + other, return_counts=True)
    either = np.bincount(one)[pairs // k] + np.bincount(other)[pairs % k] - shared
    return bool(np.count_nonzero(shared >= SAME * either) == k)
