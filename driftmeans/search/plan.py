"""What a fit was asked to do, and how much work its effort allows for data of a given shape."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from driftmeans.kernels import costs
from driftmeans.search.sampling import MAX_CELL_FEATURES
from driftmeans.search.seeding import seeding_rows, seeding_work

# Where a pass is expensive, the number of passes falls as this power of its cost, down to a share.
_PASSES_EXPONENT, _MIN_PASSES_SHARE = 0.68, 1 / 80
# With fewer clusters than this, the sample and the number of trials shrink.
_FEW_CLUSTERS = 12
# A sample is only drawn from data that is at least this many times larger.
_MIN_SAMPLING_RATIO = 3
# Aligning two particles costs k² memory and up to k³ time.
_MAX_ALIGNED_K = 1500
# After a search on a sample of many features, this share of the work goes to all the rows.
_FULL_DATA_SHARE = 0.35
# Within size limits, the swarm and the last K-Means run may cost these shares of the work that the
# fit without them took.
_LIMITED_SWARM_SHARE, _LIMITED_FINAL_SHARE = 0.2, 0.3
_MAX_ITER = 1000

# From this many clusters on, the search goes region by region, if its work pays for a few rounds.
_MIN_CLUSTERS_FOR_REGIONS, _MIN_ROUNDS = 150, 3
# With more features, most of a cluster's neighbours lie outside any region.
_MAX_REGION_FEATURES = 128
# A region has about this many clusters, and each round costs this many passes over its rows.
REGION_CLUSTERS, _REGION_PASSES = 70, 200
# The passes over all the rows and clusters, before the first round and after each.
REGION_START_PASSES, WHOLE_PASSES = 40, 5


class _SwarmSize(NamedTuple):
    particles: int
    generations: int


@dataclass(frozen=True, kw_only=True)
class _Effort:
    swarm: _SwarmSize
    classic_swarm: _SwarmSize
    restarts: int
    # The search may cost this many passes over all rows, or `min_work` if that is more.
    passes: float
    min_work: float
    min_limited_work: float  # the same for a search within size limits
    # A search by region may cost this many times as much, since it goes on gaining for longer.
    region_factor: float
    # The last K-Means run, on every row, may cost this share of that again.
    final_share: float
    # Relocations in one particle's refinement. This is what keeps small fits quick.
    trials_per_cluster: int
    # Large data is searched on a sample of the larger of these two sizes.
    sample_rows: int
    sample_rows_per_cluster: int


_EFFORTS = {
    "fast": _Effort(
        swarm=_SwarmSize(particles=2, generations=1),
        classic_swarm=_SwarmSize(particles=10, generations=25),
        restarts=2,
        passes=80,
        min_work=1.9e7,
        region_factor=1.0,
        min_limited_work=4e7,
        final_share=0.3,
        trials_per_cluster=4,
        sample_rows=3_000,
        sample_rows_per_cluster=32,
    ),
    "balanced": _Effort(
        swarm=_SwarmSize(particles=2, generations=6),
        classic_swarm=_SwarmSize(particles=20, generations=100),
        restarts=10,
        passes=1_000,
        min_work=1.9e8,
        region_factor=2.5,
        min_limited_work=4e8,
        final_share=1.0,
        trials_per_cluster=8,
        sample_rows=10_000,
        sample_rows_per_cluster=100,
    ),
    "thorough": _Effort(
        swarm=_SwarmSize(particles=6, generations=16),
        classic_swarm=_SwarmSize(particles=40, generations=400),
        restarts=50,
        passes=10_000,
        min_work=4.4e9,
        region_factor=1.5,
        min_limited_work=1e10,
        final_share=1.0,
        trials_per_cluster=12,
        sample_rows=24_000,
        sample_rows_per_cluster=250,
    ),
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
    """A plan's amounts for one shape of data. Work is in the units of `costs`."""

    particles: int
    iterations: int
    refine_fraction: float
    restarts: int
    max_iter: int
    sample_rows: int  # all the rows, unless a sample is much smaller
    refine_work: float  # for one particle in one generation, so more particles are more work
    refine_trials: int
    full_data_work: float  # for relocations on every row, after a search on a sample
    final_work: float  # for the last K-Means run
    by_region: bool  # if so, `iterations` are rounds, and each region has `particles`


def budget(plan: SearchPlan, *, rows: int, features: int, k: int) -> Budget:
    effort, tuned = _EFFORTS[plan.effort], plan.variant == "tuned"
    one_pass = costs.full_pass(rows, features, k)
    share = min(1.0, (costs.EXPENSIVE_PASS / one_pass) ** _PASSES_EXPONENT)
    passes = effort.passes * max(_MIN_PASSES_SHARE, share)
    work = max(effort.min_work, passes * one_pass)

    # A few clusters need fewer rows to place them, and have few relocations to try.
    shrink = min(1.0, (k + 2) / (_FEW_CLUSTERS + 2))
    trials = int(effort.trials_per_cluster * k * shrink**2) + 2
    sample_rows = max(int(effort.sample_rows * shrink), effort.sample_rows_per_cluster * k)
    if rows <= _MIN_SAMPLING_RATIO * sample_rows or not plan.relocates:
        sample_rows = rows
    # Only a sample of many features misleads the search enough to be worth correcting.
    misleading = sample_rows < rows and features > MAX_CELL_FEATURES
    affordable = passes >= 2 * costs.USEFUL_REFINEMENT_PASSES
    full_data_work = work * _FULL_DATA_SHARE if misleading and affordable else 0.0

    swarm_work = work - full_data_work
    one_refinement = costs.USEFUL_REFINEMENT_PASSES * costs.full_pass(sample_rows, features, k)
    swarm = effort.classic_swarm
    if plan.relocates:
        swarm = _affordable_swarm(effort.swarm, swarm_work / one_refinement, k)
    refine_work = swarm_work / (swarm.particles * swarm.generations)
    refine_fraction = 1.0 if tuned else 0.5
    # Xie-Beni is only valid at convergence, and plain K-Means is bounded by `max_iter` alone.
    may_stop_early = plan.relocates and plan.objective == "inertia"

    one_round = _REGION_PASSES * costs.full_pass(sample_rows, features, REGION_CLUSTERS)
    whole = costs.full_pass(sample_rows, features, k)
    region_work = swarm_work * effort.region_factor - REGION_START_PASSES * whole
    rounds = int(region_work // (one_round + WHOLE_PASSES * whole))
    suits_regions = k >= _MIN_CLUSTERS_FOR_REGIONS and features <= _MAX_REGION_FEATURES
    by_region = may_stop_early and suits_regions and rounds >= _MIN_ROUNDS
    if by_region:
        # On a region's budget, a second particle from a fresh start costs more than it finds.
        swarm, refine_work = _SwarmSize(particles=1, generations=rounds), one_round
    return Budget(
        particles=plan.particles or swarm.particles,
        iterations=plan.iterations or swarm.generations,
        refine_fraction=refine_fraction if plan.refine_fraction is None else plan.refine_fraction,
        restarts=plan.restarts or (effort.restarts if tuned else 1),
        max_iter=plan.max_iter or _MAX_ITER,
        sample_rows=sample_rows,
        refine_work=refine_work,
        refine_trials=trials if plan.relocates and k > 1 else 0,
        full_data_work=full_data_work,
        final_work=work * effort.final_share if may_stop_early else math.inf,
        by_region=by_region,
    )


def limited_budget(
    plan: SearchPlan, *, rows: int, features: int, k: int, unconstrained_work: float
) -> Budget:
    """The budget of a search within size limits, which follows a fit without them."""
    effort = _EFFORTS[plan.effort]
    allowed = budget(plan, rows=rows, features=features, k=k)
    usual = budget(
        replace(plan, particles=None, iterations=None), rows=rows, features=features, k=k
    )
    swarm_work = max(effort.min_limited_work, _LIMITED_SWARM_SHARE * unconstrained_work)
    final_work = max(effort.min_limited_work, _LIMITED_FINAL_SHARE * unconstrained_work)
    may_stop_early = math.isfinite(allowed.final_work)
    # Regions cannot keep limits that tie all clusters together, so their rounds become one run.
    merged = allowed.iterations if allowed.by_region else 1
    return allowed._replace(
        by_region=False,
        iterations=allowed.iterations // merged,
        refine_work=merged * swarm_work / (usual.particles * usual.iterations),
        full_data_work=0.0,
        final_work=final_work * effort.final_share if may_stop_early else math.inf,
    )


def _affordable_swarm(wanted: _SwarmSize, refinements: float, k: int) -> _SwarmSize:
    """On a short budget one good particle beats several poor ones."""
    if refinements < 2 or k > _MAX_ALIGNED_K:
        return _SwarmSize(particles=1, generations=1)
    if refinements < wanted.particles * wanted.generations:
        return _SwarmSize(particles=2, generations=int(refinements // 2))
    return wanted


class ExpectedWork(NamedTuple):
    """Roughly the most that each stage of a fit takes."""

    swarm: float  # with its seeding
    final: float  # all that is done on every row afterwards


def expected_work(
    plan: SearchPlan, allowed: Budget, *, rows: int, features: int, k: int
) -> ExpectedWork:
    one_pass = costs.full_pass(rows, features, k)
    kmeans_run = costs.KMEANS_RUN_PASSES * one_pass
    starts, refinements = allowed.particles, allowed.particles * allowed.iterations
    if allowed.by_region:
        whole = costs.full_pass(allowed.sample_rows, features, k)
        around = REGION_START_PASSES / allowed.iterations + WHOLE_PASSES
        starts, each = 1, allowed.refine_work + around * whole / allowed.particles
    elif plan.relocates:
        one_trial = costs.TRIAL_PASSES * one_pass + costs.TRIAL_OVERHEAD
        each = min(allowed.refine_work, allowed.refine_trials * one_trial)
    elif plan.uses_swarm:
        each = costs.CLASSIC_STEP_PASSES * one_pass
    else:
        starts, refinements, each = allowed.restarts, allowed.restarts, kmeans_run
    seeding = seeding_work(min(allowed.sample_rows, seeding_rows(k)), features) * k
    return ExpectedWork(
        swarm=starts * seeding + refinements * (each + costs.REFINEMENT_OVERHEAD),
        final=allowed.full_data_work + min(allowed.final_work, kmeans_run),
    )


def estimated_seconds(plan: SearchPlan, *, rows: int, features: int, k: int) -> float:
    """Roughly the most that a fit takes on one core."""
    allowed = budget(plan, rows=rows, features=features, k=k)
    work = expected_work(plan, allowed, rows=rows, features=features, k=k)
    return sum(work) / costs.CYCLES_PER_SECOND
