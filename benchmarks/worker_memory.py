"""A worker's peak memory in a job with no options, beside 2.5 × table + 16 bytes a row + 200 MB.

python -m benchmarks.worker_memory [CASE ...]
"""

import argparse
import io
import re
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.cases import print_header, print_row
from benchmarks.harness import Service
from benchmarks.traffic import blobs, npy

MB = 1e6


def numbers(rows: int, columns: int) -> pl.DataFrame:
    return pl.DataFrame(blobs(rows, columns, 5) * np.float64(np.pi))  # with all of float64's digits


def text(rows: int) -> pl.DataFrame:
    """Three numbers beside an address, a city and a long note: 200 bytes a row."""
    row = pl.int_range(rows)
    scrambled = [row.hash(seed).cast(pl.String) for seed in range(6)]
    return numbers(rows, 3).with_columns(
        email=pl.format("customer{}@example.org", row),
        city=pl.format("city {}", row.hash() % 12),
        note=pl.format("called {} about {} and {} then {} or {} for {}", *scrambled),
    )


CASES = {
    "narrow": lambda: numbers(10_000_000, 2),
    "narrow-npy": lambda: numbers(10_000_000, 2),
    "text": lambda: text(1_000_000),
    "wide": lambda: numbers(250_000, 100),
}


def peak_bytes(service: Service) -> int:
    """The most that any worker has held at once, as Linux counts it."""
    workers = [child for child in service.children() if "driftmeans.worker" in child.cmdline()]
    statuses = (Path(f"/proc/{worker.pid}/status").read_text() for worker in workers)
    return 1024 * max(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) for status in statuses)


def measure(name: str) -> None:
    frame, file = CASES[name](), io.BytesIO()
    if name.endswith("npy"):
        file.write(npy(frame.to_numpy(order="c")))
    else:
        frame.write_parquet(file, compression="lz4")
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        idle = peak_bytes(service)
        job = service.run(content=file.getvalue())
        assert job["status"] == "succeeded", job["error"]
        peak = peak_bytes(service)
    table = frame.estimated_size()
    allowed = 2.5 * table + 16 * len(frame) + 200 * MB
    sizes = (f"{size / MB:,.0f}" for size in (table, idle, peak, allowed))
    ratios = (f"{size / allowed:.2f}" for size in (peak - idle, peak))
    print_row(f"{name}, {len(frame):,}×{frame.width}", *sizes, *ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    sizes = (f"{what}, MB" for what in ("Its size", "Idle worker", "Peak", "Allowed"))
    print_header("Table", *sizes, "Growth ÷ allowed", "Peak ÷ allowed")
    for name in parser.parse_args().cases or CASES:
        measure(name)


if __name__ == "__main__":
    main()
