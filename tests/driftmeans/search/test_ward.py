import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage

from driftmeans.search.ward import merge_down


@pytest.mark.parametrize("seed", range(5))
def test_weights_merge_as_repeated_rows_do_in_scipy(seed):
    rng = np.random.default_rng(seed)
    centroids, masses = rng.normal(size=(30, 3)), rng.integers(1, 5, 30)
    left, costs = merge_down(centroids, masses, 1)
    heights = linkage(np.repeat(centroids, masses, axis=0), "ward")[-29:, 2]
    assert costs == pytest.approx(heights**2 / 2)
    assert left[0] == pytest.approx(np.average(centroids, axis=0, weights=masses))
