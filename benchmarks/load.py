"""The service under load, with the client on the same cores: python -m benchmarks.load [PART...]"""

import http.client
import json
import resource
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.cases import print_header, print_row
from benchmarks.harness import Service, eventually
from benchmarks.traffic import blobs, finish, long_job, npy, small_job, start, submit

Rows = Iterator[tuple[str, str]]

SMALL = json.dumps(small_job()["json"])
CLIENTS = 4


def connect(service: Service) -> http.client.HTTPConnection:
    """A lighter client than httpx, which would take a good share of the cores."""
    return http.client.HTTPConnection("127.0.0.1", service.port, timeout=120)


def timed(api: http.client.HTTPConnection, path: str, body: str | None = None) -> float:
    began = time.perf_counter()
    api.request("POST" if body else "GET", path, body and body.encode())
    reply = api.getresponse()
    text = reply.read()
    assert reply.status < 300, text
    assert "wait=" not in path or json.loads(text)["status"] == "succeeded", text
    return time.perf_counter() - began


def post_many(service: Service, path: str, count: int) -> None:
    def client(_: int) -> None:
        with closing(connect(service)) as api:
            for _ in range(count // CLIENTS):
                timed(api, path, SMALL)

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))


def megabytes(service: Service) -> list[float]:
    return [service.child(kind).memory_info().rss / 1e6 for kind in ("api", "small")]


def sustained(service: Service, jobs: int = 10_000) -> Rows:
    post_many(service, "/v1/jobs?wait=60", 500)
    before, began = megabytes(service), time.perf_counter()
    post_many(service, "/v1/jobs?wait=60", jobs)
    rate = jobs / (time.perf_counter() - began)
    yield f"Small jobs a second, over {jobs:,} from {CLIENTS} clients", f"{rate:.0f}"
    for name, old, new in zip(("API", "Worker"), before, megabytes(service), strict=True):
        yield f"{name} memory before and after them", f"{old:.0f} MB, {new:.0f} MB"


def waiting(service: Service, clients: int = 1000) -> Rows:
    ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(ceiling, 8192), ceiling))
    path, waiters = start(service, long_job()), [connect(service) for _ in range(clients)]
    for waiter in waiters:
        waiter.request("GET", f"{path}?wait=100")
    time.sleep(2)
    with closing(connect(service)) as api:
        median = statistics.median(timed(api, "/v1/jobs?wait=60", SMALL) for _ in range(100))
    yield f"A small job while {clients:,} clients wait, median", f"{median * 1e3:.1f} ms"
    began = time.perf_counter()
    service.client.post(f"{path}/cancel")
    for waiter in waiters:
        with closing(waiter):
            assert json.load(waiter.getresponse())["done"]
    yield "From their job's end until all have it", f"{time.perf_counter() - began:.2f} s"


def mixed(service: Service) -> Rows:
    large = {"content": npy(blobs(300_000, 30, 20, spread=5)), "params": {"k": 100}}
    paths, stop = [start(service, large), submit(service, large)], threading.Event()

    def keep_uploading() -> None:
        while not stop.wait(1):
            paths.append(submit(service, large))

    with ThreadPoolExecutor() as pool, closing(connect(service)) as api:
        uploads, times = pool.submit(keep_uploading), []
        for _ in range(300):
            times.append(timed(api, "/v1/jobs?wait=60", SMALL))
            time.sleep(0.02)
        stop.set()
        uploads.result()
    assert not service.client.get(paths[-1]).json()["done"]
    for path in paths:
        service.client.delete(path)
    slow = statistics.quantiles(times, n=20)[-1]
    yield "A small job while large ones arrive, queue and run, p95", f"{slow * 1e3:.0f} ms"


def fairness(service: Service) -> Rows:
    """Under API keys, with the other settings as they come."""
    settings = {"api_keys": "ann:ann,bob:bob"}
    request = {"content": npy(blobs(60_000, 16, 20, spread=5)), "params": {"k": 40}}
    with Service(service.folder / "owners", settings=settings) as shared:

        def seconds_for_bob() -> str:
            began = time.perf_counter()
            job = shared.run(**request, headers={"Authorization": "Bearer bob"})
            assert job["status"] == "succeeded"
            return f"{time.perf_counter() - began:.2f} s"

        yield "A job of about a second, alone", seconds_for_bob()
        shared.client.headers["Authorization"] = "Bearer ann"
        for seconds in (600, 5):
            start(shared, long_job(seconds))
            for _ in range(50):
                submit(shared, long_job(seconds))
            yield f"It, behind 50 more jobs of {seconds} s from another owner", seconds_for_bob()


def backlog(service: Service, jobs: int = 10_000) -> Rows:
    path = finish(service, submit(service, small_job()))["links"]["self"]
    worker, medians = service.child("small"), []
    worker.suspend()
    for count in (0, jobs):
        post_many(service, "/v1/jobs", count)
        with closing(connect(service)) as api:
            medians.append(statistics.median(timed(api, path) for _ in range(2000)))
    eventually(lambda: service.metrics()["queue_depth", "small"] == jobs)
    worker.resume()
    figures = ", ".join(f"{median * 1e3:.2f} ms" for median in medians)
    yield f"A status read with 0 and {jobs:,} jobs queued, median", figures


def main(names: list[str]) -> None:
    print_header("Measure", "Result")
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        for part in (waiting, mixed, fairness, sustained, backlog):
            for measure, result in part(service) if part.__name__ in names or not names else ():
                print_row(measure, result)


if __name__ == "__main__":
    main(sys.argv[1:])
