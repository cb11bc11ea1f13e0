import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.preprocessing import normalize

from driftmeans.kernels.control import Control
from driftmeans.kernels.nearest import assign
from driftmeans.search.fitting import fit
from driftmeans.search.plan import SearchPlan
from driftmeans.search.size_limits import LimitsNotMet, SizeLimits
from tests import twins

IRIS, FAST, EQUAL = load_iris().data, SearchPlan(effort="fast"), SizeLimits(balance=0)


def assert_within_limits(result, sizes=None):
    limited = result.limited
    loads = np.bincount(result.labels, sizes, len(result.centroids))
    np.testing.assert_allclose(loads, limited.loads)
    assert (loads >= limited.lower - 1e-9).all()
    assert (loads <= limited.upper + 1e-9).all()


def assert_optimal(rows, result, weights=1.0):
    assert_within_limits(result)
    costs = twins.distances(rows, result.centroids) * np.reshape(weights, (-1, 1))
    best = twins.least_cost(costs, result.limited.lower, result.limited.upper)
    assert costs[np.arange(len(rows)), result.labels].sum() == pytest.approx(best, rel=1e-7)
    assert result.inertia == pytest.approx(best, rel=1e-7)


def predicted(rows, result, weights=None):
    return assign(rows, result.centroids, prices=result.limited.prices, weights=weights)[0]


def test_equal_thirds_of_iris_reach_the_proven_optimum():
    result = fit(IRIS, 3, SearchPlan(), limits=EQUAL)
    assert result.inertia == pytest.approx(81.2778)
    assert result.limited.unconstrained_inertia == pytest.approx(78.85144143)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "limits",
    [
        EQUAL,
        SizeLimits(balance=0.1),
        SizeLimits(min_size=38),
        SizeLimits(max_size=46),
        SizeLimits(min_size=[80, 0, 0, 0, 0, 0, 5], max_size=[90, 9, 200, 40, 40, 40, 40]),
    ],
)
def test_labels_are_optimal_and_predict_repeats_them(limits, seed):
    rows = twins.blobs(299, 2 + seed, 4, seed)
    weights = np.random.default_rng(seed).uniform(0.2, 5, 299) if seed % 2 else None
    result = fit(rows, 7, FAST, weights=weights, limits=limits)
    assert_optimal(rows, result, 1.0 if weights is None else weights)
    relative = None if weights is None else weights / (result.limited.mean_weight or 1)
    np.testing.assert_array_equal(predicted(rows, result, relative), result.labels)


@pytest.mark.parametrize("objective", ["inertia", "xie_beni"])
@pytest.mark.parametrize("variant", ["tuned", "classic"])
@pytest.mark.parametrize("algorithm", ["rdpso-kmeans", "pso-kmeans", "kmeans"])
def test_every_method_keeps_limits_and_fixed_centroids(algorithm, variant, objective):
    plan = SearchPlan(algorithm=algorithm, variant=variant, objective=objective, effort="fast")
    result = fit(IRIS, 4, plan, limits=EQUAL, fixed=IRIS[[0, 149]])
    assert_optimal(IRIS, result)
    np.testing.assert_array_equal(result.centroids[:2], IRIS[[0, 149]])


@pytest.mark.parametrize("limits", [SizeLimits(balance=0.5), SizeLimits(max_size=[40, 70, 50])])
def test_limits_that_do_not_bind_cost_nothing(limits):
    result = fit(IRIS, 3, SearchPlan(), limits=limits)
    assert result.inertia == fit(IRIS, 3, SearchPlan()).inertia
    assert not result.limited.prices.any()
    assert_within_limits(result)
    np.testing.assert_array_equal(predicted(IRIS, result), result.labels)


def test_listed_sizes_find_the_groups_that_suit_them():
    truth = np.repeat(np.arange(5), [20, 40, 60, 80, 100])
    rows = np.random.default_rng(0).normal(size=(300, 2)) + 20 * truth[:, None]
    result = fit(rows, 5, SearchPlan(), limits=SizeLimits(max_size=[61, 99, 21, 79, 40]))
    assert [np.bincount(result.labels[truth == group]).argmax() for group in range(5)] == [
        *(2, 4, 0, 3, 1)
    ]


@pytest.mark.parametrize("distinct", [1, 3, 8])
def test_duplicate_rows_are_shared_out(distinct):
    rows = np.arange(600.0)[:, None] % distinct * np.ones(2)
    assert np.bincount(fit(rows, 6, FAST, limits=EQUAL).labels).tolist() == [100] * 6


@pytest.mark.parametrize("time_limit", [1e-9, 0.02])
@pytest.mark.parametrize("with_sizes", [False, True])
def test_limits_hold_when_time_runs_out(time_limit, with_sizes):
    rows = twins.blobs(40_000, 5, 4)
    sizes = np.abs(rows[:, 0]) if with_sizes else None
    plan, limits = SearchPlan(effort="thorough"), SizeLimits(balance=0.001)
    result = fit(rows, 9, plan, limits=limits, sizes=sizes, control=Control(time_limit))
    assert result.stop_reason == "time_limit"
    assert_within_limits(result, sizes)


@pytest.mark.parametrize(("n", "d"), [(30_000, 3), (12_000, 12), (12_000, 70)])
def test_a_sampled_cosine_search_keeps_the_limits_on_any_number_of_threads(n, d):
    rows, plan = normalize(twins.blobs(n, d, 7)), SearchPlan(effort="fast", metric="cosine")
    one, many = (fit(rows, 30, plan, limits=EQUAL, control=Control(threads=t)) for t in (1, 8))
    assert set(np.bincount(one.labels)) == {n // 30}
    np.testing.assert_allclose(np.linalg.norm(one.centroids, axis=1), 1)
    np.testing.assert_array_equal(one.labels, many.labels)
    np.testing.assert_array_equal(predicted(rows, one), one.labels)


@pytest.mark.parametrize("balance", [0, 0.002, 0.05])
@pytest.mark.parametrize("seed", range(8))
def test_sums_hold_and_few_rows_lie_across_a_border(seed, balance):
    random = np.random.default_rng(seed)
    rows, sizes = twins.blobs(1500, 2, 5, seed), random.lognormal(2, 1, 1500)
    sizes = np.floor(sizes) if seed % 2 else sizes
    result = fit(rows, 8, FAST, limits=SizeLimits(balance=balance), sizes=sizes)
    assert_within_limits(result, sizes)
    assert np.abs(result.limited.loads / (sizes.sum() / 8) - 1).max() <= max(balance, 0.002) + 1e-9
    assert (predicted(rows, result) != result.labels).sum() <= 4 * 8
    if result.converged:
        np.testing.assert_allclose(result.centroids, twins.means(rows, result.labels, 8))


@pytest.mark.parametrize("seed", range(10))
def test_a_few_large_rows_are_packed_if_they_can_be(seed):
    random = np.random.default_rng(seed)
    cuts = np.sort([random.choice(np.arange(1, 100), 3, replace=False) for _ in range(4)])
    sizes = np.diff(cuts, prepend=0, append=100).ravel().astype(float)
    result = fit(random.random((16, 2)), 4, FAST, limits=SizeLimits(max_size=100), sizes=sizes)
    assert result.limited.loads.tolist() == [100] * 4


@pytest.mark.parametrize(
    ("sizes", "message"), [([6, 6, 6], "misses a limit by 2"), ([11, 1, 1], "size of 11")]
)
def test_sums_that_cannot_fit_are_refused(sizes, message):
    with pytest.raises(LimitsNotMet, match=message):
        fit(np.eye(3), 2, FAST, limits=SizeLimits(max_size=10), sizes=np.array(sizes, float))


def test_three_rows_to_a_cluster_are_packed_within_tight_limits():
    rng = np.random.default_rng(0)
    rows, sizes = rng.normal(size=(60, 2)), rng.uniform(1, 10, 60)
    result = fit(rows, 20, SearchPlan(), limits=SizeLimits(balance=0.004), sizes=sizes)
    assert np.bincount(result.labels, sizes) == pytest.approx([sizes.sum() / 20] * 20, rel=0.004)
