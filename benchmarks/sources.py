"""Jobs on Parquet files that are larger than a worker's memory.

python -m benchmarks.sources FOLDER memory [--rows N] [--times N]   streamed beside in memory
python -m benchmarks.sources FOLDER dask                            the passes on 1 and 2 workers
python -m benchmarks.sources FOLDER peers [ours] [spark] [dask-ml]  10 million × 16 at k=100

The data is written to FOLDER once. `write` in place of the other words does only that. The peers
need pyspark with Java, and dask-ml. `--python` names another environment that has them.
"""

import argparse
import json
import pickle
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.cases import print_header, print_row
from benchmarks.harness import Service
from benchmarks.servers import DaskCluster
from driftmeans.kernels.control import Control
from driftmeans.kernels.nearest import assign
from driftmeans.limits import GIB, MIB, Limits
from driftmeans.options import Arrays, Options, ReaderOptions
from driftmeans.pipeline import warm_up
from driftmeans.sources.files import Listing
from driftmeans.sources.listing import list_files
from driftmeans.sources.prefixes import Access
from driftmeans.streaming.dask_runner import Dask
from driftmeans.streaming.memory import Memory
from driftmeans.streaming.opening import open_source
from driftmeans.streaming.request import Request
from driftmeans.streaming.running import run

FILE_ROWS = 1_000_000
K = 100


def write(root: Path, rows: int, features: int) -> Path:
    """K overlapping clusters of unequal size and spread, sorted by cluster."""
    folder = root.resolve() / f"{rows}x{features}"
    if (folder / "_SUCCESS").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    centres = rng.normal(scale=2, size=(features, K)).astype(np.float32)
    spreads, sizes = rng.uniform(0.7, 1.5, K).astype(np.float32), rng.uniform(0.3, 1.7, K)
    ends = np.cumsum(sizes) / sizes.sum() * rows
    for number, start in enumerate(range(0, rows, FILE_ROWS)):
        groups = np.searchsorted(ends, np.arange(start, min(start + FILE_ROWS, rows)))
        noise = rng.standard_normal((features, len(groups)), np.float32)
        columns = {
            f"f{j}": centres[j, groups] + spreads[groups] * noise[j] for j in range(features)
        }
        pq.write_table(pa.table(columns), folder / f"part-{number:04}.parquet")
    (folder / "_SUCCESS").touch()
    return folder


def _kilobytes(process: psutil.Process, field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0])


def timed_job(folder: Path, memory: str, *, times: int = 1, **options: Any) -> dict[str, Any]:
    """From the request to the stored result, on a new service. `times` repeats the files."""
    settings = {"sources": folder.as_uri(), "max_worker_bytes": memory}
    with tempfile.TemporaryDirectory() as data, Service(Path(data), settings=settings) as service:
        idle = {process: _kilobytes(process, "VmRSS") for process in service.children()}
        for process in idle:  # Forget the peak of its start.
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")
        started = time.perf_counter()
        job = service.run(json={"source": [folder.as_uri()] * times, "k": K, **options})
        while not job["done"]:
            job = service.client.get(job["links"]["self"], params={"wait": 60}).json()
        seconds = time.perf_counter() - started
        assert job["status"] == "succeeded", job["error"]
        growth = max(_kilobytes(process, "VmHWM") - rss for process, rss in idle.items())
        return {
            "rows": job["result"]["rows"],
            "streamed": any(warning["code"] == "streamed" for warning in job["warnings"]),
            "seconds": seconds,
            "growth": growth / 1024,
            "inertia": job["result"]["metrics"]["inertia"],
            "centroids": service.client.get(job["links"]["centroids"]).json()["centroids"],
        }


def memory(folder: Path, times: int) -> None:
    """The second job is the same one in memory, or with `times`, a streamed one of more rows."""
    print_header("Rows", "MAX_WORKER_BYTES", "Streamed", "Seconds", "Growth, MiB", "Inertia ÷ rows")
    for allowed, repeats in [("1GiB", 1), ("1GiB" if times > 1 else "18GiB", times)]:
        job = timed_job(folder, allowed, times=repeats)
        figures = f"{job['seconds']:.1f}", f"{job['growth']:,.0f}"
        each = f"{job['inertia'] / job['rows']:.5f}"
        print_row(f"{job['rows']:,}", allowed, "yes" if job["streamed"] else "no", *figures, each)


class TimedDask(Dask):
    """Notes each pass's seconds. With `weighs`, also the bytes of its tasks and their results."""

    def __init__(self, url: str, *, weighs: bool) -> None:
        super().__init__(url, timeout_seconds=60)
        self._weighs, self.passes = weighs, list[tuple[str, float, int, int]]()

    def run(
        self, task: Any, items: Sequence[Any], on_result: Callable[..., Any], **rest: Any
    ) -> None:
        received, started = [], time.perf_counter()

        def take(result: object) -> None:
            received.append(len(pickle.dumps(result)) if self._weighs else 0)
            on_result(result)

        super().run(task, items, take, **rest)
        seconds = time.perf_counter() - started
        sent = sum(len(pickle.dumps((task, item))) for item in items)
        self.passes.append((task.func.__name__.strip("_"), seconds, sent, sum(received)))


def _passes(folder: Path, url: str, *, files: int | None = None, weighs: bool = False) -> TimedDask:
    access, options, allowed = (
        Access([str(folder)], ""),
        Options(k=K),
        Memory(GIB if not files else 256 * MIB),
    )
    listing = Listing(files=list_files([folder.as_uri()], access)[:files], reading=ReaderOptions())
    source = open_source(listing, access, options, Limits(), allowed)
    with closing(TimedDask(url, weighs=weighs)) as runner:
        request = Request(options, Arrays(), Limits(), allowed)
        run(source, request, cluster_runner=runner, control=Control(), on_stage=lambda stage: None)
    return runner


def dask(folder: Path) -> None:
    warm_up()
    runs = []
    with tempfile.TemporaryDirectory() as logs, DaskCluster(Path(logs), workers=0) as cluster:
        for workers in (1, 2):
            cluster.add_workers(1)
            _passes(folder, cluster.url, files=2)  # The new worker loads its kernels.
            runs.append(_passes(folder, cluster.url, weighs=workers == 1).passes)
    print_header("Pass", "1 worker, s", "2 workers, s", "Ratio", "Sent, MB", "Returned, MB")
    one, two = ([*each, ("all", *np.sum([p[1:] for p in each], axis=0))] for each in runs)
    for (name, slow, sent, received), (_, fast, _, _) in zip(one, two, strict=True):
        sizes = f"{sent / 1e6:.2f}", f"{received / 1e6:.2f}"
        print_row(name, f"{slow:.2f}", f"{fast:.2f}", f"{slow / fast:.2f}", *sizes)


def inertia(folder: Path, centroids: list[list[float]]) -> float:
    """By one rule for everyone: each row's squared distance from the nearest centroid, averaged."""
    means = []
    for file in sorted(folder.glob("*.parquet")):
        rows = np.column_stack([column.to_numpy() for column in pq.read_table(file).columns])
        means.append((assign(rows, np.array(centroids))[1].mean(), len(rows)))
    values, counts = zip(*means, strict=True)
    return float(np.average(values, weights=counts))


def peers(folder: Path, names: list[str], python: str) -> None:
    print_header("Program", "Seconds", "Inertia ÷ rows")
    for name in names or ["ours", "spark", "dask-ml"]:
        if name == "ours":
            found = timed_job(folder, "1GiB", scale="none")
            assert found["streamed"]
        else:
            script = Path(__file__).with_name("source_peers.py")
            command = [python, "-P", str(script), name, str(folder), str(K)]
            found = json.loads(subprocess.check_output(command).splitlines()[-1])
        print_row(name, f"{found['seconds']:.1f}", f"{inertia(folder, found['centroids']):.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("what", choices=["write", "memory", "dask", "peers"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--rows", type=int, default=30_000_000)
    parser.add_argument("--times", type=int, default=1, help="list the files this many times")
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    if arguments.what in ("write", "peers"):
        folder = write(arguments.folder, 10_000_000, 16)
    if arguments.what == "peers":
        peers(folder, arguments.names, arguments.python)
        return
    folder = write(arguments.folder, arguments.rows, 24)
    if arguments.what == "memory":
        memory(folder, arguments.times)
    elif arguments.what == "dask":
        dask(folder)


if __name__ == "__main__":
    main()
