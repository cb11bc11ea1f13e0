"""A fit under size limits: fit without them, and search again within them if they are broken."""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from driftmeans.kernels import costs
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import Array, Data
from driftmeans.kernels.flow import adopt_labels
from driftmeans.kernels.lloyd import assign_rows
from driftmeans.kernels.network import Capacity, Network
from driftmeans.kernels.partition import Partition, merge_chunks
from driftmeans.kernels.solution import centroids_of
from driftmeans.kernels.update import recompute_totals, update_centroids
from driftmeans.search.particle import Constraints
from driftmeans.search.plan import SearchPlan, limited_budget
from driftmeans.search.prices import centred_prices
from driftmeans.search.repair import Repair
from driftmeans.search.search import Fit, LimitedSizes, Search, TooFewDistinctRows
from driftmeans.search.size_limits import LimitsNotMet, SizeLimits, violations

# The fit without limits gets this share of the progress bar and of the time limit.
_FIRST_SHARE = 0.4
# With sums and `balance=0`, loads may differ from the mean by the first of these shares of the
# largest row that can be met.
_EQUAL_TOLERANCES = (1 / 256, 1 / 32, 1 / 4, 1, 2)


def fit_within_limits(
    data: Data,
    k: int,
    plan: SearchPlan,
    limits: SizeLimits,
    *,
    sizes: Array | None,
    start: Array | None,
    fixed: Array,
    control: Control,
) -> Fit:
    counts = sizes is None
    sized = data.with_sizes(np.ones(data.n) if sizes is None else sizes)
    total = float(sized.sizes.sum())
    lower, upper = limits.resolve(k, total, counts=counts, largest=sized.sizes.max())
    if data.n < k - len(fixed):
        raise TooFewDistinctRows(data.n)

    first = _part_of(control, 0.0, _FIRST_SHARE)
    try:
        search = Search(data, k, plan, start, Constraints(fixed), first)
        free, work = search.run(), search.work_done()
    except TooFewDistinctRows:  # Within limits, equal rows can make several clusters.
        free, work = None, 0.0
    if free is not None:
        if limits.listed:
            free = _in_order_of_limits(free, sized.sizes, lower, upper, len(fixed))
        loads = np.bincount(free.labels, sized.sizes, k)
        if not violations(loads, lower, upper).any():
            limited = LimitedSizes(lower, upper, loads, np.zeros(k), free.inertia, None)
            return replace(free, limited=limited)
        start = free.centroids if plan.uses_swarm else start

    constraints = Constraints(fixed, Capacity(lower, upper, total, counts), limits.listed)
    allowed = limited_budget(plan, rows=data.n, features=data.d, k=k, unconstrained_work=work)
    second = _part_of(control, _FIRST_SHARE, 1.0)
    found = _LimitedSearch(sized, k, plan, start, constraints, second, allowed).finish(limits)
    assert found.limited is not None
    unconstrained = min(free.inertia, found.inertia) if free else 0.0
    return replace(found, limited=replace(found.limited, unconstrained_inertia=unconstrained))


def _part_of(control: Control, begin: float, end: float) -> Control:
    """A control for the stage that runs between these shares of the progress and the time."""
    stage = copy.copy(control)
    stage.time_limit *= end
    # Without the limits the objective is lower than any that the result can have.
    stage.on_progress = lambda fraction, best: control.on_progress(
        begin + (end - begin) * fraction, best if end == 1 else math.inf
    )
    return stage


def _in_order_of_limits(fit: Fit, sizes: Array, lower: Array, upper: Array, fixed: int) -> Fit:
    """Reorder the free clusters so that each gets the listed limits that it breaks least."""
    loads = np.bincount(fit.labels, sizes, len(lower))[fixed:]
    outside = violations(loads, lower[fixed:, None], upper[fixed:, None])
    order = np.append(np.arange(fixed), fixed + linear_sum_assignment(outside**2)[1])
    labels = np.argsort(order).astype(np.int32)[fit.labels]
    return replace(fit, centroids=fit.centroids[order], labels=labels)


class _LimitedSearch(Search):
    def finish(self, limits: SizeLimits) -> Fit:
        """Run the search, make the limits hold for whole rows, and find the prices for predict."""
        data, runner, capacity = self.data, self.untimed_runner, self.constraints.capacity
        part, converged = self.find_partition()
        network = self.all_rows.network()
        assert capacity is not None
        assert network is not None
        lower, upper = capacity.lower, capacity.upper
        if not capacity.counts:
            lower, upper = self._repair(part, network, limits, lower, upper)
        found = self.describe(part, converged)
        if not capacity.counts:  # The repair has moved the centroids, so they need new prices.
            found = replace(found, labels=found.labels.copy())
            assign_rows(data, part, network, runner)
        weighted = capacity.counts and len(data.weights) > 0
        limited = LimitedSizes(
            lower=lower,
            upper=upper,
            loads=np.bincount(found.labels, data.sizes, part.k),
            prices=centred_prices(data, part, network, runner),
            unconstrained_inertia=math.nan,
            mean_weight=float(data.weights.mean()) if weighted else None,
        )
        return replace(found, limited=limited)

    def _repair(
        self, part: Partition, network: Network, limits: SizeLimits, lower: Array, upper: Array
    ) -> tuple[Array, Array]:
        """Bring the sums within the limits; return the limits that were met."""
        data, runner, solution = self.data, self.untimed_runner, part.solution
        labels, centroids = solution.labels[: data.n].copy(), centroids_of(data, solution)
        repair = Repair(data, centroids, solution.prices, labels, runner.check)
        for bounds in _bounds_to_try(limits, data.sizes, lower, upper):
            if repair.by_exchanges(*bounds):
                break
        else:
            outside = violations(np.bincount(labels, data.sizes, part.k), *bounds).max()
            if not (repair.by_integer_program(*bounds) or repair.by_random_exchanges(*bounds)):
                raise LimitsNotMet(
                    "No way was found to share out whole rows within the size limits: the closest "
                    f"misses a limit by {outside:,.6g}, and the largest row has a size of "
                    f"{data.sizes.max():,.12g}. Widen the limits, or split the largest rows."
                )
        network.labels[:] = labels
        work_each = costs.relabel_row(data.d)
        runner.run(adopt_labels, (data, part, network), data.n, work_each, part.chunks)
        if merge_chunks(part):
            update_centroids(data, part)
            recompute_totals(data, part, runner)
        return bounds


def _bounds_to_try(
    limits: SizeLimits, sizes: Array, lower: Array, upper: Array
) -> Iterator[tuple[Array, Array]]:
    """The limits, or for `balance=0` ever wider ones, since whole rows rarely give equal sums."""
    if limits.balance != 0:
        yield lower, upper
        return
    least, most = limits.explicit(len(lower))
    if (sizes == np.round(sizes)).all():
        yield np.maximum(least, np.floor(lower)), np.minimum(most, np.ceil(upper))
    for share in _EQUAL_TOLERANCES:
        tolerance = share * sizes.max()
        yield np.maximum(least, lower - tolerance), np.minimum(most, upper + tolerance)
