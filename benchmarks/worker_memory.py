"""What a job adds to a worker's memory, beside a Redis of 64 MiB. Linux only.

python -m benchmarks.worker_memory [CASE ...]

A job has no options, and is allowed 2.5 × its table + 16 bytes a row + 200 MB.
"""

import argparse
import io
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.cases import print_header, print_row
from benchmarks.harness import Service
from benchmarks.routes import Memory
from benchmarks.traffic import blobs, npy

MB, MIB = 1e6, 2**20


def numbers(rows: int, columns: int) -> pl.DataFrame:
    return pl.DataFrame(blobs(rows, columns, 5) * np.float64(np.pi))  # with all of float64's digits


def notes(rows: int) -> pl.DataFrame:
    """Three numbers beside an address, a city and a long note: 200 bytes a row."""
    row = pl.int_range(rows)
    scrambled = [row.hash(seed).cast(pl.String) for seed in range(6)]
    return numbers(rows, 3).with_columns(
        email=pl.format("customer{}@example.org", row),
        city=pl.format("city {}", row.hash() % 12),
        note=pl.format("called {} about {} and {} then {} or {} for {}", *scrambled),
    )


def categories(rows: int) -> pl.DataFrame:
    """Two numbers and four columns of twelve values each."""
    kinds = {f"c{j}": pl.format("kind {}", pl.int_range(rows).hash(j) % 12) for j in range(4)}
    return numbers(rows, 2).with_columns(**kinds)


def reviews(rows: int) -> pl.DataFrame:
    """Free text alone, so that it is what is clustered."""
    random = np.random.default_rng(0)
    words = pl.Series(map("".join, random.choice(list("abcdefghilmnoprstu"), (20_000, 6))))
    drawn = [pl.lit(words.gather((random.zipf(1.2, rows) - 1) % len(words))) for _ in range(28)]
    return pl.select(review=pl.concat_str(drawn, separator=" "))


CASES = {
    "numbers": lambda: numbers(6_000_000, 4),
    "narrow": lambda: numbers(10_000_000, 2),
    "narrow-npy": lambda: numbers(10_000_000, 2).cast(pl.Float32),
    "wide": lambda: numbers(250_000, 100),
    "notes": lambda: notes(1_000_000),
    "categories": lambda: categories(1_000_000),
    "reviews": lambda: reviews(300_000),
}


def measure(name: str) -> None:
    frame, file = CASES[name](), io.BytesIO()
    if name.endswith("npy"):
        file.write(npy(frame.to_numpy(order="c")))
    else:
        frame.write_parquet(file, compression="lz4")
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder), settings={"redis_max_bytes": "64MiB"}) as service,
        service.redis() as redis,
    ):
        memory = Memory(service, "small", "medium", "large")
        memory.reset()
        idle = memory.peak() * MIB
        job = service.run(content=file.getvalue())
        assert job["status"] == "succeeded", job["error"]
        added, in_redis = memory.peak() * MIB - idle, redis.info("memory")["used_memory_peak"]
    table = frame.estimated_size()
    allowed = 2.5 * table + 16 * len(frame) + 200 * MB
    sizes = (f"{size / MB:,.0f}" for size in (table, idle, added, allowed, in_redis))
    print_row(f"{name}, {len(frame):,} × {frame.width}", *sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    print_header("Table", "Its size, MB", "Idle worker", "The job adds", "Allowed", "Redis's peak")
    for name in parser.parse_args().cases or CASES:
        measure(name)


if __name__ == "__main__":
    main()
