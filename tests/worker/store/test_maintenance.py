"""Limits, expiry, and what is left in Redis afterwards."""

import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from benchmarks.harness import Service, eventually
from benchmarks.traffic import blobs, finish, long_job, npy, small_job, start, submit

SETTINGS = {
    "retention_seconds": 1,
    "max_queued_jobs": 2,
    "max_upload_bytes": "8MiB",
    "redis_max_bytes": "24MiB",
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("maintenance"), settings=SETTINGS) as running:
        yield running


@pytest.fixture(autouse=True)
def leaves_no_key(service):
    yield
    standing = (
        b"dm:stats",
        b"rq:queues",
        b"rq:worker",
        b"rq:finished",
        b"rq:clean",
        b"dm:store-id",
    )
    with service.redis() as redis:
        eventually(lambda: all(key.startswith(standing) for key in redis.keys()), seconds=10)  # noqa: SIM118


def test_jobs_and_datasets_expire(service):
    dataset = service.client.post("/v1/datasets", content=b"a\n1\n2\n").json()
    job = service.run(json={"dataset_id": dataset["id"], "k": 1}, headers={"Idempotency-Key": "a"})
    for path in (job["links"]["self"], f"/v1/datasets/{dataset['id']}"):
        eventually(lambda path=path: service.client.get(path).status_code == 404)


def test_nothing_expires_while_a_job_needs_it(service):
    request = long_job(0.2)
    dataset = service.client.post("/v1/datasets", content=request["content"]).json()
    worker = service.child("medium")
    worker.suspend()
    waiting = submit(service, {"params": request["params"] | {"dataset_id": dataset["id"]}})
    witness = service.run(**small_job())["links"]["self"]
    eventually(lambda: service.client.get(witness).status_code == 404)
    worker.resume()
    assert finish(service, waiting)["status"] == "succeeded"


def test_a_full_queue_says_when_to_come_back(service):
    paths = [start(service, long_job()), submit(service, long_job()), submit(service, long_job())]
    reply = service.client.post("/v1/jobs", **small_job())
    assert (reply.status_code, "retry-after" in reply.headers) == (429, True)
    for path in paths:
        service.client.delete(path)


def test_an_upload_past_the_limit_is_refused_however_it_comes(service):
    content = b"1\n" * (4 * 2**20 + 1)
    for request in (
        {"content": content},
        {"content": iter([content])},
        {"files": {"file": content}},
    ):
        reply = service.client.post("/v1/datasets", **request)
        assert reply.status_code == 413
        assert "DRIFTMEANS_MAX_UPLOAD_BYTES" in reply.json()["detail"]


def temporary_files(service):
    """Those that the API has open, or mapped into its memory. They have no names."""
    folder = Path(f"/proc/{service.child('api').pid}")
    listing = subprocess.run(["ls", "-l", folder / "fd"], capture_output=True, text=True).stdout
    lines = (listing + (folder / "maps").read_text()).splitlines()
    return [line for line in lines if tempfile.gettempdir() in line and "(deleted)" in line]


@pytest.mark.skipif(sys.platform != "linux", reason="looks into /proc")
def test_an_abandoned_or_refused_upload_leaves_nothing(service):
    with socket.create_connection(("127.0.0.1", service.port)) as caller:
        caller.sendall(b"POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\n")
        caller.sendall(b"Content-Length: 8000000\r\n\r\n")
        caller.sendall(b"1\n" * 3_000_000)
        eventually(lambda: temporary_files(service))
    eventually(lambda: not temporary_files(service))
    refused = service.client.post("/v1/jobs?features=none", content=npy(blobs(500_000, 2, 2)))
    assert refused.status_code == 422
    eventually(lambda: not temporary_files(service), seconds=2)
    assert service.client.get("/v1/jobs").json()["jobs"] == []
