"""How well a raw table clusters with no preparation.

python -m benchmarks.defaults TABLES [--files FILES] [--seeds 3] [--halves]

TABLES holds CSV files with true classes in `label`. Each is clustered at its true k, without that
column, and scored by adjusted mutual information (AMI). `--halves` also fits on a random half of
the rows and scores predict on the other half. FILES holds real files, which get no options at all.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.cases import print_header, print_row
from driftmeans.errors import Problem
from driftmeans.kernels.control import Control
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options
from driftmeans.pipeline import Outcome, cluster
from driftmeans.tables.readers import read_table


def run(content: bytes | Path, **given: Any) -> Outcome:
    options = Options(**given)
    return cluster(
        read_table(content, options, Limits()),
        options,
        Arrays(),
        limits=Limits(),
        reference=None,
        control=Control(),
        on_stage=lambda stage: None,
    )


def agreement(fitted: pl.DataFrame, scored: pl.DataFrame, k: int, **options: Any) -> float:
    """A table that is refused scores 0."""
    try:
        outcome = run(fitted.drop("label").write_csv().encode(), k=k, **options)
    except Problem:
        return 0.0
    labels = outcome.labels
    if scored is not fitted:
        content, layout = scored.drop("label").write_csv().encode(), outcome.model.encoder.layout
        rows = read_table(content, Options(), Limits(), training_layout=layout)
        labels = outcome.model.predict(rows).labels
    return float(adjusted_mutual_info_score(scored["label"].fill_null(""), labels))


def compare_scales(folder: Path, seeds: int, halves: bool) -> None:
    scales = ("standard", "auto")
    held_out = [f"`{scale}`, held-out half" for scale in scales] if halves else []
    print_header("Table", "Rows", "k", *(f"AMI with `{scale}`" for scale in scales), *held_out)
    scores = []
    for path in sorted(folder.glob("*.csv")):
        frame = pl.read_csv(path, infer_schema=False)
        k, mixed = frame["label"].n_unique(), frame.sample(fraction=1, shuffle=True, seed=0)
        splits = [(frame, frame), (mixed[::2], mixed[1::2])][: 1 + halves]
        scores.append(
            [
                np.mean([agreement(*split, k, scale=scale, seed=seed) for seed in range(seeds)])
                for split in splits
                for scale in scales
            ]
        )
        print_row(path.stem, f"{len(frame):,}", k, *(f"{score:.3f}" for score in scores[-1]))
    print_row("Mean", "", "", *(f"{score:.4f}" for score in np.mean(scores, axis=0)))


def largest_shares(folder: Path) -> None:
    print_header("File", "k", "Largest cluster")
    for path in sorted(set(folder.iterdir()) - {folder / "expected.json"}):
        try:
            result = run(path).result
        except Problem as problem:
            print_row(path.name, "refused", problem)
        else:
            print_row(path.name, result.k, f"{max(result.sizes) / result.rows:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--files", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--halves", action="store_true")
    arguments = parser.parse_args()
    compare_scales(arguments.tables, arguments.seeds, arguments.halves)
    if arguments.files:
        largest_shares(arguments.files)


if __name__ == "__main__":
    main()
