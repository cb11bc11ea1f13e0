"""Numbering, scoring and describing the clusters that were found, within the time limit."""

import copy
import time
from dataclasses import dataclass

import numpy as np

from driftmeans.explain.constrained_refits import Constrained
from driftmeans.explain.explanation import Explanation, explain
from driftmeans.explain.numbering import Match
from driftmeans.explain.stability import stabilities
from driftmeans.features.preparing import Prepared
from driftmeans.kernels.control import Control
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices, group_rows
from driftmeans.pipeline.earlier import shared_centroids
from driftmeans.pipeline.planning import JobPlan
from driftmeans.pipeline.progress import JobControl
from driftmeans.results.report import Drift
from driftmeans.results.summary import Metrics
from driftmeans.search.clustering import Clustering
from driftmeans.tables.table import Table

# When the search has used up the time limit, stability and the scores each still get this long,
# and this share of the limit. That is enough for all but thousands of clusters.
GRACE_SECONDS, GRACE_SHARE = 0.3, 0.1


@dataclass(frozen=True)
class Assessment:
    """Arrays are in the fit's own order of clusters."""

    groups: ClusterGroups
    numbers: Indices
    next_cluster: int
    stability: Floats
    means: Floats  # the centroids in the data's units
    explanation: Explanation
    drift: Drift | None
    left_out: list[str]  # what is null or empty only because the time ran out


def assess(
    found: Clustering,
    table: Table,
    prepared: Prepared,
    plan: JobPlan,
    control: JobControl,
    groups: ClusterGroups | None = None,
) -> Assessment:
    """Where the table is only a sample, `groups` brings the sums of all rows."""
    fit, encoder = found.fit, prepared.encoder
    control.begin("stability")
    groups = groups or group_rows(
        prepared.rows,
        fit.labels,
        fit.squared,
        fit.centroids,
        weights=prepared.weights,
        control=control,
    )
    stability = stabilities(
        groups,
        spherical=encoder.cosine,
        control=with_grace(control),
        constrained=_constraints(found, prepared),
    )

    control.begin("scoring")
    match = None
    if plan.reference is not None:
        shared = shared_centroids(plan.reference, "match", encoder)
        match = Match(
            groups,
            plan.reference,
            shared,
            ranks=found.numbers,
            pinned=found.pinned,
            control=control,
        )
    numbers, scoring = match.numbers if match else found.numbers, with_grace(control)
    told = explain(
        groups,
        numbers=numbers,
        table=table,
        prepared=prepared,
        control=scoring,
        stability=stability,
        given_names=match.names if match else None,
    )
    means = np.array(told.centroids)[np.argsort(np.argsort(numbers))]
    return Assessment(
        groups=groups,
        numbers=numbers,
        next_cluster=match.next_cluster if match else found.k,
        stability=stability,
        means=means,
        explanation=told,
        drift=match.drift(plan.columns.options.match or "", means, encoder) if match else None,
        left_out=[*_scores_left_out(groups, stability, told.metrics, scoring), *told.left_out],
    )


def _constraints(found: Clustering, prepared: Prepared) -> Constrained | None:
    if prepared.fixed is None and not found.limits_bind:
        return None
    fixed = found.fit.centroids[:0] if prepared.fixed is None else prepared.fixed
    return Constrained(fixed, found.fit.limited if found.limits_bind else None, prepared.sizes)


def with_grace(control: Control) -> Control:
    lenient = copy.copy(control)
    grace = GRACE_SECONDS + GRACE_SHARE * control.time_limit
    lenient.time_limit = max(control.time_limit, time.monotonic() - control.started + grace)
    return lenient


def _scores_left_out(
    groups: ClusterGroups, stability: Floats, metrics: Metrics, scoring: Control
) -> list[str]:
    names = ["stability"] if np.isnan(stability[groups.mass > 0]).any() else []
    if scoring.expired and groups.has_silhouette:
        pairwise = ("silhouette", "davies_bouldin", "xie_beni")
        names += [name for name in pairwise if getattr(metrics, name) is None]
    return names
