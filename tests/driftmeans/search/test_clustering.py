import subprocess
import sys

import numpy as np
import pytest

from driftmeans.search.clustering import find_clusters
from driftmeans.search.k_range import KRange
from driftmeans.search.plan import SearchPlan
from driftmeans.search.size_limits import LimitsNotMet, SizeLimits
from tests.pipeline import blobs, grid, run


def test_arrays_get_the_labels_and_centroids_of_a_job():
    rows = blobs(grid(4), [10, 40, 20, 30])
    found, outcome = find_clusters(rows, KRange(), SearchPlan()), run(rows)
    assert np.bincount(found.labels).tolist() == [40, 30, 20, 10]
    assert found.labels.tolist() == outcome.labels.tolist()
    assert np.allclose(found.centroids, outcome.centroids.centroids)


def test_numbers_go_by_size_and_then_by_centroid():
    rows = np.array([[9, 1], [5, 5], [9, 0], [0, 7], [5, 5]], float)
    assert find_clusters(rows, 4, SearchPlan()).labels.tolist() == [3, 0, 2, 1, 0]


def test_a_given_k_loads_no_table_or_validation_library():
    program = (
        "import sys, numpy; from driftmeans.search.clustering import find_clusters, SearchPlan;"
        "find_clusters(numpy.eye(4), 2, SearchPlan());"
        "sys.exit(len({'pydantic', 'polars', 'pyarrow'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_fixed_centroids_take_the_first_numbers_and_the_rest_go_by_size():
    rows = blobs(grid(4), [10, 20, 40, 30])
    found = find_clusters(rows, KRange(), SearchPlan(), fixed=np.array([[12.0, 0], [0, 0]]))
    assert np.bincount(found.labels).tolist() == [20, 10, 40, 30]
    assert found.centroids[:2].tolist() == [[12, 0], [0, 0]]


def test_listed_sizes_give_k_and_keep_their_places():
    limits = SizeLimits(max_size=[10, 60, 30])
    found = find_clusters(blobs(grid(2)), KRange(), SearchPlan(), limits=limits)
    assert np.bincount(found.labels).tolist() == [10, 60, 30]


@pytest.mark.parametrize(
    ("limits", "allowed"),
    [
        (SizeLimits(balance=0), [4]),
        (SizeLimits(max_size=10.5), range(20, 25)),
        (SizeLimits(min_size=60), [2, 3]),
    ],
)
def test_k_is_chosen_among_those_that_the_limits_allow(limits, allowed):
    assert find_clusters(blobs(grid(4)), KRange(), SearchPlan(), limits=limits).k in allowed


@pytest.mark.parametrize(
    ("k", "given", "cause"),
    [
        (KRange(2, 5), {"limits": SizeLimits(max_size=10)}, "5 × 10 = 50, but there are 200 rows"),
        (KRange(), {"limits": SizeLimits(min_size=150)}, "2 × 150 = 300"),
        (KRange(2, 2), {"fixed": np.eye(3, 2)}, "3 `fixed_centroids`, but k is at most 2"),
    ],
)
def test_a_range_with_no_k_that_is_allowed_is_refused(k, given, cause):
    with pytest.raises(LimitsNotMet, match=cause):
        find_clusters(blobs(grid(4)), k, SearchPlan(), **given)
