"""What a fit was asked to do, and how much work its effort buys for data of a given shape."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from driftmeans.kernels.partition import pass_work
from driftmeans.search.sampling import CELL_FEATURES

_CYCLES_A_SECOND = 3.5e9
# Past this much work for one pass over the rows, an effort buys ever fewer passes.
_DEAR_PASS = 2.5e6
# What a particle needs in a turn to settle and try a few relocations, in passes over its rows.
_USEFUL_TURN = 40
# Matching two particles costs k² memory and up to k³ time.
_MAX_ALIGNED_K = 1500
_REVIEW_SHARE = 0.35
_MAX_ITER = 1000


class _Effort(NamedTuple):
    swarm: tuple[int, int]  # particles and generations
    classic_swarm: tuple[int, int]
    restarts: int
    # The search may cost this many passes over all rows, or `least_work` cycles if that is more.
    passes: float
    least_work: float
    finish_share: float  # of that again, for the last K-Means run on every row
    # Relocations in one particle's turn, for each cluster. This is what keeps small fits quick.
    trials: int
    # Large data is searched on a sample of this many rows, or this many for each cluster.
    sample_rows: int
    sample_rows_each: int


_EFFORTS = {
    "fast": _Effort((2, 1), (10, 25), 2, 80, 1.9e7, 0.3, 4, 3_000, 32),
    "balanced": _Effort((2, 6), (20, 100), 10, 1_000, 1.9e8, 1.0, 8, 10_000, 100),
    "thorough": _Effort((6, 16), (40, 400), 50, 10_000, 4.4e9, 1.0, 12, 24_000, 250),
}


@dataclass(frozen=True, kw_only=True)
class SearchPlan:
    """The search options. Those left at None follow from the effort and the data's shape."""

    algorithm: Literal["rdpso-kmeans", "pso-kmeans", "kmeans"] = "rdpso-kmeans"
    variant: Literal["tuned", "classic"] = "tuned"
    objective: Literal["inertia", "xie_beni"] = "inertia"
    effort: Literal["fast", "balanced", "thorough"] = "balanced"
    metric: Literal["euclidean", "cosine"] = "euclidean"
    particles: int | None = None
    iterations: int | None = None
    refine_fraction: float | None = None
    restarts: int | None = None
    max_iter: int | None = None
    alpha_start: float = 0.9
    alpha_end: float = 0.3
    beta: float = 1.45
    inertia_weight: float = 0.72
    c1: float = 1.49
    c2: float = 1.49
    seed: int = 0

    @property
    def uses_swarm(self) -> bool:
        """Whether there is a swarm that moves, and not just restarts."""
        return self.algorithm != "kmeans"

    @property
    def relocates(self) -> bool:
        """Whether this is the tuned hybrid, with all that it adds to K-Means."""
        return self.uses_swarm and self.variant == "tuned" and self.refine_fraction != 0

    def resolved(self, *, rows: int, features: int, k: int) -> "SearchPlan":
        """This plan with every None filled in."""
        allowed = budget(self, rows=rows, features=features, k=k)
        return replace(
            self,
            particles=allowed.particles,
            iterations=allowed.iterations,
            refine_fraction=allowed.refine_fraction,
            restarts=allowed.restarts,
            max_iter=allowed.max_iter,
        )


class Budget(NamedTuple):
    """A plan's amounts for one shape of data. Work is in rough CPU cycles."""

    particles: int
    iterations: int
    refine_fraction: float
    restarts: int
    max_iter: int
    sample_rows: int  # all the rows, unless a sample is much smaller
    turn_work: float  # for one particle in one generation; more particles are more work
    turn_trials: int
    review_work: float  # for relocations on every row, after a search on a sample
    finish_work: float  # for the last K-Means run


def budget(plan: SearchPlan, *, rows: int, features: int, k: int) -> Budget:
    effort, tuned = _EFFORTS[plan.effort], plan.variant == "tuned"
    one_pass = pass_work(rows, features, k)
    passes = effort.passes * max(1 / 80, min(1.0, (_DEAR_PASS / one_pass) ** 0.68))
    work = max(effort.least_work, passes * one_pass)
    # A few clusters need fewer rows to place them, and have few relocations to try.
    few = min(1.0, (k + 2) / 14)
    sample_rows = max(int(effort.sample_rows * few), effort.sample_rows_each * k)
    if rows <= 3 * sample_rows or not plan.relocates:
        sample_rows = rows
    # Only a sample of many features misleads the search enough to be worth a second look.
    reviewed = sample_rows < rows and features > CELL_FEATURES and passes >= 2 * _USEFUL_TURN
    review_work = work * _REVIEW_SHARE if reviewed else 0.0
    turns = (work - review_work) / (_USEFUL_TURN * pass_work(sample_rows, features, k))
    particles, iterations = _afford(effort, turns, k) if plan.relocates else effort.classic_swarm
    refine_fraction = 1.0 if tuned else 0.5
    # Xie-Beni is only valid at rest, and a plain K-Means run is bounded by `max_iter` alone.
    may_stop_short = plan.relocates and plan.objective == "inertia"
    return Budget(
        particles=plan.particles or particles,
        iterations=plan.iterations or iterations,
        refine_fraction=refine_fraction if plan.refine_fraction is None else plan.refine_fraction,
        restarts=plan.restarts or (effort.restarts if tuned else 1),
        max_iter=plan.max_iter or _MAX_ITER,
        sample_rows=sample_rows,
        turn_work=(work - review_work) / (particles * iterations),
        turn_trials=int(effort.trials * k * few**2) + 2 if plan.relocates and k > 1 else 0,
        review_work=review_work,
        finish_work=work * effort.finish_share if may_stop_short else math.inf,
    )


def _afford(effort: _Effort, turns: float, k: int) -> tuple[int, int]:
    """Particles and generations. On a short budget one good particle beats several poor ones."""
    particles, iterations = effort.swarm
    if turns < 2 or k > _MAX_ALIGNED_K:
        return 1, 1
    if turns < particles * iterations:
        return 2, int(turns // 2)
    return particles, iterations


def estimated_seconds(plan: SearchPlan, *, rows: int, features: int, k: int) -> float:
    """Roughly the most that a fit takes on one core."""
    allowed = budget(plan, rows=rows, features=features, k=k)
    one_pass, overhead = pass_work(rows, features, k), 5e5
    turns = allowed.particles * allowed.iterations
    if plan.relocates:
        work = turns * (
            min(allowed.turn_work, allowed.turn_trials * (10 * one_pass + 2e4)) + overhead
        )
    elif plan.uses_swarm:
        work = turns * (3 * one_pass + overhead)
    else:
        work = allowed.restarts * (30 * one_pass + overhead)
    finish = min(allowed.finish_work, 30 * one_pass)
    return (work + allowed.review_work + finish) / _CYCLES_A_SECOND
