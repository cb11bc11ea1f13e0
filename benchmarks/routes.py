"""Times every route, format and main option through HTTP, with peak memory. Linux only.

python -m benchmarks.routes DATA_FOLDER [--only targets|starts|routes] [--match TEXT]
"""

import argparse
import os
import statistics
import tempfile
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import httpx
import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.cases import print_header, print_row
from benchmarks.harness import Service
from benchmarks.route_cases import FORMATS, Case, cases, frame

SMALL, LARGE = 200, 40_000
REPEATS = {SMALL: 7, LARGE: 3, 10 * LARGE: 1}


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def side_by_side(*actions: Callable[[], object], rounds: int, each: int) -> list[float]:
    """Median seconds, in turns. The pause lets scikit-learn's threads stop spinning."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds):
        for action, taken in zip(actions, times, strict=True):
            time.sleep(0.3)
            taken += [seconds(action) for _ in range(each)]
    return [statistics.median(taken) for taken in times]


def compare(measure: str, ours: float, theirs: float, target: str) -> None:
    times = (f"{taken * 1e3:,.2f} ms" for taken in (ours, theirs))
    print_row(measure, *times, f"{ours / theirs:.2f}", target)


def iris(service: Service) -> None:
    rows = load_iris().data
    request = {"data": rows.tolist(), "k": 3}
    times = []
    for threads in (1, None):  # scikit-learn gets the better of the two
        with threadpool_limits(threads):
            times.append(
                side_by_side(
                    lambda: KMeans(3, n_init=10).fit(rows),
                    lambda: service.run(json=request),
                    rounds=4,
                    each=40,
                )
            )
    theirs, ours = min(times)
    sync = sync_seconds(service.folder)
    measure = f"Iris job less one sync of {sync * 1e3:.2f} ms, against scikit-learn in process"
    compare(measure, ours - sync, theirs, "3")


def sync_seconds(folder: Path) -> float:
    with (folder / "synced").open("ab", buffering=0) as file:

        def append() -> None:
            file.write(bytes(8192))
            os.fsync(file.fileno())

        return statistics.median(seconds(append) for _ in range(50))


def creditcard(service: Service, folder: Path) -> None:
    path = service.folder / "creditcard.csv"
    pl.read_parquet(folder / "creditcard.parquet").write_csv(path)

    def through_http() -> None:
        with path.open("rb") as file:
            job = service.run(content=file, params={"k": 10})
        service.client.get(job["links"]["labels"]).raise_for_status()

    def locally() -> None:
        rows = pl.read_csv(path, infer_schema_length=10_000).drop("Class").to_numpy()
        KMeans(10, n_init=10, random_state=0).fit(StandardScaler().fit_transform(rows))

    ours, theirs = side_by_side(through_http, locally, rounds=3, each=1)
    compare("creditcard CSV to labels, against a local script", ours, theirs, "0.7")


def workbook(service: Service) -> None:
    data = frame(10_000)
    table = service.run(content=data.write_csv(), params={"k": 8})["links"]["table"]
    ours, theirs = side_by_side(
        lambda: service.client.get(table, params={"format": "xlsx"}).raise_for_status(),
        lambda: FORMATS["Excel"](data),
        rounds=3,
        each=1,
    )
    compare("/table of 10,000 rows as xlsx, against XlsxWriter in process", ours, theirs, "")


def predict(service: Service) -> None:
    client, data = service.client, frame(SMALL)
    path = f"/v1/jobs/{service.run(content=data.write_csv(), params={'k': 8})['id']}/predict"
    request = {"data": data[:1].to_dicts()}
    one, health = side_by_side(
        lambda: client.post(path, json=request).raise_for_status(),
        lambda: client.get("/healthz"),
        rounds=3,
        each=200,
    )
    compare("Predict one row, against /healthz", one, health, "3")
    for name in ("CSV", "JSON records"):
        (million := service.folder / "million").write_bytes(FORMATS[name](frame(1_000_000)))
        slowest = _slowest_health(service.client, path, million)
        compare(f"Slowest /healthz during a million-row predict, {name}", slowest, health, "")


def _slowest_health(client: httpx.Client, path: str, body: Path) -> float:
    def send() -> None:
        # Streamed both ways, so that this process's own copying delays no request.
        with body.open("rb") as file, client.stream("POST", path, content=file) as reply:
            deque(reply.raise_for_status().iter_raw(), maxlen=0)

    with ThreadPoolExecutor() as pool:
        sending, slowest = pool.submit(send), 0.0
        while not sending.done():
            slowest = max(slowest, seconds(lambda: client.get("/healthz")))
            time.sleep(0.005)
        sending.result()
    return slowest


def starts(scratch: Path) -> None:
    print_header("Start to ready", "Seconds", "Says that it is compiling", "Target")
    for name, target in (("First", 60), ("Kernels cached", 5)):
        service = Service(scratch / name, settings={"cache_dir": scratch / "kernels"})
        started = time.perf_counter()
        with service:
            taken, says = time.perf_counter() - started, "compil" in service.log.read_text().lower()
        print_row(name, f"{taken:.1f}", "yes" if says else "no", target)


class Memory:
    """The peak resident size of the largest of some processes, as the kernel records it."""

    def __init__(self, service: Service, *kinds: str) -> None:
        self._folders = [Path(f"/proc/{service.child(kind).pid}") for kind in kinds]

    def reset(self) -> None:
        for folder in self._folders:
            (folder / "clear_refs").write_text("5")

    def peak(self) -> float:
        statuses = [(folder / "status").read_text() for folder in self._folders]
        return max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


@dataclass(frozen=True)
class Timing:
    seconds: float
    stages: list[float]  # of a job: upload and read, queue, fit, the rest of the worker's part
    peaks: list[float]


def measure(case: Case, repeats: int, memories: list[Memory]) -> Timing:
    timings = []
    for _ in range(repeats):
        case.before()
        for memory in memories:
            memory.reset()
        sent, started = time.time(), time.perf_counter()
        reply = case.send().raise_for_status()
        taken = time.perf_counter() - started
        stages = _stages(reply.json(), sent) if reply.status_code == 202 else []
        timings.append(Timing(taken, stages, [memory.peak() for memory in memories]))
    return sorted(timings, key=lambda timing: timing.seconds)[repeats // 2]


def _stages(job: dict, sent: float) -> list[float]:
    if job["status"] != "succeeded":
        raise RuntimeError(job["error"])
    moments = [datetime.fromisoformat(job[f"{n}_at"]) for n in ("created", "started", "finished")]
    reading, queued, working = np.diff([sent, *(moment.timestamp() for moment in moments)])
    fit = job["result"]["fit_seconds"]
    return [reading, queued, fit, working - fit]


def routes(service: Service, match: str) -> None:
    memories = [Memory(service, "api"), Memory(service, "small", "medium", "large")]
    timings: dict[str, list[Timing]] = {}
    for rows, repeats in REPEATS.items():
        for case in cases(service, rows):
            if match in case.name:
                timings.setdefault(case.name, []).append(measure(case, repeats, memories))
    print(f"\nMilliseconds, and peak MiB. Stages are those of {10 * LARGE:,} rows.")
    print("A peak includes what the allocator has kept from earlier requests.")
    print_header(
        *("Request", f"{SMALL} rows", f"{LARGE:,}", f"{10 * LARGE:,}", "Growth (12 at most)"),
        *("Read", "Queue", "Fit", "Prepare, score, save", "API memory", "Worker memory"),
    )
    for name, (small, large, larger) in timings.items():
        cells = [f"{timing.seconds * 1e3:,.1f}" for timing in (small, large, larger)]
        cells.append(f"{larger.seconds / large.seconds:.1f}")
        cells += [f"{stage * 1e3:,.0f}" for stage in larger.stages] or [""] * 4
        peaks = zip(small.peaks, large.peaks, larger.peaks, strict=True)
        cells += [" / ".join(f"{peak:,.0f}" for peak in by_size) for by_size in peaks]
        print_row(name, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["targets", "routes", "starts"])
    parser.add_argument("--match", default="", help="time only the requests whose name has this")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if arguments.only in (None, "targets"):
            print_header("Measure", "Ours", "Against", "Ratio", "Target")
            with Service(scratch / "targets") as service:
                iris(service)
                predict(service)
                workbook(service)
                creditcard(service, arguments.folder)
        if arguments.only in (None, "starts"):
            starts(scratch)
        if arguments.only in (None, "routes"):
            with Service(scratch / "routes") as service:
                routes(service, arguments.match)


if __name__ == "__main__":
    main()
