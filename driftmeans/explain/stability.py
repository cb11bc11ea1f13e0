"""How surely each cluster is found again when the rows are resampled (Hennig's bootstrap)."""

from collections.abc import Iterator

import numpy as np

from driftmeans.kernels.chunks import ChunkRunner, OutOfTime
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import wrap
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.metrics.sampling import draw
from driftmeans.search.quick import quick_fit

UNRELIABLE = 0.6
# Refits go on from the fewest to the most while a cluster's standard error is above this.
FEWEST_REFITS, MOST_REFITS, STANDARD_ERROR = 5, 12, 0.04
# Large data is refitted on a sample: a tenth of its rows, within these bounds.
FEWEST_ROWS, MOST_ROWS, MOST_CELLS, ROWS_PER_CLUSTER = 800, 4_000, 100_000, 40
# More clusters than the first number are refitted in regions of up to the second, which keeps the
# cost in proportion to k.
MOST_AT_ONCE, REGION = 64, 32
# The work of one refit, in passes over its rows.
PASSES, REGION_PASSES = 40, 15


def stabilities(groups: ClusterGroups, *, spherical: bool, control: Control) -> Floats:
    """Each cluster's mean Jaccard overlap with its best match in refits from fresh starts.

    It is NaN for a cluster without weight, and for those that the time limit left no time for.
    """
    found = np.full(len(groups.centroids), np.nan)
    clusters = np.flatnonzero(groups.mass)
    rows = min(max(len(groups.order) // 10, FEWEST_ROWS), MOST_ROWS)
    rows = min(rows, max(MOST_CELLS // groups.rows.shape[1], FEWEST_ROWS // 2))
    size = max(rows, ROWS_PER_CLUSTER * len(clusters))
    drawn = draw(groups, size=size, at_least=ROWS_PER_CLUSTER // 2)
    whole = len(clusters) <= MOST_AT_ONCE
    rng, runner, done = np.random.default_rng(0), ChunkRunner(control), 0
    try:
        for region in [clusters] if whole else _regions(groups.centroids, clusters):
            spans = [np.arange(drawn.starts[c], drawn.starts[c + 1]) for c in region]
            places = np.concatenate(spans)
            overlaps = _overlaps(
                groups.rows[drawn.index[places]],
                np.repeat(np.arange(len(region)), [len(span) for span in spans]),
                drawn.hits[places],
                drawn.copies[places],
                spherical=spherical,
                passes=PASSES if whole else REGION_PASSES,
                rng=rng,
                runner=runner,
            )
            found[region] = _mean(overlaps, MOST_REFITS if whole else FEWEST_REFITS)
            done += len(region)
            control.on_progress(done / len(clusters), np.inf)
    except OutOfTime:
        pass
    return found


def _regions(centroids: Floats, clusters: Indices) -> Iterator[Indices]:
    """Halve the clusters across their longest extent, until the parts are small."""
    if len(clusters) <= REGION:
        yield clusters
        return
    offsets = centroids[clusters] - centroids[clusters].mean(axis=0)
    farthest = offsets[np.einsum("ij,ij->i", offsets, offsets).argmax()]
    for half in np.array_split(clusters[np.argsort(np.einsum("ij,j", offsets, farthest))], 2):
        yield from _regions(centroids, half)


def _mean(overlaps: Iterator[Floats], most: int) -> Floats:
    """The mean of as many refits' overlaps as it takes to be sure of it."""
    found = [next(overlaps) for _ in range(FEWEST_REFITS)]
    while len(found) < most and np.var(found, axis=0).max() > STANDARD_ERROR**2 * len(found):
        found.append(next(overlaps))
    return np.asarray(np.mean(found, axis=0))


def _overlaps(
    rows: Floats,
    labels: Indices,
    hits: Floats,
    copies: Floats,
    *,
    spherical: bool,
    passes: float,
    rng: np.random.Generator,
    runner: ChunkRunner,
) -> Iterator[Floats]:
    """For one resample after another, each cluster's overlap with its best match."""
    k, data = int(labels[-1]) + 1, wrap(rows, spherical=spherical)
    masses, odds, unit = np.bincount(labels, copies), hits / hits.sum(), copies / hits
    draws = round(min(max(hits.sum(), len(rows)), 1e15))
    while True:
        runner.check()
        if k == 1:
            yield np.ones(1)
            continue
        weights = rng.multinomial(draws, odds) * unit
        weights.flags.writeable = False  # as `wrap` leaves them, or numba would compile anew
        resample = data._replace(weights=weights)
        refit = quick_fit(resample, k, rng, runner, passes=passes, relocations=k)
        shared = np.bincount(labels * k + refit.labels, copies, k * k).reshape(k, k)
        yield (shared / (masses[:, None] + shared.sum(axis=0) - shared)).max(axis=1).clip(max=1)
