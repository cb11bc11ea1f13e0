"""How the time and memory of encoding grow with rows and categories.

python -m benchmarks.encoding

Memory is the peak of what NumPy and Python allocate, beside the table that is already in memory.
"""

import io
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from benchmarks.cases import print_header, print_row
from benchmarks.defaults import run
from driftmeans.features.planning import plan_columns
from driftmeans.features.preparing import prepare
from driftmeans.limits import MIB, Limits
from driftmeans.options import Arrays, Options
from driftmeans.tables.readers import read_table
from driftmeans.tables.table import Table


def customers(rows: int, towns: int) -> pl.DataFrame:
    """Two long tails, a place, a category of five values, and one whose values get ever rarer."""
    rng = np.random.default_rng(0)
    popularity = 1 / np.arange(1, towns + 1)
    return pl.DataFrame(
        {
            "spend": rng.lognormal(4, 1.5, rows),
            "visits": rng.geometric(0.2, rows),
            "lat": rng.normal(48, 3, rows),
            "lon": rng.normal(9, 5, rows),
            "plan": rng.integers(0, 5, rows),
            "town": rng.choice(towns, rows, p=popularity / popularity.sum()),
        }
    ).with_columns(plan=pl.format("plan {}", "plan"), town=pl.format("town {}", "town"))


def as_table(frame: pl.DataFrame) -> Table:
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return read_table(buffer.getvalue(), Options(), Limits())


def encode(table: Table) -> None:
    prepare(table, plan_columns(table.summary, Options(), Arrays(), Limits()), Arrays(), Limits())


def cost(work: Callable[[], object]) -> tuple[str, str]:
    work()
    started = time.process_time()
    work()
    seconds = time.process_time() - started
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:.3f}", f"{peak / MIB:,.0f}"


def main() -> None:
    print_header("Rows", "Towns", "CPU seconds to encode", "MiB", left=0)
    for rows, towns in ((10**5, 300), (10**6, 300), (10**6, 3_000), (10**6, 30_000)):
        table = as_table(customers(rows, towns))
        print_row(f"{rows:,}", f"{towns:,}", *cost(partial(encode, table)))

    print_header("One-hot features", "CPU seconds to predict 1 MiB", "MiB", left=0)
    for towns in (300, 3_000):
        names = [f"t{town:06}" for town in range(towns)]
        content = "\n".join(["town", *names]).encode()
        model = run(content, k=4, scale="none", categorical=["town"], effort="fast").model
        table = as_table(pl.DataFrame({"town": np.resize(names, MIB // 8)}))
        print_row(f"{towns:,}", *cost(partial(model.predict, table)))


if __name__ == "__main__":
    main()
