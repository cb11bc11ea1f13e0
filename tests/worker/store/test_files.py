"""The service on S3, which hangs at the worst moments."""

import signal

import pytest

from benchmarks.harness import Service, eventually
from benchmarks.servers import Proxy
from benchmarks.traffic import blobs, finish, long_job, npy, small_job, start, submit

TALL = {"content": npy(blobs(300_000, 2, 4, spread=0.1))}


@pytest.fixture(scope="module")
def proxy(s3):
    with Proxy(s3.port) as running:
        yield running


@pytest.fixture(scope="module")
def service(tmp_path_factory, s3, proxy):
    settings = {"storage_url": s3.url("service", port=proxy.port), "storage_timeout_seconds": 2}
    with Service(tmp_path_factory.mktemp("on-s3"), settings=settings) as running:
        yield running


@pytest.fixture(autouse=True)
def leaves_no_file(service, s3, proxy):
    yield
    proxy.passing.set()
    for job in service.client.get("/v1/jobs").json()["jobs"]:
        service.client.delete(job["links"]["self"]).raise_for_status()
    eventually(lambda: not s3.files("service"))
    assert s3.secret not in service.log.read_text()


def test_a_table_and_large_results_are_in_the_bucket(service, s3):
    job = service.run(**TALL, params={"k": 4})
    names = {path.rpartition("/")[2] for path in s3.files("service")}
    assert names == {"table.0", "labels.0", "distances.0"}
    assert service.client.get(job["links"]["table"]).text.count("\n") == 300_001


def test_ordinary_results_and_tiny_jobs_need_only_redis(service, proxy):
    links = service.run(**long_job(0.2))["links"]
    proxy.passing.clear()
    for name in ("self", "labels", "centroids", "report"):
        service.client.get(links[name]).raise_for_status()
    assert service.run(**small_job())["status"] == "succeeded"
    refused = service.client.post("/v1/jobs", **long_job(0.2))
    assert refused.status_code == 503
    assert "DRIFTMEANS_STORAGE_URL" in refused.json()["detail"]


def test_a_stuck_writer_fails_its_job_and_the_queue_moves_on(service, proxy):
    path = start(service, long_job(1) | TALL)
    eventually(lambda: service.client.get(path).json()["progress"]["stage"] == "searching")
    proxy.passing.clear()
    data = blobs(2000, 2, 4).tolist()
    behind = submit(service, {"json": {"data": data}, "params": long_job(0.3)["params"]})
    job = finish(service, path)
    assert job["status"] == "failed"
    assert "could not be saved. The file storage" in job["error"]["detail"]
    assert finish(service, behind)["status"] == "succeeded"


def test_a_job_whose_table_cannot_be_read_waits_without_using_attempts(service, proxy):
    worker = service.child("medium")
    worker.send_signal(signal.SIGSTOP)
    path = submit(service, long_job(0.2))
    proxy.passing.clear()
    worker.send_signal(signal.SIGCONT)
    eventually(lambda: service.metrics()["jobs_postponed",] == 1)
    assert service.metrics()["queue_stalled", "medium"] == 1
    assert "storage is away" in service.client.get("/readyz").json()["detail"]
    proxy.passing.set()
    job = finish(service, path)
    assert (job["status"], job["attempts"]) == ("succeeded", 1)
    assert service.client.get("/readyz").status_code == 200
