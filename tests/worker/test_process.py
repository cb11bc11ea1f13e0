"""Faults of workers, with real processes and real signals."""

import subprocess
import sys
import time

import pytest

from benchmarks.harness import Service, environment, eventually
from benchmarks.traffic import finish, long_job, small_job, start


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    # So long that only a replacement taking its worker slot can explain a second attempt.
    with Service(tmp_path_factory.mktemp("faults"), settings={"lease_seconds": 600}) as running:
        yield running


def reach(service, path, status, attempts):
    def there():
        job = service.client.get(path).json()
        return (job["status"], job["attempts"]) == (status, attempts)

    eventually(there)


def labels(service, job):
    return service.client.get(job["links"]["labels"]).json()["labels"]


def test_a_killed_workers_job_runs_again_with_the_same_result(service):
    undisturbed = service.run(**long_job(0.5))
    path = start(service, long_job(0.5))
    service.child("medium").kill()
    job = finish(service, path)
    assert (job["status"], job["attempts"]) == ("succeeded", 2)
    assert labels(service, job) == labels(service, undisturbed)


def test_a_job_that_kills_every_worker_fails_after_three_attempts(service):
    path = start(service, long_job())
    for attempt in (1, 2, 3):
        reach(service, path, "running", attempt)
        service.child("large").kill()
    job = finish(service, path)
    assert (job["status"], job["attempts"]) == ("failed", 3)
    assert "memory" in job["error"]["detail"]


def test_sigterm_hands_the_job_back_without_using_an_attempt(service):
    path = start(service, long_job())
    service.child("large").terminate()
    reach(service, path, "queued", 0)
    reach(service, path, "running", 1)
    service.client.delete(path)


@pytest.mark.parametrize(("method", "suffix"), [("POST", "/cancel"), ("DELETE", "")])
def test_a_paused_worker_cannot_revive_a_job(service, method, suffix):
    path = start(service, long_job(0.3))
    worker = service.child("medium")
    worker.suspend()
    service.client.request(method, path + suffix).raise_for_status()
    before = service.client.get(path).json()
    time.sleep(0.3)
    worker.resume()
    assert service.run(**long_job(0.2))["status"] == "succeeded"
    assert service.client.get(path).json() == before


def test_a_job_that_rq_handed_to_a_paused_worker_goes_back_to_the_queue(service):
    service.run(**small_job())
    worker = service.child("small")
    time.sleep(0.1)
    worker.suspend()
    path = service.client.post("/v1/jobs", **small_job()).headers["location"]
    with service.redis() as redis:
        eventually(lambda: redis.llen("rq:queue:driftmeans-small") == 1)
    worker.resume()
    job = finish(service, path)
    assert (job["status"], job["attempts"]) == ("succeeded", 1)


def test_the_container_probe_tells_whether_this_host_has_a_worker(service):
    url = service.child("api").environ()["DRIFTMEANS_REDIS_URL"]
    for address, expected in ((url, 0), (f"{url}?db=1", 1)):
        probe = [sys.executable, "-m", "driftmeans.worker.probe"]
        ran = subprocess.run(probe, env=environment({"redis_url": address}), capture_output=True)
        assert ran.returncode == expected
