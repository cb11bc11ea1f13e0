import numpy as np
import pytest
from sklearn import datasets

from tests.pipeline import blobs, codes, run


def grid(k):
    return [[12 * (i % 5), 12 * (i // 5)] for i in range(k)]


@pytest.mark.parametrize(
    ("centres", "sizes"),
    [
        (grid(2), 100),
        (grid(7), 60),
        (grid(9), 3_000),
        ([[0], [10], [25], [33]], 200),
        (np.eye(6, 60) * 9, [200, 150, 100, 60, 40, 30]),
        ([[0, 0], [8, 0], [300, 0], [300, 8]], 100),
        ([[0, 0], [15, 0], [0, 900]], [20_000, 10_000, 8]),
    ],
    ids=["two", "seven", "large", "one-feature", "wide", "pairs-far-apart", "tiny-far-cluster"],
)
def test_the_true_k_is_found(centres, sizes):
    outcome = run(blobs(centres, sizes))
    assert outcome.result.k == outcome.options.k == len(centres)
    assert not codes(outcome) & {"weak-structure", "k-at-maximum"}


@pytest.mark.parametrize(("load", "k"), [(datasets.load_wine, 3), (datasets.load_breast_cancer, 2)])
def test_real_data(load, k):
    assert run(load().data, scale="standard").result.k == k


def test_the_curve_is_whole_and_the_result_is_that_of_the_chosen_k():
    rows = blobs(grid(5))
    chosen, asked = run(rows, k_min=3, k_max=8), run(rows, k=5)
    curve = {point.k: point.model_dump(exclude={"k"}) for point in chosen.report.k_curve}
    assert list(curve) == [3, 4, 5, 6, 7, 8]
    assert curve[5] == pytest.approx(asked.result.metrics.model_dump(exclude_none=True))
    assert chosen.model == asked.model
    assert asked.report.k_curve is None


def test_the_curve_of_a_sample_speaks_for_all_rows():
    outcome = run(blobs(grid(4), 5_000), weights=[0.5] * 20_000)
    assert outcome.report.k_curve[2].inertia == pytest.approx(outcome.result.metrics.inertia, 0.1)


@pytest.mark.parametrize("k", [10, 20])
def test_a_choice_at_k_max_is_pointed_out(k):
    outcome = run(blobs(grid(k)))
    assert outcome.result.k == 10
    assert "k-at-maximum" in codes(outcome)


@pytest.mark.parametrize("width", [1, 2, 3, 20])
@pytest.mark.parametrize("kind", ["normal", "uniform"])
def test_noise_is_called_weak(kind, width):
    rows = getattr(np.random.default_rng(0), kind)(size=(600, width))
    assert "weak-structure" in codes(run(rows))


def test_one_cluster_is_chosen_only_if_allowed_and_nothing_better_shows():
    assert run(blobs([[0, 0]], 400), k_min=1).result.k == 1
    assert run(blobs(grid(3)), k_min=1).result.k == 3


@pytest.mark.parametrize(
    ("rows", "k"),
    [([[0], [5]], 2), ([[0, 1], [0, 2], [9, 9]], 2), ([[1], [5], [9]] * 20, 3)],
)
def test_few_distinct_rows_shorten_the_sweep(rows, k):
    assert run(rows).result.k == k
