"""Whether `k=auto` finds the true k, what it costs, and what scoring costs beside a fit.

python -m benchmarks.choosing_k DATA_FOLDER
"""

import argparse
import io
import statistics
import time
from pathlib import Path

import numpy as np
import polars as pl

from driftmeans.kernels.control import Control
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options, ReaderOptions
from driftmeans.pipeline import Outcome, cluster, warm_up
from driftmeans.tables.readers import read_table
from driftmeans.tables.table import Table

SHAPES = {"s1": 15, "s3": 15, "a1": 20, "d31": 31, "unbalance": 8}
MEASURED = {"wine": 3, "wdbc": 2}
SHARES, DRAWS, MIXTURES, REPEATS = (0.5, 0.2), 5, 100, 5


def table_of(frame: pl.DataFrame) -> Table:
    file = io.BytesIO()
    frame.write_ipc(file)
    return read_table(file.getvalue(), ReaderOptions(), Limits())


def run(frame: pl.DataFrame, **options: object) -> tuple[Outcome, float]:
    """The outcome, and the seconds from the final labels to it."""
    stages: dict[str, float] = {}
    outcome = cluster(
        table_of(frame),
        Options.model_validate(options),
        Arrays(),
        limits=Limits(),
        reference=None,
        control=Control(),
        on_stage=lambda stage: stages.update({stage: time.perf_counter()}),
    )
    return outcome, time.perf_counter() - stages["scoring"]


def mixture(rng: np.random.Generator, k: int, rows: int, width: int) -> pl.DataFrame:
    """Gaussians of uneven size and spread, the nearest two 6 to 12 deviations apart."""
    centres = rng.normal(size=(k, width))
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2)
    centres *= rng.uniform(6, 12) / gaps[gaps > 0].min()
    odds = rng.uniform(0.2, 1, k)
    labels = rng.choice(k, rows, p=odds / odds.sum())
    noise = rng.normal(size=(rows, width)) * rng.uniform(0.6, 1.2, k)[labels, None]
    return pl.DataFrame(centres[labels] + noise)


def true_k(folder: Path) -> None:
    print("| Data | Options | True k | Chosen | Right on half the rows | On a fifth |")
    print("|---|---|--:|--:|--:|--:|")
    for name, k in SHAPES.items():
        frame = pl.read_csv(folder / f"{name}.csv")
        parts = [frame]
        parts += [frame.sample(fraction=s, seed=seed) for s in SHARES for seed in range(DRAWS)]
        whole, *chosen = (run(part, k_max=40, scale="none")[0].result.k for part in parts)
        right = [f"{chosen[i : i + DRAWS].count(k)} of {DRAWS}" for i in (0, DRAWS)]
        print(f"| {name} | `k_max=40`, `scale=none` | {k} | {whole} | {' | '.join(right)} |")
    for name, k in MEASURED.items():
        chosen_k = run(pl.read_csv(folder / f"{name}.csv"))[0].result.k
        print(f"| {name} | defaults | {k} | {chosen_k} | | |")


def generated() -> None:
    rng = np.random.default_rng(2)
    right = {"`k=auto`": 0, "Best Calinski-Harabasz": 0, "Best silhouette": 0}
    for _ in range(MIXTURES):
        k, rows, width = rng.integers(2, 11), rng.choice([300, 2_000]), rng.choice([2, 4, 12, 50])
        outcome = run(mixture(rng, k, rows, width), scale="none")[0]
        curve = outcome.report.k_curve or []
        choices = (
            outcome.result.k,
            max(curve, key=lambda point: point.calinski_harabasz or 0).k,
            max(curve, key=lambda point: point.silhouette or 0).k,
        )
        for rule, choice in zip(right, choices, strict=True):
            right[rule] += choice == k
    print(f"\n| Rule | Right on {MIXTURES} generated mixtures |\n|---|--:|")
    for rule, count in right.items():
        print(f"| {rule} | {count} |")


def medians(frame: pl.DataFrame, **options: object) -> tuple[float, float]:
    runs = [run(frame, seed=seed, **options) for seed in range(REPEATS)]
    fits = [outcome.result.fit_seconds for outcome, _ in runs]
    return statistics.median(fits), statistics.median(scoring for _, scoring in runs)


def costs(folder: Path) -> None:
    rng = np.random.default_rng(3)
    cases = {
        "creditcard": (pl.read_parquet(folder / "creditcard.parquet"), "standard", 10),
        "skin": (pl.read_csv(folder / "skin.csv"), "none", 25),
        "shuttle": (pl.read_csv(folder / "shuttle.csv"), "none", 25),
        "pla85900": (pl.read_csv(folder / "pla85900.csv"), "none", 25),
        "generated 1,000,000×8": (mixture(rng, 7, 1_000_000, 8), "none", 20),
        "generated 50,000×200": (mixture(rng, 7, 50_000, 200), "none", 50),
    }
    print(
        "\n| Data | Fit at k=10 | `k=auto` | Ratio (3 at most) | k | Fit | Scoring | Ratio (0.25) |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, (frame, scale, k) in cases.items():
        one, auto = medians(frame, k=10, scale=scale)[0], medians(frame, scale=scale)[0]
        fit, scoring = medians(frame, k=k, scale=scale)
        print(
            f"| {name} | {one * 1e3:.0f} ms | {auto * 1e3:.0f} ms | {auto / one:.2f} | {k} "
            f"| {fit * 1e3:.0f} ms | {scoring * 1e3:.1f} ms | {scoring / fit:.2f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warm_up()
    true_k(folder)
    generated()
    costs(folder)


if __name__ == "__main__":
    main()
