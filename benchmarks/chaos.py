"""Jobs under kills of workers, the API and Redis, a full disk and failovers.

python -m benchmarks.chaos [SCENARIO...] [--jobs N] [--interrupts N]

Each job's labels and centroids are compared with those of an undisturbed run of the same request.
The `s3` scenario needs `weed` on PATH, and `full-disk` the right to mount a tmpfs.
"""

import argparse
import hashlib
import itertools
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.cases import print_header, print_row
from benchmarks.harness import Service, eventually
from benchmarks.servers import S3Server, fill_disk, redis_pair, small_disk
from benchmarks.traffic import blobs, npy, small_job, submit

SCENARIOS = ("folder", "s3", "full-disk", "failover")
STAGES = ("loading", "preparing", "choosing_k", "searching", "scoring", "saving")
KINDS = 40
CLIENTS = 4
JOBS_BETWEEN_FAULTS = 60

Faults = dict[str, Callable[[], object]]


def request(number: int) -> dict[str, Any]:
    """One in four has its table in files, and some of those their results too."""
    seed = number % KINDS
    if seed % 4:
        return small_job(seed)
    if seed % 20:
        return {"content": npy(blobs(5_000, 8, 5, seed=seed)), "params": {"k_max": 6}}
    return {"content": npy(blobs(140_000, 2, 4, seed=seed)), "params": {"k": 4, "effort": "fast"}}


def answer(service: Service, path: str) -> bytes:
    parts = (service.client.get(f"{path}/{part}").content for part in ("labels", "centroids"))
    return hashlib.sha256(b"".join(parts)).digest()


class WorkerKiller:
    """Kills workers in the middle of a job, at the stages that have been hit least so far.

    It follows the workers' debug log, and pauses a worker to learn which stage it is really in.
    """

    def __init__(self, service: Service, stack: ExitStack) -> None:
        self.hits = Counter(dict.fromkeys(STAGES, 0))
        self._log = stack.enter_context(service.log.open("rb"))
        self._unread = b""
        self._running: dict[int, dict[str, Any]] = {}
        self._hit_jobs: set[str] = set()

    def try_once(self) -> None:
        self._read_log()
        wanted = {stage for stage in STAGES if self.hits[stage] <= min(self.hits.values()) + 1}
        for pid, event in list(self._running.items()):
            # No job is hit twice, since one whose worker is lost three times should fail.
            if event["stage"] in wanted and event["job_id"] not in self._hit_jobs:
                with suppress(psutil.NoSuchProcess):
                    self._kill_if_busy(psutil.Process(pid))
                self._running.pop(pid, None)

    def _kill_if_busy(self, worker: psutil.Process) -> None:
        worker.suspend()
        time.sleep(0.01)
        self._read_log()
        event = self._running.get(worker.pid)
        if event and event["job_id"] not in self._hit_jobs:
            worker.kill()
            self.hits[event["stage"]] += 1
            self._hit_jobs.add(event["job_id"])
        else:
            worker.resume()

    def _read_log(self) -> None:
        *lines, self._unread = (self._unread + self._log.read()).split(b"\n")
        for event in (json.loads(line) for line in lines if line.startswith(b"{")):
            if event["event"] == "stage":
                self._running[event["pid"]] = event
            elif event["event"] in ("job finished", "attempt stopped"):
                ended = event["job_id"]
                self._running = {p: e for p, e in self._running.items() if e["job_id"] != ended}


def start_scenario(name: str, folder: Path, stack: ExitStack) -> tuple[Service, Faults]:
    settings: dict[str, object] = {"log_level": "debug"}
    faults: Faults = {"API kills": lambda: service.child("api").kill()}
    if name == "failover":
        # With no storage URL, so this is also the scenario with all data in Redis.
        redis = stack.enter_context(redis_pair(folder))
        settings["redis_url"], faults["failovers"] = redis.url, redis.fail_over
    else:
        faults["Redis kills"] = lambda: service.child("redis").kill()
    if name == "s3":
        settings["storage_url"] = stack.enter_context(S3Server(folder / "s3")).url()
    if name == "full-disk":
        settings["data_dir"] = disk = stack.enter_context(small_disk(folder / "disk", 800))

        def fill_for_a_second() -> None:
            filler = fill_disk(disk)
            time.sleep(1)
            filler.unlink()

        faults["full disks"] = fill_for_a_second
    service = stack.enter_context(Service(folder, settings=settings, workers=0))
    start_workers(service, stack)
    return service, faults


def start_workers(service: Service, stack: ExitStack) -> None:
    """They stop when their standard input closes."""
    eventually(lambda: service.client.get("/metrics").is_success)
    log = stack.enter_context(service.log.open("ab"))
    command = [sys.executable, "-m", "benchmarks.forking_supervisor"]
    environment = service.child("api").environ()
    stack.enter_context(
        subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log)
    )
    eventually(lambda: service.log.read_text().count("worker ready") >= 3, seconds=240)


def disturb(service: Service, faults: Faults, killer: WorkerKiller, *, jobs: int, interrupts: int):
    """Run jobs until there have been enough of them, and of kills. Returns paths and faults."""
    paths: dict[int, str] = {}
    numbers, stop, caused = itertools.count(), threading.Event(), Counter[str]()

    def send_jobs() -> None:
        while len(paths) < jobs or killer.hits.total() < interrupts:
            number = next(numbers)
            keyed = request(number) | {"headers": {"Idempotency-Key": str(number)}}
            while number not in paths:
                try:
                    paths[number] = submit(service, keyed)
                    service.client.get(paths[number], params={"wait": 2})
                except httpx.HTTPError:
                    time.sleep(0.1)

    def kill_workers() -> None:
        while not stop.wait(0.001):
            # The kills are spread over all of the jobs.
            if killer.hits.total() < interrupts * min(1.1 * len(paths) / jobs + 0.01, 1):
                killer.try_once()

    def cause_faults() -> None:
        chance = random.Random(0)
        for name in itertools.cycle(reversed(faults)):
            due = len(paths) + chance.uniform(0.5, 1.5) * JOBS_BETWEEN_FAULTS
            while len(paths) < due:
                if stop.wait(0.01):
                    return
            with suppress(psutil.NoSuchProcess):
                faults[name]()
                caused[name] += 1
            eventually(lambda: service.client.get("/metrics").is_success, seconds=120)

    with ThreadPoolExecutor(CLIENTS + 2) as pool:
        background = [pool.submit(kill_workers), pool.submit(cause_faults)]
        try:
            list(pool.map(lambda _: send_jobs(), range(CLIENTS)))
        finally:
            stop.set()
        for task in background:
            task.result()
    return paths, caused


def verdict(service: Service, path: str, expected: bytes, deadline: float) -> str:
    reply = service.client.get(path, params={"wait": max(0, deadline - time.monotonic())})
    if reply.status_code == 404:
        return "lost"
    job = reply.raise_for_status().json()
    if not job["done"]:
        return "stuck"
    if job["status"] != "succeeded" or answer(service, path) != expected:
        print(f"{path}: {job['status']}, {job['error']}", file=sys.stderr)
        return "wrong"
    return "interrupted" if job["attempts"] > 1 else "right"


def run_scenario(name: str, *, jobs: int, interrupts: int) -> bool:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        service, faults = start_scenario(name, Path(folder), stack)
        calm = [service.run(**request(kind))["links"]["self"] for kind in range(KINDS)]
        expected = [answer(service, path) for path in calm]

        killer = WorkerKiller(service, stack)
        paths, caused = disturb(service, faults, killer, jobs=jobs, interrupts=interrupts)
        eventually(lambda: service.client.get("/readyz").is_success)
        deadline = time.monotonic() + 90
        counts = Counter(
            verdict(service, path, expected[number % KINDS], deadline)
            for number, path in paths.items()
        )
        duplicated = int(service.metrics()["jobs_submitted_total",]) - KINDS - len(paths)

    failures = [counts["lost"], counts["stuck"], counts["wrong"], duplicated]
    print_row(
        name,
        ", ".join(f"{count} {fault}" for fault, count in caused.items()),
        " / ".join(str(killer.hits[stage]) for stage in STAGES),
        len(paths),
        counts["interrupted"],
        *failures,
    )
    return not any(failures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"of {', '.join(SCENARIOS)} (default: all)")
    parser.add_argument("--jobs", type=int, default=400, help="at least this many in each")
    parser.add_argument("--interrupts", type=int, default=110, help="workers to kill in each")
    arguments = parser.parse_args()
    if not set(arguments.scenarios) <= set(SCENARIOS):
        parser.error(f"the scenarios are {', '.join(SCENARIOS)}")
    print_header(
        *("Scenario", "Other faults", f"Workers killed in {' / '.join(STAGES)}"),
        *("Jobs", "Interrupted", "Lost", "Stuck", "Wrong or failed", "Duplicated"),
        left=3,
    )
    passed = [
        run_scenario(name, jobs=arguments.jobs, interrupts=arguments.interrupts)
        for name in arguments.scenarios or SCENARIOS
    ]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
