"""Made-up unit vectors beside superkmeans, a 1.5 GB file through the API, and growth with rows.

python -m benchmarks.embeddings
"""

import tempfile
import time
from pathlib import Path
from statistics import mean, median

import numpy as np

from benchmarks import peers
from benchmarks.cases import print_header, print_row, results, upload
from benchmarks.harness import Service
from benchmarks.routes import Memory
from benchmarks.traffic import blobs

SEEDS = 3


def unit_vectors(kind: str, n: int, d: int) -> np.ndarray:
    """`topics` are nested, uneven and stretched; `even` are alike; `smooth` has no clusters."""
    random = np.random.default_rng(1)
    rows = random.standard_normal((n, d), np.float32)
    if kind == "even":
        rows += random.standard_normal((1000, d), np.float32)[random.integers(1000, size=n)]
    if kind == "topics":
        fields, topics = (random.standard_normal((count, d), np.float32) for count in (50, 2000))
        odds = 1 / np.arange(20, 2020)
        topics = fields[random.integers(50, size=2000)] + np.float32(0.8) * topics
        rows += topics[random.choice(2000, n, p=odds / odds.sum())]
    if kind != "even":  # variance that falls off along directions which are not the axes
        rotation = np.linalg.qr(random.standard_normal((d, d)))[0]
        rows = rows @ (rotation / np.sqrt(np.arange(1, d + 1))[:, None]).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


def beside_superkmeans(service: Service) -> None:
    print_header("200,000 × 384, k=512", "superkmeans, s", "`fast`, s", "Time ratio", "Inertia")
    for kind in ("topics", "even", "smooth"):
        rows = unit_vectors(kind, 200_000, 384)
        runs = peers.best_of(peers.super_kmeans, [(rows, 512, seed) for seed in range(SEEDS)])
        found = results(service, upload(service, rows), SEEDS, k=512, effort="fast")
        theirs, ours = median(run.seconds for run in runs), median(r["fit_seconds"] for r in found)
        inertia = mean(r["metrics"]["inertia"] for r in found)
        change = inertia / mean(peers.inertia(rows, run.centroids) for run in runs) - 1
        print_row(kind, f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}", f"{change:+.1%}")


def one_job(folder: Path, rows: np.ndarray, **options: object) -> tuple[float, float, float, float]:
    """On a new service: seconds in all and to fit, and the worker's MiB at rest and at its peak."""
    np.save(folder / "rows.npy", rows)
    with (
        tempfile.TemporaryDirectory() as state,
        Service(Path(state)) as service,
        (folder / "rows.npy").open("rb") as file,
    ):
        memory = Memory(service, "large", "small")
        memory.reset()
        at_rest, started = memory.peak(), time.perf_counter()
        job = service.run(content=file, params=options)
        return time.perf_counter() - started, job["result"]["fit_seconds"], at_rest, memory.peak()


def largest(folder: Path) -> None:
    print_header("Cosine, default effort", "Upload to result, s", "Fit, s", "Worker's peak ÷ data")
    rows = unit_vectors("topics", 500_000, 768)
    seconds, fit, _, peak = one_job(folder, rows, k=1000, metric="cosine")
    print_row(
        "500,000 × 768, k=1,000",
        f"{seconds:.1f}",
        f"{fit:.1f}",
        f"{peak * 2**20 / rows.nbytes:.2f}",
    )


def growth(folder: Path) -> None:
    print_header(
        "Rows × features, k", "Upload to result, s", "Fit, s", "Worker's memory above rest, MiB"
    )
    for n, d, k in [(500_000, 8, 20), (200_000, 30, 10), (50_000, 384, 100)]:
        small, large = (one_job(folder, blobs(rows, d, k, spread=6), k=k) for rows in (n, 10 * n))
        pairs = [
            (small[0], large[0]),
            (small[1], large[1]),
            (small[3] - small[2], large[3] - large[2]),
        ]
        print_row(
            f"{n:,} → {10 * n:,} × {d}, {k}",
            *(f"{a:.3g} → {b:.3g} ({b / a:.1f}×)" for a, b in pairs),
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        with Service(Path(folder)) as service:
            beside_superkmeans(service)
        largest(Path(folder))
        growth(Path(folder))


if __name__ == "__main__":
    main()
