"""Inertia for the time spent: each effort beside scikit-learn and breathing K-Means.

python -m benchmarks.quality DATA_FOLDER [--seeds 5] [--other] [--plot FILE]
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, mean, median
from typing import NamedTuple

import numpy as np

from benchmarks import peers
from benchmarks.cases import (
    Case,
    print_header,
    print_row,
    read_rows,
    reference_cases,
    results,
    upload,
)
from benchmarks.harness import Service
from benchmarks.traffic import blobs

# Each effort may take this share of T, scikit-learn's time for ten starts, or these seconds.
ALLOWANCES = {"fast": (0.1, 0.01), "balanced": (0.5, 0.05), "thorough": (5, 1)}
PEERS = {
    "scikit-learn": (peers.sklearn_restarts, 1),
    "n_init=10": (peers.sklearn_restarts, 10),
    "bkmeans": (peers.breathing,),
}


class Score(NamedTuple):
    seconds: float  # the median over the seeds
    inertias: list[float]


def other_cases(folder: Path) -> list[Case]:
    """Other k and other data. Their gaps are from the best inertia of this run."""
    random = np.random.default_rng(5)
    named = [
        ("wine", 8),
        ("s3", 50),
        ("d31", 31),
        ("letter", 60),
        ("pendigits", 15),
        ("shuttle", 40),
        ("skin", 10),
    ]
    return [Case(name, k, read_rows(folder, name)) for name, k in named] + [
        Case("uniform 50,000×4", 40, random.random((50_000, 4))),
        Case("log-normal 40,000×20", 12, random.lognormal(size=(40_000, 20))),
        Case("blobs 30,000×100", 50, blobs(30_000, 100, 70, spread=12).astype(float)),
    ]


def compete(service: Service, case: Case, seeds: int) -> dict[str, Score]:
    scores = {}
    for name, (peer, *settings) in PEERS.items():
        runs = peers.best_of(peer, [(case.rows, case.k, seed, *settings) for seed in range(seeds)])
        inertias = [peers.inertia(case.rows, run.centroids) for run in runs]
        scores[name] = Score(median(run.seconds for run in runs), inertias)
    dataset = upload(service, case.rows)
    time.sleep(0.5)  # this process's BLAS threads go on spinning for a while
    for effort in ALLOWANCES:
        found = results(service, dataset, seeds, k=case.k, effort=effort)
        inertias = [result["metrics"]["inertia"] for result in found]
        scores[effort] = Score(median(result["fit_seconds"] for result in found), inertias)
    return scores


def plot(points: dict[str, list[tuple[float, float]]], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, cases in points.items():
        times, gaps = zip(*cases, strict=True)
        marker, label = ("o", f"driftmeans {name}") if name in ALLOWANCES else ("s", name)
        dots = axes.scatter(times, gaps, 14, marker=marker, alpha=0.35, linewidths=0)
        colour = dots.get_facecolor()[0][:3]
        axes.scatter(
            geometric_mean(times),
            mean(gaps),
            130,
            color=colour,
            marker=marker,
            edgecolors="black",
            label=label,
            zorder=3,
        )
    axes.set(
        xscale="log",
        xlabel="Time ÷ scikit-learn's with n_init=10",
        ylabel="Gap to the best known inertia, %",
    )
    axes.set_yscale("symlog", linthresh=0.01)
    axes.grid(alpha=0.25)
    figure.legend(
        loc="outside right center",
        title="Large: the mean\nSmall: one case",
        frameon=False,
        labelspacing=1,
    )
    figure.savefig(file, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--other", action="store_true", help=other_cases.__doc__)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    points: dict[str, list[tuple[float, float]]] = {name: [] for name in [*PEERS, *ALLOWANCES]}
    misses = []
    print_header("Case, k", *points)
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        for case in (other_cases if arguments.other else reference_cases)(arguments.folder):
            scores = compete(service, case, arguments.seeds)
            best = case.reference or min(min(score.inertias) for score in scores.values())
            gaps = {name: 100 * (mean(score.inertias) / best - 1) for name, score in scores.items()}
            ten_starts = scores["n_init=10"].seconds
            for name, score in scores.items():
                points[name].append((score.seconds / ten_starts, gaps[name]))
            print_row(
                f"{case.name}, {case.k}",
                *(
                    f"{gaps[name]:z.3f}% in {score.seconds * 1e3:,.0f}"
                    for name, score in scores.items()
                ),
            )
            for effort, (share, floor) in ALLOWANCES.items():
                if scores[effort].seconds > (allowed := max(share * ten_starts, floor)):
                    over = scores[effort].seconds / allowed
                    misses.append(f"{case.name}: {effort} took {over:.2f} of its time")
            if gaps["balanced"] > min(gaps["n_init=10"], gaps["bkmeans"]) + 1e-7:
                misses.append(f"{case.name}: balanced is behind a peer")
    print_row(
        "**Mean gap**", *(f"**{mean(gap for _, gap in cases):z.3f}%**" for cases in points.values())
    )
    print_row(
        "**Time ÷ T**, geometric mean",
        *(f"**{geometric_mean(ratio for ratio, _ in cases):.2f}**" for cases in points.values()),
    )
    print("\nMissed:", "; ".join(misses) or "nothing")
    if arguments.plot:
        plot(points, arguments.plot)


if __name__ == "__main__":
    main()
