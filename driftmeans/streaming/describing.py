"""Lets the usual report be made from a sample of each cluster and the sums of all rows."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from driftmeans.errors import InvalidData, Notice
from driftmeans.explain.explanation import Explanation, near_row
from driftmeans.features import notices
from driftmeans.features.encoders.base import Values
from driftmeans.features.preparing import Prepared
from driftmeans.kernels.control import Control
from driftmeans.metrics.groups import ClusterGroups, group_rows
from driftmeans.metrics.totals import read_only
from driftmeans.results.clusters import ClusterProfile, NumberProfile
from driftmeans.results.columns import ColumnReport
from driftmeans.streaming.labelling import Labelled, Labelling
from driftmeans.tables.table import Table

REPORT_ROWS = 100_000
ROWS_PER_CLUSTER = 8


@dataclass(frozen=True)
class PreparedSample(Prepared):
    """Its `cluster_means` are those of all rows."""

    means: Values

    def cluster_means(self, labels: NDArray[np.integer], centroids: Values) -> Values:
        return self.means


def require_labelled_rows(labelled: Labelled) -> None:
    if not labelled.tallies.totals.mass.any():
        raise InvalidData(
            "No row could be labelled: each has missing values or, with cosine, only zeros."
        )


def prepare_sample(
    table: Table,
    labelled: Labelled,
    labelling: Labelling,
    columns: list[ColumnReport],
    warnings: list[Notice],
    control: Control,
) -> tuple[PreparedSample, ClusterGroups]:
    """`table` holds the rows that the last pass drew."""
    encoding, centroids, tallies = labelling.encoding, labelling.centroids, labelled.tallies
    encoder, totals = encoding.encoder, tallies.totals
    labelled.layout, source = table.layout, encoder.read(table)
    source = replace(source, table=source.table.described())
    rows, _ = encoder.encode(source, check=control.check)
    labels, k = np.concatenate(labelled.sample_labels), len(centroids)
    weights = encoding.weights(source)
    weights = np.ones(len(rows)) if weights is None else weights
    weights = weights * (totals.mass[labels] / np.bincount(labels, weights, k)[labels])
    squared = np.concatenate(labelled.sample_squared)
    groups = group_rows(rows, labels, squared, centroids, weights=weights, control=control)
    if (first := labelled.first_unlabelled) is not None:
        count = int(totals.sizes.sum())
        warnings = [*warnings, notices.unlabelled(encoder, labelled.rows, count, first)]
    prepared = Prepared(
        encoder=encoder,
        rows=rows,
        weights=weights,
        start=None,
        fixed=None,
        sizes=None,
        kept=None,
        classes=None,
        ids=None,
        fixed_as_given=[],
        source=source,
        columns=columns,
        warnings=warnings,
    )
    means = prepared.cluster_means(labels, centroids)
    for name, (sums, shares) in tallies.tamed.items():
        column = means[:, encoder.features.index(name)]
        np.divide(sums, shares, out=column, where=shares > 0)
    sample = PreparedSample(**vars(prepared), means=means)
    return sample, _with_sums_of_all_rows(groups, weights, labelled)


def _with_sums_of_all_rows(
    sample: ClusterGroups, weights: Values, labelled: Labelled
) -> ClusterGroups:
    totals = labelled.tallies.totals
    unit = min(1.0, float(totals.mass.sum() / labelled.tallies.weighty.sum()))
    divisor = np.where(totals.mass > 0, totals.mass, 1)
    offsets, reaches = totals.offsets / divisor[:, None], totals.distances / divisor
    scatter = np.maximum(totals.squares - offsets * totals.offsets, 0)
    # Distances to a mean that is not the centroid would take another pass. They are taken to shrink
    # as their squares do.
    squares = totals.squares.sum(axis=1)
    shrinking = np.sqrt(scatter.sum(axis=1) / np.where(squares > 0, squares, 1))
    return replace(
        sample,
        copies=read_only(weights / unit),
        unit=unit,
        sizes=totals.sizes.astype(np.intp),
        mass=totals.mass / unit,
        squares=squares / unit,
        reaches=reaches,
        means=sample.centroids + offsets,
        scatter=scatter / unit,
        spreads=reaches * shrinking,
    )


def for_all_rows(
    told: Explanation,
    groups: ClusterGroups,
    labelled: Labelled,
    labelling: Labelling,
    positions: NDArray[np.intp],
) -> Explanation:
    """Put right what the explanation says about single rows. `positions` are the sample's."""
    tallies, nearest, numbers = labelled.tallies, labelled.nearest, labelled.numbers
    assert nearest
    drawn = np.diff(groups.starts)
    starts = np.searchsorted(nearest.labels, np.arange(len(numbers) + 1))
    for c, profile in zip(np.argsort(numbers).tolist(), told.clusters, strict=True):
        profile.radius = float(np.sqrt(tallies.farthest[c]))
        profile.nearest_rows = [
            near_row(int(nearest.rows[i]), nearest.ids[i], nearest.squared[i])
            for i in range(starts[c], starts[c + 1])
        ]
        for text in profile.typical_texts:
            text.row = int(positions[text.row])
        _scale_counts(profile, tallies.weighty[c] / max(drawn[c], 1))
    is_whole = len(positions) == tallies.weighty.sum()
    size = told.profile_sample_size or (None if is_whole else len(positions))
    told = replace(told, profile_sample_size=size)
    if not (tallies.agreement and labelling.classes):
        return told
    tallies.agreement.mass = tallies.agreement.mass / groups.unit
    return replace(
        told,
        metrics=told.metrics.model_copy(update=tallies.agreement.scores()),
        confusion=tallies.agreement.confusion(labelling.classes[1], numbers),
    )


def _scale_counts(profile: ClusterProfile, factor: float) -> None:
    values = [value for common in profile.common_values.values() for value in common]
    for entry in profile.profile.values():
        values += [] if isinstance(entry, NumberProfile) else entry.over_represented
    for value in values:
        value.count = round(value.count * factor)


def sampled_notice(rows: int, sample_rows: int, before: str = "") -> Notice:
    message = (
        f"{before}Labels, sizes, centroids and inertia are of all {rows:,} rows. Names, profiles, "
        f"rules, counts of values and the silhouette are estimates from {sample_rows:,} of them."
    )
    return Notice(code="streamed", message=message)
