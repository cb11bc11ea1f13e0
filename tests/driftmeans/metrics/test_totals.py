import numpy as np
import pytest

from driftmeans.metrics import agreement, distances
from driftmeans.metrics.totals import chunk_totals
from tests.pipeline import blobs, grid, grouped


def test_the_totals_of_chunks_add_up_to_those_of_all_rows():
    groups = grouped(blobs(grid(3)), grid(3), weights=np.arange(150) % 3 * 1.0)

    def of(span):
        rows, labels, copies = groups.rows[span], groups.labels[span], groups.copies[span]
        return chunk_totals(rows, labels, copies, groups.centroids)

    merged, whole = of(slice(70)) + of(slice(70, None)), of(slice(None))
    assert whole.sizes.tolist() == [50, 50, 50]
    for name, values in vars(whole).items():
        assert getattr(merged, name) == pytest.approx(values)


def test_chunks_change_no_agreement(monkeypatch):
    rng = np.random.default_rng(0)
    classes, labels, copies = rng.integers(-1, 40, 500), rng.integers(0, 5, 500), rng.random(500)
    whole = agreement.Agreement(classes, labels, k=5, copies=copies)
    monkeypatch.setattr(agreement, "CHUNK_ROWS", 37)
    chunked = agreement.Agreement(classes, labels, k=5, copies=copies)
    assert chunked.scores() == pytest.approx(whole.scores())
    assert chunked.counts.tolist() == whole.counts.tolist()


def test_a_large_cluster_keeps_its_quantiles_and_its_nearest_rows(monkeypatch):
    monkeypatch.setattr(distances, "MOST_KEPT", 5)
    monkeypatch.setattr(distances, "_BLOCK_ROWS", 16)
    rows = np.random.default_rng(0).permutation(101)[:, None] * 1.0
    (found,) = distances.cluster_distances(grouped(rows, [[0]]), nearest=3)
    assert found.ordered.tolist() == [0, 25, 50, 75, 100]
    assert rows[found.nearest, 0].tolist() == [0, 1, 2]
