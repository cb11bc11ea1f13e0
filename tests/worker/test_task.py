"""RQ's own commands, as its users know them."""

import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from rq.job import Job

from benchmarks.harness import Service, environment, eventually
from benchmarks.traffic import finish, long_job, small_job, start, submit
from driftmeans.worker.store.queues import open_queue

RQ = Path(sys.executable).with_name("rq")
RELEASED = Path(__file__).parents[1] / "released/format_1"
QUEUES = ["driftmeans-small", "driftmeans-medium", "driftmeans-large"]
FAILING = {"json": {"data": [[1, 2], [2, 4], [3, 6]], "k": 2, "metric": "cosine"}}


def settings_of(service):
    given = service.child("api").environ()
    return {name: given[f"DRIFTMEANS_{name.upper()}"] for name in ("redis_url", "storage_url")}


def rq(service, command, *arguments):
    words = [RQ, command, "--url", settings_of(service)["redis_url"], *arguments]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def counts(service):
    """The numbers of queued, executing, finished and failed jobs that `rq info` prints."""
    lines = rq(service, "info", "--raw", "--only-queues").splitlines()
    rows = [map(int, re.findall(r"\d+", line)) for line in lines if "driftmeans" in line]
    return [sum(column) for column in zip(*rows, strict=True)]


@contextmanager
def stock_worker(service, *options):
    settings = settings_of(service)
    command = [RQ, "worker", "--url", settings["redis_url"], "--serializer", "json"]
    with (service.folder / "rq.log").open("ab") as log:
        process = subprocess.Popen(
            [*command, *options, *QUEUES], env=environment(settings), stdout=log, stderr=log
        )
    try:
        yield
    finally:
        # RQ's own shutdown sometimes waits a minute for its pub/sub thread.
        process.kill()
        process.wait()


def test_rq_info_tells_the_truth(tmp_path):
    with Service(tmp_path, settings={"max_attempts": 2}) as service:
        done = [service.run(**request) for request in (small_job(), small_job(), FAILING)]
        paths = [start(service, long_job()), submit(service, long_job())]
        assert counts(service) == [1, 1, 2, 1]
        workers = rq(service, "info", "--raw", "--only-workers")
        assert (workers.count("idle"), workers.count("busy")) == (2, 1)

        service.client.post(f"{paths[1]}/cancel")
        service.child("large").kill()
        eventually(lambda: service.client.get(paths[0]).json()["attempts"] == 2)
        assert counts(service) == [0, 1, 2, 1]
        service.child("large").kill()
        assert finish(service, paths[0])["status"] == "failed"
        eventually(lambda: counts(service) == [0, 0, 2, 2])

        for path in [start(service, long_job()), *(job["links"]["self"] for job in done)]:
            service.client.delete(path)
        eventually(lambda: counts(service) == [0, 0, 0, 1])


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """With no workers of its own, on a store in which the last release left queued jobs."""
    data = shutil.copytree(RELEASED / "data", tmp_path_factory.mktemp("stock") / "data")
    with Service(data, workers=0, settings={"lease_seconds": 3}) as running:
        yield running


def test_small_jobs_leave_rq_with_nothing_but_their_outcomes(tmp_path):
    with Service(tmp_path) as service, service.redis() as redis:
        queue = open_queue("small", redis)
        # Some of these end between two heartbeats, and some during one.
        deadline, finished = time.monotonic() + 4, []
        while time.monotonic() < deadline:
            finished.append(service.run(**small_job())["id"])
        failed = service.run(**FAILING)["id"]
        eventually(lambda: queue.failed_job_registry.get_job_ids() == [failed])
        entries = Job.fetch_many(finished, redis, serializer=queue.serializer)
        assert set(queue.finished_job_registry.get_job_ids()) == set(finished)
        assert all(entry.is_finished and entry.started_at < entry.ended_at for entry in entries)
        assert queue.started_job_registry.count == 0
        assert queue.intermediate_queue.get_job_ids() == []


def test_a_stock_worker_runs_old_jobs_and_those_whose_entry_was_lost(service):
    old = json.loads((RELEASED / "replies.json").read_text())["queued"]["small"]
    emptied = submit(service, long_job(0.3))
    rq(service, "empty", "driftmeans-medium")
    with stock_worker(service, "--worker-class", "rq.worker.SimpleWorker"):
        assert finish(service, old["job"]["links"]["self"])["status"] == "succeeded"
        assert service.client.get(old["job"]["links"]["labels"]).json()["labels"] == old["labels"]
        assert finish(service, emptied)["status"] == "succeeded"

        outlasts_its_lease = service.run(**long_job(4))
        assert (outlasts_its_lease["status"], outlasts_its_lease["attempts"]) == ("succeeded", 1)
        service.client.post(f"{start(service, long_job())}/cancel")
        assert service.run(**FAILING)["status"] == "failed"
        eventually(lambda: counts(service) == [0, 0, 6, 1])


def test_the_forking_worker_runs_jobs_too(service):
    with stock_worker(service):
        job = service.run(**long_job(0.2))
    assert (job["status"], job["attempts"]) == ("succeeded", 1)
