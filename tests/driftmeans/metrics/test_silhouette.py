import numpy as np
import pytest
from sklearn.metrics import silhouette_samples

from driftmeans.kernels.control import Control
from driftmeans.metrics.silhouette import silhouette_sample, silhouettes
from tests.pipeline import blobs, grouped


def test_each_cluster_is_exact_on_small_data():
    centres = np.random.default_rng(0).random((30, 2)) * 40
    groups = grouped(blobs(centres, 100), centres)
    exact = silhouette_samples(groups.rows, groups.labels)
    found = silhouettes(groups, silhouette_sample(groups), Control())
    assert found == pytest.approx([exact[members].mean() for members in groups.members])


@pytest.mark.parametrize(("k", "width"), [(2, 1), (3, 2), (40, 2), (8, 30), (200, 80)])
def test_the_estimate_is_close_on_large_data(k, width):
    centres = np.random.default_rng(k).normal(size=(k, width)) * (k ** (1 / width))
    groups = grouped(blobs(centres, (9_000 if k == 40 else 5_400) // k), centres)
    drawn = silhouette_sample(groups)
    estimate = silhouettes(groups, drawn, Control()) @ groups.shares
    assert not drawn.whole
    assert estimate == pytest.approx(
        silhouette_samples(groups.rows, groups.labels).mean(), abs=0.02
    )


def test_the_sample_holds_every_cluster_and_stands_for_every_row():
    centres = [[0], [100], [200]]
    groups = grouped(blobs(centres, [50_000, 3, 1]), centres)
    drawn = silhouette_sample(groups)
    assert np.diff(drawn.starts)[1:].tolist() == [3, 1]
    assert np.bincount(drawn.labels, drawn.copies) == pytest.approx([50_000, 3, 1])


def test_the_sample_follows_the_weights():
    rows = np.tile([[0.0], [1.0], [10.0], [14.0]], (5_000, 1))
    weights = np.tile([9.0, 1.0, 1.0, 0.0], 5_000)
    groups = grouped(rows, [[0.1], [10]], weights)
    found = silhouettes(groups, silhouette_sample(groups), Control())
    assert found == pytest.approx([0.9 * 0.99 + 0.1 * 0.9, 1], abs=0.005)
