"""Records as a newer replica would leave them."""

import json

import pytest

from benchmarks.harness import Service, eventually
from benchmarks.traffic import finish, small_job, submit


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("versions")) as running:
        yield running


@pytest.fixture
def redis(service):
    with service.redis() as client:
        yield client


def key(path):
    return "dm:job:" + path.rpartition("/")[2]


def test_a_newer_job_is_left_alone_until_a_worker_can_run_it(service, redis):
    worker = service.child("small")
    worker.suspend()
    paths = [submit(service, small_job()) for _ in range(3)]
    originals = [redis.hgetall(key(path)) for path in paths]
    options = json.loads(originals[0][b"options"]) | {"from_the_future": 1}
    redis.hset(key(paths[0]), "options", json.dumps(options))
    redis.hset(key(paths[1]), "version", 99)
    redis.hset(key(paths[2]), mapping={"version": 99, "options": b"\xff", "progress": "[]"})
    records = [redis.hgetall(key(path)) for path in paths]
    worker.resume()

    assert service.run(**small_job())["status"] == "succeeded"
    eventually(lambda: service.metrics()["jobs_postponed",] == 3)
    assert [redis.hgetall(key(path)) for path in paths] == records
    listed = service.client.get("/v1/jobs?status=queued").raise_for_status().json()["jobs"]
    assert [job["warnings"][-1]["code"] for job in listed] == ["newer-version"] * 3
    assert listed[-1]["options"] == options
    assert "from_the_future" in listed[-1]["warnings"][-1]["message"]
    assert service.client.delete(paths[1]).json()["type"] == "urn:driftmeans:newer-version"
    assert service.client.get("/readyz").status_code == 200
    assert service.log.read_text().count("needs a newer version") == 3

    for path, original in zip(paths, originals, strict=True):
        redis.hset(key(path), mapping=original)
    for job in (finish(service, path) for path in paths):
        assert (job["status"], job["attempts"]) == ("succeeded", 1)


def test_a_request_with_a_newer_value_is_postponed_too(service, redis):
    worker = service.child("small")
    worker.suspend()
    path = submit(service, small_job(effort="fast"))
    blob = b"dm:blob:" + redis.hget(key(path), "input")
    redis.hset(blob, "request:0", redis.hget(blob, "request:0").replace(b"fast", b"instant"))
    worker.resume()
    eventually(lambda: service.metrics()["jobs_postponed",] == 1)
    job = service.client.post(f"{path}/cancel").json()
    assert (job["status"], job["attempts"]) == ("canceled", 0)


def test_a_newer_job_is_not_failed_or_erased_by_a_sweep(service, redis):
    running, finished, witness = (service.run(**small_job())["links"]["self"] for _ in range(3))
    redis.hset(key(running), mapping={"version": 99, "status": "running", "attempts": 3})
    redis.hset(key(finished), "version", 99)
    redis.zadd("dm:leases", {running[-32:]: 0})
    redis.zadd("dm:expiry:jobs", {finished[-32:]: 0, witness[-32:]: 0})
    eventually(lambda: service.client.get(witness).status_code == 404)
    assert service.client.get(running).json()["status"] == "running"
    for reply in (
        service.client.get(f"{finished}/labels"),
        service.client.post(f"{finished}/predict", json={"data": [[0, 0, 0, 0]]}),
    ):
        assert reply.status_code == 409
        assert "Upgrade" in reply.json()["detail"]
