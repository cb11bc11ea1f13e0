"""A whole fit: sample large data, run the swarm, and finish on every row."""

import math
import sys
from dataclasses import dataclass
from typing import Literal

import numpy as np

from driftmeans.kernels import costs, nearest
from driftmeans.kernels.chunks import ChunkRunner, OutOfTime
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import Array, Data, wrap
from driftmeans.kernels.lloyd import assign_rows, converge, fill_empty_clusters
from driftmeans.kernels.objective import objective_of
from driftmeans.kernels.partition import Partition
from driftmeans.kernels.solution import centroids_of, inertia_of
from driftmeans.search.particle import Refiner
from driftmeans.search.plan import SearchPlan, budget, expected_work
from driftmeans.search.progress import Progress
from driftmeans.search.relocation import MIN_IMPROVEMENT, RefineBudget
from driftmeans.search.sampling import coreset, distinct_rows
from driftmeans.search.swarm_run import SwarmRun

StopReason = Literal["stalled", "iterations", "time_limit"]

# On a sample with more features than this, Hartigan's moves are slow and would only overfit it.
_MAX_HARTIGAN_SAMPLE_FEATURES = 32
# Of a restart's `max_iter`, these are kept for the best restart, to be run on recomputed totals.
_FINAL_STEPS = 2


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
    return _Search(data, k, plan, start, control or Control()).run()


class _Search:
    """Always holds the best centroids so far, so that the time limit may stop it anywhere."""

    def __init__(
        self, data: Data, k: int, plan: SearchPlan, start: Array | None, control: Control
    ) -> None:
        self._data, self._k, self._plan = data, k, plan
        self._start = None if start is None else np.array(start, np.float64, order="C")
        self._budget = budget(plan, rows=data.n, features=data.d, k=k)
        self._expected = expected_work(plan, self._budget, rows=data.n, features=data.d, k=k)
        self._progress = Progress(control, sum(self._expected))
        self._sampled = self._budget.sample_rows < data.n
        self._rng = np.random.default_rng(plan.seed)
        self._runner = ChunkRunner(control, on_check=self._progress.poll)
        self._untimed_runner = ChunkRunner(control, timed=False, on_check=self._progress.poll)
        self._distinct = distinct_rows(data, k, self._untimed_runner)
        if len(self._distinct) < k:
            raise TooFewDistinctRows(len(self._distinct))
        self._best = (
            data.rows[self._distinct].astype(np.float64) if self._start is None else self._start
        )
        self._all_rows = Refiner(data, k, self._runner, chunked=True)
        self._history: list[float] = []
        self._stop_reason: StopReason = "iterations"

    def run(self) -> Fit:
        try:
            if self._plan.uses_swarm or self._start is None:
                self._run_swarm()
            part, converged = self._final_run()
        except OutOfTime:
            part, converged = self._label_from_best()
        return self._result(part, converged)

    def _refine_budget(self, data: Data, work: float) -> RefineBudget:
        plan = self._plan
        hartigan_pays = data.d <= _MAX_HARTIGAN_SAMPLE_FEATURES or not self._sampled
        return RefineBudget(
            work=work,
            trials=self._budget.refine_trials,
            max_iter=max(0, self._budget.max_iter - (0 if plan.uses_swarm else _FINAL_STEPS)),
            to_convergence=not plan.relocates or plan.objective == "xie_beni",
            hartigan=plan.relocates and hartigan_pays and not data.spherical,
            xie_beni=plan.objective == "xie_beni",
        )

    def _run_swarm(self) -> None:
        data = self._data
        if self._sampled:
            data = coreset(data, self._budget.sample_rows, self._distinct, self._rng, self._runner)
        refiner = Refiner(data, self._k, self._runner)
        refine_budget = self._refine_budget(data, self._budget.refine_work)
        run = SwarmRun(refiner, self._plan, self._budget, refine_budget, self._start, self._rng)
        self._progress.begin_stage(self._expected.swarm, run.work_done)
        try:
            self._run_until_stalled(run)
        finally:
            if not np.isnan(run.swarm.global_best).any():
                self._best = run.swarm.global_best

    def _run_until_stalled(self, run: SwarmRun) -> None:
        patience = max(2, run.generations // 3)  # generations without a gain
        for generation, objective in enumerate(run, 1):
            if objective == math.inf:  # No particle has a valid Xie-Beni index yet.
                continue
            # If independent starts agree, the case is easy.
            if generation == 1 and run.swarm.agrees:
                patience //= 2
            self._history.append(objective)
            self._progress.best_objective = objective
            self._progress.report(generation / run.generations)
            earlier = self._history[-1 - patience] if len(self._history) > patience else math.inf
            if self._plan.relocates and objective >= earlier * (1 - MIN_IMPROVEMENT):
                self._stop_reason = "stalled"
                return

    def _final_max_iter(self) -> int:
        plan, max_iter = self._plan, self._budget.max_iter
        if plan.objective == "xie_beni" and (plan.uses_swarm or self._start is None):
            return sys.maxsize  # Only a converged solution has a valid index.
        if plan.uses_swarm and plan.refine_fraction == 0:
            return 0
        if not plan.uses_swarm and self._start is None:
            return min(max_iter, _FINAL_STEPS)
        return max_iter

    def _final_run(self) -> tuple[Partition, bool]:
        """Run K-Means on every row from the best centroids; say also whether it converged."""
        data, runner, allowed = self._data, self._runner, self._budget
        self._progress.begin_stage(self._expected.final, self._all_rows.work_done)
        part = self._all_rows.start_at(self._best)
        try:
            if allowed.full_data_work:
                refine_budget = self._refine_budget(data, allowed.full_data_work)
                self._all_rows.refine(part, refine_budget, self._rng)
            else:
                assign_rows(data, part, runner)
            converged = converge(data, part, runner, self._final_max_iter(), allowed.final_work)
        finally:
            self._best = centroids_of(data, part.solution)
        if converged and not self._plan.uses_swarm:
            self._stop_reason = "stalled"
        return part, converged

    def _label_from_best(self) -> tuple[Partition, bool]:
        """After the time limit: label every row from the best centroids as they stand."""
        self._stop_reason = "time_limit"
        self._progress.begin_last_stage(
            costs.full_pass(self._data.n, self._data.d, self._k), self._all_rows.work_done
        )
        part = self._all_rows.start_at(self._best)
        assign_rows(self._data, part, self._untimed_runner)
        return part, converge(self._data, part, self._untimed_runner, max_iter=0, work=0.0)

    def _result(self, part: Partition, converged: bool) -> Fit:
        data, runner, solution = self._data, self._untimed_runner, part.solution
        labels = solution.labels[: data.n]
        # This fails if the rows differ by less than float64 can square.
        if not fill_empty_clusters(data, part, runner):
            raise TooFewDistinctRows(len(np.unique(labels[data.row_weights() > 0])))
        objective = objective_of(data, part, runner, self._plan.objective == "xie_beni")
        return Fit(
            centroids=centroids_of(data, solution),
            labels=labels,
            squared=solution.squared,
            inertia=inertia_of(solution),
            converged=converged,
            stop_reason=self._stop_reason,
            history=[*self._earlier_history(objective), objective],
        )

    def _earlier_history(self, final: float) -> list[float]:
        """The objective on a sample is lower than on all rows, so it is scaled up to the result."""
        too_low = self._sampled and self._history and 0 < self._history[-1] < final
        ratio = final / self._history[-1] if too_low else 1.0
        scaled = (objective * ratio for objective in self._history[:-1])
        return [final if math.isclose(objective, final) else objective for objective in scaled]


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
