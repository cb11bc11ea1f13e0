"""Gives each cluster the number of its counterpart in an earlier run."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from driftmeans.errors import InvalidOption, Notice
from driftmeans.features.encoder import Encoder
from driftmeans.kernels.control import Control
from driftmeans.kernels.nearest import assign
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.model import Model
from driftmeans.results.report import ClusterDrift, Drift
from driftmeans.tables.names import listed

MOVED_FEATURES = 5
# A centroid that moved less than this share of its cluster's spread has stayed where it was.
STAYED = 0.5
# Clusters paired in one go. Pairing takes cubic time, and cannot be canceled half way.
BATCH = 1_000


def check_comparable(reference: Model, *, inputs: list[str], cosine: bool) -> list[Notice]:
    """Refuse a reference that has nothing in common with the job."""
    if reference.encoder.cosine != cosine:
        metric = "cosine" if reference.encoder.cosine else "euclidean"
        raise InvalidOption(
            f"The clusters given as `match` were made with metric={metric}, so their centroids "
            f"cannot be compared with this job's. Send metric={metric}, or leave `match` out."
        )
    earlier = [column.name for column in reference.encoder.inputs]
    shared = set(earlier) & set(inputs)
    if not shared:
        raise InvalidOption(
            f"The clusters given as `match` were made from {_some(earlier)}, and this job uses "
            f"{_some(inputs)}. They need at least one feature in common."
        )
    apart = [name for name in earlier + inputs if name not in shared]
    if not apart:
        return []
    message = f"Clusters were matched without {_some(apart)}, which only one of the two runs uses."
    return [Notice(code="match-features-differ", message=message)]


def _some(names: list[str]) -> str:
    return listed(map(repr, names))


class Match(NamedTuple):
    numbers: Indices  # for each of the new clusters
    next_cluster: int
    drift: Drift


def match(
    groups: ClusterGroups,
    *,
    ranks: Indices,
    encoder: Encoder,
    reference: Model,
    name: str,
    control: Control,
) -> Match:
    """Give clusters their counterparts' numbers, and fresh ones to the rest in order of rank."""
    features, now, before, divisor = _common_space(groups.centroids, encoder, reference)
    partners = _pair(now, before, groups.reaches, control)
    paired, unpaired = np.flatnonzero(partners >= 0), np.flatnonzero(partners < 0)
    numbers = np.take(reference.clusters, partners)
    fresh = reference.next_cluster + np.arange(len(unpaired))
    numbers[unpaired[np.argsort(ranks[unpaired])]] = fresh

    def drift_of(new: int) -> ClusterDrift:
        control.check()
        old = partners[new]
        step = now[new] - before[old]
        largest = np.argsort(-np.abs(step), kind="stable")[:MOVED_FEATURES]
        return ClusterDrift(
            cluster=reference.clusters[old],
            shift=np.hypot.reduce(step, initial=0),
            share=groups.shares[new],
            previous_share=reference.shares[old],
            share_change=groups.shares[new] - reference.shares[old],
            moved={features[j]: step[j] * divisor[j] for j in largest if step[j]},
        )

    drift = Drift(
        reference=name,
        clusters=sorted(map(drift_of, paired.tolist()), key=lambda entry: entry.cluster),
        new=fresh.tolist(),
        gone=sorted(set(reference.clusters) - set(numbers.tolist())),
    )
    return Match(numbers, reference.next_cluster + len(unpaired), drift)


def _common_space(
    centroids: Floats, encoder: Encoder, reference: Model
) -> tuple[list[str], Floats, Floats, Floats]:
    """Both sets of centroids in this job's scaled space, over the features that they share."""
    places = {feature: j for j, feature in enumerate(reference.encoder.features)}
    ours = [j for j, feature in enumerate(encoder.features) if feature in places]
    features = [encoder.features[j] for j in ours]
    if not features:
        raise InvalidOption("The clusters given as `match` share no feature with this job's.")
    theirs = [places[feature] for feature in features]
    offset, divisor = np.take(encoder.offset, ours), np.take(encoder.divisor, ours)
    old_offset = np.take(reference.encoder.offset, theirs)
    old_divisor = np.take(reference.encoder.divisor, theirs)
    # The offsets meet first, so that values far from zero lose nothing on the way.
    with np.errstate(over="ignore", invalid="ignore"):
        before = reference.arrays.centroids.take(theirs, axis=1) * (old_divisor / divisor)
        before += (old_offset - offset) / divisor
        if not np.isfinite((before**2).sum()):
            raise InvalidOption(
                "The clusters given as `match` lie too far from this data to be compared with it."
            )
    return features, centroids.take(ours, axis=1), before, divisor


def _pair(now: Floats, before: Floats, spreads: Floats, control: Control) -> Indices:
    """Each cluster's counterpart, or -1: the one-to-one pairing of least squared distance, which
    sees through a shift that all have in common.

    Clusters that stayed where they were are paired first. Otherwise one that vanishes on the left
    while another appears on the right would move every number between them along by one."""
    nearest, squared = assign(now, before, control)
    mutual = assign(before, now, control)[0][nearest] == np.arange(len(now))
    partners = np.where(mutual & (squared <= (STAYED * spreads) ** 2), nearest, -1).astype(np.intp)
    nearest_first = np.argsort(squared, kind="stable")
    free = nearest_first[partners[nearest_first] < 0]
    for start in range(0, len(free), BATCH):
        batch, vacant = free[start : start + BATCH], np.setdiff1d(np.arange(len(before)), partners)
        costs, places = np.empty((len(batch), len(vacant))), before[vacant]
        for i, c in enumerate(batch):
            control.check()
            costs[i] = cdist(now[c, None], places, "sqeuclidean")
        rows, columns = linear_sum_assignment(costs)
        partners[batch[rows]] = vacant[columns]
    return partners
