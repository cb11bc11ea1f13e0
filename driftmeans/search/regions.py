"""The search for hundreds of clusters, a region at a time.

A region is some neighbouring clusters with their rows. Whatever lowers a region's inertia lowers
that of the whole, so regions are independent small problems, in which a trial pays for few rows.
Each round cuts the clusters into new regions, runs a swarm in each, and then refines the whole, so
that rows and centroids can cross the borders.

Early rounds also keep trials that end slightly worse, by a threshold that falls to zero (Dueck and
Scheuer's threshold accepting). That lets a patch of clusters settle into another arrangement.

Invariant: `best` is the best position at the end of any round. Each region has its own random
stream and its own clusters, so threads may take the regions in any order.
"""

import math
from collections.abc import Iterator

import numpy as np

from driftmeans.kernels import costs
from driftmeans.kernels.data import Array, wrap
from driftmeans.kernels.lloyd import label_around, lloyd_step
from driftmeans.kernels.threads import run_parallel
from driftmeans.search.particle import Constraints, Refiner
from driftmeans.search.plan import (
    REGION_CLUSTERS,
    REGION_START_PASSES,
    WHOLE_PASSES,
    Budget,
    SearchPlan,
)
from driftmeans.search.relocation import RefineBudget
from driftmeans.search.swarm_run import SwarmRun

# The first round's threshold, as a share of a mean cluster's inertia, and the share of the rounds
# after which it has fallen to zero.
_FIRST_THRESHOLD, _THRESHOLD_ROUNDS = 0.13, 0.75
# The K-Means steps that group the centroids. More would give much the same regions in each round.
_GROUPING_STEPS = 2
# Several particles share a region's work among this many generations.
_SWARM_GENERATIONS = 2


class RegionSearch:
    """It takes the place of a `SwarmRun` over all the clusters. A round counts as a generation."""

    def __init__(
        self,
        refiner: Refiner,
        plan: SearchPlan,
        budget: Budget,
        refine_budget: RefineBudget,
        start: Array | None,
        rng: np.random.Generator,
    ) -> None:
        self._whole, self._plan, self._rng = refiner, plan, rng
        self._budget, self._refine_budget = budget, refine_budget
        self._one_pass = costs.full_pass(refiner.data.n, refiner.data.d, refiner.k)
        self._first = SwarmRun(
            refiner,
            plan,
            budget._replace(particles=1, iterations=1),
            refine_budget._replace(work=REGION_START_PASSES * self._one_pass),
            start,
            rng,
        )
        self.generations = budget.iterations
        self._best: Array | None = None
        # Threads add to it in any order, which `math.fsum` does not mind.
        self._region_work: list[float] = []

    @property
    def best(self) -> Array:
        return self._first.best if self._best is None else self._best

    def work_done(self) -> float:
        return self._first.work_done() + math.fsum(self._region_work)

    def __iter__(self) -> Iterator[float]:
        """Run the rounds, and give the best objective after each.

        It ends early if two rounds change nothing, as happens where all clusters are clear.
        """
        (lowest,) = self._first
        position, objective, labels = self._refine_whole(self.best)
        unchanged = 0
        for number in range(self.generations):
            cooled = min(1.0, (number + 1) / (_THRESHOLD_ROUNDS * self.generations))
            position = self._search_regions(position, labels, _FIRST_THRESHOLD * (1 - cooled))
            before = objective
            position, objective, labels = self._refine_whole(position)
            if objective < lowest:
                self._best, lowest = position, objective
            yield lowest
            unchanged = unchanged + 1 if math.isclose(objective, before) else 0
            if unchanged == 2:
                return

    def _refine_whole(self, position: Array) -> tuple[Array, float, Array]:
        """The new position, its objective, and the rows' labels."""
        part = self._whole.start_at(position)
        budget = self._refine_budget._replace(work=WHOLE_PASSES * self._one_pass)
        position, objective = self._whole.refine(part, budget, self._rng)
        return position, objective, part.solution.labels[: self._whole.data.n]

    def _search_regions(self, position: Array, labels: Array, threshold: float) -> Array:
        region_of = self._cut_into_regions(position)
        count = int(region_of.max()) + 1
        clusters, rows = _members(region_of, count), _members(region_of[labels], count)
        streams, found = self._rng.spawn(count), position.copy()
        # A trial costs more in a region of many clusters, which therefore gets more of the work.
        sizes = np.array(
            [
                costs.full_pass(len(own_rows), position.shape[1], len(own))
                for own_rows, own in zip(rows, clusters, strict=True)
            ]
        )
        work = self._budget.refine_work * sizes / sizes.sum()
        largest_first = np.argsort(-sizes, kind="stable")

        def search(task: int) -> None:
            region = largest_first[task]
            own = clusters[region]
            budget = self._refine_budget._replace(work=float(work[region]), threshold=threshold)
            found[own] = self._search(position[own], own, rows[region], budget, streams[region])

        run_parallel(search, count, self._whole.runner.control.threads)
        return found

    def _cut_into_regions(self, position: Array) -> Array:
        """Each cluster's region, from a rough K-Means on the centroids."""
        k, runner = len(position), self._whole.runner
        seeds = self._rng.choice(k, max(2, round(k / REGION_CLUSTERS)), replace=False)
        centroids = wrap(position)
        part = label_around(centroids, position[seeds], runner)
        for _ in range(_GROUPING_STEPS):
            lloyd_step(centroids, part, None, runner)
        return part.solution.labels[:k].astype(np.min_scalar_type(len(seeds)))

    def _search(
        self,
        start: Array,
        clusters: Array,
        rows: Array,
        budget: RefineBudget,
        rng: np.random.Generator,
    ) -> Array:
        """One region's new centroids. `clusters` are in order, so any fixed ones come first."""
        data, all_fixed = self._whole.data, self._whole.constraints.fixed
        fixed = all_fixed[clusters[clusters < len(all_fixed)]]
        weights = data.weights[rows] if len(data.weights) else None
        usable = len(rows) if weights is None else np.count_nonzero(weights)
        if len(clusters) < max(2, len(fixed) + 1) or usable <= len(clusters):
            return start
        region = wrap(data.rows[rows], weights, spherical=data.spherical)
        refiner = Refiner(region, len(clusters), self._whole.runner, Constraints(fixed))
        generations = 1 if self._budget.particles == 1 else _SWARM_GENERATIONS
        swarm = self._budget._replace(iterations=generations)
        budget = budget._replace(work=budget.work / generations)
        run = SwarmRun(refiner, self._plan, swarm, budget, start, rng)
        for _ in run:
            pass
        self._region_work.append(run.work_done())
        return run.best


def _members(groups: Array, count: int) -> list[Array]:
    """For each group, the positions that have it, in order."""
    ends = np.bincount(groups, minlength=count).cumsum()
    return np.split(np.argsort(groups, kind="stable"), ends[:-1])
