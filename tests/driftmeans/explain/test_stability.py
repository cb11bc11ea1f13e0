import numpy as np
import pytest
from sklearn.cluster import KMeans

from tests.pipeline import blobs, codes, grid, noise, run


def stabilities(outcome):
    return np.array([cluster.stability for cluster in outcome.report.clusters], float)


@pytest.mark.parametrize(
    ("centres", "sizes"),
    [
        (grid(1), 50),
        (grid(4), 50),
        (grid(8), 30),
        (grid(35), 30),
        (grid(150), 20),
        ([[0], [90]], [20_000, 15]),
    ],
    ids=["one", "four", "eight", "thirty-five", "in-regions", "tiny-far-cluster"],
)
def test_clear_clusters_are_very_stable(centres, sizes):
    outcome = run(blobs(centres, sizes), k=len(centres))
    assert stabilities(outcome).min() >= 0.85
    assert "unstable-clusters" not in codes(outcome)


def test_the_slices_of_a_round_blob_are_named_as_unreliable_and_a_real_group_is_not():
    outcome = run(blobs([[0] * 10, [20] * 10], [600, 60]), k=5)
    assert stabilities(outcome)[4] == 1
    (warning,) = [w for w in outcome.warnings if w.code == "unstable-clusters"]
    assert warning.message.startswith("Do not rely on clusters 0, 1, 2, 3:")


@pytest.mark.parametrize("small_cells", [0, 10**6], ids=["search", "small"])
@pytest.mark.parametrize(("kind", "k"), [("normal", 3), ("correlated", 4), ("uniform", 6)])
def test_it_agrees_with_a_plain_bootstrap(kind, k, small_cells, monkeypatch):
    monkeypatch.setattr("driftmeans.explain.small_refits.MOST_CELLS", small_cells)
    rows, rng = noise(kind, 400, 4), np.random.default_rng(1)
    outcome, overlaps = run(rows, k=k), []
    for seed in range(25):
        refit = KMeans(k, n_init=3, random_state=seed).fit(rng.choice(rows, len(rows)))
        ours, theirs = np.eye(k)[outcome.labels], np.eye(k)[refit.predict(rows)]
        shared = ours.T @ theirs
        overlaps.append((shared / (ours.sum(0)[:, None] + theirs.sum(0) - shared)).max(axis=1))
    assert stabilities(outcome).mean() == pytest.approx(np.mean(overlaps), abs=0.1)


def test_heavy_rows_count_as_many():
    rows = [[0], [1], [10], [11]]
    assert stabilities(run(rows, k=2, weights=[50] * 4)).tolist() == [1, 1]


def test_overlapping_clusters_that_many_rows_place_firmly_are_stable():
    """A few hundred of these rows would not show the groups."""
    outcome = run(blobs(2.6 * np.eye(12), 800), k=12, scale="none")
    assert stabilities(outcome).min() >= 0.85
    assert "unstable-clusters" not in codes(outcome)
