import math

import numba
import numpy as np
import pytest
from sklearn.cluster import KMeans

from driftmeans.kernels.lloyd import assign_rows, converge, fill_empty_clusters, lloyd_step
from driftmeans.kernels.partition import move_centroid
from driftmeans.kernels.solution import centroids_of, inertia_of
from driftmeans.kernels.update import recompute_totals
from tests import twins
from tests.twins import AWKWARD, RUNNER

SHAPES = [(700, 1, 5), (1501, 3, 40), (999, 13, 7), (900, 70, 31), (1300, 65, 200)]


@numba.njit
def jump(data, part, cluster):
    move_centroid(data, part, cluster, part.scratch.point[0])


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize(("n", "d", "k"), SHAPES)
def test_bounds_never_hide_a_nearer_centroid(n, d, k, kind):
    rows, random = AWKWARD[kind](twins.blobs(n, d, k, spread=1)), np.random.default_rng(1)
    data, part = twins.labelled(rows, rows[random.choice(n, k, replace=False)])
    for iteration in range(9):
        twins.assert_nearest(rows, centroids_of(data, part.solution), part.solution.labels)
        if iteration % 4 == 3:  # a jump, as relocation makes
            part.scratch.point[0, :d] = rows[random.integers(n)]
            jump(data, part, int(random.integers(k)))
            assign_rows(data, part, None, RUNNER)
        else:
            lloyd_step(data, part, None, RUNNER)


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize(("n", "d", "k"), SHAPES[1:4])
def test_at_convergence_each_centroid_is_its_rows_weighted_mean(n, d, k, kind):
    rows = AWKWARD[kind](twins.blobs(n, d, k))
    weights = np.random.default_rng(2).integers(0, 4, n).astype(float)
    data, part = twins.labelled(rows, rows[1 : k + 1], weights)
    assert converge(data, part, None, RUNNER, 1000, math.inf)
    labels = part.solution.labels[:n]
    expected = twins.means(rows, labels, k, weights)
    size = np.abs(expected).max(axis=1, keepdims=True)
    np.testing.assert_allclose(
        centroids_of(data, part.solution) / size, expected / size, atol=1e-11
    )
    assert inertia_of(part.solution) == pytest.approx(
        twins.inertia(rows, labels, k, weights), rel=1e-9, abs=0
    )


@pytest.mark.parametrize(("n", "d", "k"), [(60_000, 4, 30), (4000, 100, 30)])
def test_steps_match_scikit_learn(n, d, k):
    rows = twins.blobs(n, d, k, spread=0.7)
    data, part = twins.labelled(rows, rows[:k])
    converge(data, part, None, RUNNER, 8, math.inf)
    expected = KMeans(k, init=rows[:k], n_init=1, max_iter=8, tol=0).fit(rows)
    np.testing.assert_array_equal(part.solution.labels[:n], expected.labels_)
    np.testing.assert_allclose(
        centroids_of(data, part.solution), expected.cluster_centers_, atol=1e-10
    )


def test_running_totals_follow_the_inertia():
    rows = twins.blobs(2000, 5, 9, spread=1)
    data, part = twins.labelled(rows, rows[:9])
    for _ in range(5):
        lloyd_step(data, part, None, RUNNER)
    expected = twins.distances(rows, centroids_of(data, part.solution)).min(axis=1).sum()
    assert inertia_of(part.solution) == pytest.approx(expected, rel=1e-12)


def test_an_outlier_that_passes_through_a_cluster_leaves_no_trace():
    rows = np.array([[0.1], [0.2], [0.6], [1.2e18], [2.8e18]])
    data, part = twins.labelled(rows, [[0.0], [2.5e18]])
    assert part.solution.labels[3] == 0
    part.scratch.point[0, 0] = 1.5e18
    jump(data, part, 1)
    assign_rows(data, part, None, RUNNER)
    assert converge(data, part, None, RUNNER, 100, math.inf)
    np.testing.assert_allclose(centroids_of(data, part.solution), [[0.3], [2e18]], rtol=1e-15)


def test_empty_clusters_take_far_rows():
    rows = np.array([[0.0], [0], [10], [11], [20]])
    data, part = twins.labelled(rows, [[0], [0], [0], [500]])
    recompute_totals(data, part, RUNNER)
    assert fill_empty_clusters(data, part, None, RUNNER)
    assert sorted(centroids_of(data, part.solution).ravel()) == [0, 10, 11, 20]
