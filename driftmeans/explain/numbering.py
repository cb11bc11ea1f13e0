"""Gives each cluster the number of its counterpart in an earlier run."""

from typing import NamedTuple

import numpy as np

from driftmeans.errors import InvalidOption, Notice
from driftmeans.explain.counterparts import counterparts
from driftmeans.features.encoder import Encoder
from driftmeans.kernels.control import Control
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.model import Model
from driftmeans.results.report import ClusterDrift, Drift
from driftmeans.tables.names import listed

MOVED_FEATURES = 5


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
    ours, before, divisor = _common_space(encoder, reference)
    features, now = [encoder.features[j] for j in ours], groups.centroids.take(ours, axis=1)
    partners, overlaps = counterparts(groups, ours, before, control)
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
            overlap=overlaps[new],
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


def _common_space(encoder: Encoder, reference: Model) -> tuple[list[int], Floats, Floats]:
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
    return ours, before, divisor
