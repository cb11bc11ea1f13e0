"""Bootstrap refits that keep a job's fixed centroids and size limits, as its own fit did."""

import copy
from typing import NamedTuple

import numpy as np

from driftmeans.kernels.chunks import ChunkRunner
from driftmeans.kernels.nearest import assign
from driftmeans.metrics.groups import Floats, Indices
from driftmeans.search.fitting import TooFewDistinctRows, fit
from driftmeans.search.plan import SearchPlan
from driftmeans.search.search import LimitedSizes
from driftmeans.search.size_limits import SizeLimits


class Constrained(NamedTuple):
    fixed: Floats  # the first clusters' centroids
    limited: LimitedSizes | None  # only if the limits bind
    sizes: Floats | None  # of all rows; None counts them


def refit(
    rows: Floats,
    labels: Indices,
    amounts: Floats,
    clusters: Indices,
    constrained: Constrained,
    *,
    spherical: bool,
    rng: np.random.Generator,
    runner: ChunkRunner,
) -> Indices:
    """New labels for a sample of these clusters' rows, whose `labels` index `clusters`.

    The resample draws rows in proportion to their `amounts`, which say how much of its cluster's
    size each stands for. A limit on a size is then a limit on a count of the rows drawn.
    """
    k, limits = len(clusters), None
    if (limited := constrained.limited) is not None:
        loads = limited.loads[clusters]
        if not (loads.any() and amounts.any()):
            return labels
        amounts = amounts * (loads / np.bincount(labels, amounts).clip(min=1e-300))[labels]
        limits = _in_rows(limited.lower[clusters], limited.upper[clusters], loads.sum(), len(rows))
    control = copy.copy(runner.control)
    control.on_progress = lambda fraction, best: None
    plan = SearchPlan(
        algorithm="kmeans",
        restarts=2,
        metric="cosine" if spherical else "euclidean",
        seed=int(rng.integers(2**62)),
    )
    resample = rows[np.sort(rng.choice(len(rows), len(rows), p=amounts / amounts.sum()))]
    fixed = constrained.fixed[clusters[clusters < len(constrained.fixed)]]
    try:
        found = fit(resample, k, plan, fixed=fixed, limits=limits, control=control)
    except TooFewDistinctRows:  # The resample has missed whole clusters, and found none again.
        return np.zeros_like(labels)
    runner.check()
    prices = found.limited.prices if found.limited else None
    return assign(rows, found.centroids, control, prices)[0].astype(np.intp)


def _in_rows(lower: Floats, upper: Floats, total: float, rows: int) -> SizeLimits:
    """The limits for `rows` rows of equal size, rounded outwards so that they can be met."""
    least = np.floor(lower * (rows / total)).clip(1, None)
    most = np.ceil(upper * (rows / total)).clip(1, rows)
    if least.sum() > rows:  # Some clusters were raised to one row.
        least = np.ones_like(least)
    if np.ptp(least) == np.ptp(most) == 0:
        return SizeLimits(min_size=least[0], max_size=most[0])
    return SizeLimits(min_size=least.tolist(), max_size=most.tolist())
