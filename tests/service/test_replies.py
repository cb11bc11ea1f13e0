"""Large downloads, with callers that pause or hang up, and an API that is stopped."""

import io
import socket
from contextlib import ExitStack

import httpx
import numpy as np
import polars as pl
import psutil
import pytest

from benchmarks.harness import Service, eventually
from benchmarks.traffic import blobs, npy
from driftmeans.sources.uploads import WHOLE_BYTES
from tests.uploads import written

ROWS = 300_000


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    words = [random.bytes(60).hex() for _ in range(ROWS)]
    return pl.DataFrame({"id": words, "a": random.normal(size=ROWS), "b": np.arange(ROWS) % 7})


@pytest.fixture(scope="module")
def dataset(client, frame):
    return client.post("/v1/datasets", content=written(frame.write_ipc)).json()["id"]


def run(service, dataset):
    options = {"k": 2, "effort": "fast", "id_column": "id"}
    return service.run(json={"dataset_id": dataset, **options})["links"]


@pytest.fixture(scope="module")
def links(service, dataset):
    return run(service, dataset)


def api_connections(service):
    return len(psutil.Process(service.child("api").pid).net_connections("tcp"))


def test_the_downloads_and_the_prediction_of_a_dataset_agree(client, frame, dataset, links):
    table = pl.read_parquet(io.BytesIO(client.get(f"{links['table']}?format=parquet").content))
    assert table.select(frame.columns).equals(frame)
    labels = pl.read_parquet(io.BytesIO(client.get(f"{links['labels']}?format=parquet").content))
    assert labels.equals(table.select("id", "cluster", "distance"))
    predicted = client.post(links["predict"], json={"dataset_id": dataset}).json()
    assert predicted["ids"] == frame["id"].to_list()
    assert predicted["labels"] == table["cluster"].to_list()
    page = client.get(links["labels"], params={"offset": 99_999, "limit": 50_000}).json()
    assert page["ids"] == predicted["ids"][99_999:149_999]


@pytest.mark.parametrize("format", ["csv", "parquet", "cp1252"])
def test_a_large_upload_is_predicted_in_batches_as_it_is_whole(client, frame, links, format):
    """The first ids look like numbers, and the last has an accent and a line break."""
    ids = [f"{10**17 + row}" for row in range(ROWS - 1)] + ["caf\u00e9,\nau lait"]
    rows = frame.with_columns(id=pl.Series(ids), note="id")
    content = {
        "csv": lambda: rows.write_csv().encode(),
        "parquet": lambda: written(rows.write_parquet),
        "cp1252": lambda: rows.write_csv(separator=";", decimal_comma=True).encode("cp1252"),
    }[format]()
    assert len(content) > WHOLE_BYTES
    whole = client.post(links["predict"], content=written(rows.write_ipc)).json()
    assert whole["ids"] == ids
    found = client.post(links["predict"], content=content).json()
    assert found | {"warnings": []} == whole | {"warnings": []}
    assert ("encoding-guessed" in str(found["warnings"])) == (format == "cp1252")


def test_a_bad_row_at_the_end_of_a_large_upload_is_named(client, frame, links):
    content = frame.write_csv() + "last,many,1\n" + frame.head(9).write_csv(include_header=False)
    reply = client.post(links["predict"], content=content)
    assert reply.status_code == 422
    assert "'many'" in reply.json()["detail"]
    assert f"Row {ROWS + 1}," in reply.json()["detail"]


def test_a_large_matrix_is_predicted_as_it_was_labelled(service):
    content = npy(blobs(600_000, 4, 3))
    links = service.run(content=content, params={"k": 3, "effort": "fast"})["links"]
    predicted = service.client.post(f"{links['predict']}?format=npy", content=content)
    assert predicted.content == service.client.get(f"{links['labels']}?format=npy").content


def test_callers_that_pause_delay_nobody(client, links):
    with ExitStack() as paused:
        for format in ("csv", "xlsx", "parquet") * 3:
            paused.enter_context(client.stream("GET", links["table"], params={"format": format}))
        assert client.get(links["table"], timeout=30).text.count("\n") == ROWS + 1


@pytest.mark.parametrize("part", ["table?format=xlsx", "labels"])
def test_deleting_the_job_breaks_off_its_downloads(service, client, dataset, part):
    path = run(service, dataset)["self"]
    with httpx.stream("GET", f"{service.url}{path}/{part}", trust_env=False) as reply:
        before = api_connections(service)
        client.delete(path)
        eventually(lambda: api_connections(service) < before)
        with pytest.raises(httpx.TransportError):
            reply.read()


def test_a_stop_answers_an_upload_and_leaves_no_temporary_file(tmp_path, monkeypatch, frame):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    with Service(tmp_path, workers=1) as service:
        dataset = service.client.post("/v1/datasets", content=written(frame.write_ipc)).json()["id"]
        table = run(service, dataset)["table"]
        with (
            socket.create_connection(("127.0.0.1", service.port)) as upload,
            upload.makefile("rb") as answer,
        ):
            head = "POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\n"
            upload.sendall(head.encode() + b"1,2\n" * 1_500_000)
            with service.client.stream("GET", f"{table}?format=xlsx") as download:
                service.stop()
                with pytest.raises(httpx.TransportError):
                    download.read()
            said = answer.read()
    assert said.startswith(b"HTTP/1.1 503")
    assert b"application/problem+json" in said
    assert b"urn:driftmeans:unavailable" in said
    assert not [path for path in temporary.rglob("*") if path.is_file()]
