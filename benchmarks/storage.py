"""Large jobs beside a small Redis, and a worker's peak memory. Linux only.

python -m benchmarks.storage
"""

import io
import re
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.cases import print_header, print_row
from benchmarks.harness import Service
from benchmarks.traffic import blobs, npy, small_job


def text_table(rows: int = 400_000) -> bytes:
    """200 MB of notes beside two numbers."""
    numbers = blobs(rows, 2, 4).astype(float)
    note = pl.format("{} " + "lorem ipsum " * 40, pl.int_range(rows))
    file = io.BytesIO()
    pl.DataFrame(numbers, schema=["x", "y"]).with_columns(note=note).write_csv(file)
    return file.getvalue()


def megabytes(pid: int, field: str) -> float:
    found = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


def measure(name: str, rows: int, content: bytes, **options: object) -> None:
    settings = {"redis_max_bytes": "64MiB"}
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder), settings=settings) as service,
    ):
        service.run(**small_job())
        workers = [service.child(size).pid for size in ("small", "medium", "large")]
        idle = [megabytes(pid, "VmRSS") for pid in workers]
        began = time.perf_counter()
        job = service.run(content=content, params={"k": 4, "effort": "fast", **options})
        seconds = time.perf_counter() - began
        growth = max(megabytes(pid, "VmHWM") - was for pid, was in zip(workers, idle, strict=True))
        with service.redis() as redis:
            in_redis = redis.info("memory")["used_memory_peak"] / 1e6
    table = len(content) / 1e6
    allowed = 2.5 * table + 16e-6 * rows + 200
    figures = (f"{figure:,.0f}" for figure in (table, growth, allowed, in_redis))
    print_row(name, job["status"], f"{seconds:.1f}", *figures)


def main() -> None:
    print_header(
        *("Job, with REDIS_MAX_BYTES=64MiB", "Status", "Seconds", "Table, MB"),
        *("Worker's growth, MB", "Allowed, MB", "Redis's peak, MB"),
        left=2,
    )
    measure("6,000,000 × 4", 6_000_000, npy(blobs(6_000_000, 4, 4).astype(np.float64)))
    measure("10,000,000 × 2 float32", 10_000_000, npy(blobs(10_000_000, 2, 4)))
    measure("400,000 rows, mostly text", 400_000, text_table(), features=["x", "y"])


if __name__ == "__main__":
    main()
