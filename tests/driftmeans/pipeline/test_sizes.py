"""Size limits and fixed centroids in a whole job."""

import numpy as np
import pytest

from driftmeans.errors import InvalidData, InvalidOption
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options
from driftmeans.pipeline import check
from tests.pipeline import blobs, codes, grid, noise, predict, records, run, table

UNEVEN = blobs(grid(3), [120, 50, 10])


def with_demand(rows):
    demand = np.random.default_rng(0).integers(1, 20, len(rows))
    return records(np.column_stack([rows, demand]), "a", "b", "demand"), demand


def test_the_report_shows_loads_and_cost_and_predict_keeps_the_borders():
    outcome, free = run(UNEVEN, k=3, balance=0), run(UNEVEN, k=3)
    sizes = outcome.report.size_limits
    assert [(c.cluster, c.load, c.min, c.max) for c in sizes.clusters] == [
        (cluster, 60, 60, 60) for cluster in range(3)
    ]
    assert sizes.unconstrained_inertia == pytest.approx(free.result.metrics.inertia)
    ratio = outcome.result.metrics.inertia / free.result.metrics.inertia
    assert sizes.extra_inertia == pytest.approx(ratio - 1)
    assert predict(outcome.model, UNEVEN).labels.tolist() == outcome.labels.tolist()
    assert free.report.size_limits is None


def test_limits_that_do_not_bind_change_nothing():
    outcome = run(UNEVEN, k=3, min_size=5)
    assert outcome.model == run(UNEVEN, k=3).model
    assert outcome.report.size_limits.extra_inertia == 0
    assert outcome.report.size_limits.clusters[0].max is None


def test_sums_are_balanced_and_their_column_does_not_steer():
    rows, demand = with_demand(UNEVEN)
    outcome = run(rows, k=3, balance=0.05, size_column="demand")
    loads = np.bincount(outcome.labels, demand)
    assert loads == pytest.approx([demand.sum() / 3] * 3, rel=0.05)
    assert [c.load for c in outcome.report.size_limits.clusters] == loads.tolist()
    assert outcome.result.features == ["a", "b"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 3, "max_size": 50}, "3 × 50 = 150, but there are 180 rows"),
        ({"k_max": 3, "max_size": 50}, "3 × 50 = 150"),
        ({"k": 3, "min_size": [1, 2]}, "lists 2 sizes, but k is 3"),
        ({"k": 3, "max_size": 500, "size_column": "demand"}, "1,500, but the sizes add up to 1,"),
        ({"k": 150, "max_size": 18, "size_column": "demand"}, "One row has a size of 19"),
        ({"size_column": "demand"}, "needs a limit"),
    ],
)
def test_limits_that_cannot_be_met_are_refused_at_submission(options, cause):
    summary = table(with_demand(UNEVEN)[0]).summary
    with pytest.raises(InvalidOption, match=cause):
        check(summary, Options(**options), Arrays(), limits=Limits(), reference=None)


def test_rows_that_are_dropped_do_not_count_against_a_limit():
    rows = [[0], [1], [None], [10], [11]]
    assert run(rows, k=2, max_size=2, missing="drop").result.sizes == [2, 2]
    with pytest.raises(InvalidData, match="there are 4 rows"):
        run([*rows, [None]], k=2, min_size=3, missing="drop")
    with pytest.raises(InvalidOption, match=r"2 × 1 = 2, but there are 4 rows.*the least"):
        run(rows, k=2, max_size=1, missing="drop")
    with pytest.raises(InvalidOption, match=r"2 × 3 = 6, but there are 5 rows.*the most"):
        run(rows, k=2, min_size=3, missing="drop")


def test_stability_is_that_of_refits_within_the_limits():
    line = np.exp(noise("normal", 600, 1))
    outcome = run(line, k=4, balance=0)
    assert min(cluster.stability for cluster in outcome.report.clusters) > 0.8
    assert "weak-structure" not in codes(outcome)


def test_fixed_centroids_keep_their_numbers_even_without_rows_and_match_numbers_the_rest():
    fixed = [[900.0, 900.0], [24.0, 0.0]]
    first = run(UNEVEN, k=4, fixed_centroids=fixed)
    assert first.result.sizes == [0, 10, 120, 50]
    assert first.centroids.centroids[:2] == fixed
    second = run(blobs(grid(3), [20, 50, 10]), fixed_centroids=fixed, reference=first.model)
    assert second.result.sizes == [0, 10, 20, 50]
    assert (second.report.drift.new, second.report.drift.gone) == ([], [])


def test_a_fixed_centroid_takes_its_number_from_whichever_cluster_had_it():
    outcome = run(UNEVEN, fixed_centroids=[[24, 0]], reference=run(UNEVEN, k=3).model)
    assert (outcome.result.clusters, outcome.result.sizes) == ([0, 1, 3], [10, 50, 120])
    assert (outcome.report.drift.new, outcome.report.drift.gone) == ([0, 3], [0, 2])


def test_listed_sizes_give_k_and_match_sees_the_same_clusters_again():
    options = {"max_size": [20, 150, 10]}
    first = run(UNEVEN, **options)
    second = run(UNEVEN, reference=first.model, warm_start=first.model, **options)
    assert first.result.sizes == second.result.sizes == [20, 150, 10]
    assert second.report.drift.gone == []


@pytest.mark.parametrize("names", [("lat", "lon"), ("lon", "lat")])
@pytest.mark.parametrize("town", [(53.5, -2.2), (40.7, -74.0), (34.0, -118.2)])
def test_depots_in_the_wrong_order_are_refused_and_far_ones_are_not(names, town):
    depot = list(town if names[0] == "lat" else town[::-1])
    rows = records(blobs([depot], spread=0.2), *names)
    with pytest.raises(InvalidOption, match=f"swapped.*order '{names[0]}'.*'{names[1]}'"):
        run(rows, k=2, fixed_centroids=[depot[::-1]])
    for fixed in (depot, [depot[0] + 20, depot[1] + 20]):
        assert run(rows, k=2, fixed_centroids=[fixed]).centroids.centroids[0] == fixed


def test_features_give_the_order_of_a_depots_values():
    rows = records(blobs([[-2.2, 53.5]], spread=0.2), "lon", "lat")
    outcome = run(rows, k=1, features=["lat", "lon"], fixed_centroids=[[53.5, -2.2]])
    assert outcome.result.metrics.inertia / len(rows) < 50**2


def test_a_balance_that_looks_like_a_percentage_gets_a_warning():
    assert "loose-balance" in codes(run(UNEVEN, k=3, balance=5))
    assert "loose-balance" not in codes(run(UNEVEN, k=3, balance=1))
