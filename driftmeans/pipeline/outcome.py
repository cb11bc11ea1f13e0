"""From the clusters that were found to the documents that describe them."""

import copy
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftmeans.errors import Notice
from driftmeans.explain import numbering
from driftmeans.explain.alternatives import alternatives
from driftmeans.explain.explanation import explain
from driftmeans.explain.stability import stabilities
from driftmeans.features.preparing import Prepared
from driftmeans.kernels.control import Control
from driftmeans.metrics.groups import ClusterGroups, Floats, group_rows
from driftmeans.model import Model, by_input_row
from driftmeans.options import Options
from driftmeans.pipeline import notices
from driftmeans.pipeline.planning import JobPlan
from driftmeans.pipeline.progress import JobControl
from driftmeans.results.centroids import Centroids, Scaling
from driftmeans.results.picture import Picture
from driftmeans.results.report import Report
from driftmeans.results.summary import Metrics, Result
from driftmeans.search.clustering import Clustering
from driftmeans.tables.table import Table

# When the search has used up the time limit, stability and the scores each still get this long,
# and this share of the limit. That is enough for all but thousands of clusters.
GRACE_SECONDS, GRACE_SHARE = 0.3, 0.1


@dataclass(frozen=True)
class Outcome:
    options: Options
    warnings: list[Notice]
    result: Result
    report: Report
    centroids: Centroids
    picture: Picture
    model: Model
    labels: NDArray[np.int32]  # one an input row; -1 where it has none
    distances: NDArray[np.float64]  # likewise, with NaN


def conclude(
    found: Clustering,
    table: Table,
    prepared: Prepared,
    plan: JobPlan,
    *,
    fit_seconds: float,
    reference: Model | None,
    control: JobControl,
) -> Outcome:
    fit, encoder, k = found.fit, prepared.encoder, found.k
    options = plan.with_k(k, found.plan).echo()
    control.begin("stability")
    groups = group_rows(
        prepared.rows,
        fit.labels,
        fit.squared,
        fit.centroids,
        weights=prepared.weights,
        control=control,
    )
    stability = stabilities(groups, spherical=encoder.cosine, control=_with_grace(control))
    control.begin("scoring")
    numbers, next_cluster, drift = found.numbers, k, None
    if reference is not None:
        name = options.match or ""
        numbers, next_cluster, drift = numbering.match(
            groups, ranks=numbers, encoder=encoder, reference=reference, name=name, control=control
        )
    scoring = _with_grace(control)
    told = explain(
        groups,
        numbers=numbers,
        table=table,
        prepared=prepared,
        control=scoring,
        stability=stability,
    )
    warnings = [
        *prepared.warnings,
        *plan.warnings,
        *notices.weak_structure(groups, told.metrics.silhouette, found.choice),
        *notices.k_at_maximum(found.choice, plan.k),
        *notices.unstable(stability, numbers),
        *notices.replaced(drift),
        *notices.time_limit(
            found, options.time_limit, left_out=[*_left_out(groups, stability, told.metrics, scoring), *told.left_out]
        ),
    ]
    distances = np.sqrt(fit.squared, out=fit.squared)  # in place, now that nothing else needs them
    clusters = [profile.cluster for profile in told.clusters]
    sizes = [profile.size for profile in told.clusters]
    return Outcome(
        options=options,
        warnings=warnings,
        result=Result(
            k=k,
            rows=table.rows,
            features=encoder.features,
            clusters=clusters,
            sizes=sizes,
            metrics=told.metrics,
            fit_seconds=fit_seconds,
            converged=fit.converged,
            stop_reason=found.stop_reason,
        ),
        report=Report(
            metrics=told.metrics,
            silhouette_sample_size=told.silhouette_sample_size,
            profile_sample_size=told.profile_sample_size,
            clusters=told.clusters,
            confusion=told.confusion,
            history=fit.history,
            k_curve=[candidate.score for candidate in found.choice.tried] if found.choice else None,
            k_alternatives=alternatives(found.choice) if found.choice else None,
            columns=prepared.columns,
            drift=drift,
        ),
        centroids=Centroids(
            features=encoder.features,
            clusters=clusters,
            centroids=told.centroids,
            sizes=sizes,
            scaling=Scaling(offset=encoder.offset, divisor=encoder.divisor),
        ),
        picture=told.picture,
        # The model keeps the fit's own order, in which exact ties were settled.
        model=Model(
            version=1,
            encoder=encoder,
            clusters=numbers.tolist(),
            scaled_centroids=fit.centroids.tolist(),
            shares=groups.shares.tolist(),
            outlier_distances=told.outlier_distances,
            next_cluster=next_cluster,
        ),
        labels=by_input_row(numbers.astype(np.int32)[fit.labels], prepared.kept, table.rows, -1),
        distances=by_input_row(distances, prepared.kept, table.rows, np.nan),
    )


def _with_grace(control: Control) -> Control:
    lenient = copy.copy(control)
    grace = GRACE_SECONDS + GRACE_SHARE * control.time_limit
    lenient.time_limit = max(control.time_limit, time.monotonic() - control.started + grace)
    return lenient


def _left_out(
    groups: ClusterGroups, stability: Floats, metrics: Metrics, scoring: Control
) -> list[str]:
    """The scores that are null only because the time ran out."""
    names = ["stability"] if np.isnan(stability[groups.mass > 0]).any() else []
    if scoring.expired and groups.has_silhouette:
        pairwise = ("silhouette", "davies_bouldin", "xie_beni")
        names += [name for name in pairwise if getattr(metrics, name) is None]
    return names
