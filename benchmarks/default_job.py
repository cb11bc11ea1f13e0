"""What a job with no options costs, beside the same job on another install.

python -m benchmarks.default_job TABLES_FOLDER [MORE_FOLDERS] --baseline OTHER/bin/driftmeans
"""

import argparse
import io
import statistics
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.cases import print_header, print_row
from benchmarks.harness import Service
from benchmarks.traffic import blobs, npy

REPEATS = 3


def customers(rows: int, more_categories: int = 0) -> bytes:
    """Parquet with long tails, a count, a flag and two categories, in four overlapping groups.
    Each further category has twelve values."""
    rng = np.random.default_rng(0)
    group = rng.integers(4, size=rows)
    levels = rng.normal(size=(4, 6))[group] + 0.6 * rng.normal(size=(rows, 6))
    frame = pl.DataFrame(np.exp(levels).round(3), schema=[f"spend_{c}" for c in "abcdef"])
    frame = frame.with_columns(
        visits=rng.poisson(1 + 2 * group),
        complained=(rng.random(rows) < 0.01).astype(int),
        region=pl.Series([f"region {c}" for c in "ABCDEFGH"]).gather(rng.integers(8, size=rows)),
        plan=pl.Series(["free", "basic", "plus"]).gather((group + rng.integers(2, size=rows)) % 3),
    )
    for j in range(more_categories):
        values = (rng.integers(12, size=4)[group] + rng.geometric(0.3, rows)) % 12
        frame = frame.with_columns(pl.Series(f"choice {j}", list("abcdefghijkl")).gather(values))
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def tables(folders: list[Path], *, large: bool) -> Iterator[tuple[str, bytes]]:
    for folder in folders:
        for path in sorted(folder.iterdir()):
            if path.suffix not in (".json", ".md"):
                yield f"{folder.name}/{path.name}", path.read_bytes()
    if large:
        for rows in (10_000, 100_000, 1_000_000):
            yield f"customers, {rows:,} rows", customers(rows)
            yield f"customers with 10 categories, {rows:,} rows", customers(rows, 8)
        yield "matrix, 1,000,000×8", npy(blobs(1_000_000, 8, 7))
        yield "matrix, 50,000×200", npy(blobs(50_000, 200, 7))


def job_seconds(job: dict[str, Any]) -> float:
    start, end = (datetime.fromisoformat(job[f"{at}_at"]) for at in ("started", "finished"))
    return (end - start).total_seconds()


def measure(service: Service, content: bytes) -> tuple[float, str] | None:
    """The least seconds from a job's start to its end, and its shape. None if it is refused."""
    dataset = service.client.post("/v1/datasets", content=content)
    seconds = []
    try:
        for _ in range(REPEATS):
            job = service.run(json={"dataset_id": dataset.json()["id"]})
            seconds.append(job_seconds(job))
            service.client.delete(f"/v1/jobs/{job['id']}")
    except RuntimeError:
        return None
    return min(seconds), f"{len(job['result']['features'])} features, k={job['result']['k']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--baseline", required=True, help="the other install's command")
    parser.add_argument("--small", action="store_true", help="leave out the generated large tables")
    arguments = parser.parse_args()
    # With this checkout on its path, the other install would run our code.
    other = ["env", "-u", "PYTHONPATH", arguments.baseline]
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder) / "ours") as ours,
        Service(Path(folder) / "baseline", command=other) as baseline,
    ):
        print_header("Table", "Baseline", "Ours", "Baseline, ms", "Ours, ms", "Ratio", left=3)
        ratios = []
        for name, content in tables(arguments.folders, large=not arguments.small):
            before, now = measure(baseline, content), measure(ours, content)
            if before and now:
                ratios.append(now[0] / before[0])
                times = (f"{seconds * 1e3:,.0f}" for seconds in (before[0], now[0]))
                print_row(name, before[1], now[1], *times, f"{ratios[-1]:.2f}")
    print_header("Tables that both cluster", "Median ratio", "Worst", "Over the target of 2")
    median, over = statistics.median(ratios), sum(ratio > 2 for ratio in ratios)
    print_row(len(ratios), f"{median:.2f}", f"{max(ratios):.2f}", over)


if __name__ == "__main__":
    main()
