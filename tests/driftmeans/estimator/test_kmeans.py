"""`KMeans` as scikit-learn's users expect it, and beside a job."""

import pickle
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.traffic import blobs
from driftmeans import Client, KMeans
from driftmeans.options.search import SearchOptions

ROWS = blobs(600, 5, 12, spread=3).astype(float)
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(ROWS))


def with_value(value):
    rows = ROWS.copy()
    rows[7, 2] = value
    return rows


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_scikit_learns_own_checks():
    excused = "scikit-learn's KMeans is excused too: random starts follow the rows' order"
    results = check_estimator(
        KMeans(n_clusters=2),
        expected_failed_checks={"check_sample_weight_equivalence_on_dense_data": excused},
    )
    assert sum(result["status"] == "passed" for result in results) > 50


def test_it_takes_every_search_option_of_a_job():
    assert SearchOptions.model_fields.keys() - KMeans().get_params().keys() == {"seed"}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "options",
    [
        {"k": 20, "seed": 3},
        {"k": 20, "effort": "fast", "weights": WEIGHTS},
        {"k": 9, "metric": "cosine"},
        {"k": 9, "metric": "cosine", "init_centroids": ROWS[:9], "algorithm": "kmeans"},
        {"k": 5, "variant": "classic", "algorithm": "pso-kmeans", "iterations": 5, "c1": 1.2},
        {"k": 5, "objective": "xie_beni"},
        {"k": "auto"},
        {"k": "auto", "k_min": 3, "k_max": 6},
    ],
    ids=lambda options: " ".join(options),
)
def test_it_gives_the_labels_of_a_job_with_the_same_options(service, options, dtype):
    rows = ROWS.astype(dtype)
    rows[50] = 0
    job = Client(service.url).cluster(rows, **options)
    names = {"k": "n_clusters", "seed": "random_state"}
    parameters = {names.get(name, name): value for name, value in options.items()}
    weights = parameters.pop("weights", None)
    model = KMeans(**parameters).fit(rows, sample_weight=weights)

    assert model.labels_.tolist() == job.labels.tolist() == model.predict(rows).tolist()
    assert model.cluster_centers_ == pytest.approx(job.centroids, abs=1e-5)
    assert model.inertia_ == pytest.approx(job.result["metrics"]["inertia"])
    assert model.score(rows, sample_weight=weights) == pytest.approx(-model.inertia_)


def test_it_works_in_a_pipeline_under_a_grid_search():
    rows, grid = blobs(300, 4, 3), {"kmeans__n_clusters": np.arange(1, 4)}
    search = GridSearchCV(make_pipeline(StandardScaler(), KMeans()), grid, n_jobs=2).fit(rows)
    assert search.best_params_ == {"kmeans__n_clusters": 3}
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    assert copy.predict(rows).tolist() == search.best_estimator_[-1].labels_.tolist()


@pytest.mark.parametrize("library", [pd, pl])
def test_it_takes_and_gives_data_frames(library):
    frame = library.DataFrame(dict(zip("abcde", ROWS.T, strict=True)))
    model = KMeans(2).set_output(transform=library.__name__).fit(frame)
    assert model.labels_.tolist() == KMeans(2).fit_predict(ROWS).tolist()
    assert list(model.transform(frame).columns) == ["kmeans0", "kmeans1"]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("edcba")])


def test_distances_are_right_far_from_zero_and_the_data_is_left_alone():
    rows = ROWS + 1e9
    rows.flags.writeable = False
    model = KMeans(6).fit(rows)
    assert model.transform(rows) == pytest.approx(cdist(rows, model.cluster_centers_), rel=1e-9)
    assert np.diag(model.transform(model.cluster_centers_)).tolist() == [0] * 6


def test_a_row_midway_between_two_centroids_is_predicted_as_it_was_fitted():
    rows, weights = np.array([[0.0], [2], [2], [2], [1]]), [1, 1, 1, 1, 0]
    for start in ([[0], [2]], [[2], [0]]):
        model = KMeans(2, algorithm="kmeans", init_centroids=start).fit(rows, None, weights)
        assert model.predict(rows).tolist() == model.labels_.tolist()


def test_with_cosine_a_row_of_zeros_has_no_label():
    model = KMeans(2, metric="cosine").fit([[5, 0], [0, 0], [1, 0], [0, 3]])
    assert model.labels_.tolist() == [0, -1, 0, 1]
    assert model.predict([[0, 0]]).tolist() == [-1]
    assert np.isnan(model.transform([[0, 0]])).tolist() == [[True, True]]


@pytest.mark.parametrize(
    ("parameters", "rows", "weights", "message"),
    [
        ({}, with_value(np.nan), None, "NaN, at row 7, column 2"),
        ({"metric": "cosine"}, with_value(-np.inf), None, "infinity, at row 7, column 2"),
        ({}, with_value(1e200), None, "too large"),
        ({}, ROWS * 1e-200, None, "too small"),
        ({}, np.ma.masked_less(ROWS, 0), None, "masked"),
        ({}, ROWS[:, 0], None, "Expected 2D array"),
        ({}, ROWS[:0], None, "0 sample"),
        ({}, ROWS[:3], None, "n_samples=3 should be >= n_clusters=8"),
        ({}, np.ones((20, 2)), None, "only 1 distinct rows"),
        ({}, [["a", "b"]] * 9, None, "could not convert string"),
        ({}, sparse.csr_array(ROWS), None, "dense data is required"),
        ({}, ROWS, WEIGHTS[1:], "X has 600 rows"),
        ({}, ROWS, -WEIGHTS, "Negative"),
        ({}, ROWS, WEIGHTS * np.nan, "NaN"),
        ({}, ROWS, WEIGHTS * 1e-200, "overflow or vanish"),
        ({"metric": "cosine", "n_clusters": 1}, [[0, 0], [1, 1]], [1, 0], "only 0 distinct rows"),
        ({"n_clusters": 0}, ROWS, None, "n_clusters=0: "),
        ({"n_clusters": 2.5}, ROWS, None, "n_clusters=2.5: "),
        ({"n_clusters": None}, ROWS, None, "n_clusters=None: "),
        ({"n_clusters": "auto", "k_min": 9, "k_max": 3}, ROWS, None, "k_min"),
        ({"effort": "hard"}, ROWS, None, "'fast', 'balanced' or 'thorough'"),
        ({"random_state": -1}, ROWS, None, "random_state=-1: "),
        ({"balance": -1}, ROWS, None, "balance=-1: "),
        ({"max_size": 10}, ROWS, None, "600 rows"),
        ({"min_size": [1, 2]}, ROWS, None, "lists 2 sizes"),
        ({"fixed_centroids": ROWS[:9]}, ROWS, None, "9 rows, more than n_clusters=8"),
        ({"fixed_centroids": ROWS[:2, :4]}, ROWS, None, "4 features, but X has 5"),
        ({"n_threads": 0}, ROWS, None, "n_threads"),
        ({"init_centroids": ROWS[:3]}, ROWS, None, "3 rows, but n_clusters=8"),
        ({"init_centroids": ROWS[:8, :2]}, ROWS, None, "2 features, but X has 5"),
        ({"init_centroids": with_value(np.nan)[:8]}, ROWS, None, "init_centroids contains NaN"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_and_leaves_the_estimator_unfitted(parameters, rows, weights, message):
    model = KMeans().fit(ROWS).set_params(**parameters)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(rows, sample_weight=weights)
    with pytest.raises(NotFittedError):
        model.predict(ROWS)


@pytest.mark.parametrize("weights", [None, WEIGHTS + 1])
def test_size_limits_hold_and_predict_keeps_their_borders(weights):
    quotas = np.array([50, 100, 150, 300])
    model = KMeans(4, min_size=quotas, max_size=tuple(quotas), fixed_centroids=ROWS[:1])
    labels = model.fit_predict(ROWS, sample_weight=weights)
    assert np.bincount(labels).tolist() == quotas.tolist()
    assert model.cluster_centers_[0].tolist() == ROWS[0].tolist()
    assert model.predict(ROWS, sample_weight=weights).tolist() == labels.tolist()


def test_size_limits_can_apply_to_sums():
    loads = np.bincount(KMeans(5, balance=0.02).fit(ROWS, sizes=WEIGHTS).labels_, WEIGHTS)
    assert loads == pytest.approx(WEIGHTS.sum() / 5, rel=0.02)
    with pytest.raises(ValueError, match="needs a limit"):
        KMeans(5).fit(ROWS, sizes=WEIGHTS)


def test_centroids_that_the_caller_replaced_are_checked_and_used():
    model = KMeans(2).fit([[0.0], [0], [9]])
    model.cluster_centers_ = [[9], [0]]
    assert model.predict([[8]]).tolist() == [0]
    model.cluster_centers_ = np.zeros((2, 40))
    with pytest.raises(ValueError, match="40 features"):
        model.predict([[8]])


def test_a_time_limit_that_strikes_is_a_warning():
    with pytest.warns(ConvergenceWarning, match="time_limit"):
        model = KMeans(algorithm="kmeans", restarts=1_000_000, time_limit=0.05).fit(ROWS)
    assert model.labels_.tolist() == cdist(ROWS, model.cluster_centers_).argmin(axis=1).tolist()


def test_ctrl_c_stops_a_fit_and_the_next_one_works():
    script = """
import numpy as np
from driftmeans import KMeans
rows = np.random.default_rng(0).random((5000, 8))
before = KMeans().fit(rows).inertia_
try:
    print("fitting", flush=True)
    KMeans(50, algorithm="kmeans", restarts=1_000_000).fit(rows)
except KeyboardInterrupt:
    print("stopped", KMeans().fit(rows).inertia_ == before)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"fitting\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == b"stopped True\n"
        finally:
            process.kill()
