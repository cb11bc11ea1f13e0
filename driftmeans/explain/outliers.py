"""How far from its centroid a row may lie before it counts as unusual."""

import math
import statistics

import numpy as np

from driftmeans.metrics.groups import Floats

# A cluster with fewer rows says too little about its own spread.
ENOUGH_ROWS = 10


def outlier_distances(ordered: list[Floats]) -> list[float]:
    """One limit a cluster, from its rows' distances in rising order."""
    limits = [_fence(distances) for distances in ordered]
    known = [limit for limit, d in zip(limits, ordered, strict=True) if len(d) >= ENOUGH_ROWS]
    usual = statistics.median(known) if known else _fence(np.sort(np.concatenate(ordered)))
    return [
        limit if len(distances) >= ENOUGH_ROWS else max(limit, usual)
        for limit, distances in zip(limits, ordered, strict=True)
    ]


def _fence(ordered: Floats) -> float:
    """Tukey's far fence, which a few wild rows cannot move. Where the tail is long, it is raised
    to the 99th percentile."""
    n = len(ordered)
    if n < 2:
        return 0.0
    low, high, tail = (float(ordered[int(q * (n - 1))]) for q in (0.25, 0.75, 0.99))
    if n < ENOUGH_ROWS:
        return 3 * tail
    # A centroid lies nearer to the rows that made it than to new ones.
    return max(high + 3 * (high - low), tail) * math.sqrt((n + 1) / (n - 1))
