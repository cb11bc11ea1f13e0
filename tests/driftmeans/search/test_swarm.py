import numpy as np
import pytest

from driftmeans.search.plan import SearchPlan
from driftmeans.search.swarm import Swarm, align, move

SHAPE = (4, 5, 3)


@pytest.fixture
def swarm():
    x, v, p = np.random.default_rng(0).normal(size=(3, *SHAPE))
    return Swarm(x, v, p, np.array([3.0, 1, 2, 4]))


@pytest.mark.parametrize(("progress", "alpha"), [(0, 0.9), (0.5, 0.6), (1, 0.3)])
def test_rdpso_follows_its_equation(swarm, progress, alpha):
    x, p, random = swarm.positions, swarm.personal_bests, np.random.default_rng(7)
    phi, noise = random.random(SHAPE), random.standard_normal(SHAPE)
    v = alpha * abs(p.sum(axis=0) / 4 - x) * noise + 1.45 * (phi * p + (1 - phi) * p[1] - x)
    move(swarm, SearchPlan(), progress, np.full(3, 1e9), np.random.default_rng(7))
    np.testing.assert_allclose(swarm.positions, x + v)


def test_pso_follows_its_equation_within_half_the_range(swarm):
    x, p, random = swarm.positions, swarm.personal_bests, np.random.default_rng(7)
    r1, r2 = random.random(SHAPE), random.random(SHAPE)
    v = 0.72 * swarm.velocities + 1.2 * r1 * (p - x) + 1.7 * r2 * (p[1] - x)
    v = np.clip(v, [-0.5, -1, -50], [0.5, 1, 50])
    plan = SearchPlan(algorithm="pso-kmeans", c1=1.2, c2=1.7)
    move(swarm, plan, 0, np.array([1.0, 2, 100]), np.random.default_rng(7))
    np.testing.assert_allclose(swarm.velocities, v)
    np.testing.assert_allclose(swarm.positions, x + v)


def test_alignment_undoes_a_shuffle_and_takes_the_velocities_along(swarm):
    leader, order = swarm.global_best.copy(), [2, 0, 4, 1, 3]
    swarm.personal_bests[0], swarm.positions[0] = leader[::-1] + 0.01, leader[order] - 0.01
    swarm.velocities[0] = np.array(order)[:, None]
    align(swarm, 0, leader)
    np.testing.assert_array_equal(swarm.personal_bests[0], leader + 0.01)
    np.testing.assert_array_equal(swarm.positions[0], leader - 0.01)
    assert swarm.velocities[0, :, 0].tolist() == [0, 1, 2, 3, 4]
