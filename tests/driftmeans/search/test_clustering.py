import subprocess
import sys

import numpy as np

from driftmeans.search.clustering import find_clusters
from driftmeans.search.k_range import KRange
from driftmeans.search.plan import SearchPlan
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
