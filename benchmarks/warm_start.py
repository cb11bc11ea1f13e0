"""A refit with `warm_start` beside a fresh one, after a twentieth of the rows has been replaced.

python -m benchmarks.warm_start DATA_FOLDER
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.cases import print_header, print_row, read_rows, upload
from benchmarks.default_job import job_seconds
from benchmarks.harness import Service

CASES = [
    ("wdbc", 5),
    ("pendigits", 10),
    ("letter", 26),
    ("shuttle", 8),
    ("skin", 25),
    ("pla85900", 50),
    ("creditcard", 10),
]


def compare(service: Service, rows: np.ndarray, k: int) -> list[str]:
    rows, changed = np.random.default_rng(0).permutation(rows), len(rows) // 20
    earlier = service.run(json={"dataset_id": upload(service, rows[changed:]), "k": k})
    request = {"dataset_id": upload(service, rows[:-changed]), "k": k}
    cold, warm = (
        min((service.run(json=request | options) for _ in range(2)), key=job_seconds)
        for options in ({}, {"warm_start": earlier["id"]})
    )
    cells = []
    for seconds in (lambda job: job["result"]["fit_seconds"], job_seconds):
        cells += [f"{seconds(cold) * 1e3:,.0f}", f"{seconds(warm) / seconds(cold):.2f}"]
    gap = warm["result"]["metrics"]["inertia"] / cold["result"]["metrics"]["inertia"] - 1
    return [*cells, f"{gap:+.2%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    data = parser.parse_args().folder
    print_header(
        "Data", "k", "Fresh fit, ms", "Warm ÷ fresh", "Fresh job, ms", "Warm ÷ fresh", "Inertia"
    )
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        for name, k in CASES:
            print_row(name, k, *compare(service, read_rows(data, name, "standard"), k))


if __name__ == "__main__":
    main()
