"""What downloads and predictions add to the API's memory, and how soon they start. Linux only.

python -m benchmarks.api_memory [--megabytes 20 200]
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl

from benchmarks.cases import print_header, print_row, upload
from benchmarks.harness import Service
from benchmarks.routes import Memory

ROW_BYTES = 250
CATEGORIES = 3000
# Each action gives the seconds to the first byte of its slowest reply.
Action = Callable[[], float]


def text_table(megabytes: int) -> bytes:
    """An id, two numbers and a long text."""
    random = np.random.default_rng(0)
    rows = megabytes * 10**6 // ROW_BYTES
    numbers = pl.DataFrame(random.normal(size=(rows, 2)), ["a", "b"])
    notes = pl.Series([random.bytes(112).hex() for _ in range(rows)])
    frame = numbers.with_columns(id=pl.format("C{}", pl.int_range(rows)), note=notes)
    frame.write_ipc(file := io.BytesIO())
    return file.getvalue()


def category_table(rows: int) -> bytes:
    codes = np.arange(rows) % CATEGORIES
    frame = pl.DataFrame({"amount": codes % 97, "shop": pl.Series(codes).cast(pl.String) + "s"})
    return frame.write_csv().encode()


def fetch(client: httpx.Client, path: str, method: str = "GET", **request: Any) -> float:
    started = time.perf_counter()
    with client.stream(method, path, **request) as reply:
        chunks = reply.raise_for_status().iter_raw()
        next(chunks)
        first_byte = time.perf_counter() - started
        for _ in chunks:
            pass
    return first_byte


def six_at_once(client: httpx.Client, path: str) -> float:
    with ThreadPoolExecutor(6) as pool:
        return max(pool.map(partial(fetch, client), [path] * 6))


def behind_paused_readers(client: httpx.Client, path: str) -> float:
    with ExitStack() as paused:
        for _ in range(20):
            paused.enter_context(client.stream("GET", path))
        return fetch(client, path)


def table_actions(service: Service, megabytes: int) -> dict[str, Action]:
    client, dataset = service.client, upload(service, content := text_table(megabytes))
    csv = pl.read_ipc(content).write_csv().encode()
    request = {"dataset_id": dataset, "k": 4, "effort": "fast", "features": ["a", "b"]}
    links = service.run(json=request)["links"]
    table, get = links["table"], partial(partial, fetch, client)
    return {
        **{f"/table as {f}": get(f"{table}?format={f}") for f in ("csv", "parquet", "xlsx")},
        "Six /table at once": partial(six_at_once, client, table),
        "/table behind 20 paused readers": partial(behind_paused_readers, client, table),
        "/labels": get(links["labels"]),
        "Predict the dataset": get(links["predict"], "POST", json={"dataset_id": dataset}),
        "Predict it as an uploaded CSV": get(links["predict"], "POST", content=csv),
    }


def category_action(service: Service) -> Action:
    # With scale=auto, only the commonest values would get a feature.
    options = {"k": 4, "effort": "fast", "categorical": "shop", "scale": "standard"}
    job = service.run(content=category_table(2 * CATEGORIES), params=options)
    assert len(job["result"]["features"]) > CATEGORIES
    links = job["links"]
    return partial(fetch, service.client, links["predict"], "POST", content=category_table(120_000))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[20, 200])
    sizes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), workers=1) as service:
        tables = {f"{size} MB of text": table_actions(service, size) for size in sizes}
        tables["1 MB CSV"] = {f"Predict, {CATEGORIES:,} categories": category_action(service)}
        print_header("Request", "Table", "First byte, s", "All, s", "Peak over idle, MiB", left=2)
        for table, actions in tables.items():
            # An API that has read the upload would use the memory that it kept from that.
            service.stop()
            service.start()
            memory = Memory(service, "api")
            memory.reset()
            idle = memory.peak()
            for name, action in actions.items():
                memory.reset()
                started = time.perf_counter()
                first_byte = action()
                seconds, added = time.perf_counter() - started, memory.peak() - idle
                print_row(name, table, f"{first_byte:.2f}", f"{seconds:.2f}", f"{added:,.0f}")


if __name__ == "__main__":
    main()
