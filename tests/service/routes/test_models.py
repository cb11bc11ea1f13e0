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
        assert predicted == labels | {"outliers": [False] * 5}


def test_predict_names_a_missing_column(client, job):
    reply = client.post(job["links"]["predict"], json={"data": [{"a": 1}]})
    assert reply.status_code == 422
    assert "b" in reply.json()["detail"]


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


@pytest.mark.parametrize("change", [{"version": 2}, {"clusters": [0]}, {"job_id": "x"}])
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
