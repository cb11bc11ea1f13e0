import io
import sqlite3
from contextlib import closing

import polars as pl
import pytest

from benchmarks.traffic import finish, long_job, small_job, start, submit

CSV = b"id,a,b\nr1,0,1\nr2,0,2\nr3,1,1\nr4,9,9\nr5,8,9\n"


@pytest.fixture
def job(service):
    return service.run(content=CSV, params={"k": 2})


def test_predicting_the_training_rows_gives_the_labels(client, job):
    labels = client.get(job["links"]["labels"]).json()
    dataset_id = client.post("/v1/datasets", content=CSV).json()["id"]
    for request in (
        {"content": CSV},
        {"files": {"file": CSV}},
        {"json": {"dataset_id": dataset_id}},
    ):
        predicted = client.post(job["links"]["predict"], **request).json()
        assert predicted.pop("cluster_names").keys() == {"0", "1"}
        assert predicted == labels | {"outliers": [False] * 5, "warnings": []}


def test_predict_names_a_missing_column(client, job):
    reply = client.post(job["links"]["predict"], json={"data": [{"a": 1}]})
    assert reply.status_code == 422
    assert "b" in reply.json()["detail"]


def test_top_gives_the_nearest_clusters(client, job):
    rows = {"data": [{"a": 0, "b": 1}, {"a": 9, "b": 9}, {"a": None, "b": None}], "top": 5}
    found = client.post(job["links"]["predict"], json=rows).json()
    assert found["nearest"] == [[0, 1], [1, 0], [None, None]]
    near, far = found["nearest_distances"][0]
    assert found["distances"][0] == near < far
    assert client.post(f"{job['links']['predict']}?format=npy", json=rows).status_code == 422


def test_a_prediction_in_many_batches_counts_and_numbers_all_rows(client, job):
    rows = b"id,a,b\n" + b"1,0,\n" * 100_000 + b"2.5,9,\n"
    path = f"{job['links']['predict']}?top=2"
    found = client.post(path, content=rows).json()
    assert (len(found["nearest"]), found["labels"][-1]) == (100_001, 1)
    [warning] = found["warnings"]
    assert "'b'" in warning["message"]
    reply = client.post(f"{path}&format=parquet", content=rows)
    assert reply.headers["driftmeans-warnings"] == warning["code"]
    assert pl.read_parquet(io.BytesIO(reply.content))["nearest_2"][-2:].to_list() == [1, 0]
    assert "Row 100002" in client.post(path, content=rows + b"3,1e300,1\n").json()["detail"]


def test_every_put_is_a_revision_that_can_be_used_and_restored(service, client, job):
    path, other = "/v1/models/revised", service.run(content=CSV, params={"k": 3})
    first = client.put(path, json={"job_id": job["id"]}).json()
    exported = client.get(path).json()
    second = client.put(path, json={"job_id": other["id"]}).json()
    assert client.get(f"{path}/revisions").json()["revisions"] == [first, second]
    assert [(entry["revision"], entry["job_id"]) for entry in (first, second)] == [
        (1, job["id"]),
        (2, other["id"]),
    ]

    def clusters(**params):
        return len(set(client.post(f"{path}/predict", content=CSV, params=params).json()["labels"]))

    assert (clusters(), clusters(revision=1)) == (3, 2)
    assert client.get(path, params={"revision": 1}).json() == exported
    third = client.put(path, json={"revision": 1}).json()
    assert (third["revision"], third["restored_from"], third["job_id"]) == (3, 1, job["id"])
    assert (clusters(), clusters(revision=2)) == (2, 3)

    assert client.put(path, json={"revision": 9}).status_code == 404
    assert "`revision`" in client.get(path, params={"version": 1}).json()["detail"]
    assert client.delete(path, params={"revision": 3}).status_code == 422
    assert client.delete(path, params={"revision": 1}).status_code == 204
    assert client.get(path, params={"revision": 1}).status_code == 404
    assert client.get(path).json() == exported


def test_deleting_a_model_erases_all_its_revisions(service, client, job):
    with service.redis() as redis:
        before = set(redis.keys("dm:blob:*"))
        for _ in range(3):
            client.put("/v1/models/passing", json={"job_id": job["id"]})
        client.delete("/v1/models/passing")
        assert set(redis.keys("dm:blob:*")) <= before
    assert client.get("/v1/models/passing/revisions").status_code == 404
    assert client.put("/v1/models/passing", json={"job_id": job["id"]}).json()["revision"] == 1


def test_a_model_exports_as_sql_that_gives_its_labels(client, job):
    path = "/v1/models/as sql"
    client.put(path, json={"job_id": job["id"]})
    query = {"format": "sql", "dialect": "sqlite", "table": "my rows", "schema": "main"}
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute('CREATE TABLE "my rows" (id, a, b)')
        database.executemany('INSERT INTO "my rows" VALUES (?, ?, ?)', pl.read_csv(CSV).rows())
        rows = database.execute(client.get(path, params=query).text).fetchall()
    assert [row[3] for row in sorted(rows)] == client.get(job["links"]["labels"]).json()["labels"]
    assert "`table`" in client.get(path, params={"format": "sql"}).json()["detail"]
    assert "format=sql" in client.get(path, params={"dialect": "sqlite"}).json()["detail"]


def test_a_model_outlives_its_job_and_survives_export(client, job):
    row = {"data": [{"b": 9, "extra": "x", "a": 8}]}
    expected = client.post(job["links"]["predict"], json=row).json()
    assert client.put("/v1/models/kept", json={"job_id": job["id"]}).status_code == 201
    assert client.put("/v1/models/kept", json={"job_id": job["id"]}).status_code == 200
    client.delete(job["links"]["self"])
    assert client.post(job["links"]["predict"], json=row).status_code == 404

    client.put("/v1/models/copy", content=client.get("/v1/models/kept").content).raise_for_status()
    assert {"copy", "kept"} <= {
        model["name"] for model in client.get("/v1/models").json()["models"]
    }
    for path in ("/v1/models/kept", "/v1/models/copy"):
        assert client.post(f"{path}/predict", json=row).json() == expected
        assert client.delete(path).status_code == 204
        assert client.post(f"{path}/predict", json=row).status_code == 404


@pytest.mark.parametrize("change", [{"version": 99}, {"clusters": [0]}, {"job_id": "x"}])
def test_a_damaged_model_replaces_nothing(client, job, change):
    client.put("/v1/models/sound", json={"job_id": job["id"]})
    exported = client.get("/v1/models/sound").json()
    reply = client.put("/v1/models/sound", json=exported | change)
    assert reply.json()["type"] == "urn:driftmeans:invalid-model"
    assert client.get("/v1/models/sound").json() == exported


def test_match_takes_a_job_or_a_model(service, client, job):
    client.put("/v1/models/yesterday", json={"job_id": job["id"]})
    grown = CSV + b"r6,9,8\nr7,8,8\n"
    assert service.run(content=grown, params={"k": 2})["result"]["sizes"] == [4, 3]
    for reference in (job["id"], "yesterday"):
        matched = service.run(content=grown, params={"k": 2, "match": reference})
        assert matched["result"]["sizes"] == [3, 4]
    assert client.post("/v1/jobs", **small_job(match="nobody")).status_code == 422


def test_match_uses_the_reference_as_it_was_at_submission(service, client):
    reference = service.run(**long_job(0.1))
    blocker = start(service, long_job())
    path = submit(service, long_job(0.1, match=reference["id"]))
    client.delete(reference["links"]["self"])
    client.delete(blocker)
    report = client.get(finish(service, path)["links"]["report"]).json()
    assert len(report["drift"]["clusters"]) == 4
