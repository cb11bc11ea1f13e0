"""How the time and memory of a job with no options grow with rows and categories.

python -m benchmarks.encoding

Memory is the peak of what NumPy, numba and Python allocate, beside the table itself.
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
from driftmeans.kernels.control import Control
from driftmeans.limits import MIB, Limits
from driftmeans.options import Arrays, Options
from driftmeans.pipeline import cluster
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


def answers(rows: int, questions: int) -> pl.DataFrame:
    """Nothing but categories of four values, in four groups."""
    rng = np.random.default_rng(0)
    usual = rng.integers(4, size=(4, questions))[rng.integers(4, size=rows)]
    given = np.where(rng.random(usual.shape) < 0.6, usual, rng.integers(4, size=usual.shape))
    return pl.DataFrame(given).select(pl.all().replace_strict(range(4), list("pqrs")))


def job(table: Table) -> None:
    cluster(
        table,
        Options(),
        Arrays(),
        limits=Limits(),
        reference=None,
        control=Control(),
        on_stage=lambda stage: None,
    )


# For each way to grow, its table and the sizes, each ten times the one before.
GROWTH: dict[str, tuple[Callable[[int], pl.DataFrame], tuple[int, ...]]] = {
    "Rows, with 300 towns": (partial(customers, towns=300), (10**4, 10**5, 10**6)),
    "Towns, in 100,000 rows": (partial(customers, 10**5), (3, 30, 300, 3_000, 30_000)),
    "Columns of categories, in 20,000 rows": (partial(answers, 20_000), (5, 50, 500)),
}


def cost(work: Callable[[], object]) -> tuple[float, float]:
    work()
    started = time.process_time()
    work()
    seconds = time.process_time() - started
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / MIB


def main() -> None:
    print_header("What grows", "To", "CPU seconds", "Times", "MiB", "Times")
    for name, (make, sizes) in GROWTH.items():
        before = None
        for size in sizes:
            now = cost(partial(job, as_table(make(size))))
            times = (
                [f"{a / b:.1f}" for a, b in zip(now, before, strict=True)] if before else ["", ""]
            )
            print_row(name, f"{size:,}", f"{now[0]:.2f}", times[0], f"{now[1]:,.0f}", times[1])
            before = now

    print_header("One-hot features", "CPU seconds to predict 1 MiB", "MiB", left=0)
    for towns in (300, 3_000):
        names = [f"t{town:06}" for town in range(towns)]
        content = "\n".join(["town", *names]).encode()
        model = run(content, k=4, scale="none", categorical=["town"], effort="fast").model
        table = as_table(pl.DataFrame({"town": np.resize(names, MIB // 8)}))
        seconds, mib = cost(partial(model.predict, table))
        print_row(f"{towns:,}", f"{seconds:.2f}", f"{mib:,.0f}")


if __name__ == "__main__":
    main()
