"""The stored way from a table's columns to the scaled space, for training and predict alike."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from driftmeans.errors import InvalidData
from driftmeans.features.inputs import MISSING, Binder, Input, Source
from driftmeans.options.columns import MissingPolicy
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Floats, Table

BIG_CELLS = 2**24  # From here on, a second or wider copy of the data matters.


class Encoded(NamedTuple):
    rows: Floats  # C-contiguous and finite.
    kept: NDArray[np.intp] | None  # The table's rows that `rows` holds, or None for all.


class Encoder(BaseModel):
    """A gap takes `fill`; a feature is (value - offset) / divisor; cosine rows get length 1."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    inputs: list[Input] = Field(min_length=1, description="Numbers first, then categories.")
    features: list[str] = Field(min_length=1, description="One-hot ones are `column=value`.")
    fill: list[float]
    offset: list[float]
    divisor: list[Annotated[float, Field(gt=0)]]
    missing: MissingPolicy
    cosine: bool
    single: bool = Field(description="Whether rows are rounded to float32, as the data was.")
    id_column: str | None
    layout: Layout

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        names = [column.name for column in self.inputs]
        if len(set(names)) < len(names) or len(set(self.layout.names)) < len(self.layout.names):
            raise ValueError("column names must not repeat")
        if not set(names) <= set(self.layout.names):
            raise ValueError("every input must be among the layout's names")
        is_category = [column.kind == "category" for column in self.inputs]
        if is_category != sorted(bool(column.categories) for column in self.inputs):
            raise ValueError("inputs with categories must be of that kind, and come last")
        if any(bool(c.categories) != (c.kind == "category") for c in self.inputs):
            raise ValueError("only inputs of the kind `category` have categories")
        if self.features != feature_names(self.inputs):
            raise ValueError("features must be those that the inputs give")
        if {len(self.fill), len(self.offset), len(self.divisor)} != {len(self.features)}:
            raise ValueError("fill, offset and divisor need one value for each feature")
        return self

    @cached_property
    def _steps(self) -> "_Steps":
        return _Steps(self)

    def transform(self, table: Table) -> Encoded:
        binder = self._steps.binder
        return self.encode(binder.bind(binder.align(table)))

    def ids(self, table: Table) -> pl.Series | None:
        if self.id_column is None:
            return None
        table = self._steps.binder.align(table)
        return table.cells(self.id_column) if self.id_column in table.names else None

    def encode(
        self,
        source: Source,
        *,
        overwrite: bool = False,
        weight: float = 1,
        check: Callable[[], None] = lambda: None,
    ) -> Encoded:
        """`weight` bounds what all rows weigh together. `overwrite` gives up a big source."""
        numbers = source.numbers
        count, width = len(numbers), len(self.features)
        dtype = np.float32 if self.single else np.float64
        bound = min(largest_safe(width, weight), float(np.finfo(dtype).max))
        fits = source.is_whole_matrix and numbers.dtype == dtype and numbers.flags.writeable
        if fits and not (self._steps.scales or self.cosine) and _is_within(numbers, bound):
            return Encoded(numbers, None)
        in_place = fits and overwrite and numbers.size > BIG_CELLS
        out = numbers if in_place else np.empty((count, width), dtype)
        kept = np.ones(count, np.bool_)
        written = 0
        with np.errstate(over="ignore", invalid="ignore"):
            for rows in source.blocks(width):
                check()
                block = self._steps.apply(source, rows, kept[rows], bound)
                out[written : written + len(block)] = block
                written += len(block)
        return Encoded(out[:written], None if written == count else np.flatnonzero(kept))

    def to_data_units(self, points: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(points, np.float64) * self._steps.divisor + self._steps.offset

    def to_scaled(self, points: ArrayLike) -> NDArray[np.float64]:
        scaled = (np.asarray(points, np.float64) - self._steps.offset) / self._steps.divisor
        if self.cosine:
            _normalise(scaled)
        return scaled


class _Steps:
    """An encoder's lists as arrays. A row's result never depends on the rows around it."""

    def __init__(self, encoder: Encoder) -> None:
        self.binder = Binder(encoder.inputs, encoder.layout)
        self.fill: NDArray[np.float64] = np.array(encoder.fill)
        self.offset: NDArray[np.float64] = np.array(encoder.offset)
        self.divisor: NDArray[np.float64] = np.array(encoder.divisor)
        self.scales = bool(self.offset.any() or (self.divisor != 1).any())
        self._inputs, self._features = encoder.inputs, encoder.features
        self._missing, self._cosine = encoder.missing, encoder.cosine
        self._sizes = [len(column.categories) for column in encoder.inputs if column.categories]

    def apply(
        self, source: Source, rows: slice, kept: NDArray[np.bool_], bound: float
    ) -> NDArray[np.float64]:
        """Encode a block, leaving out the rows that get no label and clearing them in `kept`."""
        block = source.read(rows)
        gaps = source.gaps(rows, block)
        if source.choices:
            block = np.hstack(
                [block, *map(_one_hot, (c[rows] for c in source.choices), self._sizes)]
            )
        if gaps.any():
            if self._missing == "error":
                row, column = np.argwhere(gaps)[0]
                raise unwanted_gap(self._inputs[column].name, rows.start + row + 1)
            kept &= usable(gaps, self._missing)
            np.copyto(block, self.fill, where=np.isnan(block))
        if self.scales:
            block -= self.offset
            block /= self.divisor
        if self._cosine:
            kept &= _normalise(block)
        if not kept.all():
            block[~kept] = 0
        if not _is_within(block, bound):
            row, column = np.argwhere(~(np.abs(block) <= bound))[0]
            value = (
                source.read(rows)[row, column] if column < gaps.shape[1] - len(self._sizes) else 1
            )
            raise overflow(self._features[column], value, row=rows.start + row + 1)
        return block if kept.all() else block[kept]


def _is_within(values: Floats, bound: float) -> bool:
    """False for NaN too."""
    return -bound <= float(values.min()) and float(values.max()) <= bound


def _one_hot(choice: NDArray[np.int32], size: int) -> NDArray[np.float64]:
    """An unseen category is none of the known ones, so all its features are 0."""
    block: NDArray[np.float64] = (choice[:, None] == np.arange(size)).astype(np.float64)
    block[choice == MISSING] = np.nan
    return block


def _normalise(block: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Give each finite row length 1, in place. Returns which rows have a direction."""
    with np.errstate(over="ignore"):
        squares = np.square(block).sum(axis=1)
    extreme = ~((squares > 1e-280) & (squares < 1e280))
    if extreme.any():
        peaks = np.abs(block[extreme]).max(axis=1)
        block[extreme] /= np.where((peaks > 0) & (peaks < np.inf), peaks, 1)[:, None]
        squares[extreme] = np.square(block[extreme]).sum(axis=1)
    directed: NDArray[np.bool_] = squares > 0
    block /= np.sqrt(np.where(directed, squares, 1))[:, None]
    return directed


def feature_names(inputs: list[Input]) -> list[str]:
    numbers = [column.name for column in inputs if not column.categories]
    return numbers + [f"{c.name}={value}" for c in inputs for value in c.categories or []]


def usable(gaps: NDArray[np.bool_], missing: MissingPolicy) -> NDArray[np.bool_]:
    """Which rows get a label."""
    return np.logical_not(gaps.any(axis=1) if missing == "drop" else gaps.all(axis=1))


def largest_safe(width: int, weight: float) -> float:
    """The largest magnitude at which every sum of squared distances stays finite."""
    return math.sqrt(1e307 / width / weight) / 2


def overflow(name: str, value: float, *, row: int | None = None) -> InvalidData:
    where = f"Row {row}, column" if row else "Column"
    if math.isinf(value):
        return InvalidData(f"{where} {name!r} holds an infinity. Only finite numbers can be used.")
    return InvalidData(
        f"{where} {name!r} holds {value:g}, which is too large: squared distances would overflow. "
        "Correct the value, use a larger unit, or fit with scale=standard."
    )


def unwanted_gap(name: str, row: int) -> InvalidData:
    return InvalidData(
        f"Row {row}, column {name!r} is missing a value, and `missing` is `error`. Fill it in, or "
        "fit with missing=mean or missing=drop."
    )
