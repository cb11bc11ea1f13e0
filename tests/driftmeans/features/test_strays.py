import numpy as np
import pytest

from driftmeans.model import Model
from tests.pipeline import blobs, codes, grid, records, run

ROWS = blobs(grid(4), 200)


@pytest.mark.parametrize("scale", ["auto", "standard"])
@pytest.mark.parametrize("weights", [None, [2] * 801])
def test_one_more_outlier_leaves_the_matched_clusters_as_they_were(scale, weights):
    earlier = run(records(ROWS, "a", "b"), k=4, scale=scale)
    rows = records(np.vstack([ROWS, [[36, 1e6]]]), "a", "b")
    tonight = run(rows, reference=earlier.model, weights=weights)
    assert tonight.labels[:800].tolist() == earlier.labels.tolist()
    assert len(tonight.labels) == 801
    assert (tonight.report.drift.new, tonight.report.drift.gone) == ([], [])
    assert np.array(tonight.centroids.centroids) == pytest.approx(
        np.array(earlier.centroids.centroids)
    )
    (warning,) = [w for w in tonight.warnings if w.code == "strays-not-fitted"]
    assert "of 'b'" in warning.message
    assert "row 801" in warning.message


@pytest.mark.parametrize(("value", "is_stray"), [(100, False), (1e6, True)])
def test_a_model_that_only_estimates_its_range_allows_what_it_may_have_seen(value, is_stray):
    model = run(records(ROWS, "a", "b"), k=4, scale="standard").model.model_dump()
    for column in model["encoder"]["inputs"]:
        column["scale"] = "linear"
    rows = records(np.vstack([ROWS, [[value, 0]]]), "a", "b")
    tonight = run(rows, reference=Model.model_validate(model))
    assert ("strays-not-fitted" in codes(tonight)) == is_stray


def test_a_far_group_is_still_found_as_a_new_cluster():
    earlier = run(records(ROWS, "a", "b"), k=4)
    rows = records(np.vstack([ROWS, blobs([[0, 500]], 10)]), "a", "b")
    tonight = run(rows, reference=earlier.model, k=5)
    assert tonight.report.drift.new == [4]
    assert "strays-not-fitted" not in codes(tonight)
