"""The particle swarm. A particle is a full set of k centroids.

RDPSO is random drift particle swarm optimisation, by Sun, Wu, Palade, Fang and Shi
(arXiv 1306.2863). Its hybrid with K-Means is Zhang Chunyan's. With X a particle's position, P its
best, G the swarm's best and C the mean of all P, and fresh φ, r1, r2 ~ U(0, 1) for each coordinate:

    RDPSO   p = φ·P + (1 − φ)·G      V = α·|C − X|·N(0, 1) + β·(p − X)
    PSO     V = w·V + c1·r1·(P − X) + c2·r2·(G − X)
    both    V is clamped to ±half the feature's range;  X = X + V
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from driftmeans.kernels.data import Array
from driftmeans.search.plan import SearchPlan


@dataclass
class Swarm:
    positions: Array  # X: (particles, k, features)
    velocities: Array  # V
    bests: Array  # P
    best_scores: Array

    @classmethod
    def at_rest(cls, positions: Array) -> "Swarm":
        unscored = np.full(len(positions), np.inf)
        return cls(positions, np.zeros_like(positions), positions.copy(), unscored)

    @property
    def leader(self) -> Array:
        """G."""
        return self.bests[self.best_scores.argmin()]  # type: ignore[no-any-return]

    @property
    def agrees(self) -> bool:
        """Whether there are several particles, and all have found the same objective."""
        return len(self.bests) > 1 and math.isclose(self.best_scores.min(), self.best_scores.max())

    def begin(self, particle: int, position: Array) -> None:
        """Until a particle has a score, its starting point is the best that it knows."""
        self.positions[particle] = position
        if self.best_scores[particle] == np.inf:
            self.bests[particle] = position

    def arrive(self, particle: int, position: Array, score: float) -> None:
        self.positions[particle] = position
        if score < self.best_scores[particle]:
            self.bests[particle], self.best_scores[particle] = position, score


def rdpso_velocity(
    swarm: Swarm, plan: SearchPlan, progress: float, rng: np.random.Generator
) -> Array:
    x = swarm.positions
    alpha = plan.alpha_start + (plan.alpha_end - plan.alpha_start) * progress
    phi = rng.random(x.shape)
    attractor = phi * swarm.bests + (1 - phi) * swarm.leader
    thermal = alpha * np.abs(swarm.bests.mean(axis=0) - x) * rng.standard_normal(x.shape)
    return thermal + plan.beta * (attractor - x)  # type: ignore[no-any-return]


def pso_velocity(
    swarm: Swarm, plan: SearchPlan, progress: float, rng: np.random.Generator
) -> Array:
    x = swarm.positions
    own = plan.c1 * rng.random(x.shape) * (swarm.bests - x)
    social = plan.c2 * rng.random(x.shape) * (swarm.leader - x)
    return plan.inertia_weight * swarm.velocities + own + social  # type: ignore[no-any-return]


_RULES = {"rdpso-kmeans": rdpso_velocity, "pso-kmeans": pso_velocity}


def move(
    swarm: Swarm, plan: SearchPlan, progress: float, ranges: Array, rng: np.random.Generator
) -> None:
    """One flight of every particle; `progress` runs from 0 to 1 over the generations."""
    velocities = _RULES[plan.algorithm](swarm, plan, progress, rng)
    swarm.velocities = np.clip(velocities, -ranges / 2, ranges / 2)
    swarm.positions = swarm.positions + swarm.velocities


def align(swarm: Swarm, particle: int, leader: Array) -> None:
    """Reorder a particle's centroids so that P matches G, and X matches P.

    Otherwise centroid j of one particle has nothing to do with centroid j of another, and C and p
    average unrelated points.
    """
    swarm.bests[particle] = swarm.bests[particle, _matching(leader, swarm.bests[particle])]
    order = _matching(swarm.bests[particle], swarm.positions[particle])
    swarm.positions[particle] = swarm.positions[particle, order]
    swarm.velocities[particle] = swarm.velocities[particle, order]


def _matching(fixed: Array, loose: Array) -> Array:
    """The order of `loose` that puts it nearest to `fixed`."""
    if np.array_equal(fixed, loose):
        return np.arange(len(fixed))
    return linear_sum_assignment(cdist(fixed, loose, "sqeuclidean"))[1]
