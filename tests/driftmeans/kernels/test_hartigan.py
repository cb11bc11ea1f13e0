import math

import numpy as np
import pytest

from driftmeans.kernels.hartigan import hartigan_step
from driftmeans.kernels.lloyd import converge
from tests import twins
from tests.twins import RUNNER


@pytest.mark.parametrize("d", [2, 20, 64])
def test_no_single_row_can_be_moved_with_gain_afterwards(d):
    n, k = 150, 25
    rows, weights = twins.blobs(n, d, 3), np.random.default_rng(0).uniform(0.5, 2, n)
    data, part = twins.labelled(rows, rows[:k], weights)
    converge(data, part, None, RUNNER, 100, math.inf)
    before = twins.inertia(rows, part.solution.labels[:n], k, weights)
    while hartigan_step(data, part, RUNNER):
        pass
    labels = part.solution.labels[:n]
    assert twins.inertia(rows, labels, k, weights) < before

    masses, own = np.bincount(labels, weights), (np.arange(n), labels)
    squared = twins.distances(rows, twins.means(rows, labels, k, weights))
    added = squared * masses / (masses + weights[:, None])
    added[own] = np.inf
    rest = masses[labels] - weights
    assert (added.min(axis=1) * rest >= squared[own] * masses[labels] * (1 - 1e-8) - 1e-20).all()
