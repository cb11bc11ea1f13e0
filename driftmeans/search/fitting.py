"""The entry to the search: one call from rows to centroids and labels."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from driftmeans.kernels import nearest
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import Array, wrap
from driftmeans.search.limited import fit_within_limits
from driftmeans.search.particle import Constraints, Refiner
from driftmeans.search.plan import SearchPlan
from driftmeans.search.relocation import RefineBudget
from driftmeans.search.search import Fit, LimitedSizes, Search, StopReason, TooFewDistinctRows
from driftmeans.search.size_limits import LimitsNotMet, SizeLimits

__all__ = [
    "Fit",
    "LimitedSizes",
    "LimitsNotMet",
    "StopReason",
    "TooFewDistinctRows",
    "fit",
    "warm_up",
]


def fit(
    rows: Array,
    k: int,
    plan: SearchPlan,
    *,
    weights: Array | None = None,
    start: Array | None = None,
    control: Control | None = None,
    fixed: Array | None = None,
    limits: SizeLimits | None = None,
    sizes: Array | None = None,
) -> Fit:
    """Cluster finite float32 or float64 rows, which for cosine must be of unit length.

    The `fixed` centroids, k at most, come first in the result. The `limits` apply to sums of
    `sizes`, which are not negative, or without them to counts of rows.
    """
    data, control = wrap(rows, weights, spherical=plan.metric == "cosine"), control or Control()
    fixed = np.empty((0, data.d)) if fixed is None else np.array(fixed, np.float64, order="C")
    if start is not None:
        start = _start_with(fixed, np.array(start, np.float64, order="C"), k)
    if limits is None or limits.is_empty:
        return Search(data, k, plan, start, Constraints(fixed), control).run()
    return fit_within_limits(
        data, k, plan, limits, sizes=sizes, start=start, fixed=fixed, control=control
    )


def _start_with(fixed: Array, start: Array, k: int) -> Array:
    """The fixed centroids, which replace the starting centroids that are nearest to them."""
    if not len(fixed):
        return start
    if len(start) == k:
        start = np.delete(start, linear_sum_assignment(cdist(fixed, start))[1], axis=0)
    return np.concatenate([fixed, start])


def warm_up() -> None:
    """Compile or load every kernel, so that no job waits for one."""
    nearest.warm_up()
    rows = np.random.default_rng(0).random((200, 2))
    data, runner = wrap(rows), ChunkRunner(Control())
    refine_budget = RefineBudget(
        work=1e6, trials=50, max_iter=50, to_convergence=False, hartigan=True, xie_beni=False
    )
    for chunked in (True, False):
        refiner = Refiner(data, 20, runner, chunked=chunked)
        # Centroids far from the rows leave clusters empty, which takes further kernels.
        refiner.refine(refiner.start_at(rows[:20] + 9), refine_budget, np.random.default_rng(0))
    fit(rows, 3, SearchPlan(effort="fast", objective="xie_beni"))
    fit(rows, 3, SearchPlan(effort="fast"), limits=SizeLimits(balance=0), sizes=rows[:, 0])
