"""One particle's turn: relocate centroids, and keep each trial that ends better.

K-Means alone never moves a centroid across the data. The idea is from Fritzke's breathing K-Means.
"""

import math
from typing import NamedTuple

from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.compiler import driver, lean_kernel
from driftmeans.kernels.data import Data
from driftmeans.kernels.hartigan import move_rows
from driftmeans.kernels.lloyd import measure, step, sweep
from driftmeans.kernels.objective import objective_of, pair_up
from driftmeans.kernels.partition import WORK, Partition, copy_solution, inertia_of, row_work
from driftmeans.kernels.simd import copy
from driftmeans.search.proposal import Survey, propose, set_odds

# A trial is dropped once it is this many of its last step's gains behind the best.
_KMEANS_HOPE, _HARTIGAN_HOPE = 7.0, 3.0
# Hartigan's moves are tried on a solution that is within this many rows' error of the best.
_HARTIGAN_MARGIN = 4.0
_FINEST_TOLERANCE = 2e-6


class Turn(NamedTuple):
    """What one particle may do in one generation."""

    work: float
    trials: int
    max_iter: int
    patient: bool  # run K-Means until no row moves, however little it gains or much it costs
    hartigan: bool
    xie_beni: bool


@driver
def _settle(
    data: Data,
    part: Partition,
    runner: ChunkRunner | None,
    turn: Turn,
    target: float,
    margin: float,
    work: float,
) -> bool:
    """Take a solution downhill while it may yet beat `target`; return whether it came to rest."""
    # A turn that can afford few passes must not spend them on the last small gains.
    tolerance = max(_FINEST_TOLERANCE, 0.2 * (data.n * row_work(data.d, part.k) / turn.work) ** 2)
    sweep(data, part, runner)
    inertia, by_hartigan = inertia_of(part), False
    for _ in range(turn.max_iter):
        moved = move_rows(data, part, runner) if by_hartigan else step(data, part, runner)
        gain, inertia = inertia - inertia_of(part), inertia_of(part)
        hope = _HARTIGAN_HOPE if by_hartigan else _KMEANS_HOPE
        fading = gain < tolerance * inertia or inertia - target > hope * gain
        if not turn.patient and part.counters[0, WORK] > work:
            break
        if moved == 0 or (fading and not turn.patient):
            if by_hartigan or not turn.hartigan or inertia > target + margin:
                return moved == 0
            by_hartigan = True
    return False


@lean_kernel
def _adopt(trial: Partition, best: Partition) -> None:
    copy_solution(trial, best)
    copy(trial.squared, best.squared)


def improve(
    data: Data,
    best: Partition,
    trial: Partition,
    survey: Survey,
    runner: ChunkRunner | None,
    turn: Turn,
) -> float:
    """Settle `best`, then try relocations for one turn. Return its objective.

    A flung centroid would win on Xie-Beni, so there only a solution at rest counts.
    """
    best.counters[0, WORK] = trial.counters[0, WORK] = 0
    rested = _settle(data, best, runner, turn, math.inf, 0.0, turn.work / 2)
    measure(data, best, runner)
    valid = rested or not turn.xie_beni
    objective = objective_of(data, best, runner, turn.xie_beni) if valid else math.inf
    batch, margin, surveyed = max(1, best.k // 10), 0.0, False
    for attempt in range(turn.trials):
        work = turn.work - best.counters[0, WORK]
        if trial.counters[0, WORK] > work or objective == 0:
            break
        if not surveyed:
            pair_up(data, best, runner)
            margin = _HARTIGAN_MARGIN * set_odds(data, best, survey)
            surveyed = True
        copy_solution(best, trial)
        propose(data, best, trial, survey, batch, min(1.0, attempt / best.k))
        rested = _settle(data, trial, runner, turn, objective, margin, work)
        to_beat = objective * (1 - 1e-9)
        # The running totals pick the trials that are worth a fresh count.
        if (rested or not turn.xie_beni) and objective_of(
            data, trial, runner, turn.xie_beni
        ) < to_beat:
            measure(data, trial, runner)
            measured = objective_of(data, trial, runner, turn.xie_beni)
            if measured < to_beat:
                _adopt(trial, best)
                objective, surveyed = measured, False
                continue
        batch = max(1, batch // 2)
    return objective


# The same, compiled from end to end, for when there is no crew.
improve_alone = lean_kernel(improve)
