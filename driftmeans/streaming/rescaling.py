"""Makes an encoder that was fitted to a sample true of all rows.

In the scaled space, all rows are given the mean and the spread that the sample has there. A
standardised column thus gets its exact mean and standard deviation, by whatever rule it was fitted.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from driftmeans.features.encoder import Encoder, usable
from driftmeans.features.encoders import Input, Vector
from driftmeans.features.encoders.base import Flags, Values
from driftmeans.features.encoders.measure import Measure, Measures
from driftmeans.features.source import Source
from driftmeans.kernels.control import Control
from driftmeans.metrics.totals import chunk_totals
from driftmeans.streaming.encoding import Block, Encoding


@dataclass
class Moments:
    """Sums about the value that fills a gap, to which a gap therefore adds nothing."""

    weight: float
    offsets: Values  # By dimension.
    squares: Values
    gap_weights: Values  # By part of the encoder.
    gap_counts: Values

    @classmethod
    def of_no_rows(cls, encoder: Encoder) -> "Moments":
        parts = sum(len(step.parts) for step in encoder.steps)
        return cls(0.0, *np.zeros((2, len(encoder.dimensions))), *np.zeros((2, parts)))

    def add(self, other: "Moments") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)

    def gather(
        self, encoding: Encoding, source: Source, weights: Values | None, control: Control
    ) -> Iterator[Block]:
        """Give the table's blocks, and take them into the sums on the way."""
        encoder = encoding.encoder

        def on_gaps(rows: slice, gaps: Flags) -> None:
            filled = gaps & usable(gaps, encoder.missing)[:, None]
            self.gap_counts += (counts := filled.sum(axis=0))
            self.gap_weights += (
                counts if weights is None else np.einsum("i,ij", weights[rows], filled)
            )

        centre = _scaled_fills(encoder)[None]
        for block in encoding.blocks(source, weights, control, on_gaps):
            labels = np.zeros(len(block.rows), np.int32)
            totals = chunk_totals(block.rows, labels, block.weights, centre)
            self.weight += totals.mass[0]
            self.offsets += totals.offsets[0]
            self.squares += totals.squares[0]
            yield block


@dataclass(frozen=True)
class Rescaled:
    encoder: Encoder
    # A point of the earlier scaled space is (point − shift) ÷ ratio in the new one.
    shift: Values
    ratio: Values


def rescale(
    encoder: Encoder, sample: Moments, whole: Moments, *, fills_count: bool, keep: Collection[str]
) -> Rescaled:
    """`fills_count` says that filled gaps count towards a column's standard deviation. The inputs
    named in `keep` come from an earlier model, and stay as they are."""
    width = len(encoder.dimensions)
    shift, ratio = np.zeros(width), np.ones(width)
    if encoder.cosine or not sample.weight:  # Sums of unit rows say nothing about a column.
        return Rescaled(encoder, shift, ratio)
    kept = {part.name for column in encoder.inputs if column.name in keep for part in column.parts}
    measures = [entry for entry in _measures(encoder) if entry[0].name not in kept]
    fills = _scaled_fills(encoder)
    places, dimensions = [entry[1] for entry in measures], [entry[2] for entry in measures]
    (mean, variance), (true_mean, true_variance) = (
        _mean_and_variance(moments, places, dimensions, fills_count) for moments in (sample, whole)
    )
    # Columns that share a divisor go on sharing it.
    groups = defaultdict(list)
    for j, (part, _, _) in enumerate(measures):
        if part.scale in ("standard", "shared"):
            groups[part.divisor if part.scale == "shared" else part.name].append(j)
    ratios = np.ones(len(measures))
    for group in groups.values():
        if (before := variance[group].sum()) > 1e-20 and (after := true_variance[group].sum()) > 0:
            ratios[group] = np.sqrt(after / before)
    updates: dict[str, dict[str, Any]] = {}
    for j, (part, _, dimension) in enumerate(measures):
        moved = float(true_mean[j] - mean[j]) if variance[j] else 0.0
        fill = Measures([part]).to_data_units(np.array([[fills[dimension] + moved]])).item()
        updates[part.name] = {"fill": fill if moved else part.fill}
        if part.scale in ("standard", "shared", "flag"):
            shift[dimension], ratio[dimension] = moved, ratios[j]
            updates[part.name]["offset"] = part.offset + moved * part.divisor / part.stretch
            updates[part.name]["divisor"] = part.divisor * float(ratios[j])
    inputs = [c if c.name in keep else _updated(c, updates) for c in encoder.inputs]
    return Rescaled(with_fields(encoder, inputs=inputs), shift, ratio)


def with_fields(encoder: Encoder, **fields: object) -> Encoder:
    """`model_copy` would keep the cached steps of the earlier inputs."""
    return Encoder(**{name: getattr(encoder, name) for name in Encoder.model_fields} | fields)


def _mean_and_variance(
    moments: Moments, places: list[int], dimensions: list[int], fills_count: bool
) -> tuple[Values, Values]:
    present = moments.weight - moments.gap_weights[places]
    present = np.where(present > 1e-12 * moments.weight, present, np.inf)
    offsets = moments.offsets[dimensions]
    mean = offsets / present
    scatter = np.maximum(moments.squares[dimensions] - mean * offsets, 0)
    return mean, scatter / (moments.weight if fills_count else present)


def _measures(encoder: Encoder) -> Iterator[tuple[Measure, int, int]]:
    """Each part that gives one number, with its place among the parts and its dimension."""
    dimension = 0
    for place, part in enumerate(part for step in encoder.steps for part in step.parts):
        if isinstance(part, Measure):
            yield part, place, dimension
        dimension += len(part.dimensions)


def _scaled_fills(encoder: Encoder) -> Values:
    fills = [
        step.to_scaled(step.transforms.fill[None])[0]
        if isinstance(step, Measures)
        else np.zeros(sum(len(part.dimensions) for part in step.parts))
        for step in encoder.steps
    ]
    return np.concatenate(fills)


def _updated(column: Input, updates: dict[str, dict[str, Any]]) -> Input:
    if isinstance(column, Vector):
        entries = [entry.model_copy(update=updates[entry.name]) for entry in column.entries]
        return column.model_copy(update={"entries": entries})
    return column.model_copy(update=updates[column.name]) if isinstance(column, Measure) else column
