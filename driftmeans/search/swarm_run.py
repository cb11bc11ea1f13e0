"""The one loop over generations that serves every algorithm and variant."""

import math
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from driftmeans.kernels.data import Array
from driftmeans.kernels.threads import run_parallel
from driftmeans.search.particle import Refiner
from driftmeans.search.plan import Budget, SearchPlan
from driftmeans.search.relocation import RefineBudget
from driftmeans.search.sampling import draw_by_weight
from driftmeans.search.seeding import kmeans_plus_plus, seeding_rows
from driftmeans.search.swarm import Swarm, align, move

_RESTARTS_AT_ONCE = 8
# Within size limits relocation rarely leaves a local optimum. So once all particles are within this
# share of the best, the worst starts afresh, except in the last generation.
_SAME_OPTIMUM = 0.004
# A start's first steps must be made whatever they cost. None is repeated if that has already taken
# the swarm to this many times its budget.
_MAX_OVERSPENDING = 1.5
# Within size limits, this share of the starts is from random rows. K-Means++ favours sparse
# regions, where limits allow few clusters.
_RANDOM_START_RATE = 0.5


class SwarmRun:
    """A swarm over one set of rows. `kmeans` is a swarm that starts afresh each generation."""

    def __init__(
        self,
        refiner: Refiner,
        plan: SearchPlan,
        budget: Budget,
        refine_budget: RefineBudget,
        start: Array | None,
        rng: np.random.Generator,
    ) -> None:
        self._refiner, self._plan, self._start, self._rng = refiner, plan, start, rng
        self._budget, self._refine_budget = budget, refine_budget
        self._limited = refiner.constraints.capacity is not None
        particles = budget.particles if plan.uses_swarm else min(budget.restarts, _RESTARTS_AT_ONCE)
        self.generations = (
            budget.iterations if plan.uses_swarm else math.ceil(budget.restarts / particles)
        )
        self.swarm = Swarm.unscored(np.full((particles, refiner.k, refiner.data.d), np.nan))
        # Each particle has its own random stream, so threads may take them in any order.
        self._streams = rng.spawn(particles)
        self._seeding_work = 0.0

    def __iter__(self) -> Iterator[float]:
        """Run the generations, and give the swarm's best objective after each."""
        for generation in range(self.generations):
            if generation and self._plan.uses_swarm:
                self._move(progress=(generation - 1) / max(1, self.generations - 2))
            selected = self._select(generation)
            update = partial(self._update_particle, generation, self._fresh(generation), selected)
            run_parallel(update, len(selected), self._refiner.particles_at_once)
            yield float(self.swarm.best_scores.min())

    @property
    def best(self) -> Array:
        return self.swarm.global_best

    def work_done(self) -> float:
        return self._seeding_work + self._refiner.work_done()

    def _add_seeding_work(self, work: float) -> None:
        self._seeding_work += work

    @cached_property
    def _ranges(self) -> Array:
        return np.ptp(self._refiner.data.rows, axis=0).astype(np.float64)  # type: ignore[no-any-return]

    def _move(self, progress: float) -> None:
        if self._plan.variant == "tuned":
            global_best = self.swarm.global_best.copy()
            for particle in range(len(self.swarm.positions)):
                self._refiner.runner.check()
                align(self.swarm, particle, global_best, self._refiner.pinned)
        move(self.swarm, self._plan, progress, self._ranges, self._rng)

    def _select(self, generation: int) -> Array:
        """For each particle of this generation, whether K-Means refines it."""
        count = len(self.swarm.positions)
        if not self._plan.uses_swarm:
            return np.ones(min(count, self._budget.restarts - generation * count), bool)
        return self._rng.permutation(count) < count * self._budget.refine_fraction - 1e-9

    def _fresh(self, generation: int) -> Array:
        """For each particle, whether it starts afresh in this generation."""
        scores = self.swarm.best_scores
        fresh = np.full(len(scores), generation == 0 or not self._plan.uses_swarm)
        may_restart = self._limited and self._plan.relocates and len(scores) > 1
        has_gathered = scores.max() <= scores.min() * (1 + _SAME_OPTIMUM)
        allowed = generation * len(scores) * self._refine_budget.work
        can_pay = self._refiner.work_done() <= _MAX_OVERSPENDING * allowed
        if may_restart and has_gathered and can_pay and generation < self.generations - 1:
            worst = np.argsort(scores, kind="stable")[-1]
            fresh[worst], scores[worst] = True, np.inf
        return fresh

    def _update_particle(
        self, generation: int, fresh: Array, selected: Array, particle: int
    ) -> None:
        if fresh[particle]:
            self.swarm.start(particle, self._starting_point(particle, generation))
        refiner, plan, budget = self._refiner, self._plan, self._refine_budget
        part = refiner.start_at(self.swarm.positions[particle])
        if selected[particle] and (plan.variant == "tuned" or not plan.uses_swarm):
            outcome = refiner.refine(part, budget, self._streams[particle])
        else:
            outcome = refiner.evaluate(part, int(selected[particle]), xie_beni=budget.xie_beni)
        self.swarm.update(particle, *outcome)

    def _starting_point(self, particle: int, generation: int) -> Array:
        is_restart = generation > 0 and self._plan.uses_swarm
        if particle == 0 and self._start is not None and not is_restart:
            return self._start
        seeds = self._seeds(self._streams[particle])
        # Clusters around single rows are so uneven that size limits would move nearly every row.
        return self._refiner.means_around(seeds) if self._limited else seeds

    def _seeds(self, rng: np.random.Generator) -> Array:
        data, k, fixed = self._refiner.data, self._refiner.k, self._refiner.constraints.fixed
        at_random = self._limited and rng.random() < _RANDOM_START_RATE
        if self._plan.variant == "tuned" and not at_random:
            rows = draw_by_weight(data, seeding_rows(k), rng)
            runner, on_work = self._refiner.runner, self._add_seeding_work
            return kmeans_plus_plus(rows, k, rng, runner, fixed=fixed, on_work=on_work)
        usable = np.flatnonzero(data.weights) if len(data.weights) else np.arange(data.n)
        free = k - len(fixed)
        chosen = data.rows[rng.choice(usable, free, replace=len(usable) < free)]
        return np.concatenate([fixed, chosen]) if len(fixed) else chosen
