"""The public data sets, and running our side of a comparison through the service."""

import csv
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks.harness import Service
from benchmarks.traffic import npy


class Case(NamedTuple):
    name: str
    k: int
    rows: np.ndarray
    reference: float | None = None  # the lowest inertia known


def read_set(folder: Path, name: str) -> pl.DataFrame:
    parquet = folder / f"{name}.parquet"
    if parquet.exists():
        return pl.read_parquet(parquet)
    return pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)


def read_rows(folder: Path, name: str, scale: str = "none") -> np.ndarray:
    features = read_set(folder, name).drop("label", "Class", strict=False)
    rows = features.cast(pl.Float64).to_numpy(order="c")
    return (rows - rows.mean(axis=0)) / rows.std(axis=0) if scale == "standard" else rows


def reference_cases(folder: Path) -> list[Case]:
    with (folder / "references.csv").open() as file:
        return [
            Case(
                line["dataset"],
                int(line["k"]),
                read_rows(folder, line["dataset"], line["scale"]),
                float(line["reference_inertia"]),
            )
            for line in csv.DictReader(file)
        ]


def upload(service: Service, data: np.ndarray | bytes) -> str:
    content = data if isinstance(data, bytes) else npy(data)
    return service.client.post("/v1/datasets", content=content).raise_for_status().json()["id"]


def results(service: Service, dataset: str, seeds: int, **options: Any) -> list[dict[str, Any]]:
    """One job's `result` for each seed."""
    jobs = [
        service.run(json={"dataset_id": dataset, "seed": seed, **options}) for seed in range(seeds)
    ]
    for job in jobs:
        service.client.delete(f"/v1/jobs/{job['id']}")
    return [job["result"] for job in jobs]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str, left: int = 1) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * left + "--:|" * (len(cells) - left))
