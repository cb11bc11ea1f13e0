"""From numbered clusters to all that is said about them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from driftmeans.explain.contrasts import contrasts, traits
from driftmeans.explain.outliers import outlier_distances
from driftmeans.explain.picture import picture
from driftmeans.explain.segments import describe_segments
from driftmeans.explain.topics import unreadable_features
from driftmeans.features.preparing import Prepared
from driftmeans.kernels.control import Control
from driftmeans.metrics.agreement import Agreement
from driftmeans.metrics.distances import cluster_distances
from driftmeans.metrics.groups import ClusterGroups, Floats, Indices
from driftmeans.metrics.scores import score
from driftmeans.metrics.silhouette import silhouette_sample, silhouettes
from driftmeans.results.clusters import ClusterProfile, NearRow
from driftmeans.results.picture import Picture
from driftmeans.results.report import Confusion
from driftmeans.results.summary import Metrics
from driftmeans.tables.table import Table

NEAREST_ROWS = 3
# Up to so many clusters, their features and nearest rows are listed even when the time is up.
QUICKLY_LISTED = 1_000
ROLES_WITH_COMMON_VALUES = ("text", "categorical")


@dataclass(frozen=True)
class Explanation:
    metrics: Metrics
    silhouette_sample_size: int | None
    profile_sample_size: int | None  # None if the quartiles are of all rows
    clusters: list[ClusterProfile]
    centroids: list[list[float]]
    confusion: Confusion | None
    picture: Picture
    left_out: list[str]  # the clusters' fields that there was no time for
    outlier_distances: list[float]  # in the partition's order; all else is in order of number


def explain(
    groups: ClusterGroups,
    *,
    numbers: Indices,
    table: Table,
    prepared: Prepared,
    control: Control,
    stability: Floats | None = None,
    given_names: Mapping[int, str] | None = None,
) -> Explanation:
    """`numbers` and `stability` are in the partition's order, and NaN is an unknown stability.
    `given_names` holds, by number, the names that clusters take over from an earlier run."""
    encoder, order = prepared.encoder, np.argsort(numbers)
    drawn = silhouette_sample(groups)
    by_cluster = silhouettes(groups, drawn, control)
    metrics, confusion = _agreement(score(groups, by_cluster, control), groups, numbers, prepared)
    distances = cluster_distances(groups, nearest=NEAREST_ROWS)
    ordered = [found.ordered for found in distances]
    contrast = contrasts(groups)
    segments = describe_segments(
        groups,
        numbers=numbers,
        table=table,
        prepared=prepared,
        given_names=given_names or {},
        control=control,
    )
    profiles = segments.profiles
    texts = {c.name for c in prepared.columns if c.role in ROLES_WITH_COMMON_VALUES}
    common = {
        name: shares.common
        for j, shares in profiles.shares.items()
        if (name := profiles.variables[j].name) in texts
    }
    centroids = prepared.cluster_means(groups.labels, groups.centroids)
    # A place's third dimension means nothing to a reader, and nor does one of an embedding.
    features = set(encoder.features) - unreadable_features(table, prepared)
    contrast[:, [name not in features for name in encoder.dimensions]] = 0
    is_brief = len(numbers) > QUICKLY_LISTED and control.expired
    left_out = segments.left_out + (["distinguishing_features", "nearest_rows"] if is_brief else [])

    def profile(c: int) -> ClusterProfile:
        control.check()
        centroid = dict(zip(encoder.features, centroids[c].tolist(), strict=True))
        return ClusterProfile(
            cluster=numbers[c],
            name=segments.names[c],
            description=segments.descriptions[c],
            size=groups.sizes[c],
            share=groups.shares[c],
            stability=None if stability is None or np.isnan(stability[c]) else stability[c],
            inertia=groups.squares[c] * groups.unit,
            radius=ordered[c][-1] if groups.shares[c] else 0,
            mean_distance=groups.reaches[c],
            silhouette=by_cluster[c] if by_cluster is not None and groups.shares[c] else None,
            centroid=centroid,
            distinguishing_features=[] if is_brief else traits(contrast[c], encoder.dimensions),
            common_values={name: values[c] for name, values in common.items()},
            nearest_rows=[] if is_brief else _near_rows(distances[c].nearest, groups, prepared),
            profile=segments.entries[c],
            rule=segments.rules[c],
            keywords=[keyword.text for keyword in segments.topics[c].keywords],
            typical_texts=segments.topics[c].typical_texts,
        )

    return Explanation(
        metrics=metrics,
        silhouette_sample_size=None if by_cluster is None else len(drawn.rows),
        profile_sample_size=None if profiles.is_exact else len(profiles.drawn.index),
        clusters=[profile(c) for c in order.tolist()],
        centroids=centroids[order].tolist(),
        confusion=confusion,
        picture=picture(groups, drawn, profiles, numbers=numbers, kept=prepared.kept),
        left_out=left_out,
        outlier_distances=outlier_distances(ordered),
    )


def _agreement(
    metrics: Metrics, groups: ClusterGroups, numbers: Indices, prepared: Prepared
) -> tuple[Metrics, Confusion | None]:
    if prepared.classes is None:
        return metrics, None
    table = Agreement(prepared.classes.codes, groups.labels, k=len(numbers), copies=groups.copies)
    confusion = table.confusion(prepared.classes.names, numbers)
    return metrics.model_copy(update=table.scores()), confusion


def _near_rows(places: Indices, groups: ClusterGroups, prepared: Prepared) -> list[NearRow]:
    rows = places if prepared.kept is None else prepared.kept[places]
    return [
        near_row(row, None if prepared.ids is None else prepared.ids[row], squared)
        for row, squared in zip(rows.tolist(), groups.squared[places].tolist(), strict=True)
    ]


def near_row(row: int, name: object, squared: float) -> NearRow:
    plain = name if name is None or isinstance(name, int | float) else str(name)
    return NearRow(row=row, id=plain, distance=math.sqrt(squared))
