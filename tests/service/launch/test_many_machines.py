"""Two API replicas and two hosts of workers that share only a password-protected Redis."""

import signal
from contextlib import ExitStack

import pytest

from benchmarks.harness import OutsideRedis, Service, eventually
from benchmarks.servers import Proxy
from benchmarks.traffic import blobs, finish, long_job, npy, small_job, start, submit


class Deployment:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.redis = stack.enter_context(OutsideRedis(folder / "redis"))
        self.apis = [self.add("api", self.redis.url) for _ in range(2)]

    def add(self, role, url):
        settings = {"redis_url": url, "lease_seconds": 2, "redis_timeout_seconds": 1}
        return self.stack.enter_context(Service(self.folder, role=role, settings=settings))


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    with ExitStack() as stack:
        yield Deployment(tmp_path_factory.mktemp("deployment"), stack)


@pytest.fixture(scope="module")
def cut_off_job(deployment):
    """A job whose first worker lost the network in the middle of it, and got it back later."""
    one, two = deployment.apis
    assert one.client.get("/readyz").status_code == 503
    proxy = deployment.stack.enter_context(Proxy(deployment.redis.port))
    unlucky = deployment.add(
        "worker", deployment.redis.url.replace(f":{deployment.redis.port}", f":{proxy.port}")
    )
    path = start(one, long_job(1))
    proxy.passing.clear()
    deployment.add("worker", deployment.redis.url)
    job = finish(two, path)
    proxy.passing.set()
    eventually(lambda: "attempt stopped" in unlucky.log.read_text())
    return job


def test_a_worker_that_was_cut_off_cannot_overwrite_the_newer_attempt(deployment, cut_off_job):
    assert (cut_off_job["status"], cut_off_job["attempts"]) == ("succeeded", 2)
    for api in deployment.apis:
        assert api.client.get(cut_off_job["links"]["self"]).json() == cut_off_job
        assert "driftmeans_attempts_lost_total 1.0" in api.client.get("/metrics").text


def test_a_replaced_model_serves_at_once_on_the_other_replica(deployment, cut_off_job):
    one, two = deployment.apis
    for data, label in (([[0], [1], [9]], 1), ([[0], [8], [9]], 0)):
        job = one.run(json={"data": data, "k": 2})
        one.client.put("/v1/models/live", json={"job_id": job["id"]}).raise_for_status()
        reply = two.client.post("/v1/models/live/predict", json={"data": [[9]]})
        assert reply.json()["labels"] == [label]


def test_all_recovers_from_a_killed_redis(deployment, cut_off_job):
    one, two = deployment.apis
    paths = [start(one, long_job(1)), submit(one, small_job())]
    deployment.redis.kill()
    for reply in (two.client.get(paths[0]), two.client.post("/v1/jobs", **small_job())):
        assert (reply.status_code, "retry-after" in reply.headers) == (503, True)
    assert two.client.get("/healthz").status_code == 200
    deployment.redis.start()
    assert [finish(two, path)["status"] for path in paths] == ["succeeded"] * 2
    assert one.run(**small_job())["status"] == "succeeded"


def test_a_full_redis_refuses_data_but_not_deletion_and_recovers(deployment, cut_off_job):
    api = deployment.apis[0]
    old, running = api.run(**small_job()), start(api, long_job(0.5))
    deployment.redis.client.config_set("maxmemory", 1)
    reply = api.client.post("/v1/jobs", **small_job())
    assert (reply.status_code, "retry-after" in reply.headers) == (507, True)
    assert api.client.get(old["links"]["labels"]).status_code == 200
    assert api.client.delete(old["links"]["self"]).status_code == 204
    assert finish(api, running)["status"] == "succeeded"

    deployment.redis.client.config_set("maxmemory", "2gb")
    assert api.run(**small_job())["status"] == "succeeded"


def test_a_result_too_large_for_a_full_redis_fails_with_the_reason(deployment, cut_off_job):
    api = deployment.apis[0]
    path = start(api, long_job(0.5) | {"content": npy(blobs(200_000, 2, 4))})
    deployment.redis.client.config_set("maxmemory", 1)
    job = finish(api, path)
    deployment.redis.client.config_set("maxmemory", "2gb")
    assert (job["status"], job["attempts"], job["error"]["status"]) == ("failed", 1, 507)
    assert "could not be saved. Redis has no room" in job["error"]["detail"]


def test_a_redis_that_hangs_gets_a_503_too(deployment, cut_off_job):
    client, path = deployment.apis[0].client, cut_off_job["links"]["self"]
    deployment.redis.process.send_signal(signal.SIGSTOP)
    try:
        assert client.get(path, timeout=10).status_code == 503
    finally:
        deployment.redis.process.send_signal(signal.SIGCONT)
    assert client.get(path).json() == cut_off_job


def test_no_log_holds_the_password_or_a_traceback(deployment, cut_off_job):
    logs = "".join(log.read_text() for log in deployment.folder.glob("*.log"))
    assert cut_off_job["id"] in logs
    assert deployment.redis.password not in logs
    assert "Traceback" not in logs
