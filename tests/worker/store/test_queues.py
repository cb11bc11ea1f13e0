"""Short jobs do not wait behind long ones, and a queue that stops says so."""

import pytest

from benchmarks.harness import Service, eventually
from benchmarks.traffic import blobs, finish, long_job, npy, small_job, start, submit
from driftmeans.worker.store.queues import size_after

BOB = {"headers": {"Authorization": "Bearer bob"}}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    settings = {"api_keys": "ann:ann,bob:bob", "lease_seconds": 2}
    with Service(tmp_path_factory.mktemp("queues"), settings=settings) as running:
        running.client.headers["Authorization"] = "Bearer ann"
        yield running


@pytest.fixture(autouse=True)
def leaves_no_job(service):
    yield
    for job in service.client.get("/v1/jobs").json()["jobs"]:
        service.client.delete(job["links"]["self"])


def statuses(service, paths):
    return [service.client.get(path).json()["status"] for path in paths]


def large_worker_is_idle(service):
    with service.redis() as redis:
        workers = redis.smembers("rq:workers:driftmeans-large")
        return [redis.hget(worker, "state") for worker in workers] == [b"idle"]


def test_a_job_of_a_second_does_not_wait_behind_long_ones(service):
    paths = [start(service, long_job()), submit(service, long_job())]
    request = {"content": npy(blobs(30_000, 10, 5)), "params": {"k_max": 8}}
    assert service.run(**request, **BOB)["status"] == "succeeded"
    assert statuses(service, paths) == ["running", "queued"]


def test_a_job_that_ends_far_sooner_than_estimated_does_not_wait_either(service):
    request = {"content": npy(blobs(200_000, 16, 5)), "params": {"k": 5, "effort": "thorough"}}
    # While the large queue's worker is still starting or busy, the job would be tried as medium.
    eventually(lambda: large_worker_is_idle(service))
    before = service.metrics()["job_run_seconds_count", "large"]
    assert service.run(**request, **BOB)["status"] == "succeeded"
    assert service.metrics()["job_run_seconds_count", "large"] == before + 1
    path = start(service, long_job())
    assert service.run(**request, **BOB)["status"] == "succeeded"
    assert statuses(service, [path]) == ["running"]


def test_an_owners_only_job_goes_ahead_of_anothers_backlog(service):
    paths = [start(service, long_job(1.5))] + [submit(service, long_job(1.5)) for _ in range(5)]
    assert service.run(**long_job(0.2), **BOB)["status"] == "succeeded"
    assert statuses(service, paths[-3:]) == ["queued"] * 3


def test_a_job_that_was_wrongly_judged_small_makes_way(service):
    # With its workers paused, a long job is put where too low an estimate would have put it.
    workers = [service.child(size) for size in ("small", "large")]
    for worker in workers:
        worker.suspend()
    path = submit(service, long_job())
    with service.redis() as redis:
        redis.hset(f"dm:job:{path[-32:]}", "queue", "small")
        redis.zadd("dm:waiting:small", {path[-32:]: redis.zpopmin("dm:waiting:large")[0][1]})
        redis.delete("rq:queue:driftmeans-large", "dm:unfinished:large:ann")
    for worker in workers:
        worker.resume()
    eventually(lambda: statuses(service, [path]) == ["running"])

    for request in (small_job(), long_job(0.2)):
        assert service.run(**request, **BOB)["status"] == "succeeded"
        eventually(lambda: statuses(service, [path]) == ["running"])
    assert service.metrics()["jobs_moved_total",] == 2
    assert service.client.get(path).json()["attempts"] == 1


@pytest.mark.parametrize(
    ("size", "seconds", "jobs", "of_other_owners", "expected"),
    [
        ("small", 2, 0, 0, "small"),
        ("small", 2, 1, 0, "medium"),
        ("medium", 4, 9, 0, "medium"),
        ("medium", 4, 9, 1, "large"),
        ("medium", 60, 0, 0, "large"),
        ("large", 1e9, 9, 9, "large"),
    ],
)
def test_a_job_stays_longer_if_it_holds_nobody_up(size, seconds, jobs, of_other_owners, expected):
    behind = {"jobs": jobs, "of_other_owners": of_other_owners}
    assert size_after(size, run_seconds=seconds, behind=behind) == expected


def test_a_queue_that_has_stopped_shows_in_the_probe_the_metrics_and_the_log(service):
    busy = [start(service, long_job()), submit(service, long_job())]
    worker = service.child("small")
    worker.suspend()
    try:
        path = submit(service, small_job())
        eventually(lambda: "small queue has not moved" in service.client.get("/readyz").text)
        assert service.client.get("/readyz").status_code == 503
        metrics = service.metrics()
        assert (metrics["queue_stalled", "small"], metrics["queue_stalled", "large"]) == (1, 0)
        eventually(lambda: "stopped moving" in service.log.read_text())
    finally:
        worker.resume()
    assert finish(service, path)["status"] == "succeeded"
    assert service.client.get("/readyz").status_code == 200
    assert statuses(service, busy) == ["running", "queued"]
