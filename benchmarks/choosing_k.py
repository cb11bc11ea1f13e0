"""Whether a job with no options finds the true k, agrees with itself, and knows noise, and
whether its stability is that of full refits.

python -m benchmarks.choosing_k DATA_FOLDER TABLES_FOLDER [MORE_FOLDERS] [--stability]
"""

import argparse
import io
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.cases import print_header, print_row, read_rows
from driftmeans import KMeans
from driftmeans.features.planning import plan_columns
from driftmeans.features.preparing import prepare
from driftmeans.kernels.control import Control
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options, ReaderOptions
from driftmeans.pipeline import Outcome, cluster, warm_up
from driftmeans.tables.readers import read_table

SHAPES = {"s1": 15, "s3": 15, "a1": 20, "d31": 31, "unbalance": 8}
SEEDS, DRAWS, MIXTURES, REFITS = 8, 5, 100, 16
# Ways to turn correlated normal columns into one hump of another shape.
NOISES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "normal": lambda z: z,
    "log-normal, σ=0.5": lambda z: np.exp(0.5 * z),
    "log-normal, σ=1.5": lambda z: np.exp(1.5 * z),
    "squares": np.square,
    "long tails on both sides": np.sinh,
    "rounded amounts": lambda z: np.round(5 * np.exp(0.7 * z)),
}


def run(data: bytes | np.ndarray, **options: object) -> Outcome:
    """Cluster a file, or numbers as a table with a header."""
    if isinstance(data, np.ndarray):
        file = io.BytesIO()
        pl.DataFrame(data, schema=[f"value {j}" for j in range(data.shape[1])]).write_ipc(file)
        data = file.getvalue()
    return cluster(
        read_table(data, ReaderOptions(), Limits()),
        Options.model_validate(options),
        Arrays(),
        limits=Limits(),
        reference=None,
        control=Control(),
        on_stage=lambda stage: None,
    )


def is_weak(outcome: Outcome) -> bool:
    return any(warning.code == "weak-structure" for warning in outcome.warnings)


def mixture(rng: np.random.Generator, k: int, rows: int, width: int) -> np.ndarray:
    """Gaussians of uneven size and spread, the nearest two 7 to 12 deviations apart."""
    centres = rng.random((8 * k, width))
    while len(centres) > k:  # thinned, so that no pair is far closer than the others
        gaps = np.linalg.norm(centres[:, None] - centres, axis=2) + np.eye(len(centres)) * width
        centres = np.delete(centres, gaps.min(axis=1).argmin(), axis=0)
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2)
    centres *= rng.uniform(7, 12) / gaps[gaps > 0].min()
    odds = rng.uniform(0.2, 1, k)
    labels = rng.choice(k, rows, p=odds / odds.sum())
    noise = rng.normal(size=(rows, width)) * rng.uniform(0.6, 1.2, k)[labels, None]
    return np.asarray(centres[labels] + noise)


def known_shapes(folder: Path) -> None:
    print_header("Data", "True k", "Chosen", "Right on half the rows", "On a fifth")
    rng = np.random.default_rng(0)
    for name, k in SHAPES.items():
        rows, right = read_rows(folder, name), []
        for part in (2, 5):
            draws = [rng.permutation(rows)[::part] for _ in range(DRAWS)]
            right.append(f"{sum(run(draw).result.k == k for draw in draws)} of {DRAWS}")
        print_row(name, k, run(rows).result.k, *right)


def mixtures() -> None:
    print_header("Generated mixtures", "Sets", "Right k", "Called weak")
    rng = np.random.default_rng(20)
    for fewest, most in ((2, 10), (11, 50)):
        right = weak = 0
        for _ in range(MIXTURES):
            k = int(rng.integers(fewest, most + 1))
            rows, width = k * rng.choice([30, 100, 400]), rng.choice([2, 4, 12, 30])
            outcome = run(mixture(rng, k, rows, width))
            right, weak = right + (outcome.result.k == k), weak + is_weak(outcome)
        print_row(f"{fewest} to {most} clusters", MIXTURES, right, weak)


def noise() -> None:
    print_header("Noise", "Sets", "k=1 with `k_min=1`", "Weak with no options", "Weak at k=4")
    rng = np.random.default_rng(21)
    shapes = [(300, 2), (300, 12), (2_000, 5), (2_000, 30), (20_000, 3)]
    for name, shaped in NOISES.items():
        sets = [
            shaped(
                own * rng.normal(size=shape) + (1 - own**2) ** 0.5 * rng.normal(size=(shape[0], 1))
            )
            for shape in shapes
            for own in (1.0, 0.8, 0.4)
        ]
        print_row(
            name,
            len(sets),
            sum(run(rows, k_min=1).result.k == 1 for rows in sets),
            sum(is_weak(run(rows)) for rows in sets),
            sum(is_weak(run(rows, k=4)) for rows in sets),
        )


def real_tables(folders: list[Path]) -> None:
    print_header("Table", "k", f"Of {SEEDS} seeds", "Largest cluster", "Least stable", "Weak")
    for path in sorted(path for folder in folders for path in folder.iterdir()):
        if path.suffix in (".json", ".md"):
            continue
        outcomes = [run(path.read_bytes(), seed=seed) for seed in range(SEEDS)]
        ((k, agreeing),) = Counter(outcome.result.k for outcome in outcomes).most_common(1)
        clusters = [cluster for outcome in outcomes for cluster in outcome.report.clusters]
        print_row(
            f"{path.parent.name}/{path.name}",
            k,
            agreeing,
            f"{max(cluster.share for cluster in clusters):.0%}",
            f"{min(cluster.stability or 0 for cluster in outcomes[0].report.clusters):.2f}",
            "yes" if is_weak(outcomes[0]) else "",
        )


def stability(folder: Path) -> None:
    """Beside Hennig's method at full size: the default search on resamples of all the rows."""
    print_header("Table", "k", "Mean stability", "In full refits", "Under 0.6", "In full refits")
    rng, pairs = np.random.default_rng(22), []
    for path in sorted(folder.glob("*.csv")):
        table = read_table(path, ReaderOptions(), Limits())
        plan = plan_columns(table.summary, Options(), Arrays(), Limits())
        rows = prepare(table, plan, Arrays(), Limits()).rows
        k = min(max(table.cells("label").n_unique(), 4), 10)
        outcome, overlaps = run(path.read_bytes(), k=k), []
        for seed in range(REFITS):
            refit = KMeans(k, random_state=seed).fit(rng.choice(rows, len(rows)))
            shared = np.eye(k)[outcome.labels].T @ np.eye(k)[refit.predict(rows)]
            either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
            overlaps.append((shared / either).max(axis=1))
        pair = np.array([[c.stability for c in outcome.report.clusters], np.mean(overlaps, axis=0)])
        print_row(path.stem, k, *(f"{x:.2f}" for x in pair.mean(axis=1)), *(pair < 0.6).sum(axis=1))
        pairs.append(pair)
    both = np.hstack(pairs)
    print_row("All", both.shape[1], *both.mean(axis=1).round(2), *(both < 0.6).sum(axis=1))
    print(f"\nA cluster's two figures differ by {np.abs(both[0] - both[1]).mean():.2f} on average.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", type=Path, nargs="*")
    parser.add_argument("--stability", action="store_true", help="only this, on TABLES_FOLDER")
    arguments = parser.parse_args()
    warm_up()
    if arguments.stability:
        stability(arguments.tables[0])
        return
    known_shapes(arguments.data)
    mixtures()
    noise()
    real_tables(arguments.tables)


if __name__ == "__main__":
    main()
