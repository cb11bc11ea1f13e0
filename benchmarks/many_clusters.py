"""Hundreds of clusters beside scikit-learn, and what regions and their swarms add.

python -m benchmarks.many_clusters DATA [--other] [--ablation] [--seeds 3]
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.cases import Case, print_header, print_row, read_rows
from driftmeans import KMeans
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import wrap
from driftmeans.search.particle import Constraints
from driftmeans.search.plan import Budget, SearchPlan, budget
from driftmeans.search.search import Search

# The lowest inertia that long runs of earlier searches found, on the unscaled data.
TUNED = [
    ("d15112", 500, 1.1024817e9),
    ("pla85900", 1000, 5.9057820e12),
    ("letter", 500, 169889.74),
    ("pendigits", 300, 9224467.1),
]
# Nothing was tuned on these. Their gaps are from one run at `effort=thorough`.
OTHER = [("s3", 250), ("a1", 160), ("d31", 400), ("ionosphere", 150), ("d15112", 2000)]


def mean_gap(case: Case, inertias: list[float]) -> float:
    return 100 * (statistics.mean(inertias) / case.reference - 1)


def beside_scikit_learn(cases: list[Case], seeds: int) -> None:
    print_header("Case, k", "scikit-learn, `n_init=10`", "Seconds", "Ours", "Seconds", "Ratio")
    gaps, ratios = [], []
    for case in cases:
        (peer,) = peers.best_of(peers.sklearn_restarts, [(case.rows, case.k, 0, 10)])
        seconds, inertias = [], []
        for seed in range(seeds):
            started = time.perf_counter()
            inertias.append(KMeans(case.k, random_state=seed).fit(case.rows).inertia_)
            seconds.append(time.perf_counter() - started)
        theirs = mean_gap(case, [peers.inertia(case.rows, peer.centroids)])
        gaps.append((theirs, mean_gap(case, inertias)))
        ratios.append(statistics.median(seconds) / peer.seconds)
        print_row(
            f"{case.name}, {case.k:,}",
            *(f"{theirs:.2f}%", f"{peer.seconds:.2f}"),
            *(f"{gaps[-1][1]:.2f}%", f"{statistics.median(seconds):.2f}", f"{ratios[-1]:.2f}"),
        )
    theirs, ours = np.mean(gaps, axis=0)
    ratio = statistics.geometric_mean(ratios)
    print_row("Mean", f"{theirs:.2f}%", "", f"{ours:.2f}%", "", f"{ratio:.2f}")


def _without_regions(usual: Budget, particles: int, generations: int) -> Budget:
    return usual._replace(
        by_region=False,
        particles=particles,
        iterations=generations,
        refine_work=usual.refine_work * usual.iterations / (particles * generations),
        refine_trials=10**9,
    )


# Each shares out the default's work in another way.
WAYS: dict[str, Callable[[Budget], Budget]] = {
    "Regions": lambda usual: usual,
    "Regions, two particles in each": lambda usual: usual._replace(
        particles=2, refine_work=usual.refine_work / 2
    ),
    "No regions, one particle": lambda usual: _without_regions(usual, 1, 1),
    "No regions, two particles": lambda usual: _without_regions(usual, 2, 6),
}


def ablation(cases: list[Case], seeds: int) -> None:
    print_header("Gap, and CPU seconds on one thread", *(f"{c.name}, {c.k:,}" for c in cases))
    for name, change in WAYS.items():
        cells = []
        for case in cases:
            (rows, features), started, inertias = case.rows.shape, time.process_time(), []
            for seed in range(seeds):
                plan = SearchPlan(seed=seed)
                allowed = change(budget(plan, rows=rows, features=features, k=case.k))
                search = Search(
                    wrap(case.rows), case.k, plan, None, Constraints(), Control(threads=1), allowed
                )
                inertias.append(search.run().inertia)
            seconds = (time.process_time() - started) / seeds
            cells.append(f"{mean_gap(case, inertias):.2f}% in {seconds:.1f}")
        print_row(name, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--other", action="store_true", help="cases that nothing was tuned on")
    parser.add_argument("--ablation", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    cases = []
    for name, k, *known in OTHER if args.other else TUNED:
        rows = read_rows(args.data, name)
        (reference,) = known or [KMeans(k, effort="thorough", random_state=99).fit(rows).inertia_]
        cases.append(Case(name, k, rows, reference))
    KMeans(200).fit(cases[0].rows[:1000])  # loads the kernels
    (ablation if args.ablation else beside_scikit_learn)(cases, args.seeds)


if __name__ == "__main__":
    main()
