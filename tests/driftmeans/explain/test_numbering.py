import numpy as np
import pytest

from driftmeans.errors import InvalidOption
from driftmeans.model import Model
from tests.pipeline import blobs, codes, grid, noise, records, run


def night(places, sizes=40, *, reference=None, seed=0):
    """Cluster blobs at these places on a line; return the outcome and each blob's number."""
    rows = blobs([[place, 3 * place] for place in places], sizes, spread=0.3, seed=seed)
    outcome = run(records(rows, "a", "b"), k=len(places), reference=reference)
    firsts = np.cumsum(np.broadcast_to(sizes, len(places))) - 1
    return outcome, outcome.labels[firsts].tolist()


def test_numbers_survive_a_change_of_sizes_and_of_scaling():
    first, numbers = night([0, 10, 20], [60, 40, 20])
    second, matched = night([0, 10, 21], [10, 30, 360], reference=first.model, seed=1)
    assert numbers == matched == [0, 1, 2]
    assert second.result.sizes == second.centroids.sizes == [10, 30, 360]
    drift = second.report.drift
    assert (drift.reference, drift.new, drift.gone) == ("earlier", [], [])
    step = np.subtract(second.centroids.centroids[2], first.centroids.centroids[2])
    assert drift.clusters[2].moved == pytest.approx({"a": step[0], "b": step[1]})
    divisor = second.centroids.scaling.divisor
    assert drift.clusters[2].shift == pytest.approx(np.linalg.norm(step / divisor))
    assert drift.clusters[2].share_change == pytest.approx(0.9 - 1 / 6)


def test_a_common_shift_is_seen_through():
    first, numbers = night([0, 10, 20])
    assert night([7, 17, 27], reference=first.model)[1] == numbers


@pytest.mark.parametrize("last", [30, 200, -40])
def test_a_cluster_that_is_replaced_is_gone_and_new_at_the_same_k(last):
    first, numbers = night([0, 10, 20])
    second, matched = night([10, 20, last], reference=first.model, seed=1)
    assert matched == [*numbers[1:], 3]
    assert (second.report.drift.gone, second.report.drift.new) == ([numbers[0]], [3])
    assert "clusters-changed" in codes(second)


def test_a_replaced_cluster_moves_no_other_number_when_all_have_shifted():
    first, numbers = night([0, 10, 20, 30, 40])
    assert night([1, 11, 21, 31, -30], reference=first.model)[1] == [*numbers[:4], 5]


def test_a_cluster_that_keeps_few_of_its_rows_is_replaced_although_it_lies_near():
    def fit(axis, reference=None):
        rows = noise("normal", 2_000, 12)
        rows[:, axis] *= 1.5
        return run(rows, k=2, reference=reference)

    first = fit(0)
    assert fit(0, first.model).report.drift.gone == []
    assert fit(1, first.model).report.drift.gone == [0, 1]


@pytest.mark.parametrize(("stretch", "gone"), [(1.003, []), (1.05, [0, 1])])
def test_the_earlier_clusters_stay_unless_others_are_clearly_better(stretch, gone):
    """The corners of a square split as well by x as by y, and the longer side wins."""
    corners = blobs([[0, 0], [0, 10], [10, 0], [10, 10]], spread=0.001)
    first, later = run(corners * [1.1, 1], k=2), corners * [1, stretch]
    matched, fresh = run(later, reference=first.model), run(later, k=2)
    assert matched.report.drift.gone == gone
    loss = matched.result.metrics.inertia / fresh.result.metrics.inertia - 1
    assert loss == pytest.approx(0 if gone else 0.006, abs=0.001)


def test_a_split_cluster_hands_its_number_to_one_part():
    first, numbers = night([0, 30])
    second, matched = night([0, 29, 33], [40, 30, 10], reference=first.model)
    assert matched == [*numbers, 2]
    assert [entry.overlap for entry in second.report.drift.clusters] == [1, 1]


@pytest.mark.parametrize(
    ("options", "k"), [({}, 2), ({"k": 4}, 4), ({"k": "auto"}, 3), ({"k_max": 6}, 3)]
)
def test_k_is_the_earlier_one_unless_the_request_says_otherwise(options, k):
    rows = blobs(grid(3))
    outcome = run(rows, reference=run(rows, k=2).model, **options)
    assert outcome.result.k == outcome.options.k == k


def test_a_retired_number_is_never_used_again():
    first, _ = night([0, 10, 20, 30])
    second, numbers = night([0, 20], reference=first.model)
    assert numbers == second.result.clusters == [0, 2]
    assert (second.report.drift.new, second.report.drift.gone) == ([], [1, 3])
    third, _ = night([0, 20], reference=second.model)
    imported = Model.model_validate_json(third.model.model_dump_json())
    fourth, numbers = night([0, 10, 20, 30], [40, 20, 40, 30], reference=imported)
    assert numbers == [0, 5, 2, 4]
    assert (fourth.report.drift.new, fourth.result.sizes) == ([4, 5], [40, 40, 30, 20])


def test_features_are_matched_by_name():
    rows = blobs([[0, 9, 1], [9, 0, 1]], [30, 20])
    first = run(records(rows[:, :2], "a", "b"), k=2)
    later = records(rows[20:, ::-1], "c", "b", "a")
    assert run(later, reference=first.model).result.features == ["a", "b"]
    second = run(later, features=["c", "b", "a"], scale="none", reference=first.model)
    assert second.labels.tolist() == first.labels[20:].tolist()
    assert "match-features-differ" in codes(second)


@pytest.mark.parametrize(
    ("names", "options", "cause"), [("yz", {}, "in common"), ("ab", {"metric": "cosine"}, "metric")]
)
def test_a_reference_that_cannot_be_compared_is_refused(names, options, cause):
    first, _ = night([0, 10])
    with pytest.raises(InvalidOption, match=cause):
        run(records([[1, 2], [4, 3]], *names), k=2, reference=first.model, **options)


def test_pairing_in_batches_stays_one_to_one(monkeypatch):
    monkeypatch.setattr("driftmeans.explain.counterparts.BATCH", 2)
    first, numbers = night([0, 10, 20, 30, 40])
    assert night([1, 11, 21, 31, 41, 70, 90], reference=first.model)[1] == [*numbers, 5, 6]
