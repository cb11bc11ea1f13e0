"""Time reading, storing and preparing data, beside a bare polars read of the same file.

python -m benchmarks.reading DATA_FOLDER    (it needs iris.csv and creditcard.parquet)
"""

import argparse
import gzip
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from driftmeans.features.planning import plan_columns
from driftmeans.features.preparing import Prepared, prepare
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options, ReaderOptions
from driftmeans.tables.packing import pack, unpack
from driftmeans.tables.readers import read_data, read_table
from driftmeans.tables.table import Table

LIMITS, OPTIONS, ARRAYS = Limits(), Options(k=3), Arrays()
Case = tuple[str, Path, Callable[[Path], object]]


def milliseconds(*actions: Callable[[], object]) -> list[float]:
    """The median time of each action. They take turns, so that noise falls on all alike."""
    times: list[list[float]] = [[] for _ in actions]
    deadline = time.perf_counter() + 0.5
    while len(times[0]) < 5 or time.perf_counter() < deadline:
        for action, taken in zip(actions, times, strict=True):
            start = time.perf_counter()
            action()
            taken.append(time.perf_counter() - start)
    return [1000 * median(taken) for taken in times]


def prepared(table: Table) -> Prepared:
    return prepare(table, plan_columns(table.summary, OPTIONS, ARRAYS, LIMITS), ARRAYS, LIMITS)


def cases(data: Path, folder: Path) -> Iterator[Case]:
    path = folder / "upload"
    yield "Iris, CSV", data / "iris.csv", pl.read_csv
    pl.read_csv(data / "iris.csv").write_json(path)
    yield "Iris, JSON records", path, pl.read_json

    credit = pl.read_parquet(data / "creditcard.parquet")
    yield "creditcard, Parquet", data / "creditcard.parquet", pl.read_parquet
    credit.cast({pl.Float32: pl.Float64}).write_csv(path)
    yield "creditcard, CSV", path, pl.read_csv
    credit = credit.head(50_000)
    credit.write_csv(path, separator=";", decimal_comma=True)
    yield (
        "50,000 of its rows, decimal commas",
        path,
        lambda file: pl.read_csv(file, separator=";", decimal_comma=True),
    )
    path.write_bytes(gzip.compress(credit.write_csv().encode(), compresslevel=1))
    yield "50,000 of its rows, gzipped CSV", path, pl.read_csv
    with path.open("wb") as file:
        credit.head(10_000).write_excel(file)
    yield "10,000 of its rows, xlsx", path, lambda file: pl.read_excel(file.read_bytes())

    random = np.random.default_rng(0)
    pl.DataFrame(random.integers(0, 1000, (1_000_000, 8))).write_csv(path)
    yield "1,000,000 × 8 integers, CSV", path, pl.read_csv
    for rows, columns in ((5000, 768), (500, 5000)):
        pl.DataFrame(random.normal(size=(rows, columns))).write_csv(path, float_precision=5)
        yield f"{rows:,} × {columns:,}, CSV", path, pl.read_csv


def time_case(name: str, path: Path, bare: Callable[[Path], object]) -> None:
    table = read_table(path, OPTIONS, LIMITS)
    peer, read, store, ready = milliseconds(
        lambda: bare(path),
        lambda: read_table(path, OPTIONS, LIMITS),
        lambda: unpack(pack(table)),
        lambda: prepared(table),
    )
    figures = (path.stat().st_size / 1e6, peer, read, read / peer, store, ready)
    print(f"| {name} |", " | ".join(f"{figure:,.2f}" for figure in figures), "|", flush=True)


def time_one_row(name: str, rows: list[object]) -> None:
    encoder = prepared(read_data(rows, OPTIONS, LIMITS)).encoder
    options = ReaderOptions()
    [taken] = milliseconds(
        lambda: encoder.transform(
            read_data(rows[:1], options, LIMITS, training_layout=encoder.layout)
        )
    )
    print(f"| {name} | {1000 * taken:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print("| Input | MB | polars, ms | Read with statistics, ms | Ratio |", end=" ")
    print("Pack and unpack, ms | Plan and prepare, ms |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for case in cases(data, Path(folder)):
            time_case(*case)
    print("\n| One row to predict | Read and encode, µs |\n|---|--:|")
    time_one_row("Iris, a record", json.loads(pl.read_csv(data / "iris.csv").write_json()))
    time_one_row("768 numbers", np.random.default_rng(0).normal(size=(10, 768)).tolist())


if __name__ == "__main__":
    main()
