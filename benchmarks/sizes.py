"""Clusters of limited size beside k-means-constrained, and what limits cost on a million rows."""

import argparse
import time
from pathlib import Path

import numpy as np
from k_means_constrained import KMeansConstrained

from benchmarks.cases import print_header, print_row, read_rows
from driftmeans import KMeans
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
]
SLOW_CASES = [("pcb3038", 49, 0), ("pendigits", 16, 0), ("d15112", 24, 0)]
SEEDS = 5


def timed_fit(model, rows):
    started = time.perf_counter()
    model.fit(rows)
    return model, time.perf_counter() - started


def inertia_of(rows, labels):
    """About the clusters' means, which is the lowest that these labels allow."""
    clusters = (rows[labels == label] for label in np.unique(labels))
    return sum(((members - members.mean(axis=0)) ** 2).sum() for members in clusters)


def compare(folder, cases):
    print_header(
        "Case, k, balance", "Peer, s", "Ours, s", "Allowed, s", "Inertia, mean", "Inertia, worst"
    )
    differences = []
    for name, k, balance in cases:
        rows = read_rows(folder, name)
        lower, upper = SizeLimits(balance=balance).resolve(k, len(rows), counts=True)
        peer = KMeansConstrained(k, int(lower[0]), int(upper[0]), n_init=10, random_state=0)
        peer, peer_seconds = timed_fit(peer, rows)
        fits = [timed_fit(KMeans(k, balance=balance, random_state=s), rows) for s in range(SEEDS)]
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


def million_rows():
    print_header("1,000,000 × 16, k=100", "No limits, s", "Equal sizes, s", "Ratio", "Inertia")
    random = np.random.default_rng(0)
    for name, shares in {
        "100 even groups": np.full(100, 0.01),
        "100 uneven groups": random.dirichlet(np.full(100, 3.0)),
        "No groups": np.ones(1),
    }.items():
        centres = random.normal(0, 3, (len(shares), 16))
        rows = centres[random.choice(len(shares), 10**6, p=shares)]
        rows = (rows + random.normal(size=rows.shape)).astype(np.float32)
        free, free_seconds = timed_fit(KMeans(100, random_state=0), rows)
        equal, seconds = timed_fit(KMeans(100, balance=0, random_state=0), rows)
        assert set(np.bincount(equal.labels_)) == {10_000}
        print_row(
            name,
            f"{free_seconds:.2f}",
            f"{seconds:.2f}",
            f"{seconds / free_seconds:.2f}",
            f"{equal.inertia_ / free.inertia_ - 1:+.2%}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of public data sets")
    parser.add_argument("--slow", action="store_true", help="add cases that take the peer minutes")
    arguments = parser.parse_args()
    KMeans(3, balance=0).fit(np.random.default_rng(0).random((20_000, 2)))  # loads the kernels
    compare(arguments.folder, QUICK_CASES + SLOW_CASES * arguments.slow)
    million_rows()


if __name__ == "__main__":
    main()
