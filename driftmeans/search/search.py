"""One search: sample large data, run the swarm, and finish on every row."""

import math
import sys
from dataclasses import dataclass
from typing import Literal

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.chunks import ChunkRunner, OutOfTime
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import Array, Data, wrap
from driftmeans.kernels.lloyd import assign_rows, converge, fill_empty_clusters
from driftmeans.kernels.objective import objective_of
from driftmeans.kernels.partition import Partition
from driftmeans.kernels.solution import centroids_of, inertia_of
from driftmeans.search.particle import Constraints, Refiner
from driftmeans.search.plan import Budget, SearchPlan, budget, expected_work
from driftmeans.search.prices import start_from_samples
from driftmeans.search.progress import Progress
from driftmeans.search.regions import RegionSearch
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
class LimitedSizes:
    """How a fit meets its size limits. The arrays are (k,), in the order of its centroids."""

    lower: Array
    upper: Array  # infinite where there is no limit
    loads: Array
    prices: Array  # for `nearest.assign`; all 0 if the limits do not bind
    unconstrained_inertia: float
    mean_weight: float | None  # set if the borders depend on a row's weight


@dataclass(frozen=True)
class Fit:
    centroids: Array
    labels: Array
    squared: Array  # each row's squared distance from its centroid
    inertia: float
    converged: bool
    stop_reason: StopReason
    history: list[float]  # the best objective by generation, ending with the result's
    limited: LimitedSizes | None = None


class Search:
    """Always holds the best centroids so far, so that the time limit may stop it anywhere."""

    def __init__(
        self,
        data: Data,
        k: int,
        plan: SearchPlan,
        start: Array | None,
        constraints: Constraints,
        control: Control,
        allowed: Budget | None = None,
    ) -> None:
        self.data, self._k, self._plan = data, k, plan
        self.constraints, self._limited = constraints, constraints.capacity is not None
        self._start, self._free_clusters = start, k - len(constraints.fixed)
        self._budget = allowed or budget(plan, rows=data.n, features=data.d, k=k)
        self._expected = expected_work(plan, self._budget, rows=data.n, features=data.d, k=k)
        self._progress = Progress(control, sum(self._expected))
        self._sampled = self._budget.sample_rows < data.n
        self._rng = np.random.default_rng(plan.seed)
        self._runner = ChunkRunner(control, on_check=self._progress.poll)
        self.untimed_runner = ChunkRunner(control, timed=False, on_check=self._progress.poll)
        self._distinct = distinct_rows(data, k, self.untimed_runner)
        if len(self._distinct) < self._free_clusters and not self._limited:
            raise TooFewDistinctRows(len(self._distinct))
        self._best = start
        self._swarm_work = 0.0
        self.all_rows = Refiner(data, k, self._runner, constraints, chunked=True)
        self._history: list[float] = []
        self._stop_reason: StopReason = "iterations"

    def run(self) -> Fit:
        return self.describe(*self.find_partition())

    def work_done(self) -> float:
        return self._swarm_work + self.all_rows.work_done()

    def find_partition(self) -> tuple[Partition, bool]:
        """The best partition of all the rows, with recomputed totals, and whether it converged."""
        try:
            if self._free_clusters and (self._plan.uses_swarm or self._start is None):
                self._run_swarm()
            part, converged = self._final_run()
        except OutOfTime:
            part, converged = self._label_from_best()
        finally:
            self._progress.end()
        data, network = self.data, self.all_rows.network()
        # This fails if the rows differ by less than float64 can square.
        if not fill_empty_clusters(data, part, network, self.untimed_runner) and not self._limited:
            labels = part.solution.labels[: data.n]
            raise TooFewDistinctRows(len(np.unique(labels[data.row_weights() > 0])))
        return part, converged

    def _refine_budget(self, data: Data, work: float) -> RefineBudget:
        plan = self._plan
        hartigan_pays = data.d <= _MAX_HARTIGAN_SAMPLE_FEATURES or not self._sampled
        return RefineBudget(
            work=work,
            trials=self._budget.refine_trials,
            max_iter=max(0, self._budget.max_iter - (0 if plan.uses_swarm else _FINAL_STEPS)),
            to_convergence=not plan.relocates or plan.objective == "xie_beni",
            hartigan=plan.relocates and hartigan_pays and not data.spherical and not self._limited,
            xie_beni=plan.objective == "xie_beni",
        )

    def _run_swarm(self) -> None:
        data = self.data
        if self._sampled:
            data = coreset(data, self._budget.sample_rows, self._distinct, self._rng, self._runner)
        refiner = Refiner(data, self._k, self._runner, self.constraints)
        refine_budget = self._refine_budget(data, self._budget.refine_work)
        kind = RegionSearch if self._budget.by_region else SwarmRun
        run = kind(refiner, self._plan, self._budget, refine_budget, self._start, self._rng)
        self._progress.begin_stage(self._expected.swarm, run.work_done)
        try:
            if isinstance(run, SwarmRun):
                self._run_until_stalled(run)
            else:
                self._run_rounds(run)
        finally:
            self._swarm_work = run.work_done()
            if not np.isnan(run.best).any():
                self._best = run.best

    def _record(self, objective: float, share_done: float) -> None:
        self._history.append(objective)
        self._progress.best_objective = objective
        self._progress.report(share_done)

    def _run_rounds(self, run: RegionSearch) -> None:
        for number, objective in enumerate(run, 1):
            self._record(objective, number / run.generations)
        if len(self._history) < run.generations:
            self._stop_reason = "stalled"

    def _run_until_stalled(self, run: SwarmRun) -> None:
        patience = max(2, run.generations // 3)  # generations without a gain
        for generation, objective in enumerate(run, 1):
            if objective == math.inf:  # No particle has a valid Xie-Beni index yet.
                continue
            # If independent starts agree, the case is easy.
            if generation == 1 and run.swarm.agrees:
                patience //= 2
            self._record(objective, generation / run.generations)
            earlier = self._history[-1 - patience] if len(self._history) > patience else math.inf
            if self._plan.relocates and objective >= earlier * (1 - MIN_IMPROVEMENT):
                self._stop_reason = "stalled"
                return

    def _final_max_iter(self) -> int:
        plan, max_iter = self._plan, self._budget.max_iter
        if plan.objective == "xie_beni" and (plan.uses_swarm or self._start is None):
            # Only a converged solution has a valid index. Within limits a run may never converge.
            return max_iter if self._limited else sys.maxsize
        if plan.uses_swarm and plan.refine_fraction == 0:
            return 0
        if not plan.uses_swarm and self._start is None:
            return min(max_iter, _FINAL_STEPS)
        return max_iter

    def _spread_rows(self) -> Array:
        """Centroids for a search that was stopped before it had any. The first rows of a sorted
        file all lie in one place, so they only fill in for repeated ones."""
        rows, k = self.data.rows, self._k
        spread = np.linspace(0, len(rows) - 1, k, dtype=np.intp)
        distinct = distinct_rows(wrap(rows[spread], normalise=False), k, self.untimed_runner)
        chosen = np.resize(np.concatenate([spread[distinct], self._distinct]), k)
        return rows[chosen].astype(np.float64)

    def _start_on_all_rows(self, *, may_improve: bool) -> Partition:
        best = self._spread_rows() if self._best is None else self._best
        if not self._limited:
            return self.all_rows.start_at(best)
        step_above = 2 * self._budget.sample_rows if may_improve else math.inf
        return start_from_samples(self.all_rows, best, self._rng, step_above=step_above)

    def _final_run(self) -> tuple[Partition, bool]:
        """Run K-Means on every row from the best centroids; say also whether it converged."""
        data, runner, allowed = self.data, self._runner, self._budget
        self._progress.begin_stage(self._expected.final, self.all_rows.work_done)
        part, network = self._start_on_all_rows(may_improve=True), self.all_rows.network()
        try:
            if allowed.full_data_work and self._free_clusters:
                refine_budget = self._refine_budget(data, allowed.full_data_work)
                self.all_rows.refine(part, refine_budget, self._rng)
            else:
                assign_rows(data, part, network, runner)
            max_iter = self._final_max_iter()
            converged = converge(data, part, network, runner, max_iter, allowed.final_work)
        finally:
            self._best = centroids_of(data, part.solution)
        if converged and not self._plan.uses_swarm:
            self._stop_reason = "stalled"
        return part, converged

    def _label_from_best(self) -> tuple[Partition, bool]:
        """After the time limit: label every row from the best centroids as they stand."""
        self._stop_reason = "time_limit"
        self._progress.begin_last_stage(
            costs.full_pass(self.data.n, self.data.d, self._k), self.all_rows.work_done
        )
        runner, network = self.untimed_runner, self.all_rows.network()
        self.all_rows.runner = runner
        part = self._start_on_all_rows(may_improve=False)
        assign_rows(self.data, part, network, runner)
        return part, converge(self.data, part, network, runner, max_iter=0, work=0.0)

    def describe(self, part: Partition, converged: bool) -> Fit:
        data, runner, solution = self.data, self.untimed_runner, part.solution
        objective = objective_of(data, part, runner, self._plan.objective == "xie_beni")
        return Fit(
            centroids=centroids_of(data, solution),
            labels=solution.labels[: data.n],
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
