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
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from driftmeans.kernels.data import Array
from driftmeans.search.plan import SearchPlan


def move(swarm: "Swarm", plan: SearchPlan, progress: float, ranges: Array, rng: Generator) -> None:
    """Move every particle once. `progress` runs from 0 to 1 over the generations."""
    x, personal_best, global_best = swarm.positions, swarm.personal_bests, swarm.global_best
    if plan.algorithm == "rdpso-kmeans":
        alpha = plan.alpha_start + (plan.alpha_end - plan.alpha_start) * progress
        phi = rng.random(x.shape)
        attractor = phi * personal_best + (1 - phi) * global_best
        thermal = alpha * np.abs(personal_best.mean(axis=0) - x) * rng.standard_normal(x.shape)
        velocities = thermal + plan.beta * (attractor - x)
    else:
        cognitive = plan.c1 * rng.random(x.shape) * (personal_best - x)
        social = plan.c2 * rng.random(x.shape) * (global_best - x)
        velocities = plan.inertia_weight * swarm.velocities + cognitive + social
    swarm.velocities = np.clip(velocities, -ranges / 2, ranges / 2)
    swarm.positions = x + swarm.velocities


@dataclass
class Swarm:
    positions: Array  # X: (particles, k, d)
    velocities: Array  # V: (particles, k, d)
    personal_bests: Array  # P: (particles, k, d)
    best_scores: Array  # (particles,): the objective of each P

    @classmethod
    def unscored(cls, positions: Array) -> "Swarm":
        scores = np.full(len(positions), np.inf)
        return cls(positions, np.zeros_like(positions), positions.copy(), scores)

    @property
    def global_best(self) -> Array:
        """G: (k, d)."""
        return self.personal_bests[self.best_scores.argmin()]  # type: ignore[no-any-return]

    @property
    def agrees(self) -> bool:
        """Whether there are several particles, and all have found the same objective."""
        scores = self.best_scores
        return len(scores) > 1 and math.isclose(scores.min(), scores.max())

    def start(self, particle: int, position: Array) -> None:
        """Until a particle has a score, its starting point is the best that it knows."""
        self.positions[particle] = position
        if self.best_scores[particle] == np.inf:
            self.personal_bests[particle] = position

    def update(self, particle: int, position: Array, score: float) -> None:
        self.positions[particle] = position
        if score < self.best_scores[particle]:
            self.personal_bests[particle], self.best_scores[particle] = position, score


def align(swarm: Swarm, particle: int, global_best: Array, pinned: int = 0) -> None:
    """Reorder a particle's centroids so that P matches G, and X matches P.

    Otherwise centroid j of one particle has nothing to do with centroid j of another, and C and p
    average unrelated points. The first `pinned` centroids keep their places.
    """
    best, position = swarm.personal_bests[particle, pinned:], swarm.positions[particle, pinned:]
    velocity = swarm.velocities[particle, pinned:]
    best[:] = best[_matching(global_best[pinned:], best)]
    order = _matching(best, position)
    position[:], velocity[:] = position[order], velocity[order]


def _matching(reference: Array, centroids: Array) -> Array:
    """The order of `centroids` that puts them nearest to `reference`."""
    if np.array_equal(reference, centroids):
        return np.arange(len(reference))
    return linear_sum_assignment(cdist(reference, centroids, "sqeuclidean"))[1]
