"""Which cluster of an earlier run each cluster continues, if any."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from driftmeans.kernels.control import Control
from driftmeans.kernels.nearest import assign
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.metrics.sampling import draw

# A centroid that moved less than this share of its cluster's spread has stayed where it was.
STAYED = 0.5
# A cluster is another one if it lies this many spreads from its counterpart, and also this share
# of the way from there to the next earlier centroid.
FAR_SPREADS, FAR_SHARE = 2.0, 0.5
# It is another one too if its overlap with its counterpart is less than this (Hennig).
LEAST_OVERLAP = 0.5
# That is, unless it has moved by no more than this share of the way to the next earlier centroid.
# Size limits part equal rows, which no centroids can then tell apart again.
STILL = 0.02
SAMPLE_ROWS, ROWS_PER_CLUSTER = 20_000, 20
# Clusters paired in one go. Pairing takes cubic time, and cannot be canceled half way.
BATCH = 1_000


def counterparts(
    groups: ClusterGroups,
    dimensions: Indices,
    before: Floats,
    prices: Floats | None,
    control: Control,
) -> tuple[Indices, Floats]:
    """For each cluster, the index of its counterpart or -1, and its overlap with it.

    `before` holds the earlier centroids, in the given dimensions of this job's scaled space,
    and `prices` what size limits added to the distances from them.
    """
    now = groups.centroids.take(dimensions, axis=1)

    to_next = _distances_to_next(before, control)

    def pair_with(before: Floats) -> tuple[Indices, Floats]:
        nearest = assign(now, before, control)[0]
        limits = np.maximum(FAR_SPREADS * groups.reaches, FAR_SHARE * to_next[nearest])
        stayed = _stayed(now, before, groups.reaches, control)
        partners = _pair(now, before, stayed, limits, control)
        overlaps = _overlaps(groups, dimensions, before, prices, partners, control)
        still = np.linalg.norm(now - before[partners], axis=1) <= STILL * to_next[partners]
        return np.where(still | (overlaps >= LEAST_OVERLAP), partners, -1), overlaps

    pairings = [pair_with(before)]
    stayed = _stayed(now, before, groups.reaches, control)
    if (stayed < 0).all() and (pairings[0][0] < 0).any():
        # Everything may have moved together, as when all prices rise.
        partners = _pair(now, before, stayed, np.full(len(now), np.inf), control)
        common = np.median((now - before[partners])[partners >= 0], axis=0)
        pairings.append(pair_with(before + common))
    return max(pairings, key=lambda pairing: np.count_nonzero(pairing[0] >= 0))


def _stayed(now: Floats, before: Floats, spreads: Floats, control: Control) -> Indices:
    """The counterparts of the clusters that stayed where they were, and -1 for the others."""
    nearest, squared = assign(now, before, control)
    mutual = assign(before, now, control)[0][nearest] == np.arange(len(now))
    return np.where(mutual & (squared <= (STAYED * spreads) ** 2), nearest, -1).astype(np.intp)


def _distances_to_next(centroids: Floats, control: Control) -> Floats:
    distances = np.empty(len(centroids))
    for c, centroid in enumerate(centroids):
        control.check()
        to_all = cdist(centroid[None], centroids)[0]
        to_all[c] = np.inf
        distances[c] = to_all.min()
    return distances


def _pair(
    now: Floats, before: Floats, settled: Indices, limits: Floats, control: Control
) -> Indices:
    """Complete `settled` one to one, for the least squared distance, each within its limit.

    All moves past the limit cost the same. Otherwise a cluster that vanishes on the left while
    another appears on the right would move every number between them along by one.
    """
    partners = settled.copy()
    nearest_first = np.argsort(assign(now, before, control)[1], kind="stable")
    free = nearest_first[partners[nearest_first] < 0]
    for start in range(0, len(free), BATCH):
        batch, vacant = free[start : start + BATCH], np.setdiff1d(np.arange(len(before)), partners)
        squared, places = np.empty((len(batch), len(vacant))), before[vacant]
        for i, c in enumerate(batch):
            control.check()
            squared[i] = cdist(now[c, None], places, "sqeuclidean")
        near = squared <= limits[batch, None] ** 2
        too_far = 2 * squared[near].max(initial=0) or 1.0
        rows, columns = linear_sum_assignment(np.where(near, squared, too_far))
        partners[batch[rows]] = np.where(near[rows, columns], vacant[columns], -1)
    return partners


def _overlaps(
    groups: ClusterGroups,
    dimensions: Indices,
    before: Floats,
    prices: Floats | None,
    partners: Indices,
    control: Control,
) -> Floats:
    """The Jaccard overlap of each cluster's rows with those that its counterpart would take.

    Clusters without a counterpart, of either run, are left out: a new one would otherwise count
    against whichever earlier centroid lies nearest to it.
    """
    k, paired = len(partners), np.flatnonzero(partners >= 0)
    drawn = draw(groups, size=SAMPLE_ROWS, at_least=ROWS_PER_CLUSTER)
    labels = groups.labels[drawn.index]
    kept = partners[labels] >= 0
    if not kept.any():
        return np.zeros(k)
    rows = groups.rows[drawn.index[kept]].take(dimensions, axis=1)
    prices = None if prices is None else prices[partners[paired]]
    earlier = paired[assign(rows, before[partners[paired]], control, prices)[0]]
    labels, copies = labels[kept], drawn.copies[kept]
    shared = np.bincount(labels, copies * (labels == earlier), k)
    either = np.bincount(labels, copies, k) + np.bincount(earlier, copies, k) - shared
    # A fixed centroid may have no row in either run.
    return np.asarray(np.divide(shared, either, out=(partners >= 0) * 1.0, where=either > 0))
