import numpy as np
import pytest

from driftmeans.errors import InvalidOption
from driftmeans.model import Model
from tests.pipeline import blobs, codes, records, run


def night(places, sizes=40, *, reference=None, seed=0):
    """Cluster blobs at these places on a line; return the outcome and each blob's number."""
    rows = blobs([[place, 3 * place] for place in places], sizes, spread=0.3, seed=seed)
    outcome = run(records(rows, "a", "b"), k=len(places), reference=reference)
    firsts = np.cumsum(np.broadcast_to(sizes, len(places))) - 1
    return outcome, outcome.labels[firsts].tolist()


def test_numbers_go_by_size_and_then_by_centroid():
    rows = [[9, 1], [5, 5], [9, 0], [0, 7], [5, 5]]
    assert run(rows, k=4).labels.tolist() == [3, 0, 2, 1, 0]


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


def test_clusters_that_stayed_keep_their_numbers_when_another_jumps_past_them():
    first, numbers = night([0, 10, 20])
    assert night([10, 20, 30], reference=first.model, seed=1)[1][:2] == numbers[1:]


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
    second = run(records(rows[20:, ::-1], "c", "b", "a"), k=2, scale="none", reference=first.model)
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
    monkeypatch.setattr("driftmeans.explain.numbering.BATCH", 2)
    first, numbers = night([0, 10, 20, 30, 40])
    assert night([1, 11, 21, 31, 41, 70, 90], reference=first.model)[1] == [*numbers, 5, 6]
