"""A whole fit: sample, fly the swarm, and finish on every row."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from worker.core import nearest
from worker.core.compiler import compiling
from worker.core.control import Control
from worker.core.crew import Crew, OutOfTime
from worker.core.data import Array, wrap
from worker.core.lloyd import converge, occupy, sweep
from worker.core.particle import Refiner, is_small
from worker.core.partition import centroids_of, inertia_of
from worker.core.plan import EFFORTS, Plan, search_work
from worker.core.relocation import Turn
from worker.core.sampling import distinct_rows, draw_by_importance, draw_by_weight
from worker.core.seeding import seed
from worker.core.swarm import Swarm, align, move
from worker.core.threads import spread

StopReason = Literal["stalled", "iterations", "time_limit"]


class TooFewDistinctRows(ValueError):
    def __init__(self, distinct: int) -> None:
        super().__init__(f"only {distinct} distinct rows")
        self.distinct = distinct


@dataclass(frozen=True)
class Fit:
    centroids: Array
    labels: Array
    squared: Array
    inertia: float
    converged: bool
    stop_reason: StopReason
    history: list[float]


def fit(rows, k, plan, *, weights=None, start=None, control=None) -> Fit:
    control = control or Control()
    data = wrap(rows, weights, spherical=plan.metric == "cosine")
    plan = plan.resolved(rows=data.n, features=data.d, k=k)
    crew, patient = Crew(control), Crew(control, timed=False)
    keep = distinct_rows(data, k, patient)
    if len(keep) < k:
        raise TooFewDistinctRows(len(keep))
    rng = np.random.default_rng(plan.seed)
    effort = EFFORTS[plan.effort]
    best, history, reason = (
        data.rows[keep].astype(float) if start is None else np.array(start, float),
        [],
        "stalled",
    )
    xb = plan.objective == "xie_beni"
    try:
        if not (start is not None and plan.algorithm == "kmeans"):
            size = max(effort.sample_rows, effort.sample_rows_each * k)
            sample = draw_by_importance(data, size, keep, rng, crew) if data.n > 2 * size else data
            refiner = Refiner(sample, k, crew, is_small(sample.n, data.d, k))
            work = (
                min(search_work(plan, rows=data.n, features=data.d, k=k), 2e10)
                / effort.particles
                / effort.iterations
            )
            turn = Turn(
                work,
                3 * k if k > 1 else 0,
                plan.max_iter,
                1e-5,
                not data.spherical,
                xb,
                max(1, k // 10),
            )
            swarm = Swarm.at_rest(
                np.array(
                    [
                        seed(draw_by_weight(sample, max(4096, 12 * k), rng), k, rng, crew)
                        for _ in range(plan.particles)
                    ]
                )
            )
            if start is not None:
                swarm.positions[0] = start
            ranges = np.ptp(sample.rows, axis=0)
            for generation in range(plan.iterations):
                if generation and plan.algorithm != "kmeans":
                    leader = swarm.leader.copy()
                    for p in range(plan.particles):
                        align(swarm, p, leader)
                    move(swarm, plan, generation / plan.iterations, ranges, rng)
                rngs = rng.spawn(plan.particles)
                spread(
                    lambda p: swarm.arrive(p, *refiner.improve(swarm.positions[p], turn, rngs[p])),
                    plan.particles,
                    control.threads if refiner.alone else 1,
                )
                best = swarm.leader.copy()
                history.append(float(swarm.best_scores.min()))
                control.on_progress((generation + 1) / plan.iterations, history[-1])
                if len(history) > 1 + plan.iterations // 4 and history[
                    -2 - plan.iterations // 4
                ] <= history[-1] * (1 + 1e-9):
                    break
            else:
                reason = "iterations"
    except OutOfTime:
        reason = "time_limit"
    part = Refiner(data, k, patient, False).enter(best)
    sweep(data, part, patient)
    converged = converge(data, part, patient, plan.max_iter if reason != "time_limit" else 0)
    if not occupy(data, part, patient):
        raise TooFewDistinctRows(len(np.unique(part.labels[: data.n])))
    return Fit(
        centroids_of(data, part),
        part.labels[: data.n],
        part.squared,
        inertia_of(part),
        converged,
        reason,
        history or [inertia_of(part)],
    )


def warm_up() -> None:
    nearest.warm_up()
    with compiling(everything=True):
        fit(np.random.default_rng(0).random((200, 2)), 3, Plan(effort="fast"))
