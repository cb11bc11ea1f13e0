"""Ward's method on weighted centroids: merge the pair that adds least to the inertia.

Invariant: a live centroid is the weighted mean of those merged into it, and has all their mass.

`centroids` is (m, d), `masses` and `alive` are (m,), and `costs` is (m − k,).
"""

import math

import numpy as np

from driftmeans.kernels.compiler import inlined, kernel
from driftmeans.kernels.data import Array


def merge_down(centroids: Array, masses: Array, k: int) -> tuple[Array, Array]:
    """Merge until k centroids are left. Return them, and what each merger added to the inertia."""
    centroids = np.array(centroids, np.float64, order="C")
    masses = np.array(masses, np.float64)
    costs = np.empty(len(centroids) - k)
    alive = _merge(centroids, masses, costs)
    return centroids[alive], costs


@inlined
def _find_partner(centroids: Array, masses: Array, alive: Array, a: int) -> tuple[int, float]:
    partner, least = -1, math.inf
    for b in range(len(centroids)):
        if alive[b] and b != a:
            squared = 0.0
            for j in range(centroids.shape[1]):
                squared += (centroids[a, j] - centroids[b, j]) ** 2
            cost = squared * masses[a] * (masses[b] / (masses[a] + masses[b] + 1e-300))
            if partner < 0 or cost < least:
                partner, least = b, cost
    return partner, least


@kernel
def _merge(centroids: Array, masses: Array, costs: Array) -> Array:
    count = len(centroids)
    alive = np.ones(count, np.bool_)
    partners, cheapest = np.full(count, -1), np.empty(count)
    for merger in range(len(costs)):
        a = -1
        for c in range(count):
            if alive[c]:
                if partners[c] < 0:
                    partners[c], cheapest[c] = _find_partner(centroids, masses, alive, c)
                if a < 0 or cheapest[c] < cheapest[a]:
                    a = c
        b, costs[merger] = partners[a], cheapest[a]
        masses[a] += masses[b]
        for j in range(centroids.shape[1]):
            centroids[a, j] += (
                (centroids[b, j] - centroids[a, j]) * masses[b] / (masses[a] + 1e-300)
            )
        alive[b] = False
        # A merger never makes the pair a cheaper partner than one of its parts was, so only those
        # that had chosen one of the two need to look again.
        for c in range(count):
            if c == a or partners[c] == a or partners[c] == b:
                partners[c] = -1
    return alive
