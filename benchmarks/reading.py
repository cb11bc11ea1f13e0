"""Time the readers beside a bare polars read of the same file.

python -m benchmarks.reading DATA_FOLDER [--only WORD] [--cpu]

The folder needs iris.csv and creditcard.parquet. Our time includes each column's statistics.
"""

import argparse
import gzip
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from benchmarks.cases import print_header, print_row
from driftmeans.limits import Limits
from driftmeans.options import Options, ReaderOptions
from driftmeans.tables.readers import read_data, read_table
from driftmeans.tables.readers.content import load
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.decoding import decode

LIMITS, OPTIONS = Limits(), Options(k=3)
Clock = Callable[[], float]
Case = tuple[str, Callable[[Path], object], Callable[[Path], object]]  # Name, write and read.


def cpu_seconds() -> float:
    """Of this process and of those that it has waited for."""
    return time.process_time() + sum(os.times()[2:4])


def milliseconds(clock: Clock, *actions: Callable[[], object]) -> list[float]:
    """The median time of each action. They take turns, so that noise falls on all alike."""
    times: list[list[float]] = [[] for _ in actions]
    deadline = time.perf_counter() + 0.5
    while len(times[0]) < 5 or time.perf_counter() < deadline:
        for action, taken in zip(actions, times, strict=True):
            start = clock()
            action()
            taken.append(clock() - start)
    return [1000 * median(taken) for taken in times]


def customers(rows: int) -> pl.DataFrame:
    """An id, a date, two categories and eight numbers."""
    random = np.random.default_rng(0)
    days = pl.date_range(date(2020, 1, 1), date(2024, 1, 1), eager=True)
    return pl.DataFrame(
        {
            "customer_id": [f"C{row:07}" for row in range(rows)],
            "joined": days.sample(rows, with_replacement=True, seed=0),
            "city": random.choice(["Lima", "Oslo", "Cape Town", "Washington, DC"], rows),
            "plan": random.choice(["basic", "plus", "pro"], rows),
            **{f"count_{n}": random.integers(0, 200, rows) for n in range(3)},
            **{f"amount_{n}": random.lognormal(4, 1, rows).round(2) for n in range(5)},
        }
    )


def cases(data: Path) -> Iterator[Case]:
    random = np.random.default_rng(0)
    iris, credit = pl.read_csv(data / "iris.csv"), pl.read_parquet(data / "creditcard.parquet")
    people, some = customers(500_000), credit.head(50_000)
    commas = {"separator": ";", "decimal_comma": True}

    def gzipped(path: Path) -> None:
        path.write_bytes(gzip.compress(some.write_csv().encode(), compresslevel=1))

    yield "Iris, CSV", iris.write_csv, pl.read_csv
    yield "creditcard, CSV", credit.cast({pl.Float32: pl.Float64}).write_csv, pl.read_csv
    yield "creditcard, Parquet", credit.write_parquet, pl.read_parquet
    yield (
        "50,000 of its rows, CSV with decimal commas",
        partial(some.write_csv, **commas),
        partial(pl.read_csv, **commas),
    )
    yield "50,000 of its rows, gzipped CSV", gzipped, pl.read_csv
    yield "50,000 of its rows, JSON records", some.write_json, pl.read_json
    yield "10,000 of its rows, xlsx", credit.head(10_000).write_excel, pl.read_excel
    yield "500,000 customers, CSV", people.write_csv, pl.read_csv
    yield "100,000 customers, JSON records", people.head(100_000).write_json, pl.read_json
    yield "30,000 customers, xlsx", people.head(30_000).write_excel, pl.read_excel
    integers = pl.DataFrame(random.integers(0, 1000, (1_000_000, 8)))
    yield "1,000,000 × 8 integers, CSV", integers.write_csv, pl.read_csv
    for rows, columns in ((5000, 768), (500, 5000)):
        wide = pl.DataFrame(random.normal(size=(rows, columns)))
        yield (
            f"{rows:,} × {columns:,}, CSV",
            partial(wide.write_csv, float_precision=5),
            pl.read_csv,
        )


def time_case(name: str, path: Path, bare: Callable[[Path], object], clock: Clock) -> None:
    content = load(path, LIMITS)
    is_text = "CSV" in name or "JSON" in name
    peer, whole, decoding = milliseconds(
        clock,
        lambda: bare(path),
        lambda: read_table(path, OPTIONS, LIMITS),
        lambda: is_text and decode(content, Reading(OPTIONS, LIMITS)),
    )
    figures = (
        path.stat().st_size / 1e6,
        peer,
        whole - decoding,
        (whole - decoding) / peer,
        decoding,
    )
    print_row(name, *(f"{figure:,.2f}" for figure in figures))


def time_one_row(name: str, rows: list[object], clock: Clock) -> None:
    layout, options = read_data(rows, OPTIONS, LIMITS).layout, ReaderOptions()
    read = partial(read_data, rows[:1], options, LIMITS, training_layout=layout)
    print_row(name, f"{1000 * milliseconds(clock, read)[0]:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="time only the inputs with this in their name")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    arguments = parser.parse_args()
    clock = cpu_seconds if arguments.cpu else time.perf_counter
    print_header("Input", "MB", "polars, ms", "Ours, ms", "Ratio", "Decoding besides, ms")
    with tempfile.TemporaryDirectory() as folder:
        for name, write, bare in cases(arguments.data):
            if arguments.only in name:
                path = Path(folder) / f"upload.{'xlsx' if 'xlsx' in name else 'bin'}"
                write(path)
                time_case(name, path, bare, clock)
    print_header("One row to predict", "Reading, µs")
    iris = json.loads(pl.read_csv(arguments.data / "iris.csv").write_json())
    time_one_row("Iris, a record", iris, clock)
    time_one_row("768 numbers", np.random.default_rng(0).normal(size=(10, 768)).tolist(), clock)


if __name__ == "__main__":
    main()
