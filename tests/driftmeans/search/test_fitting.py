import itertools
import subprocess
import sys

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.preprocessing import normalize, scale

from driftmeans.kernels.control import Canceled, Control
from driftmeans.kernels.nearest import assign
from driftmeans.search.fitting import TooFewDistinctRows, fit
from driftmeans.search.plan import SearchPlan
from tests import twins

IRIS, CANCER = load_iris().data, load_breast_cancer().data
ALGORITHMS = ["rdpso-kmeans", "pso-kmeans", "kmeans"]


def assert_sound(rows, result, weights=None):
    k = len(result.centroids)
    np.testing.assert_array_equal(result.labels, assign(rows, result.centroids)[0])
    twins.assert_nearest(rows, result.centroids, result.labels)
    assert np.bincount(result.labels, weights, k).min() > 0
    if result.converged:
        expected = twins.inertia(rows, result.labels, k, weights)
        assert result.inertia == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("rows", "k", "best"),
    [
        (IRIS, 3, 78.85144143),
        (scale(IRIS), 3, 139.8204964),
        (IRIS, 10, 25.8340548),
        (CANCER, 2, 77943099.88),
        (scale(CANCER), 2, 11595.46147),
    ],
)
def test_known_optima_are_found_from_every_seed(rows, k, best):
    found = [fit(rows, k, SearchPlan(seed=seed)).inertia for seed in range(5)]
    assert found == pytest.approx([best] * 5, rel=1e-9)


def test_many_clusters_beat_ten_restarts():
    rows = np.random.default_rng(0).random((1000, 2))
    assert (
        fit(rows, 100, SearchPlan()).inertia
        < 0.96 * KMeans(100, n_init=10, random_state=0).fit(rows).inertia_
    )


@pytest.mark.parametrize("objective", ["inertia", "xie_beni"])
@pytest.mark.parametrize("refine_fraction", [None, 0, 0.3])
@pytest.mark.parametrize("variant", ["tuned", "classic"])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_method_gives_a_sound_result(algorithm, variant, refine_fraction, objective):
    plan = SearchPlan(
        algorithm=algorithm,
        variant=variant,
        refine_fraction=refine_fraction,
        objective=objective,
        effort="fast",
    )
    result = fit(IRIS, 5, plan)
    assert_sound(IRIS, result)
    plain_swarm = refine_fraction == 0 and algorithm != "kmeans" and objective == "inertia"
    assert result.converged != plain_swarm
    if objective == "inertia":
        assert result.history == sorted(result.history, reverse=True)
        assert result.history[-1] == result.inertia
    else:
        assert result.history[-1] == pytest.approx(twins.xie_beni(IRIS, result.centroids))


def test_xie_beni_converges_whatever_max_iter_says():
    assert fit(twins.blobs(3000, 2, 1), 9, SearchPlan(objective="xie_beni", max_iter=1)).converged


def test_xie_beni_trades_inertia_for_separation():
    compact, apart = (fit(IRIS, 6, SearchPlan(objective=name)) for name in ("inertia", "xie_beni"))
    assert twins.xie_beni(IRIS, apart.centroids) < twins.xie_beni(IRIS, compact.centroids)
    assert compact.inertia < apart.inertia


@pytest.mark.parametrize("kind", twins.AWKWARD)
@pytest.mark.parametrize(
    ("n", "d", "k"), [(300, 2, 6), (12_000, 3, 8), (10_000, 12, 5), (10_000, 64, 24)]
)
def test_awkward_numbers_give_a_sound_result_at_every_size(n, d, k, kind):
    rows = twins.AWKWARD[kind](twins.blobs(n, d, k))
    rows.flags.writeable = False
    assert_sound(rows, fit(rows, k, SearchPlan(effort="fast")))


@pytest.mark.parametrize("seed", range(25))
def test_tiny_weighted_cases_reach_the_optimum_by_exhaustion(seed):
    random = np.random.default_rng(seed)
    rows, weights, k = random.normal(size=(6, 2)), 10 ** random.uniform(-2, 2, 6), 2 + seed % 2
    every = (np.array((0, *labels)) for labels in itertools.product(range(k), repeat=5))
    best = min(twins.inertia(rows, labels, k, weights) for labels in every if len(set(labels)) == k)
    assert fit(rows, k, SearchPlan(seed=seed), weights=weights).inertia == pytest.approx(best)


@pytest.mark.parametrize("n", [200, 40_000])
def test_a_far_outlier_does_not_blur_the_rest(n):
    truth = np.arange(n) % 4
    rows = np.random.default_rng(0).normal(size=(n, 2)) + 30 * truth[:, None]
    rows[17], truth[17] = 1e15, 4
    assert fit(rows, 5, SearchPlan()).inertia == pytest.approx(twins.inertia(rows, truth, 5))


def test_weights_equal_repeated_rows():
    repeats = np.arange(150) % 4
    weighted = fit(IRIS, 4, SearchPlan(), weights=repeats.astype(float))
    assert_sound(IRIS, weighted, repeats)
    assert weighted.inertia == pytest.approx(
        fit(IRIS.repeat(repeats, axis=0), 4, SearchPlan()).inertia
    )


@pytest.mark.parametrize(("n", "d"), [(500, 3), (40_000, 3), (12_000, 70)])
def test_cosine_centroids_are_the_unit_means(n, d):
    rows = normalize(twins.blobs(n, d, 6))
    result = fit(rows, 6, SearchPlan(metric="cosine"))
    assert result.converged
    np.testing.assert_allclose(
        result.centroids, normalize(twins.means(rows, result.labels, 6)), atol=1e-11
    )


@pytest.mark.parametrize(
    ("n", "d", "k", "options"),
    [
        (2000, 4, 30, {"particles": 5}),
        (120_000, 6, 12, {"effort": "fast"}),
        (9000, 96, 300, {"effort": "fast"}),
        (5000, 3, 9, {"variant": "classic", "effort": "fast"}),
        (5000, 3, 9, {"algorithm": "kmeans"}),
    ],
)
def test_threads_change_nothing(n, d, k, options):
    rows = twins.blobs(n, d, k, spread=1)
    results = [
        fit(rows, k, SearchPlan(**options), control=Control(threads=threads))
        for threads in (1, 2, 8)
    ]
    assert len({(r.centroids.tobytes(), r.labels.tobytes(), *r.history) for r in results}) == 1


@pytest.mark.parametrize("n", [4, 50_000])
def test_k_may_equal_the_distinct_rows_but_not_exceed_them(n):
    rows = np.full((n, 2), 0.1)
    rows[-2:] = [[0.7, 0.1], [0.3, 0.3]]
    assert fit(rows, 3, SearchPlan()).inertia == 0
    with pytest.raises(TooFewDistinctRows) as refusal:
        fit(rows, 4, SearchPlan())
    assert refusal.value.distinct == 3


def test_kmeans_from_a_start_is_exactly_one_plain_run():
    rows, start = np.array([[0.0, 0], [0, 2], [3, 0], [3, 2]]), [[1.5, 0], [1.5, 2]]
    assert fit(rows, 2, SearchPlan(algorithm="kmeans"), start=start).centroids.tolist() == start
    assert fit(rows, 2, SearchPlan(), start=start).inertia == 4


def test_a_start_seeds_a_particle():
    best = fit(IRIS, 10, SearchPlan())
    plan = SearchPlan(variant="classic", particles=2, iterations=1)
    assert fit(IRIS, 10, plan, start=best.centroids).inertia == pytest.approx(best.inertia)


@pytest.mark.parametrize("time_limit", [1e-9, 0.05])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_time_limit_still_labels_every_row(algorithm, time_limit):
    rows, plan = (
        twins.blobs(40_000, 5, 9),
        SearchPlan(algorithm=algorithm, iterations=10**6, restarts=10**6),
    )
    result = fit(rows, 9, plan, control=Control(time_limit))
    assert result.stop_reason == "time_limit"
    assert_sound(rows, result)


def test_a_sorted_file_that_is_stopped_at_once_gets_centroids_from_all_over():
    rows = np.repeat(np.arange(10.0) * 100, 500)[:, None] + np.random.default_rng(0).random(
        (5000, 2)
    )
    result = fit(rows, 20, SearchPlan(), control=Control(1e-9))
    assert result.squared.max() < 2


def test_the_cancel_flag_stops_the_search():
    control = Control(on_progress=lambda fraction, best: control.cancel.set())
    with pytest.raises(Canceled):
        fit(IRIS, 5, SearchPlan(iterations=10**6), control=control)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("n", "d"), [(400, 3), (40_000, 3), (4000, 70)])
def test_fixed_centroids_stay_and_the_rest_are_their_rows_means(n, d, metric):
    rows = normalize(twins.blobs(n, d, 8))
    result = fit(rows, 26, SearchPlan(metric=metric), fixed=rows[:3])
    np.testing.assert_array_equal(result.centroids[:3], rows[:3])
    twins.assert_nearest(rows, result.centroids, result.labels)
    means = twins.means(rows, result.labels, 26)[3:]
    expected = normalize(means) if metric == "cosine" else means
    np.testing.assert_allclose(
        result.centroids[3:], expected, atol=1e-10 if result.converged else 0.01
    )


def test_free_centroids_go_where_the_fixed_ones_are_not():
    rows = np.random.default_rng(0).normal(size=(400, 1)) + 50 * (np.arange(400) % 4)[:, None]
    result = fit(rows, 5, SearchPlan(), fixed=[[103], [1e6], [-2]], start=rows[:5])
    assert result.centroids[:3, 0].tolist() == [103, 1e6, -2]
    assert sorted(result.centroids[3:, 0]) == pytest.approx([50, 150], abs=0.5)
    assert np.bincount(result.labels).tolist() == [100, 0, 100, 100, 100]


def test_all_centroids_may_be_fixed():
    result = fit(IRIS, 3, SearchPlan(), fixed=IRIS[[0, 60, 120]])
    np.testing.assert_array_equal(result.labels, assign(IRIS, IRIS[[0, 60, 120]])[0])
    assert result.converged


def test_no_fit_needs_a_kernel_that_the_warm_up_leaves_out():
    script = """
import gc, numpy as np
from driftmeans.kernels.compiler import _CachedKernel
from driftmeans.search.fitting import SearchPlan, SizeLimits, fit, warm_up
warm_up()
kernels = [thing for thing in gc.get_objects() if type(thing) is _CachedKernel]
before = [len(kernel.signatures) for kernel in kernels]
for shape in (100, 2), (12_000, 3), (12_000, 70):
    rows = np.random.default_rng(0).random(shape, np.float32)
    for extra in {}, {"weights": rows[:, 0], "fixed": rows[:2]}:
        for limits in None, SizeLimits(balance=0):
            fit(rows, 25, SearchPlan(effort="fast"), limits=limits, **extra)
print([kernel for kernel, count in zip(kernels, before) if len(kernel.signatures) > count])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
