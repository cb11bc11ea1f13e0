"""Round trips beside their local peers: python -m benchmarks.latency DATA_FOLDER

DATA_FOLDER holds iris.csv and creditcard.parquet.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import Service


def medians(*steps: Callable[[], object], rounds: int, repeats: int = 1) -> list[float]:
    """The steps take turns, so that a change in the machine's speed touches all alike."""
    times: list[list[float]] = [[] for _ in steps]
    for _ in range(rounds):
        for step, taken in zip(steps, times, strict=True):
            for _ in range(repeats):
                began = time.perf_counter()
                step()
                taken.append(time.perf_counter() - began)
            # scikit-learn's threads spin for a while after a fit.
            time.sleep(0.1)
    return [statistics.median(taken) for taken in times]


def show(measure: str, peer: str, ours: float, theirs: float) -> None:
    print(f"| {measure} | {ours * 1e3:,.1f} | {peer} | {theirs * 1e3:,.1f} | {ours / theirs:.2f} |")


def iris(service: Service, data: Path) -> None:
    content = (data / "iris.csv").read_bytes()
    rows = pl.read_csv(content).drop("label").to_numpy()
    request = {"data": rows.tolist(), "k": 3}
    as_json, as_csv, local = medians(
        lambda: service.run(json=request)["result"]["k"],
        lambda: service.run(files={"file": content}, data={"k": 3})["result"]["k"],
        lambda: KMeans(3, n_init=10).fit(rows),
        rounds=5,
        repeats=40,
    )
    show("Iris as JSON, submit to finished", "scikit-learn, `n_init=10`", as_json, local)
    show("Iris as CSV, submit to finished", "scikit-learn, `n_init=10`", as_csv, local)

    matrix = service.run(json=request)["links"]["predict"]
    table = service.run(content=content, params={"k": 3})["links"]["predict"]
    record = pl.read_csv(content).row(0, named=True)
    as_list, as_object, bare = medians(
        lambda: service.client.post(matrix, json={"data": request["data"][:1]}).raise_for_status(),
        lambda: service.client.post(table, json={"data": [record]}).raise_for_status(),
        lambda: service.client.get("/healthz"),
        rounds=5,
        repeats=200,
    )
    show("Predict one row, as a list", "`/healthz`", as_list, bare)
    show("Predict one row, as an object", "`/healthz`", as_object, bare)


def creditcard(service: Service, data: Path) -> None:
    path = service.folder / "creditcard.csv"
    pl.read_parquet(data / "creditcard.parquet").cast({pl.Float32: pl.Float64}).write_csv(path)
    content = path.read_bytes()

    def served() -> None:
        job = service.run(content=content, params={"k": 10})
        service.client.get(job["links"]["labels"]).raise_for_status()

    def local() -> None:
        rows = pl.read_csv(path, infer_schema_length=10_000).drop("Class").to_numpy()
        KMeans(10, n_init=10).fit(StandardScaler().fit_transform(rows))

    measure = f"creditcard, {len(content) / 1e6:.0f} MB of CSV, k=10, upload to labels"
    show(measure, "polars and scikit-learn, `n_init=10`", *medians(served, local, rounds=3))


def restart(service: Service) -> float:
    service.stop()
    began = time.perf_counter()
    service.start()
    return time.perf_counter() - began


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        start_up = statistics.median(restart(service) for _ in range(3))
        print("| Measure, median | ms | Beside | ms | Ratio |\n|---|--:|---|--:|--:|")
        print(f"| Start until every worker is ready | {start_up * 1e3:,.0f} | | | |")
        iris(service, data)
        creditcard(service, data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
