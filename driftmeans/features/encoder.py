"""The stored way from a table's columns to the scaled space, for training and predict alike."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from driftmeans.features.alignment import Aligner, with_blank_columns
from driftmeans.features.encoders import Input, Number
from driftmeans.features.encoders.base import Flags, Members, Step, Values
from driftmeans.features.encoders.indicators import Indicators
from driftmeans.features.encoders.measure import Measures
from driftmeans.features.magnitudes import largest_safe, normalise_rows
from driftmeans.features.refusals import overflow, unwanted_gap
from driftmeans.features.source import Source, steps_for
from driftmeans.options.columns import MissingPolicy
from driftmeans.results.centroids import Scaling
from driftmeans.tables.percentages import match_percentages
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Floats, Table

BIG_CELLS = 2**24  # From here on, a second or wider copy of the data matters.

GapCounter = Callable[[slice, Flags], None]


class Encoded(NamedTuple):
    rows: Floats  # C-contiguous and finite.
    kept: NDArray[np.intp] | None  # Which of the rows asked for `rows` holds, or None for all.


class Encoder(BaseModel):
    """The inputs' dimensions stand side by side. With cosine, each row then gets length 1."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    inputs: list[Input] = Field(min_length=1, description="In the order of the scaled space.")
    columns: list[str] = Field(description="The inputs' columns, in the order of the features.")
    by_position: list[str] = Field(description="The same, in the order of data without names.")
    missing: MissingPolicy
    cosine: bool
    single: bool = Field(description="Whether scaled rows are rounded to float32.")
    id_column: str | None
    weight_column: str | None = None
    layout: Layout

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        names = sorted(name for column in self.inputs for name in column.columns)
        if len(set(names)) < len(names) or len(set(self.layout.names)) < len(self.layout.names):
            raise ValueError("column names must not repeat")
        if not set(names) <= set(self.layout.names):
            raise ValueError("every input must be among the layout's names")
        if not names == sorted(self.columns) == sorted(self.by_position):
            raise ValueError("columns and by_position must list the inputs' columns")
        if any(isinstance(column, Indicators) and not column.shares for column in self.inputs):
            raise ValueError("an input of categories needs at least one, with its share")
        return self

    @cached_property
    def features(self) -> list[str]:
        """The names of a centroid's values in the data's units."""
        names = [name for column in self.inputs for name in column.features]
        return [names[j] for j in self._order]

    @cached_property
    def dimensions(self) -> list[str]:
        """The names of the scaled matrix's columns."""
        return [name for column in self.inputs for name in column.dimensions]

    @cached_property
    def spans(self) -> list[slice]:
        """Each input's dimensions."""
        return _spans(len(column.dimensions) for column in self.inputs)

    @cached_property
    def is_linear(self) -> bool:
        return all(all(column.linear_scaling()) for column in self.inputs)

    def scaling(self) -> Scaling:
        entries = [
            (*(linear or (None, None)), method)
            for column in self.inputs
            for method in [column.describe()]
            for linear in column.linear_scaling()
        ]
        offset, divisor, method = zip(*(entries[j] for j in self._order), strict=True)
        return Scaling(offset=list(offset), divisor=list(divisor), method=list(method))

    def read(self, table: Table, *, first_row: int = 0) -> Source:
        """Take the inputs' cells from new data."""
        table = self._aligner.align(table)
        if table.layout.percent:
            table = match_percentages(table, self.layout, typical_numbers(self.inputs))
        absent = frozenset(self.columns).difference(table.names)
        table = with_blank_columns(table, sorted(absent))
        cells = [step.read(table, self.layout) for step in self.steps]
        return Source(table, self.steps, cells, absent, first_row)

    def transform(self, table: Table) -> Encoded:
        return self.encode(self.read(table))

    def ids(self, table: Table) -> pl.Series | None:
        if self.id_column is None:
            return None
        table = self._aligner.align(table)
        return table.cells(self.id_column) if self.id_column in table.names else None

    def encode(
        self,
        source: Source,
        rows: slice = slice(None),
        *,
        overwrite: bool = False,
        weight: float = 1,
        check: Callable[[], None] = lambda: None,
        on_gaps: GapCounter = lambda rows, gaps: None,
    ) -> Encoded:
        """`weight` bounds what all rows weigh together. `overwrite` gives up a big matrix."""
        start, stop, _ = rows.indices(source.table.rows)
        count, width = stop - start, len(self.dimensions)
        dtype = np.float32 if self.single else np.float64
        bound = min(largest_safe(width, weight), float(np.finfo(dtype).max))
        matrix = source.matrix
        if matrix is not None and (matrix.dtype != dtype or not matrix.flags.writeable):
            matrix = None
        if matrix is not None and not self._changes_values and _is_within(matrix[rows], bound):
            return Encoded(matrix[rows], None)
        in_place = matrix is not None and overwrite and matrix.size > BIG_CELLS and self.is_linear
        out = matrix[rows] if matrix is not None and in_place else np.empty((count, width), dtype)
        kept, written = np.ones(count, np.bool_), 0
        with np.errstate(over="ignore", invalid="ignore"):
            for block in source.blocks(width, rows):
                check()
                placed = kept[block.start - start : block.stop - start]
                values = self._encode_block(source, block, placed, bound, on_gaps)
                out[written : written + len(values)] = values
                written += len(values)
        return Encoded(out[:written], None if written == count else np.flatnonzero(kept))

    def _encode_block(
        self, source: Source, rows: slice, kept: Flags, bound: float, on_gaps: GapCounter
    ) -> Values:
        """Encode a block, leaving out the rows that get no label and clearing them in `kept`."""
        values, gaps = source.encode(rows)
        if gaps.any():
            on_gaps(rows, gaps)
            kept &= self._usable(source, rows, gaps)
        if self.cosine:
            kept &= normalise_rows(values)
        if not kept.all():
            values[~kept] = 0
        if not _is_within(values, bound):
            row, dimension = np.argwhere(~(np.abs(values) <= bound))[0].tolist()
            name, table, row = self.dimensions[dimension], source.table, rows.start + row
            value = table.numbers[row, table.positions[name]] if name in table.positions else 1
            raise overflow(name, value, row=source.first_row + row + 1)
        return values if kept.all() else values[kept]

    def _usable(self, source: Source, rows: slice, gaps: Flags) -> Flags:
        """An optional column that the table lacks is blank, but no reason to refuse a row."""
        if self.missing == "mean":
            return usable(gaps, "mean")
        parts = source.parts
        if source.absent:
            present = [j for j, part in enumerate(parts) if part.name not in source.absent]
            parts, gaps = [parts[j] for j in present], gaps[:, present]
        if self.missing == "error" and gaps.any():
            row, part = np.argwhere(gaps)[0].tolist()
            raise unwanted_gap(parts[part].name, source.first_row + rows.start + row + 1)
        return usable(gaps, self.missing)

    def to_data_units(self, points: ArrayLike) -> Values:
        """The rows that would be encoded as these points."""
        pieces = self._by_step(np.asarray(points, np.float64))
        return np.hstack([step.to_data_units(piece) for step, piece in pieces])[:, self._order]

    def to_scaled(self, points: ArrayLike, *, normalise: bool = True) -> Values:
        """Points in the data's units, encoded as rows are."""
        values = np.asarray(points, np.float64)[:, np.argsort(self._order)]
        spans = _spans(sum(len(part.features) for part in step.parts) for step in self.steps)
        pieces = [s.to_scaled(values[:, span]) for s, span in zip(self.steps, spans, strict=True)]
        scaled = np.ascontiguousarray(np.hstack(pieces))
        if self.cosine and normalise:
            normalise_rows(scaled)
        return scaled

    def cluster_means(self, source: Source, members: Members, centroids: Values) -> Values:
        """The centroids in the data's units. For a tamed column, that is the cluster's own mean."""
        if self.cosine:
            return self.to_data_units(centroids)
        pieces = zip(self._by_step(centroids), source.cells, strict=True)
        means = [step.cluster_means(cells, members, piece) for (step, piece), cells in pieces]
        return np.hstack(means)[:, self._order]

    def _by_step(self, points: Values) -> Iterator[tuple[Step, Values]]:
        spans = _spans(sum(len(part.dimensions) for part in step.parts) for step in self.steps)
        return ((step, points[:, span]) for step, span in zip(self.steps, spans, strict=True))

    @cached_property
    def steps(self) -> list[Step]:
        return steps_for(self.inputs)

    @cached_property
    def _aligner(self) -> Aligner:
        return Aligner(self.inputs, self.by_position, self.layout)

    @cached_property
    def _order(self) -> list[int]:
        """Where each feature stands among those of the inputs. Only a place makes them differ."""
        rank = {name: j for j, name in enumerate(self.columns)}
        ranks = [rank[name] for column in self.inputs for name in column.feature_columns]
        return sorted(range(len(ranks)), key=ranks.__getitem__)

    @cached_property
    def _changes_values(self) -> bool:
        step = self.steps[0]
        return self.cosine or not isinstance(step, Measures) or step.transforms.changes_values


def typical_numbers(inputs: Iterable[Input]) -> dict[str, float]:
    return {column.name: column.fill for column in inputs if isinstance(column, Number)}


def _spans(sizes: Iterable[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def _is_within(values: Floats, bound: float) -> bool:
    """False for NaN too."""
    return -bound <= float(values.min()) and float(values.max()) <= bound


def usable(gaps: Flags, missing: MissingPolicy) -> Flags:
    """Which rows get a label."""
    return np.logical_not(gaps.any(axis=1) if missing == "drop" else gaps.all(axis=1))
