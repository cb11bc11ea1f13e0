import numpy as np
import pytest
from sklearn.preprocessing import normalize

from driftmeans.kernels.control import Canceled, Control
from driftmeans.kernels.data import wrap
from driftmeans.search.fitting import fit
from driftmeans.search.particle import Constraints
from driftmeans.search.plan import SearchPlan, budget
from driftmeans.search.search import Search
from driftmeans.search.size_limits import SizeLimits
from tests import twins

K = 200
ROWS = np.random.default_rng(0).random((3000, 2))
SHORT = SearchPlan(iterations=4)


def test_regions_beat_one_particle_that_gets_the_same_work():
    usual = budget(SearchPlan(), rows=len(ROWS), features=2, k=K)
    assert usual.by_region
    work = usual.refine_work * usual.iterations
    alone = usual._replace(by_region=False, iterations=1, refine_work=work, refine_trials=10**9)

    def mean_inertia(allowed):
        plans = [SearchPlan(seed=seed) for seed in range(4)]
        searches = [
            Search(wrap(ROWS), K, p, None, Constraints(), Control(), allowed) for p in plans
        ]
        return np.mean([search.run().inertia for search in searches])

    assert mean_inertia(usual) < mean_inertia(alone)


@pytest.mark.parametrize("particles", [1, 3])
def test_threads_do_not_change_the_result(particles):
    plan = SearchPlan(iterations=4, particles=particles)
    one, many = (fit(ROWS, K, plan, control=Control(threads=threads)) for threads in (1, 5))
    assert one.centroids.tobytes() == many.centroids.tobytes()
    assert one.history == many.history == sorted(one.history, reverse=True)


def test_the_resolved_plan_repeats_the_search():
    resolved = SearchPlan().resolved(rows=len(ROWS), features=2, k=K)
    assert fit(ROWS, K, resolved).inertia == fit(ROWS, K, SearchPlan()).inertia


@pytest.mark.parametrize("seed", range(8))
def test_any_mix_of_weights_repeats_fixed_centroids_and_metric_ends_converged(seed):
    rng = np.random.default_rng(seed)
    metric = "cosine" if seed % 2 else "euclidean"
    rows = rng.normal(size=(rng.integers(400, 2000), 3))
    rows = (normalize(rows) if seed % 2 else rows)[rng.integers(len(rows), size=2000)]
    weights = rng.integers(0, 3, len(rows)).astype(float) if seed % 4 > 1 else None
    fixed = normalize(rng.normal(size=([0, 5, 150][seed % 3], 3)), axis=1) if seed % 3 else None
    result = fit(rows, K, SearchPlan(iterations=4, metric=metric), weights=weights, fixed=fixed)
    count = 0 if fixed is None else len(fixed)
    assert result.converged
    twins.assert_nearest(rows, result.centroids, result.labels)
    assert np.bincount(result.labels, weights, K)[count:].min() > 0
    assert fixed is None or np.array_equal(result.centroids[:count], fixed)


def test_a_good_start_is_not_lost_to_the_threshold():
    good = fit(ROWS, K, SearchPlan())
    assert fit(ROWS, K, SHORT, start=good.centroids).inertia <= good.inertia * (1 + 1e-12)


def test_clear_clusters_are_all_found_and_end_the_search_early():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(K), 15)
    rows = 100 * rng.normal(size=(K, 6))[truth] + rng.normal(size=(len(truth), 6))
    result = fit(rows, K, SearchPlan())
    assert result.stop_reason == "stalled"
    assert result.inertia == pytest.approx(twins.inertia(rows, truth, K, None))


def test_a_cluster_for_nearly_every_row():
    assert fit(ROWS[:K], K, SHORT).inertia == 0
    assert np.bincount(fit(ROWS[: K + 1], K, SHORT).labels).max() == 2


def test_it_can_be_stopped():
    endless = SearchPlan(iterations=10**6)
    result = fit(ROWS, K, endless, control=Control(0.3))
    assert result.stop_reason == "time_limit"
    twins.assert_nearest(ROWS, result.centroids, result.labels)
    control = Control(on_progress=lambda fraction, best: control.cancel.set())
    with pytest.raises(Canceled):
        fit(ROWS, K, endless, control=control)


def test_size_limits_hold_after_a_search_by_region():
    result = fit(ROWS, K, SHORT, limits=SizeLimits(balance=0))
    assert set(np.bincount(result.labels)) == {15}
