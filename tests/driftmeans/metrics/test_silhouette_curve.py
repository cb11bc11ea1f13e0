import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.control import Control
from driftmeans.metrics.silhouette_curve import silhouette_curve
from driftmeans.search.fitting import fit
from driftmeans.search.plan import SearchPlan
from tests.pipeline import grouped, noise


def curve(rows, ks, weights=None):
    centroids = [fit(rows, k, SearchPlan(effort="fast")).centroids for k in ks]
    clusterings = [grouped(rows, each, weights) for each in centroids]
    return silhouette_curve(clusterings, ChunkRunner(Control())), [c.labels for c in clusterings]


def test_small_data_is_exact_and_weights_count_as_repeated_rows():
    rows, weights = noise("log-normal", 150, 3), np.arange(150) % 4
    found, labels = curve(rows, [1, 2, 5, 20], weights.astype(float))
    repeated = np.repeat(rows, weights, axis=0)
    exact = [silhouette_score(repeated, np.repeat(each, weights)) for each in labels[1:]]
    assert found == pytest.approx([None, *exact])


@pytest.mark.parametrize("kind", ["normal", "correlated log-normal", "log-normal"])
def test_a_sample_is_close_to_the_exact_value(kind):
    rows = noise(kind, 4_000, 17)
    found, labels = curve(rows, [2, 3, 8])
    assert found == pytest.approx([silhouette_score(rows, each) for each in labels], abs=0.006)
