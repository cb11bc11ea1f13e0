"""How surely each cluster is found again when the rows are resampled (Hennig's bootstrap)."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from driftmeans.explain import constrained_refits, small_refits
from driftmeans.explain.constrained_refits import Constrained
from driftmeans.kernels.chunks import ChunkRunner, OutOfTime
from driftmeans.kernels.control import Control
from driftmeans.kernels.data import wrap
from driftmeans.kernels.threads import run_parallel
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.metrics.sampling import Drawn, draw
from driftmeans.search.quick import quick_fit
from driftmeans.search.sampling import draw_by_weight

UNRELIABLE = 0.6
# Refits go on from the fewest to the most if a cluster's standard error is above this.
FEWEST_REFITS, MOST_REFITS, STANDARD_ERROR = 5, 12, 0.04
# Large data is refitted on a sample within these bounds. Clusters vary more between small samples
# than between the data's own resamples, so the sample is as large as time allows.
FEWEST_ROWS, MOST_ROWS, MOST_CELLS, ROWS_PER_CLUSTER = 800, 10_000, 200_000, 40
# More clusters than the first number are refitted in regions of up to the second, which keeps the
# cost in proportion to k.
MOST_AT_ONCE, REGION = 64, 32
# The work of each stage of a refit, in passes over its rows.
PASSES, REGION_PASSES = 40, 15


def stabilities(
    groups: ClusterGroups,
    *,
    spherical: bool,
    control: Control,
    constrained: Constrained | None = None,
) -> Floats:
    """Each cluster's mean Jaccard overlap with its best match in refits on resamples.

    It is NaN for a cluster without weight, and for those that the time limit left no time for.
    """
    found = np.full(len(groups.centroids), np.nan)
    clusters = np.flatnonzero(groups.mass)
    # A refit within size limits costs too much for more than the fewest rows.
    rows = 0 if constrained else min(MOST_ROWS, MOST_CELLS // groups.rows.shape[1])
    size = max(rows, FEWEST_ROWS, ROWS_PER_CLUSTER * len(clusters))
    drawn = draw(groups, size=size, at_least=ROWS_PER_CLUSTER // 2)
    refitter = _Refitter(groups, drawn, spherical, constrained, ChunkRunner(control))
    done = 0
    with suppress(OutOfTime):
        if len(clusters) <= MOST_AT_ONCE:
            found[clusters] = refitter.mean_overlaps(clusters, PASSES, MOST_REFITS)
            return found
        for region in _regions(groups.centroids, clusters):
            found[region] = refitter.mean_overlaps(region, REGION_PASSES, FEWEST_REFITS)
            done += len(region)
            control.on_progress(done / len(clusters), np.inf)
    return found


def _regions(centroids: Floats, clusters: Indices) -> Iterator[Indices]:
    """Halve the clusters across their longest extent, until the parts are small."""
    if len(clusters) <= REGION:
        yield np.sort(clusters)
        return
    offsets = centroids[clusters] - centroids[clusters].mean(axis=0)
    farthest = offsets[np.einsum("ij,ij->i", offsets, offsets).argmax()]
    for half in np.array_split(clusters[np.argsort(np.einsum("ij,j", offsets, farthest))], 2):
        yield from _regions(centroids, half)


class _Refitter:
    def __init__(
        self,
        groups: ClusterGroups,
        drawn: Drawn,
        spherical: bool,
        constrained: Constrained | None,
        runner: ChunkRunner,
    ) -> None:
        self._groups, self._drawn = groups, drawn
        self._spherical, self._constrained, self._runner = spherical, constrained, runner
        self._rng = np.random.default_rng(0)

    def mean_overlaps(self, clusters: Indices, passes: float, most: int) -> Floats:
        """Refit these clusters' rows, as many times as it takes to be sure of the mean."""
        self._runner.check()
        k, drawn = len(clusters), self._drawn
        if k == 1:
            return np.ones(1)
        spans = [np.arange(drawn.starts[c], drawn.starts[c + 1]) for c in clusters]
        places, labels = np.concatenate(spans), np.repeat(np.arange(k), list(map(len, spans)))
        rows, copies = self._groups.rows[drawn.index[places]], drawn.copies[places]
        if constrained := self._constrained:
            sizes = 1 if constrained.sizes is None else constrained.sizes[drawn.index[places]]
            refit = partial(
                constrained_refits.refit,
                spherical=self._spherical,
                rng=self._rng,
                runner=self._runner,
            )
            refits = np.array(
                [
                    refit(rows, labels, copies * sizes, clusters, constrained)
                    for _ in range(FEWEST_REFITS)
                ]
            )
            return np.asarray(_overlaps(labels, refits, copies, k).mean(axis=0))

        weights = self._resamples(drawn.hits[places], most) * (copies / drawn.hits[places])
        if small_refits.suits(rows, k) and not self._spherical:
            refits = small_refits.refit(rows, weights, k, self._rng)
            return np.asarray(_overlaps(labels, refits, copies, k).mean(axis=0))

        data, centroids = wrap(rows, spherical=self._spherical), self._groups.centroids[clusters]
        weights.flags.writeable = False  # as `wrap` leaves them, or numba would compile anew
        to_beat = np.einsum("ij,j", weights, self._groups.squared[drawn.index[places]])
        streams, refits = self._rng.spawn(most), np.empty((most, len(rows)), np.intp)

        def refit_one(i: int) -> None:
            resample = data._replace(weights=weights[i])
            fit = partial(quick_fit, k=k, rng=streams[i], runner=self._runner, passes=passes)
            if len(rows) > 2 * (few := max(FEWEST_ROWS, ROWS_PER_CLUSTER * k)):
                start = fit(draw_by_weight(resample, few, streams[i]), relocations=k).centroids
                found = fit(resample, relocations=0, start=start)
            else:
                found = fit(resample, relocations=k)
            # A fit that suits the resample less well than the job's own centroids is stuck where
            # the job's search would not be. That says nothing about the data, so it is replaced.
            if found.inertia > to_beat[i]:
                found = fit(resample, relocations=k, start=centroids)
            refits[i] = found.labels

        # On few rows, threads would only wait for each other.
        threads = self._runner.control.threads if len(rows) > 2 * FEWEST_ROWS else 1
        run_parallel(refit_one, FEWEST_REFITS, threads)
        overlaps = _overlaps(labels, refits[:FEWEST_REFITS], copies, k)
        if overlaps.var(axis=0).max() > STANDARD_ERROR**2 * FEWEST_REFITS:
            run_parallel(lambda i: refit_one(FEWEST_REFITS + i), most - FEWEST_REFITS, threads)
            overlaps = _overlaps(labels, refits, copies, k)
        return np.asarray(overlaps.mean(axis=0))

    def _resamples(self, hits: Floats, count: int) -> Indices:
        """How often each of `count` bootstrap resamples draws each row."""
        rows = len(hits)
        if (hits == 1).all():
            draws = self._rng.integers(rows, size=(count, rows)) + rows * np.arange(count)[:, None]
            return np.bincount(draws.ravel(), minlength=count * rows).reshape(count, rows)
        total = round(min(max(hits.sum(), rows), 1e15))
        return self._rng.multinomial(total, hits / hits.sum(), count)


def _overlaps(labels: Indices, refits: Indices, copies: Floats, k: int) -> Floats:
    """For each refit's labels, each cluster's Jaccard overlap with its best match."""
    count = len(refits)
    cells = (np.arange(count)[:, None] * k + labels) * k + refits
    shared = np.bincount(cells.ravel(), np.tile(copies, count), count * k * k).reshape(count, k, k)
    either = shared.sum(axis=2, keepdims=True) + shared.sum(axis=1, keepdims=True) - shared
    return np.asarray(np.minimum((shared / either).max(axis=2), 1))
