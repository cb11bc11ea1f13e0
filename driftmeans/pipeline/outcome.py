"""From the clusters that were found to the documents that describe them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftmeans.errors import Notice
from driftmeans.explain.alternatives import alternatives
from driftmeans.features.preparing import Prepared
from driftmeans.model import Model, by_input_row
from driftmeans.options import Options
from driftmeans.pipeline import notices
from driftmeans.pipeline.assessment import Assessment
from driftmeans.pipeline.planning import JobPlan
from driftmeans.results.centroids import Centroids
from driftmeans.results.picture import Picture
from driftmeans.results.report import Report
from driftmeans.results.sizes import ClusterLoad, SizeReport
from driftmeans.results.summary import Result
from driftmeans.search.clustering import Clustering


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
    assessed: Assessment,
    prepared: Prepared,
    plan: JobPlan,
    *,
    rows: int,
    fit_seconds: float,
) -> Outcome:
    """This uses up the fit's squared distances, to save an array of all rows."""
    fit, encoder, told = found.fit, prepared.encoder, assessed.explanation
    clusters = [profile.cluster for profile in told.clusters]
    sizes = [profile.size for profile in told.clusters]
    labels = assessed.numbers.astype(np.int32)[fit.labels]
    return Outcome(
        options=plan.with_k(found.k, found.plan).echo(),
        warnings=prepared.warnings + plan.warnings + notices.about(found, assessed, plan),
        result=Result(
            k=found.k,
            rows=rows,
            features=encoder.features,
            clusters=clusters,
            sizes=sizes,
            metrics=told.metrics,
            fit_seconds=fit_seconds,
            converged=fit.converged,
            stop_reason=found.stop_reason,
        ),
        report=_report(found, assessed, prepared, plan),
        centroids=Centroids(
            features=encoder.features,
            clusters=clusters,
            centroids=told.centroids,
            sizes=sizes,
            scaling=encoder.scaling(),
        ),
        picture=told.picture,
        model=_model(found, assessed, prepared),
        labels=by_input_row(labels, prepared.kept, rows, -1),
        distances=by_input_row(np.sqrt(fit.squared, out=fit.squared), prepared.kept, rows, np.nan),
    )


def _report(found: Clustering, assessed: Assessment, prepared: Prepared, plan: JobPlan) -> Report:
    told, choice = assessed.explanation, found.choice
    return Report(
        metrics=told.metrics,
        silhouette_sample_size=told.silhouette_sample_size,
        profile_sample_size=told.profile_sample_size,
        clusters=told.clusters,
        confusion=told.confusion,
        history=found.fit.history,
        k_curve=[candidate.score for candidate in choice.tried] if choice else None,
        k_alternatives=alternatives(choice) if choice else None,
        columns=prepared.columns,
        drift=assessed.drift,
        size_limits=_size_report(found, assessed, plan.columns.options.size_column),
    )


def _size_report(found: Clustering, assessed: Assessment, column: str | None) -> SizeReport | None:
    if (limited := found.fit.limited) is None:
        return None
    free = limited.unconstrained_inertia
    return SizeReport(
        column=column,
        clusters=[
            ClusterLoad(
                cluster=assessed.numbers[c],
                load=limited.loads[c],
                min=limited.lower[c],
                max=limited.upper[c] if np.isfinite(limited.upper[c]) else None,
            )
            for c in np.argsort(assessed.numbers)
        ],
        unconstrained_inertia=free,
        extra_inertia=found.fit.inertia / free - 1 if free else None,
    )


def _model(found: Clustering, assessed: Assessment, prepared: Prepared) -> Model:
    """It keeps the fit's own order of clusters, in which exact ties were settled."""
    numbers, limited = assessed.numbers.tolist(), found.fit.limited if found.limits_bind else None
    names = {profile.cluster: profile.name for profile in assessed.explanation.clusters}
    return Model(
        encoder=prepared.encoder,
        clusters=numbers,
        names=[names[number] for number in numbers],
        scaled_centroids=found.fit.centroids,
        means=assessed.means,
        shares=assessed.groups.shares.tolist(),
        outlier_distances=assessed.explanation.outlier_distances,
        next_cluster=assessed.next_cluster,
        prices=limited.prices.tolist() if limited else None,
        mean_weight=limited.mean_weight if limited else None,
    )
