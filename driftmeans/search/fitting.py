"""A whole fit: sample large data, fly the swarm, and finish on every row."""

import math
import sys
from dataclasses import dataclass
from typing import Literal

import numpy as np

from driftmeans.kernels import nearest
from driftmeans.kernels.chunks import ChunkRunner, OutOfTime
from driftmeans.kernels.compiler import compiling
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import Array, Data, wrap
from driftmeans.kernels.lloyd import converge, occupy, sweep
from driftmeans.kernels.objective import objective_of
from driftmeans.kernels.partition import Partition, centroids_of, inertia_of
from driftmeans.search.particle import Refiner
from driftmeans.search.plan import SearchPlan, budget
from driftmeans.search.relocation import Turn
from driftmeans.search.sampling import distinct_rows, stand_in
from driftmeans.search.swarm_run import SwarmRun

StopReason = Literal["stalled", "iterations", "time_limit"]

# The share of the progress bar that the swarm fills.
_FLIGHT_SHARE = 0.8
_HARTIGAN_SAMPLE_FEATURES = 32
# Of a restart's `max_iter`, these are left for the winner, to be run with fresh counts.
_LAST_STEPS = 2


class TooFewDistinctRows(ValueError):
    def __init__(self, distinct: int) -> None:
        super().__init__(f"only {distinct} rows can be told apart")
        self.distinct = distinct


@dataclass(frozen=True)
class Fit:
    centroids: Array
    labels: Array
    squared: Array  # each row's squared distance from its centroid
    inertia: float
    converged: bool
    stop_reason: StopReason
    history: list[float]  # the best objective by generation, ending with the result's


def fit(
    rows: Array,
    k: int,
    plan: SearchPlan,
    *,
    weights: Array | None = None,
    start: Array | None = None,
    control: Control | None = None,
) -> Fit:
    """Cluster finite float32 or float64 rows, which for cosine must be of unit length."""
    data = wrap(rows, weights, spherical=plan.metric == "cosine")
    search = _Search(data, k, plan, start, control or Control())
    try:
        if plan.uses_swarm or start is None:
            search.fly()
        part, converged = search.finish()
    except OutOfTime:
        part, converged = search.give_up()
    return search.conclude(part, converged)


class _Search:
    """Always holds a best solution so far, so that the time limit may strike anywhere."""

    def __init__(
        self, data: Data, k: int, plan: SearchPlan, start: Array | None, control: Control
    ) -> None:
        self._data, self._k, self._plan = data, k, plan
        self._start = None if start is None else np.array(start, np.float64, order="C")
        self._budget = budget(plan, rows=data.n, features=data.d, k=k)
        self._sampled = self._budget.sample_rows < data.n
        self._rng = np.random.default_rng(plan.seed)
        self._runner, self._untimed_runner = ChunkRunner(control), ChunkRunner(control, timed=False)
        self._distinct = distinct_rows(data, k, self._untimed_runner)
        if len(self._distinct) < k:
            raise TooFewDistinctRows(len(self._distinct))
        self._best = (
            data.rows[self._distinct].astype(np.float64) if self._start is None else self._start
        )
        self._whole = Refiner(data, k, self._runner, shared=True)
        self._history: list[float] = []
        self._stop_reason: StopReason = "iterations"

    def _turn(self, data: Data, work: float) -> Turn:
        plan = self._plan
        # On a sample of wide data, Hartigan's moves are dear and would only overfit it.
        worthwhile = data.d <= _HARTIGAN_SAMPLE_FEATURES or not self._sampled
        return Turn(
            work=work,
            trials=self._budget.turn_trials,
            max_iter=max(0, self._budget.max_iter - (0 if plan.uses_swarm else _LAST_STEPS)),
            patient=not plan.relocates or plan.objective == "xie_beni",
            hartigan=plan.relocates and worthwhile and not data.spherical,
            xie_beni=plan.objective == "xie_beni",
        )

    def fly(self) -> None:
        rows = self._data
        if self._sampled:
            rows = stand_in(rows, self._budget.sample_rows, self._distinct, self._rng, self._runner)
        refiner, turn = (
            Refiner(rows, self._k, self._runner),
            self._turn(rows, self._budget.turn_work),
        )
        flight = SwarmRun(refiner, self._plan, self._budget, turn, self._start, self._rng)
        try:
            self._follow(flight)
        finally:
            if not np.isnan(flight.swarm.leader).any():
                self._best = flight.swarm.leader

    def _follow(self, flight: SwarmRun) -> None:
        patience = max(2, flight.generations // 3)
        for generation, objective in enumerate(flight, 1):
            if objective == math.inf:  # no particle has a valid Xie-Beni index yet
                continue
            if generation == 1 and flight.swarm.agrees:  # independently, so the case is easy
                patience //= 2
            self._history.append(objective)
            self._runner.control.on_progress(
                _FLIGHT_SHARE * generation / flight.generations, objective
            )
            earlier = self._history[-1 - patience] if len(self._history) > patience else math.inf
            if self._plan.relocates and objective >= earlier * (1 - 1e-9):
                self._stop_reason = "stalled"
                return

    def finish(self) -> tuple[Partition, bool]:
        """Run K-Means on every row from the best solution; return it, and whether it converged."""
        plan, max_iter = self._plan, self._budget.max_iter
        if plan.objective == "xie_beni" and (plan.uses_swarm or self._start is None):
            max_iter = sys.maxsize  # only a solution at rest has a valid index
        elif plan.uses_swarm and plan.refine_fraction == 0:
            max_iter = 0
        elif not plan.uses_swarm and self._start is None:
            max_iter = min(max_iter, _LAST_STEPS)
        part = self._whole.enter(self._best)
        try:
            if self._budget.review_work:
                self._whole.improve(
                    part, self._turn(self._data, self._budget.review_work), self._rng
                )
            else:
                sweep(self._data, part, self._runner)
            converged = converge(self._data, part, self._runner, max_iter, self._budget.finish_work)
        finally:
            self._best = centroids_of(self._data, part)
        if converged and not plan.uses_swarm:
            self._stop_reason = "stalled"
        return part, converged

    def give_up(self) -> tuple[Partition, bool]:
        """Label every row from the best solution as it stands."""
        self._stop_reason = "time_limit"
        part = self._whole.enter(self._best)
        sweep(self._data, part, self._untimed_runner)
        return part, converge(self._data, part, self._untimed_runner, 0, 0.0)

    def conclude(self, part: Partition, converged: bool) -> Fit:
        data, runner = self._data, self._untimed_runner
        labels = part.labels[: data.n]
        if not occupy(data, part, runner):  # the rows differ by less than float64 can square
            raise TooFewDistinctRows(len(np.unique(labels[data.row_weights() > 0])))
        objective = objective_of(data, part, runner, self._plan.objective == "xie_beni")
        return Fit(
            centroids=centroids_of(data, part),
            labels=labels,
            squared=part.squared,
            inertia=inertia_of(part),
            converged=converged,
            stop_reason=self._stop_reason,
            history=[*self._earlier_history(objective), objective],
        )

    def _earlier_history(self, final: float) -> list[float]:
        """Objectives on a sample flatter, so they are scaled to end no lower than the result."""
        flattered = self._sampled and self._history and 0 < self._history[-1] < final
        ratio = final / self._history[-1] if flattered else 1.0
        scaled = (objective * ratio for objective in self._history[:-1])
        return [final if math.isclose(objective, final) else objective for objective in scaled]


def warm_up() -> None:
    """Compile or load every kernel, so that no job waits for one."""
    nearest.warm_up()
    rows = np.random.default_rng(0).random((200, 2))
    with compiling(everything=True):
        data, runner = wrap(rows), ChunkRunner(Control())
        turn = Turn(work=1e6, trials=50, max_iter=50, patient=False, hartigan=True, xie_beni=False)
        # The shared way goes first: the kernels that it calls from Python are cached one by one.
        for refiner in (Refiner(data, 20, runner, shared=True), Refiner(data, 20, runner)):
            refiner.improve(refiner.enter(rows[:20] + 9), turn, np.random.default_rng(0))
        fit(rows, 3, SearchPlan(effort="fast", objective="xie_beni"))
