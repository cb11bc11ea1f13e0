"""`Client` against the real service."""

import io
import signal
import threading
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from benchmarks.harness import eventually
from benchmarks.traffic import blobs, long_job
from driftmeans import Client, errors
from driftmeans.client import PredictionWarning

CUSTOMERS = Path(__file__).parents[3] / "examples/customers.csv"
ROWS = blobs(90, 3, 3).astype(float)


@pytest.fixture
def api(service):
    with Client(service.url) as client:
        yield client


def submit_long(api, seconds=300):
    request = long_job(seconds)
    return api.submit(request["content"], **request["params"])


def test_a_job_gives_what_the_routes_give(api, client):
    job = api.cluster(CUSTOMERS, k=4)
    links = job.document["links"]
    rows, centroids = client.get(links["labels"]).json(), client.get(links["centroids"]).json()

    assert (job.status, job.result["k"], job.options["k"]) == ("succeeded", 4, 4)
    assert (job.labels.tolist(), job.ids) == (rows["labels"], rows["ids"])
    assert job.distances.tolist() == rows["distances"]
    assert (job.features, job.clusters) == (centroids["features"], [0, 1, 2, 3])
    assert job.centroids.tolist() == centroids["centroids"]
    assert job.report == client.get(links["report"]).json()
    assert job.predict(CUSTOMERS).tolist() == rows["labels"]


@pytest.mark.parametrize(
    "read",
    [
        str,
        Path.read_bytes,
        pd.read_csv,
        lambda path: pd.read_csv(path, index_col="customer_id"),
        lambda path: pd.read_csv(path, dtype={"region": "category"}).set_axis(range(999, 799, -1)),
        pl.read_csv,
        lambda path: pl.read_csv(path).to_arrow(),
        lambda path: pl.read_csv(path).to_dicts(),
        lambda path: io.BytesIO(path.read_bytes()),
        lambda path: io.StringIO(path.read_text()),
    ],
)
def test_a_table_gives_the_same_labels_however_python_holds_it(api, read):
    expected = api.cluster(CUSTOMERS, k=4).labels
    job = api.cluster(read(CUSTOMERS), k=4)
    assert job.labels.tolist() == expected.tolist()
    assert job.predict(read(CUSTOMERS)).tolist() == expected.tolist()


@pytest.mark.parametrize(
    "rows", [ROWS.tolist(), list(ROWS), np.asfortranarray(ROWS), ROWS.astype(object)]
)
def test_a_matrix_gives_the_same_centroids_however_python_holds_it(api, rows):
    assert api.cluster(rows, k=3).centroids.tolist() == api.cluster(ROWS, k=3).centroids.tolist()


def test_a_masked_value_is_missing_and_a_row_without_values_has_no_label(api):
    job = api.cluster(np.ma.masked_greater([[0, 0], [1, 1], [99, 99], [2, 2]], 50), k=1)
    assert (job.labels.tolist(), job.centroids.tolist()) == ([0, 0, -1, 0], [[1, 1]])
    assert np.isnan(job.distances).tolist() == [False, False, True, False]


def test_a_pandas_column_may_mix_numbers_with_words(api):
    frame = pd.DataFrame({"size": [1, "n/a", 3.0, None], "weight": [1, 2, 3, 4]})
    assert api.cluster(frame, k=1).centroids.tolist() == [[2, 2.5]]
    assert frame["size"].tolist() == [1, "n/a", 3.0, None]


@pytest.mark.parametrize("series", [pd.Series, pl.Series, pa.array, np.array])
def test_one_column_is_data_too(api, series):
    assert api.cluster(series([1.0, 2.0, 9.5]), k=2).labels.tolist() == [0, 0, 1]


def test_options_may_be_numpy_and_pandas_values(api):
    frame = pd.DataFrame({"a": [0.0, 4.0], "b": [0.0, 8.0], "c, d": [5, 6]})
    job = api.cluster(
        frame, k=np.int64(1), features=frame.columns[::2], weights=np.array([3, 1]), ignore=None
    )
    assert (job.features, job.centroids.tolist()) == (["a", "c, d"], [[1, 5.25]])


def test_a_saved_model_predicts_and_can_be_copied(api):
    job = api.cluster(ROWS, k=3)
    model = job.save("from python")
    copy = api.model("copy from python").load(model.export())
    found = copy.predict_details(ROWS)
    assert found.labels.tolist() == job.labels.tolist()
    assert found.distances == pytest.approx(job.distances)
    assert {model.name, copy.name} <= {saved.name for saved in api.models()}
    model.delete()
    with pytest.raises(errors.NotFound):
        model.predict(ROWS)


def test_a_dataset_stands_for_its_data(api):
    dataset = api.upload(CUSTOMERS)
    job = api.cluster(dataset, k=4)
    assert job.predict(dataset).tolist() == api.cluster(CUSTOMERS, k=4).labels.tolist()
    with pytest.raises(errors.DatasetInUse):
        dataset.delete()
    job.delete()
    dataset.delete()


def test_jobs_are_found_again_across_pages(api):
    made = [api.cluster(ROWS, k=k).id for k in (1, 2, 3)]
    listed = api.jobs(status="succeeded", limit=2)
    assert [next(listed).id for _ in made] == made[::-1]
    assert api.job(made[1]).centroids.shape == (2, 3)


def test_downloads_are_saved_in_the_format_that_their_name_says(api, tmp_path):
    job = api.cluster(CUSTOMERS, k=4)
    for name, read in (("out.csv", pl.read_csv), ("out.parquet", pl.read_parquet)):
        assert read(job.download_table(tmp_path / name))["cluster"].to_list() == job.labels.tolist()
    assert "<svg" in job.download_report(tmp_path / "report.html").read_text()
    with pytest.raises(errors.InvalidOption, match="xlsx"):
        job.download_table(tmp_path / "out.pdf")
    assert {path.name for path in tmp_path.iterdir()} == {"out.csv", "out.parquet", "report.html"}


def test_a_refusal_and_a_failed_job_raise_the_services_own_error(api):
    with pytest.raises(errors.InvalidOption, match="Did you mean `k`") as refused:
        api.cluster(ROWS, n_clusters=3)
    assert refused.value.status == 422
    with pytest.raises(errors.InvalidData, match="2 distinct rows"):
        api.cluster([[0, 0], [0, 0], [1, 1], [1, 1]], k=3)


@pytest.mark.parametrize("data", [None, 7, np.array([["a", 1]], object)])
def test_what_cannot_be_sent_is_a_type_error(api, data):
    with pytest.raises(TypeError, match="data frame"):
        api.cluster(data)


def test_a_wait_can_time_out_and_a_canceled_job_has_no_result(api):
    job = submit_long(api)
    with pytest.raises(TimeoutError, match=job.id):
        job.wait(timeout=0.05)
    assert job.cancel().status == "canceled"
    with pytest.raises(errors.NoResult, match="canceled"):
        _ = job.labels


def test_ctrl_c_cancels_the_job(api, capsys, service):
    def interrupt():
        eventually(lambda: "%|" in capsys.readouterr().err)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    request = long_job()
    with pytest.raises(KeyboardInterrupt):
        Client(service.url, progress=True).cluster(request["content"], **request["params"])
    assert next(api.jobs()).status == "canceled"


@pytest.mark.parametrize("terminal", [True, False])
def test_the_progress_bar_shows_only_in_a_terminal(service, monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    submit_long(Client(service.url), seconds=0.4).wait()
    assert ("100%|" in screen.getvalue()) if terminal else not screen.getvalue()


def test_a_job_is_named_after_its_file_and_found_by_name_and_tag(api):
    assert api.cluster(CUSTOMERS, k=2).name == api.upload(CUSTOMERS).name == "customers.csv"
    assert next(api.datasets()).name == "customers.csv"
    job = api.cluster(ROWS, k=2, tags=["from python"])
    assert (job.name, job.tags) == (None, ["from python"])
    job.update(name="Spring, ½")
    assert [found.id for found in api.jobs(name="Spring, ½", tag="from python")] == [job.id]


def test_cluster_names_reach_the_report_and_predictions(api):
    job = api.cluster(ROWS, k=3)
    automatic = job.cluster_names
    assert job.update(cluster_names={np.int32(1): "Loyal"}).cluster_names == automatic | {
        1: "Loyal"
    }
    assert job.save("named").predict_details(ROWS).cluster_names == job.cluster_names
    assert job.update(cluster_names={1: None}).cluster_names == automatic


def test_predictions_warn_and_rank_the_nearest_clusters(api):
    job = api.cluster([[0, 0], [0, 0], [0, 0], [4, 3], [4, 3], [8, 6]], k=3)
    found = job.predict_details([[8, 6], [None, None]], top=2)
    assert found.nearest.tolist() == [[2, 1], [-1, -1]]
    assert found.nearest_distances[0].tolist() == [0, 5]
    with pytest.warns(PredictionWarning, match="x2"):
        assert job.predict([[8, None]]).tolist() == [2]


def test_a_model_has_revisions_to_use_and_to_go_back_to(api):
    jobs = [api.cluster(ROWS, k=k) for k in (2, 3)]
    model = [job.save("revised-by-client") for job in jobs][-1]
    assert [entry["job_id"] for entry in model.revisions()] == [job.id for job in jobs]
    assert model.predict(ROWS).tolist() == jobs[1].labels.tolist()
    assert (
        api.model("revised-by-client", revision=1).predict(ROWS).tolist() == jobs[0].labels.tolist()
    )
    assert model.roll_back(1).predict(ROWS).tolist() == jobs[0].labels.tolist()


def test_a_models_query_scores_a_table(api):
    job = api.cluster(CUSTOMERS, k=4)
    with duckdb.connect() as database:
        database.execute("CREATE SCHEMA crm")
        database.read_csv(CUSTOMERS).to_table("crm.people")
        scored = database.sql(job.save("scored").sql("people", schema="crm")).pl()
    assert scored["cluster"].to_list() == job.labels.tolist()


def test_a_share_link_opens_until_it_is_revoked(api, client):
    job = api.cluster(ROWS, k=3)
    link = job.share()
    assert job.cluster_names[0] in client.get(link).text
    job.unshare()
    assert client.get(link).status_code == 404


def test_a_dry_run_makes_no_job(api):
    newest = api.cluster(ROWS, k=1).id
    assert api.dry_run(CUSTOMERS)["columns"][0]["role"] == "identifier"
    assert next(api.jobs()).id == newest
