import numpy as np
import pytest
from sklearn import datasets

from driftmeans.kernels.control import Control
from driftmeans.search import choosing_k
from driftmeans.search.k_curve import CurveFitter
from tests.pipeline import NOISES, blobs, codes, grid, noise, run


@pytest.mark.parametrize(
    ("centres", "sizes"),
    [
        (grid(2), 100),
        (grid(7), 60),
        (grid(9), 3_000),
        (grid(11), 40),
        (grid(35), 20),
        (grid(50), 300),
        (np.random.default_rng(0).uniform(-10, 10, (23, 12)), np.arange(23) * 4 + 15),
        ([[0], [10], [25], [33]], 200),
        (np.eye(6, 60) * 9, [200, 150, 100, 60, 40, 30]),
        ([[0, 0], [8, 0], [300, 0], [300, 8]], 100),
        ([[0, 0], [15, 0], [0, 900]], [20_000, 10_000, 8]),
    ],
    ids=[
        *("two", "seven", "large", "eleven", "thirty-five", "fifty", "many-and-uneven"),
        *("one-feature", "wide", "pairs-far-apart", "tiny-far-cluster"),
    ],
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
    outcome = run(blobs(grid(k)), k_max=10)
    assert outcome.result.k == 10
    assert "k-at-maximum" in codes(outcome)


def test_a_wide_range_does_not_lead_to_slices_of_a_few_rows():
    assert run(blobs([[0, 0], [3, 0]], 150), k_max=100).result.k <= 10


def test_k_min_may_lie_past_the_usual_range():
    assert run(blobs(grid(30), 20), k_min=15).result.k == 30


def test_the_seed_has_no_say_in_k():
    rows = noise("correlated log-normal", 4_000, 6)
    curves = [run(rows, scale="standard", seed=seed).report.k_curve for seed in range(3)]
    assert curves[0] == curves[1] == curves[2]


@pytest.mark.parametrize("width", [1, 2, 5, 20])
@pytest.mark.parametrize("kind", NOISES)
def test_noise_is_one_cluster_if_that_is_allowed_and_is_called_weak_otherwise(kind, width):
    rows = noise(kind, 1_000, width)
    assert run(rows, scale="standard", k_min=1).result.k == 1
    outcome = run(rows, scale="standard")
    assert outcome.result.k <= 10
    assert "weak-structure" in codes(outcome)


def test_groups_are_found_although_one_cluster_is_allowed():
    assert run(blobs(grid(3)), k_min=1).result.k == 3


def test_cutting_off_a_tail_does_not_win():
    rows = np.exp(0.9 * noise("correlated", 3_000, 3))
    outcome = run(rows, scale="standard")
    assert max(run(rows, scale="standard", k=2).result.sizes) > 0.9 * 3_000
    assert max(outcome.result.sizes) <= 0.8 * 3_000


@pytest.mark.parametrize("sizes", [[970, 30], [5_000, 8], [60, 4]])
def test_a_large_group_and_a_small_far_one_are_those_two(sizes):
    outcome = run(blobs([[0, 0], [18, 18]], sizes))
    assert outcome.result.sizes == sizes
    assert "weak-structure" not in codes(outcome)


@pytest.mark.parametrize("seed", range(3))
def test_a_few_far_rows_that_are_spread_out_are_a_group_too(seed):
    rows = np.vstack([blobs([[0] * 3], 1_000, seed=seed), blobs([[1e3] * 3], 5, 200, seed)])
    outcome = run(rows, scale="standard")
    assert outcome.result.sizes == [1_000, 5]
    assert "weak-structure" not in codes(outcome)


def test_a_large_cluster_that_holds_separate_groups_is_split():
    outcome = run(
        blobs([[0] * 8, [5.5] + [0] * 7, [0, 5.5] + [0] * 6, [60] * 8], [280] * 3 + [160]),
        scale="none",
    )
    assert outcome.result.k == 4


def test_small_groups_beside_large_ones_are_told_apart():
    centres = [[0, 0], [12, 0], [6, 12], [60, 0], [68, 0], [60, 8], [68, 8]]
    assert run(blobs(centres, [2_000] * 3 + [50] * 4), scale="none").result.k == 7


@pytest.mark.parametrize("kind", ["normal", "uniform"])
def test_one_mass_is_cut_into_at_most_six_slices(kind):
    assert run(noise(kind, 1_000, 1)).result.k <= 6


def test_combinations_of_a_few_flags_do_not_call_for_a_large_k():
    assert run(np.random.default_rng(0).integers(0, 2, (2_000, 5))).result.k <= 10


def test_a_choice_that_is_cut_short_is_the_best_of_the_values_tried(monkeypatch):
    candidates = CurveFitter.candidates

    def run_out_after_one(self, *args):
        found = candidates(self, *args)
        self._runner.control.time_limit = 0
        return found

    monkeypatch.setattr(CurveFitter, "candidates", run_out_after_one)
    outcome = run(blobs(grid(8), 200), k_max=800)
    assert (outcome.result.k, outcome.result.stop_reason) == (8, "time_limit")
    assert [point.k for point in outcome.report.k_curve] == list(range(2, 2 + choosing_k.RUN))
    assert "from 2 to 13, were tried" in outcome.warnings[-1].message


def test_with_no_time_at_all_k_is_not_called_a_choice():
    outcome = run(blobs(grid(8), 200), k_max=800, control=Control(time_limit=0))
    assert (outcome.result.k, outcome.report.k_curve, outcome.report.k_alternatives) == (2, [], [])
    assert "k was not chosen" in outcome.warnings[-1].message


def test_a_range_of_several_runs_has_every_k():
    curve = run(blobs(grid(14), 200), k_max=80).report.k_curve
    assert [point.k for point in curve] == list(range(2, 81))
    assert max(curve, key=lambda point: point.silhouette).k == 14


@pytest.mark.parametrize(
    ("rows", "k"),
    [([[0], [5]], 2), ([[0, 1], [0, 2], [9, 9]], 2), ([[1], [5], [9]] * 20, 3)],
)
def test_few_distinct_rows_shorten_the_curve(rows, k):
    assert run(rows).result.k == k
