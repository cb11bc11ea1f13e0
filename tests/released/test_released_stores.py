"""What a released version stored opens whole. `make_store.py` records each folder here.

`format_1` was made by commit d51b7e3. Never record a folder again: add one for a new format.
"""

import io
import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from benchmarks.harness import Service

FOLDER = Path(__file__).parent / "format_1"
SAID = json.loads((FOLDER / "replies.json").read_text())


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    data = shutil.copytree(FOLDER / "data", tmp_path_factory.mktemp("released") / "data")
    with Service(data) as service:
        yield service.client


def assert_holds(now, then, place="reply"):
    """A reply may have gained fields, but all that it said before must still be there."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert name in now, f"{place} has lost {name}"
            assert_holds(now[name], value, f"{place}.{name}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for index, value in enumerate(then):
            assert_holds(now[index], value, f"{place}[{index}]")
    else:
        assert now == (pytest.approx(then, rel=1e-9) if isinstance(then, float) else then), place


def read(client, path):
    return client.get(path).raise_for_status()


def rows_of(entry):
    request = entry["request"]
    return (FOLDER / request.get("predict_file", request["file"])).read_bytes()


@pytest.mark.parametrize("name", SAID["finished"])
def test_a_finished_job_gives_all_its_results(client, name):
    entry = SAID["finished"][name]
    links = entry["job"]["links"]
    assert_holds(read(client, links["self"]).json(), entry["job"])
    for result in ("labels", "centroids", "report"):
        assert_holds(read(client, links[result]).json(), entry[result], result)
    table = pl.read_csv(io.BytesIO(read(client, links["table"]).content))
    assert_holds(table.to_dict(as_series=False), entry["table"], "table")
    assert entry["report"]["clusters"][0]["description"] in read(client, links["page"]).text


@pytest.mark.parametrize("name", SAID["finished"])
def test_a_finished_job_predicts_the_same_labels(client, name):
    entry = SAID["finished"][name]
    reply = client.post(entry["job"]["links"]["predict"], content=rows_of(entry))
    assert_holds(reply.raise_for_status().json(), entry["predict"])


@pytest.mark.parametrize("status", ["failed", "canceled"])
def test_a_job_without_a_result_reads_as_it_did(client, status):
    assert SAID[status]["status"] == status
    assert_holds(read(client, SAID[status]["links"]["self"]).json(), SAID[status])


@pytest.mark.parametrize("name", SAID["queued"])
def test_a_queued_job_runs_as_it_was_asked(client, name):
    entry = SAID["queued"][name]
    links = entry["job"]["links"]
    job = read(client, f"{links['self']}?wait=200").json()
    assert job["status"] == "succeeded"
    assert job["result"]["features"] == entry["result"]["features"]
    inertia = entry["result"]["metrics"]["inertia"]
    if name == "large":  # Twelve clusters in three blobs: another CPU may find another optimum.
        assert job["result"]["metrics"]["inertia"] == pytest.approx(inertia, rel=0.02)
    else:
        assert job["result"]["metrics"]["inertia"] == pytest.approx(inertia)
        assert read(client, links["labels"]).json()["labels"] == entry["labels"]


def test_every_job_is_listed(client):
    entries = [*SAID["finished"].values(), *SAID["queued"].values()]
    stored = [entry["job"] for entry in entries] + [SAID["failed"], SAID["canceled"]]
    listed = {job["id"] for job in read(client, "/v1/jobs").json()["jobs"]}
    assert {job["id"] for job in stored} <= listed


def test_the_dataset_serves_new_jobs_and_predictions(client):
    dataset, entry = SAID["dataset"], SAID["finished"]["dataset"]
    unchanging = {name: value for name, value in dataset.items() if name != "expires_at"}
    assert_holds(read(client, f"/v1/datasets/{dataset['id']}").json(), unchanging)
    predicted = client.post(entry["job"]["links"]["predict"], json={"dataset_id": dataset["id"]})
    assert predicted.json()["labels"] == entry["labels"]["labels"]

    request = {"dataset_id": dataset["id"], "k": 3, "scale": "standard", "wait": 200}
    job = client.post("/v1/jobs", json=request).json()
    labels = read(client, job["links"]["labels"]).json()["labels"]
    assert labels == SAID["queued"]["dataset"]["labels"]


def test_the_named_and_the_exported_model_predict_the_same_labels(client):
    entry = SAID["finished"]["every kind of column"]
    assert_holds(read(client, "/v1/models").json(), SAID["models"])
    exports = {
        "exported then": (FOLDER / "exported_model.json").read_bytes(),
        "exported now": read(client, "/v1/models/customers").content,
    }
    for name, export in exports.items():
        client.put(f"/v1/models/{name}", content=export).raise_for_status()
    for name in ("customers", *exports):
        reply = client.post(f"/v1/models/{name}/predict", content=rows_of(entry))
        assert_holds(reply.raise_for_status().json(), entry["predict"])


@pytest.mark.parametrize("name", ["defaults", "json"])
def test_an_idempotency_key_still_finds_its_job(client, name):
    entry = SAID["finished"][name]
    request = entry["request"]

    def repeat(**changes):
        return client.post(
            "/v1/jobs",
            params=request["params"] | changes,
            content=(FOLDER / request["file"]).read_bytes(),
            headers={"Idempotency-Key": request["key"]},
        )

    assert repeat().json()["id"] == entry["job"]["id"]
    assert repeat(effort="fast").json()["type"] == "urn:driftmeans:idempotency-mismatch"
