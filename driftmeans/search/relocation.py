"""Refines one particle: run K-Means, then relocate centroids and keep each trial that ends better.

K-Means alone never moves a centroid across the data. The idea is from Fritzke's breathing K-Means.

Invariant: `best` only changes to a trial whose objective is lower by recomputed totals, or higher
by less than the budget's `threshold`. `best` and `trial` are partitions of the same shape.
"""

import math
from typing import NamedTuple

from driftmeans.kernels import costs
from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.compiler import jitable, lean_kernel
from driftmeans.kernels.data import Data
from driftmeans.kernels.hartigan import hartigan_step
from driftmeans.kernels.lloyd import assign_rows, lloyd_step
from driftmeans.kernels.network import Network
from driftmeans.kernels.objective import find_neighbours, objective_of
from driftmeans.kernels.partition import Partition, copy_partition, reset_work, work_done
from driftmeans.kernels.simd import copy
from driftmeans.kernels.solution import inertia_of
from driftmeans.kernels.update import overshoot_centroids, recompute_totals
from driftmeans.search.proposal import Proposer, propose, set_odds

# A trial is dropped once this many more steps, each gaining as much as its last, would not be
# enough to catch up with the best.
_LLOYD_LOOKAHEAD, _HARTIGAN_LOOKAHEAD = 7.0, 3.0
# Within size limits K-Means converges more slowly. There the centroids overshoot their means by
# this share of the step, for as long as a step gains this share of the inertia.
_LIMITED_LOOKAHEAD = 12.0
_OVERSHOOT, _MIN_OVERSHOOT_GAIN = 0.7, 1e-4
# Hartigan's moves are tried on a solution that is within this many rows' error of the best.
_HARTIGAN_ROWS = 4.0
# A run stops when a step gains less than a share of the inertia, which is never below this one.
_MIN_TOLERANCE = 2e-6
# An objective must be lower by this share to count as better.
MIN_IMPROVEMENT = 1e-9
# The first trial moves one centroid in this many. Each failure halves the number of moves.
_CLUSTERS_PER_MOVE = 10
# The share of moves that are shakes, which move a centroid to a row of its own cluster.
_MAX_SHAKE_RATE, _LIMITED_SHAKE_RATE = 0.25, 0.7


class RefineBudget(NamedTuple):
    """What one particle may do in one generation."""

    work: float
    trials: int
    max_iter: int
    to_convergence: bool  # run K-Means until no row moves, whatever that gains or costs
    hartigan: bool  # never with size limits, which a single move would break
    xie_beni: bool
    threshold: float = 0.0  # how much worse a trial may end, as a share of a mean cluster's inertia


@jitable
def _descend(
    data: Data,
    part: Partition,
    network: Network | None,
    runner: ChunkRunner | None,
    budget: RefineBudget,
    target: float,
    hartigan_range: float,
    work: float,
) -> bool:
    """Run K-Means while it may yet beat the inertia `target`; return whether it converged."""
    # A budget of few passes must not be spent on the last small gains.
    pass_share = costs.full_pass(data.n, data.d, part.k) / budget.work
    tolerance = max(_MIN_TOLERANCE, 0.2 * pass_share**2)
    lloyd_lookahead = _LLOYD_LOOKAHEAD if network is None else _LIMITED_LOOKAHEAD
    assign_rows(data, part, network, runner)
    inertia, by_hartigan = inertia_of(part.solution), False
    # The first step is a plain one, since it brings a relocated centroid back among its rows.
    overshoots = False
    for step in range(budget.max_iter):
        if by_hartigan:
            moved = hartigan_step(data, part, runner)
        elif overshoots:
            overshoot_centroids(data, part, _OVERSHOOT)
            moved = assign_rows(data, part, network, runner)
        else:
            moved = lloyd_step(data, part, network, runner)
        previous, inertia = inertia, inertia_of(part.solution)
        gain = previous - inertia
        lookahead = _HARTIGAN_LOOKAHEAD if by_hartigan else lloyd_lookahead
        is_behind = inertia - target > lookahead * gain
        too_slow = gain < tolerance * inertia or is_behind
        if not budget.to_convergence and work_done(part.scratch) > work:
            break
        if overshoots and not is_behind:  # Only a plain step can show that it has converged.
            overshoots = moved > 0 and gain > _MIN_OVERSHOOT_GAIN * inertia
            continue
        overshoots = step == 0 and network is not None and not budget.to_convergence
        if moved == 0 or (too_slow and not budget.to_convergence):
            if by_hartigan or not budget.hartigan or inertia > target + hartigan_range:
                return moved == 0
            by_hartigan = True
    return False


@lean_kernel
def _accept(trial: Partition, best: Partition) -> None:
    copy_partition(trial, best)
    copy(trial.solution.squared, best.solution.squared)


def refine(
    data: Data,
    best: Partition,
    trial: Partition,
    proposer: Proposer,
    network: Network | None,
    runner: ChunkRunner | None,
    budget: RefineBudget,
) -> float:
    """Run K-Means on `best`, then try relocations until the budget is spent; return its objective.

    A centroid far from all rows would win on Xie-Beni, so there only a converged solution counts.
    """
    xie_beni = budget.xie_beni
    reset_work(best.scratch)
    reset_work(trial.scratch)
    converged = _descend(data, best, network, runner, budget, math.inf, 0.0, budget.work / 2)
    recompute_totals(data, best, runner)
    valid = converged or not xie_beni
    objective = objective_of(data, best, runner, xie_beni) if valid else math.inf
    moves, hartigan_range, has_odds = max(1, best.k // _CLUSTERS_PER_MOVE), 0.0, False
    for attempt in range(budget.trials):
        work = budget.work - work_done(best.scratch)
        if work_done(trial.scratch) > work or objective == 0:
            break
        if not has_odds:
            find_neighbours(data, best, runner)
            hartigan_range, has_odds = _HARTIGAN_ROWS * set_odds(data, best, proposer), True
        copy_partition(best, trial)
        if network is None:  # Shakes become more frequent as the obvious moves are used up.
            shake_rate = _MAX_SHAKE_RATE * min(1.0, attempt / best.k)
        else:  # Within limits a far move shifts every cluster in between, and rarely pays.
            moves, shake_rate = 1, _LIMITED_SHAKE_RATE
        propose(data, best, trial, proposer, moves, shake_rate)
        target = objective * (1 + budget.threshold / best.k)
        converged = _descend(data, trial, network, runner, budget, target, hartigan_range, work)
        to_beat = target * (1 - MIN_IMPROVEMENT)
        # The running totals tell which trials are worth recomputing.
        if (converged or not xie_beni) and objective_of(data, trial, runner, xie_beni) < to_beat:
            recompute_totals(data, trial, runner)
            confirmed = objective_of(data, trial, runner, xie_beni)
            if confirmed < to_beat:
                _accept(trial, best)
                objective, has_odds = confirmed, False
                continue
        moves = max(1, moves // 2)
    return objective


# The same function compiled from end to end, for calls without a runner.
refine_compiled = lean_kernel(refine)
