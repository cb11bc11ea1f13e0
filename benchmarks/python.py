"""What `KMeans` and `Client` add to a job's own time, and how soon a new process has a first fit.

python -m benchmarks.python
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris

from benchmarks.cases import print_header, print_row
from benchmarks.harness import Service
from benchmarks.traffic import blobs, npy
from driftmeans import Client, KMeans

FIRST_FIT = """
import time
started = time.perf_counter()
import numpy
from {module} import KMeans
KMeans(3).fit(numpy.load({rows!r}))
print(time.perf_counter() - started)
"""


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def compare(service: Service, client: Client, name: str, rows: np.ndarray, k: int) -> None:
    """The ways take turns, so that a change in the machine's speed meets all of them."""

    def by_hand() -> float:
        job = service.run(content=npy(rows), params={"k": k})
        service.client.get(job["links"]["labels"], params={"format": "npy"})
        return job["result"]["fit_seconds"]

    def one_round() -> tuple[float, ...]:
        fits = []
        raw = seconds(lambda: fits.append(by_hand()))
        local = seconds(lambda: KMeans(k).fit(rows))
        return fits[0], local, raw, seconds(lambda: client.cluster(rows, k=k).labels)

    rounds = [one_round() for _ in range(41 if rows.size < 10_000 else 7)]
    fit, local, raw, wrapped = (1000 * statistics.median(way) for way in zip(*rounds, strict=True))
    print_row(name, *(f"{ms:,.1f}" for ms in (fit, local, fit + max(fit / 10, 2), raw, wrapped)))


def first_fits(rows: Path) -> None:
    def once(module: str) -> float:
        script = FIRST_FIT.format(module=module, rows=str(rows))
        return float(subprocess.check_output([sys.executable, "-c", script]))

    rounds = [(once("driftmeans"), once("sklearn.cluster")) for _ in range(7)]
    ours, theirs = (statistics.median(way) for way in zip(*rounds, strict=True))
    print_header("In a new process, seconds", "Ours", "scikit-learn", "Ratio (2 at most)")
    print_row("Import and a first Iris fit", f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}")


def main() -> None:
    iris = load_iris().data
    cases = [
        ("Iris, 3", iris, 3),
        ("20,000 × 16, 26", blobs(20_000, 16, 26, spread=4).astype(float), 26),
        ("1,000,000 × 8, 20", blobs(1_000_000, 8, 20, spread=3), 20),
        ("50,000 × 200, 5", blobs(50_000, 200, 5, spread=3), 5),
    ]
    with tempfile.TemporaryDirectory() as folder:
        with Service(Path(folder)) as service, Client(service.url, progress=False) as client:
            columns = ("Job's fit", "`KMeans.fit`", "Target", "Labels by httpx", "by `Client`")
            print_header("Rows × features, k; ms", *columns)
            for case in cases:
                compare(service, client, *case)
        np.save(Path(folder, "iris.npy"), iris)
        first_fits(Path(folder, "iris.npy"))


if __name__ == "__main__":
    main()
