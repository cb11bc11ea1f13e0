"""From the clusters that were found to the documents that describe them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftmeans.errors import Notice
from driftmeans.explain import numbering
from driftmeans.explain.explanation import explain
from driftmeans.features.preparing import Prepared
from driftmeans.kernels.control import Control
from driftmeans.metrics.groups import group_rows
from driftmeans.model import Model, by_input_row
from driftmeans.options import Options
from driftmeans.results.centroids import Centroids, Scaling
from driftmeans.results.picture import Picture
from driftmeans.results.report import Report
from driftmeans.results.summary import Result
from driftmeans.search.clustering import Clustering
from driftmeans.tables.table import Table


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
    *,
    options: Options,
    warnings: list[Notice],
    fit_seconds: float,
    reference: Model | None,
    control: Control,
) -> Outcome:
    fit, encoder, k = found.fit, prepared.encoder, found.k
    groups = group_rows(
        prepared.rows,
        fit.labels,
        fit.squared,
        fit.centroids,
        weights=prepared.weights,
        control=control,
    )
    numbers, next_cluster, drift = found.numbers, k, None
    if reference is not None:
        name = options.match or ""
        numbers, next_cluster, drift = numbering.match(
            groups, ranks=numbers, encoder=encoder, reference=reference, name=name, control=control
        )
    told = explain(groups, numbers=numbers, table=table, prepared=prepared, control=control)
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
            stop_reason=fit.stop_reason,
        ),
        report=Report(
            metrics=told.metrics,
            silhouette_sample_size=told.silhouette_sample_size,
            clusters=told.clusters,
            confusion=told.confusion,
            history=fit.history,
            k_curve=found.choice.curve if found.choice else None,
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
        distances=by_input_row(np.sqrt(fit.squared), prepared.kept, table.rows, np.nan),
    )
