"""Jobs under random kills of workers, API and Redis: python -m benchmarks.chaos [JOBS]

Each job's labels and centroids are compared with those of an undisturbed run of the same request.
"""

import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.harness import Service, eventually
from benchmarks.traffic import blobs, npy, small_job, submit

KINDS = 50
JOBS_A_SECOND = 12
VICTIMS = ("small", "large", "api", "redis")


def request(number: int) -> dict[str, Any]:
    """One in ten goes to the large queue, and lasts long enough to be hit."""
    seed = number % KINDS
    if seed % 10:
        return small_job(seed)
    content = npy(blobs(30_000, 16, 10, seed=seed, spread=5))
    return {"content": content, "params": {"k": 30, "algorithm": "kmeans", "restarts": 25}}


def answer(service: Service, path: str) -> list[bytes]:
    return [service.client.get(f"{path}/{part}").content for part in ("labels", "centroids")]


def submit_until_accepted(service: Service, number: int, start: float) -> str:
    time.sleep(max(0, start + number / JOBS_A_SECOND - time.monotonic()))
    while True:
        with suppress(httpx.HTTPError):
            return submit(service, request(number) | {"headers": {"Idempotency-Key": str(number)}})
        time.sleep(0.1)


def kill_at_random(service: Service, stop: threading.Event, kills: Counter[str]) -> None:
    chance = random.Random(0)
    while not stop.wait(chance.uniform(1, 4)):
        victim = chance.choice(VICTIMS)
        with suppress(psutil.NoSuchProcess):
            service.child(victim).kill()
            kills[victim] += 1


def verdict(service: Service, path: str, expected: list[bytes], deadline: float) -> str:
    reply = service.client.get(path, params={"wait": max(0, deadline - time.monotonic())})
    if reply.status_code == 404:
        return "lost"
    job = reply.raise_for_status().json()
    if not job["done"]:
        return "stuck"
    if job["status"] != "succeeded" or answer(service, path) != expected:
        return "wrong"
    return "rerun" if job["attempts"] > 1 else "right"


def main(jobs: int) -> None:
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        calm = [service.run(**request(kind))["links"]["self"] for kind in range(KINDS)]
        expected = [answer(service, path) for path in calm]

        stop, kills, start = threading.Event(), Counter[str](), time.monotonic()
        with ThreadPoolExecutor(9) as pool:
            killer = pool.submit(kill_at_random, service, stop, kills)
            paths = list(pool.map(lambda n: submit_until_accepted(service, n, start), range(jobs)))
            stop.set()
            killer.result()
        eventually(lambda: service.client.get("/readyz").is_success)
        deadline = time.monotonic() + 90
        counts = Counter(
            verdict(service, path, expected[number % KINDS], deadline)
            for number, path in enumerate(paths)
        )
        with service.redis() as redis:
            extra = redis.zcard("dm:jobs:all:default") - KINDS - jobs + counts["lost"]

    killed = ", ".join(f"{kills[victim]} {victim}" for victim in VICTIMS)
    print("| Jobs | Kills | Ran again | Lost | Stuck | Wrong or failed | Duplicated |")
    print("|--:|---|--:|--:|--:|--:|--:|")
    cells = [jobs, killed, *(counts[name] for name in ("rerun", "lost", "stuck", "wrong")), extra]
    print("| " + " | ".join(map(str, cells)) + " |")
    sys.exit(any(cells[3:]))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
