"""Clusters of limited size beside k-means-constrained, and what limits cost on a million rows."""

import argparse
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from k_means_constrained import KMeansConstrained
from threadpoolctl import threadpool_limits

from benchmarks.cases import print_header, print_row, read_rows, results, upload
from benchmarks.harness import Service
from driftmeans import KMeans
from driftmeans.search.fitting import warm_up
from driftmeans.search.size_limits import SizeLimits

# The data set, k and `balance`.
QUICK_CASES = [
    ("iris", 3, 0),
    ("s1", 15, 0),
    ("u1060", 20, 0),
    ("segmentation", 7, 0),
    ("wdbc", 20, 0.5),
    ("ionosphere", 10, 0.3),
    ("u1060", 50, 0.1),
    ("d31", 20, 0.2),
    ("unbalance", 8, 0.5),
    ("a1", 30, 0.25),
    ("segmentation", 20, 0.3),
    ("pageblocks", 10, 0.5),
]
SLOW_CASES = [("pcb3038", 49, 0), ("pendigits", 16, 0), ("d15112", 24, 0)]
SEEDS = 5


def timed(clock, run, *arguments, **options):
    started = clock()
    return run(*arguments, **options), clock() - started


def inertia_of(rows, labels):
    """About the clusters' means, which is the lowest that these labels allow."""
    clusters = (rows[labels == label] for label in np.unique(labels))
    return sum(((members - members.mean(axis=0)) ** 2).sum() for members in clusters)


@threadpool_limits.wrap(1)
def compare(folder, cases):
    """Both run on one thread, and the times are CPU seconds."""
    print_header(
        "Case, k, balance", "Peer, s", "Ours, s", "Allowed, s", "Inertia, mean", "Inertia, worst"
    )
    differences = []
    for name, k, balance in cases:
        rows = read_rows(folder, name)
        lower, upper = SizeLimits(balance=balance).resolve(k, len(rows), counts=True)
        peer = KMeansConstrained(k, int(lower[0]), int(upper[0]), n_init=10, random_state=0)
        peer, peer_seconds = timed(time.process_time, peer.fit, rows)
        models = [KMeans(k, balance=balance, random_state=s, n_threads=1) for s in range(SEEDS)]
        fits = [timed(time.process_time, model.fit, rows) for model in models]
        for model, _ in fits:
            sizes = np.bincount(model.labels_)
            assert lower[0] <= sizes.min() <= sizes.max() <= upper[0]
        ours = np.array([inertia_of(rows, model.labels_) for model, _ in fits])
        difference = ours / inertia_of(rows, peer.labels_) - 1
        differences.append(difference.mean())
        print_row(
            f"{name}, {k}, {balance}",
            f"{peer_seconds:.2f}",
            f"{np.median([seconds for _, seconds in fits]):.3f}",
            f"{max(0.2, peer_seconds / 100):.2f}",
            f"{difference.mean():+.3%}",
            f"{difference.max():+.3%}",
        )
    print_row("Mean", "", "", "", f"{np.mean(differences):+.3%}", "")


def grouped_rows(shares, count=10**6):
    random = np.random.default_rng(0)
    centres = random.normal(0, 3, (len(shares), 16))
    rows = centres[random.choice(len(shares), count, p=shares)]
    return (rows + random.normal(size=rows.shape)).astype(np.float32)


def million_rows(service):
    """On all cores, by the clock. Each pair is without limits and then with equal sizes."""
    print_header("1,000,000 × 16, k=100", "`KMeans`, s", "Ratio", "Job, s", "Ratio", "Inertia")
    for name, shares in {
        "100 even groups": np.full(100, 0.01),
        "100 uneven groups": np.random.default_rng(0).dirichlet(np.full(100, 3.0)),
        "No groups": np.ones(1),
    }.items():
        rows = grouped_rows(shares)
        dataset = upload(service, rows)
        fits = [timed(time.perf_counter, KMeans(100, balance=b).fit, rows) for b in (None, 0)]
        jobs = [
            timed(time.perf_counter, results, service, dataset, 1, k=100, balance=b)
            for b in (None, 0)
        ]
        (free, _), (equal, _) = fits
        assert set(np.bincount(equal.labels_)) == set(jobs[1][0][0]["sizes"]) == {10_000}
        cells = [
            cell
            for (_, before), (_, after) in (fits, jobs)
            for cell in (f"{before:.2f} and {after:.2f}", f"{after / before:.2f}")
        ]
        print_row(name, *cells, f"{equal.inertia_ / free.inertia_ - 1:+.1%}")


def memory():
    print_header("Rows × 16, equal sizes", "k", "Peak beside the rows, MB")
    for count, k in ((250_000, 100), (250_000, 400), (1_000_000, 100)):
        rows = grouped_rows(np.full(k, 1 / k), count)
        tracemalloc.start()
        KMeans(k, balance=0).fit(rows)
        print_row(f"{count:,}", k, tracemalloc.get_traced_memory()[1] // 10**6)
        tracemalloc.stop()


def main():
    parts = ["peer", "slow", "million", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of public data sets")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=parts,
        default=parts,
        help="`slow` has the cases that take the peer minutes",
    )
    arguments = parser.parse_args()
    warm_up()
    cases = QUICK_CASES * ("peer" in arguments.only) + SLOW_CASES * ("slow" in arguments.only)
    if cases:
        compare(arguments.folder, cases)
    if "million" in arguments.only:
        with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
            million_rows(service)
    if "memory" in arguments.only:
        memory()


if __name__ == "__main__":
    main()
