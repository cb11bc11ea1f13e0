"""Two API replicas and three workers that share only a password-protected Redis."""

import select
import signal
import socket
import socketserver
import threading
from contextlib import ExitStack, suppress

import pytest

from benchmarks.harness import OutsideRedis, Service, eventually
from benchmarks.traffic import blobs, finish, long_job, npy, small_job, start, submit


class Cable(socketserver.ThreadingTCPServer):
    """A proxy that, while it is cut, holds all traffic back and closes nothing."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.whole = port, threading.Event()
        self.whole.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as far:
            while source := select.select([near, far], [], [])[0][0]:
                if not (data := source.recv(2**20)):
                    return
                self.whole.wait()
                (far if source is near else near).sendall(data)


class Fleet:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.redis = stack.enter_context(OutsideRedis(folder / "redis"))
        self.apis = [self.add("api", self.redis.url) for _ in range(2)]

    def add(self, role, url):
        settings = {"redis_url": url, "lease_seconds": 2, "redis_timeout_seconds": 1}
        return self.stack.enter_context(Service(self.folder, role=role, settings=settings))


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with ExitStack() as stack:
        yield Fleet(tmp_path_factory.mktemp("fleet"), stack)


@pytest.fixture(scope="module")
def cut_off_job(fleet):
    """A job whose first worker lost the network in the middle of it, and got it back later."""
    one, two = fleet.apis
    assert one.client.get("/readyz").status_code == 503
    cable = fleet.stack.enter_context(Cable(fleet.redis.port))
    fleet.stack.callback(cable.shutdown)
    through_cable = fleet.redis.url.replace(f":{fleet.redis.port}", f":{cable.server_address[1]}")
    unlucky = fleet.add("worker", through_cable)
    path = start(one, long_job(1))
    cable.whole.clear()
    for _ in range(2):
        fleet.add("worker", fleet.redis.url)
    job = finish(two, path)
    cable.whole.set()
    eventually(lambda: "attempt stopped" in unlucky.log.read_text())
    return job


def test_a_worker_that_was_cut_off_cannot_overwrite_the_newer_attempt(fleet, cut_off_job):
    assert (cut_off_job["status"], cut_off_job["attempts"]) == ("succeeded", 2)
    for api in fleet.apis:
        assert api.client.get(cut_off_job["links"]["self"]).json() == cut_off_job
        assert "driftmeans_attempts_lost_total 1.0" in api.client.get("/metrics").text


def test_a_replaced_model_serves_at_once_on_the_other_replica(fleet, cut_off_job):
    one, two = fleet.apis
    for data, label in (([[0], [1], [9]], 1), ([[0], [8], [9]], 0)):
        job = one.run(json={"data": data, "k": 2})
        one.client.put("/v1/models/live", json={"job_id": job["id"]}).raise_for_status()
        reply = two.client.post("/v1/models/live/predict", json={"data": [[9]]})
        assert reply.json()["labels"] == [label]


def test_all_recovers_from_a_killed_redis(fleet, cut_off_job):
    one, two = fleet.apis
    paths = [start(one, long_job(1)), submit(one, small_job())]
    fleet.redis.kill()
    for reply in (two.client.get(paths[0]), two.client.post("/v1/jobs", **small_job())):
        assert (reply.status_code, "retry-after" in reply.headers) == (503, True)
    assert two.client.get("/healthz").status_code == 200
    fleet.redis.start()
    assert [finish(two, path)["status"] for path in paths] == ["succeeded"] * 2
    assert one.run(**small_job())["status"] == "succeeded"


def test_a_full_redis_refuses_data_but_not_deletion_and_recovers(fleet, cut_off_job):
    api = fleet.apis[0]
    old, running = api.run(**small_job()), start(api, long_job(0.5))
    fleet.redis.client.config_set("maxmemory", 1)
    reply = api.client.post("/v1/jobs", **small_job())
    assert (reply.status_code, "retry-after" in reply.headers) == (507, True)
    assert api.client.get(old["links"]["labels"]).status_code == 200
    assert api.client.delete(old["links"]["self"]).status_code == 204
    assert finish(api, running)["status"] == "succeeded"

    fleet.redis.client.config_set("maxmemory", "2gb")
    assert api.run(**small_job())["status"] == "succeeded"


def test_a_result_too_large_for_a_full_redis_fails_with_the_reason(fleet, cut_off_job):
    api = fleet.apis[0]
    path = start(api, long_job(0.5) | {"content": npy(blobs(200_000, 2, 4))})
    fleet.redis.client.config_set("maxmemory", 1)
    job = finish(api, path)
    fleet.redis.client.config_set("maxmemory", "2gb")
    assert (job["status"], job["attempts"], job["error"]["status"]) == ("failed", 1, 507)
    assert "could not be saved. Redis has no room" in job["error"]["detail"]


def test_a_redis_that_hangs_gets_a_503_too(fleet, cut_off_job):
    client, path = fleet.apis[0].client, cut_off_job["links"]["self"]
    fleet.redis.process.send_signal(signal.SIGSTOP)
    try:
        assert client.get(path, timeout=10).status_code == 503
    finally:
        fleet.redis.process.send_signal(signal.SIGCONT)
    assert client.get(path).json() == cut_off_job


def test_no_log_holds_the_password_or_a_traceback(fleet, cut_off_job):
    logs = "".join(log.read_text() for log in fleet.folder.glob("*.log"))
    assert cut_off_job["id"] in logs
    assert fleet.redis.password not in logs
    assert "Traceback" not in logs
