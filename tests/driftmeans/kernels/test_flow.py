import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from driftmeans.kernels.data import wrap
from driftmeans.kernels.flow import assign_within_limits
from driftmeans.kernels.network import Capacity, new_network
from driftmeans.kernels.partition import new_partition, restart
from driftmeans.kernels.solution import centroids_of
from driftmeans.kernels.update import update_centroids
from tests import twins
from tests.twins import AWKWARD, RUNNER


def set_up(rows, centroids, lower, upper, weights=None):
    data = wrap(rows, weights).with_sizes(np.ones(len(rows)))
    part = new_partition(data, len(centroids), chunked=True)
    restart(data, part, centroids.astype(float))
    return data, part, new_network(data, Capacity(lower, upper, len(rows), counts=True))


@pytest.mark.parametrize("seed", range(40))
def test_every_step_reaches_the_optimum_of_the_linear_program(seed):
    random = np.random.default_rng(seed)
    n, d, k = random.integers(40, 250), random.choice([1, 2, 9, 70]), random.choice([2, 5, 32, 37])
    rows = twins.blobs(n, d, 4, seed)
    rows = np.round(rows / 3) if seed % 4 == 0 else rows
    weights = random.integers(0, 5, n).astype(float) if seed % 3 == 0 else None
    possible = 1 + random.multinomial(n - k, np.full(k, 1 / k))
    lower = np.maximum(1.0, possible - random.integers(0, 1 + seed % 5, k))
    upper = possible + random.choice([0, 0, 2, np.inf][: 1 + seed % 4], k).astype(float)
    data, part, network = set_up(rows, rows[:k], lower, upper, weights)
    for _ in range(3):
        assign_within_limits(data, part, network, RUNNER)
        labels = part.solution.labels[:n]
        counts = np.bincount(labels, minlength=k)
        assert (lower <= counts).all()
        assert (counts <= upper).all()
        costs = twins.distances(rows, centroids_of(data, part.solution))
        costs *= data.row_weights()[:, None]
        best = twins.least_cost(costs, lower, upper)
        assert costs[np.arange(n), labels].sum() == pytest.approx(best, rel=1e-7, abs=1e-9)
        update_centroids(data, part)


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_numbers_still_give_the_optimum(kind):
    rows, equal = AWKWARD[kind](twins.blobs(600, 3, 5)), np.full(12, 50.0)
    data, part, network = set_up(rows, rows[1:13], equal, equal)
    assign_within_limits(data, part, network, RUNNER)
    labels, costs = part.solution.labels[:600], twins.distances(rows, rows[1:13])
    assert np.bincount(labels).tolist() == [50] * 12
    seats = costs.repeat(50, axis=1)
    best = seats[linear_sum_assignment(seats)].sum()
    assert costs[np.arange(600), labels].sum() == pytest.approx(best, rel=1e-10, abs=0)


def test_long_chains_of_moves_outlast_the_pools():
    rows, equal = np.linspace(0, 1, 3000)[:, None], np.full(30, 100.0)
    data, part, network = set_up(rows, np.arange(1.0, 31)[:, None], equal, equal)
    assign_within_limits(data, part, network, RUNNER)
    np.testing.assert_array_equal(part.solution.labels[:3000], np.arange(3000) // 100)
