import threading

import numpy as np
import pytest
from sklearn import datasets, metrics

from driftmeans.errors import InvalidData
from driftmeans.kernels.control import Canceled, Control
from driftmeans.metrics import groups, silhouette, silhouette_curve, totals, valleys
from driftmeans.pipeline import warm_up
from driftmeans.search import ward
from tests.pipeline import blobs, codes, run


def test_iris_gives_the_known_answer():
    rows, classes = datasets.load_iris(return_X_y=True)
    outcome = run(rows, k=3, true_labels=classes.tolist())
    assert (outcome.result.clusters, outcome.result.sizes) == ([0, 1, 2], [62, 50, 38])
    assert outcome.result.metrics.model_dump() == pytest.approx(
        {
            "inertia": 78.85144143,
            "xie_beni": 0.16275501,
            "f_measure": 0.891775,
            "silhouette": metrics.silhouette_score(rows, outcome.labels),
            "davies_bouldin": metrics.davies_bouldin_score(rows, outcome.labels),
            "calinski_harabasz": metrics.calinski_harabasz_score(rows, outcome.labels),
            "adjusted_rand": metrics.adjusted_rand_score(classes, outcome.labels),
            "normalized_mutual_info": metrics.normalized_mutual_info_score(classes, outcome.labels),
        }
    )
    assert outcome.report.silhouette_sample_size == 150
    assert outcome.options.particles is not None


def test_centroids_are_in_the_datas_units_and_distances_in_the_scaled_space():
    rows = blobs([[0, 1000], [8, 1009]], [30, 20]) * [1, 50]
    outcome = run(rows, k=2, scale="standard")
    document = outcome.centroids
    assert document.centroids == pytest.approx(np.array([rows[:30].mean(0), rows[30:].mean(0)]))
    assert document.scaling.divisor == pytest.approx(rows.std(axis=0))
    gaps = (rows - np.array(document.centroids)[outcome.labels]) / document.scaling.divisor
    assert outcome.distances == pytest.approx(np.linalg.norm(gaps, axis=1))


def test_cosine_scores_are_those_of_the_unit_rows():
    rows = blobs([[5, 0, 1], [0, 5, 1]])
    outcome = run(rows, k=2, metric="cosine")
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    found = outcome.result.metrics
    assert found.davies_bouldin == pytest.approx(metrics.davies_bouldin_score(unit, outcome.labels))
    assert found.inertia == pytest.approx((outcome.distances**2).sum())


def test_a_dropped_row_keeps_its_place():
    outcome = run([[0], [1], [None], [10], [11]], k=2, missing="drop")
    assert outcome.labels.tolist() == [0, 0, -1, 1, 1]
    assert np.isnan(outcome.distances).tolist() == [False, False, True, False, False]
    assert outcome.result.rows == 5


def test_starting_centroids_settle_k():
    assert run([[0], [1], [10], [11], [20]], init_centroids=[[0], [9], [22]]).result.k == 3


@pytest.mark.parametrize("options", [{"k": 3}, {"k_min": 3}])
def test_too_few_distinct_rows_are_refused(options):
    with pytest.raises(InvalidData, match="distinct rows"):
        run([[3, 1], [3, 1], [8, 2], [8, 2]], **options)


@pytest.mark.parametrize("stage", ["preparing", "choosing_k", "searching", "scoring"])
def test_cancel_is_noticed_in_the_stage_where_it_comes(stage):
    cancel, stages = threading.Event(), []

    def on_stage(name):
        stages.append(name)
        if name == stage:
            cancel.set()

    with pytest.raises(Canceled):
        run(blobs([[0], [9]]), control=Control(cancel=cancel), on_stage=on_stage)
    assert stages[-1] == stage


@pytest.mark.parametrize("k", [20, "auto"])
def test_running_out_of_time_still_labels_every_row(k):
    outcome = run(blobs([[0, 0]], 3_000), k=k, control=Control(time_limit=1e-9))
    assert outcome.result.stop_reason == "time_limit"
    assert "time-limit" in codes(outcome)
    assert sum(outcome.result.sizes) == 3_000


def test_scores_that_the_time_limit_leaves_out_are_null_and_named(monkeypatch):
    monkeypatch.setattr("driftmeans.pipeline.assessment.GRACE_SECONDS", 0)
    outcome = run(blobs([[0, 0]], 1_000), k=100, control=Control(time_limit=0))
    found, message = outcome.result.metrics, outcome.warnings[-1].message
    assert (found.silhouette, found.davies_bouldin, found.xie_beni) == (None, None, None)
    assert {cluster.stability for cluster in outcome.report.clusters} == {None}
    assert "no time for `stability`, `silhouette`, `davies_bouldin`, `xie_beni`" in message
    assert found.inertia == pytest.approx((outcome.distances**2).sum())


def test_thousands_of_clusters_are_listed_briefly_when_the_time_is_up(monkeypatch):
    monkeypatch.setattr("driftmeans.pipeline.assessment.GRACE_SECONDS", 0)
    outcome = run(blobs([[0, 0]], 3_000), k=1_200, control=Control(time_limit=0))
    assert "`distinguishing_features`, `nearest_rows`" in outcome.warnings[-1].message
    assert not any(cluster.nearest_rows for cluster in outcome.report.clusters)
    assert sum(cluster.size for cluster in outcome.report.clusters) == 3_000


def test_threads_change_no_byte():
    rows = blobs(np.eye(4, 12) * 4, 5_000)
    outcomes = [run(rows, control=Control(threads=threads)) for threads in (1, 2, 8)]
    assert len({(o.report.model_dump_json(), o.model.model_dump_json()) for o in outcomes}) == 1


def test_no_job_compiles_a_kernel_after_the_warm_up():
    def signatures():
        modules = (groups, silhouette, silhouette_curve, totals, valleys, ward)
        kernels = [kernel for module in modules for kernel in vars(module).values()]
        return [list(k.signatures) for k in kernels if hasattr(k, "py_func") and k.stats.cache_path]

    warm_up()
    before, rows = signatures(), blobs([[1, 0], [9, 9]], 5_000)
    run(rows, weights=[0.5, 2] * 5_000, metric="cosine")
    run(rows[:, :1], k=1)
    assert signatures() == before
