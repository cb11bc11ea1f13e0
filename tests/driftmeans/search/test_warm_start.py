import numpy as np
import pytest

from driftmeans.errors import InvalidOption
from tests.pipeline import blobs, grid, noise, records, run


def test_a_short_search_stays_with_the_earlier_clusters_and_its_echo_reproduces_it():
    rows = records(noise("normal", 3_000, 3), "a", "b", "c")
    first = run(rows, k=12, seed=5)
    second = run(rows[100:], warm_start=first.model, reference=first.model)
    assert (second.options.k, second.options.algorithm) == (12, "kmeans")
    assert second.centroids.scaling == first.centroids.scaling
    assert np.mean(second.labels == first.labels[100:]) > 0.85
    echo = second.options.model_dump(exclude={"match", "warm_start"})
    assert (
        run(rows[100:], warm_start=first.model, reference=first.model, **echo).model == second.model
    )


@pytest.mark.parametrize("size", [30, 2_000])
def test_a_centroid_goes_from_a_cluster_that_has_gone_to_a_new_one(size):
    first = run(blobs(grid(10), size), k=10)
    later = blobs([*grid(10)[1:], [48, 24]], size, seed=1)
    assert run(later, warm_start=first.model).result.sizes == [size] * 10


@pytest.mark.parametrize(("before", "k"), [(9, 6), (2, 6), (3, "auto")])
def test_k_may_differ(before, k):
    rows = blobs(grid(6))
    assert run(rows, k=k, warm_start=run(rows, k=before).model).result.sizes == [50] * 6


def test_a_feature_may_be_new():
    rows = records(blobs(np.eye(3) * 20), "a", "b", "c")
    first = run(rows, k=3, features=["a", "b"])
    assert run(rows, features=["a", "b", "c"], warm_start=first.model).result.sizes == [50] * 3


@pytest.mark.parametrize("options", [{"effort": "thorough"}, {"particles": 3}])
def test_a_search_that_is_asked_for_is_run_in_full(options):
    rows = blobs(grid(3))
    outcome = run(rows, warm_start=run(rows, k=3).model, **options)
    assert outcome.options.algorithm == "rdpso-kmeans"


def test_two_starts_are_refused():
    with pytest.raises(InvalidOption, match="not both"):
        run([[0], [5]], warm_start=run([[0], [5]], k=1).model, init_centroids=[[1]])
