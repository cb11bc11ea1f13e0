"""What a fit was asked to do, and how much work each effort buys for data of a given shape."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from worker.core.partition import pass_work

_CYCLES_A_SECOND = 3e9


class Effort(NamedTuple):
    particles: int
    iterations: int
    restarts: int
    # The search's budget in cycles is `passes` over all rows, or `least_work` if that is more.
    passes: float
    least_work: float
    # Large data is searched on a sample of this many rows, or this many for each cluster.
    sample_rows: int
    sample_rows_each: int


EFFORTS = {
    "fast": Effort(2, 1, 2, 60, 1.2e7, 3_000, 32),
    "balanced": Effort(2, 6, 10, 600, 2e8, 10_000, 100),
    "thorough": Effort(6, 16, 50, 6000, 4e9, 30_000, 300),
}
# The published hybrid's swarm, as particles and generations.
_CLASSIC = {"fast": (10, 25), "balanced": (20, 100), "thorough": (40, 400)}


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The search options. Those left at None are set by `resolved`."""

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

    def resolved(self, *, rows: int, features: int, k: int) -> "Plan":
        effort, tuned = EFFORTS[self.effort], self.variant == "tuned"
        particles, iterations = effort[:2] if tuned else _CLASSIC[self.effort]
        share = 1.0 if tuned else 0.5
        return replace(
            self,
            particles=self.particles or particles,
            iterations=self.iterations or iterations,
            refine_fraction=share if self.refine_fraction is None else self.refine_fraction,
            restarts=self.restarts or (effort.restarts if tuned else 1),
            max_iter=self.max_iter or 1000,
        )


def search_work(plan: Plan, *, rows: int, features: int, k: int) -> float:
    effort = EFFORTS[plan.effort]
    return max(effort.least_work, effort.passes * pass_work(rows, features, k))


def estimated_seconds(plan: Plan, *, rows: int, features: int, k: int) -> float:
    """Roughly what a fit takes on one core."""
    return search_work(plan, rows=rows, features=features, k=k) / _CYCLES_A_SECOND
