import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn import metrics

from driftmeans.kernels.control import Control
from driftmeans.metrics.scores import score
from driftmeans.metrics.silhouette import silhouette_sample, silhouettes
from tests.pipeline import blobs, grouped

RATIOS = ("silhouette", "davies_bouldin", "calinski_harabasz", "xie_beni")


def scores(rows, centroids, weights=None, threads=None):
    control = Control(threads=threads)
    groups = grouped(rows, centroids, weights, control)
    return score(groups, silhouettes(groups, silhouette_sample(groups), control), control)


def twin(rows, centroids):
    squared = cdist(rows, centroids, "sqeuclidean")
    labels, inertia = squared.argmin(axis=1), squared.min(axis=1).sum()
    return {
        "inertia": inertia,
        "xie_beni": inertia / len(rows) / pdist(centroids, "sqeuclidean").min(),
        "silhouette": metrics.silhouette_score(cdist(rows, rows), labels, metric="precomputed"),
        "davies_bouldin": metrics.davies_bouldin_score(rows, labels),
        "calinski_harabasz": metrics.calinski_harabasz_score(rows, labels),
    }


def case(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(rng.integers(150, 400), rng.choice([1, 2, 5, 11, 70])))
    return rows, rows[: rng.choice([2, 3, 9, 100])].copy()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(12))
def test_scores_agree_with_scikit_learn(seed, dtype):
    rows, centroids = (array.astype(dtype).astype(float) for array in case(seed))
    found = scores(rows.astype(dtype), centroids)
    assert found.model_dump(exclude_none=True) == pytest.approx(twin(rows, centroids), rel=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_whole_weights_are_repeated_rows(seed):
    rows, centroids = case(seed)
    weights = np.random.default_rng(seed).integers(0, 4, len(rows))
    weights[: len(centroids)] += 1
    found = scores(rows, centroids, weights.astype(float))
    expected = twin(np.repeat(rows, weights, axis=0), centroids)
    assert found.model_dump(exclude_none=True) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("weight", [0.3, 1e-90])
def test_equal_fractional_weights_change_only_the_inertia(weight):
    rows, centroids = case(0)
    expected = twin(rows, centroids)
    expected["inertia"] *= weight
    found = scores(rows, centroids, np.full(len(rows), weight))
    assert found.model_dump(exclude_none=True) == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("factor", "offset"), [(1, 1.7e9), (1e-140, 0), (1e140, 0), (1e100, 1e106)]
)
def test_ratios_ignore_the_unit_and_the_origin(factor, offset):
    rows, centroids = case(1)
    expected = twin(rows, centroids)
    found = scores(rows * factor + offset, centroids * factor + offset)
    for name in RATIOS:
        assert getattr(found, name) == pytest.approx(expected[name], rel=1e-4)


def test_a_huge_outlier_does_not_blur_the_rest():
    found = scores(np.array([[0], [1], [10], [11], [1e18]]), [[0.5], [10.5], [1e18]])
    assert found.silhouette == pytest.approx((2 * 9.5 / 10.5 + 2 * 8.5 / 9.5) / 5)
    assert found.xie_beni == pytest.approx(1 / 5 / 100)
    assert found.davies_bouldin == pytest.approx(0.2 / 3)


def test_undefined_scores_are_null():
    rows = np.array([[0.0], [2.0], [10.0]])
    assert scores(rows, [[4]]).model_dump(exclude_none=True) == {"inertia": 56}
    apart = scores(rows, rows)
    assert (apart.silhouette, apart.calinski_harabasz, apart.xie_beni) == (None, None, 0)


def test_an_empty_cluster_is_passed_over():
    rows, centroids = case(2)
    assert scores(rows, np.vstack([centroids, centroids[:1] + 1e6])) == scores(rows, centroids)


def test_threads_change_no_bit():
    rows = blobs(np.eye(4, 40) * 3, 10_000)
    weights = np.random.default_rng(0).random(len(rows))
    one, two, eight = (scores(rows, rows[::9_000], weights, threads) for threads in (1, 2, 8))
    assert one == two == eight
