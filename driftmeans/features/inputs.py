"""Find a model's input columns in a table, and read them block by block."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from driftmeans.errors import InvalidData
from driftmeans.tables import names
from driftmeans.tables.schema import Cell, Layout
from driftmeans.tables.table import Floats, Table

MISSING, UNSEEN = -1, -2
_BLOCK_CELLS = 2**16  # Small enough for every step on a block to stay in the cache.


class Input(BaseModel):
    """A column that steers the clustering."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: str
    kind: Literal["number", "date", "category"] = Field(
        default="number", description="A date counts as days since 1970."
    )
    categories: list[str] | None = Field(default=None, description="One 0/1 feature for each.")
    code: float | None = Field(default=None, description="A number that stands for missing.")


@dataclass(frozen=True)
class Source:
    """A table's values for a list of inputs: the numbers first, then the categories."""

    numbers: Floats
    columns: NDArray[np.intp] | None  # Which of `numbers` to take, or None for all in order.
    codes: NDArray[np.float64] | None  # For each number, its missing-value code or NaN.
    choices: list[NDArray[np.int32]]  # For each category input, the category of each row.

    @property
    def is_whole_matrix(self) -> bool:
        """Whether `numbers` already has the shape and order of the training matrix."""
        plain = self.columns is None and self.codes is None and not self.choices
        return plain and self.numbers.flags.c_contiguous

    def blocks(self, width: int) -> Iterator[slice]:
        step = max(1, _BLOCK_CELLS // width)
        return (slice(start, start + step) for start in range(0, len(self.numbers), step))

    def read(
        self, rows: slice, inputs: slice = slice(None), *, order: Literal["C", "F"] = "C"
    ) -> NDArray[np.float64]:
        """A fresh copy of some numbers, with NaN wherever one is missing."""
        columns = inputs if self.columns is None else self.columns[inputs]
        values = self.numbers[rows, columns].astype(np.float64, order=order)
        if self.codes is not None:
            values[values == self.codes[inputs]] = np.nan
        return values

    def gaps(self, rows: slice, values: Floats) -> NDArray[np.bool_]:
        """Which inputs are missing in these rows, given what `read` returned for them."""
        gaps = np.isnan(values)
        if not self.choices:
            return gaps
        return np.column_stack([gaps, *(choice[rows] == MISSING for choice in self.choices)])


class Binder:
    """Matches inputs to the columns of any table. Whatever can be is worked out once."""

    def __init__(self, inputs: list[Input], trained_on: Layout) -> None:
        self._trained_on = trained_on
        self._names = [column.name for column in inputs]
        self._measures = [column for column in inputs if column.kind != "category"]
        self._measure_names = tuple(column.name for column in self._measures)
        self._categorical = [column for column in inputs if column.kind == "category"]
        codes = np.array([column.code for column in self._measures], np.float64)
        self._codes = None if np.isnan(codes).all() else codes

    def align(self, table: Table) -> Table:
        """The table under the names that the training data had."""
        trained = self._trained_on.names
        if table.names == trained or table.names == self._names:
            return table
        if table.layout.header:
            return self._align_by_name(table)
        if len(table.names) == len(trained):
            return table.renamed(trained)
        if len(table.names) == len(self._names):
            used = set(self._names)
            return table.renamed([name for name in trained if name in used])
        raise InvalidData(
            f"The data has {len(table.names)} columns and no names for them, but the model needs "
            f"{len(self._names)}: {names.listed(map(repr, self._names))}."
        )

    def _align_by_name(self, table: Table) -> Table:
        present = set(table.names)
        if present.issuperset(self._names):
            return table
        absent = {name.casefold(): name for name in self._names if name not in present}
        used = set(self._names)
        renamed = [n if n in used else absent.pop(n.casefold(), n) for n in table.names]
        if absent:
            raise InvalidData(
                f"The model needs {names.listed(map(repr, absent.values()))}, but the data has no "
                f"such column. Its columns are {names.listed(map(repr, table.names))}."
            )
        return table.renamed(renamed)

    def bind(self, table: Table) -> Source:
        """Take the inputs from an aligned table."""
        for name, stray in table.strays.items():
            if name in self._measure_names:
                raise not_a_number(name, stray)
        choices = [_choices(table, column) for column in self._categorical]
        if tuple(table.numeric) == self._measure_names:
            return Source(table.numbers, None, self._codes, choices)
        positions = [table.positions.get(name, -1) for name in self._measure_names]
        if -1 not in positions:
            return Source(table.numbers, np.array(positions, np.intp), self._codes, choices)
        columns = [
            table.numbers[:, position] if position >= 0 else _convert(table, column)
            for position, column in zip(positions, self._measures, strict=True)
        ]
        return Source(np.array(columns, np.float64).T, None, self._codes, choices)


def _choices(table: Table, column: Input) -> NDArray[np.int32]:
    found = table.categories(column.name)
    known = {name: place for place, name in enumerate(column.categories or [])}
    if column.code is not None:
        known[f"{column.code:.15g}"] = MISSING
    places = np.array([*(known.get(name, UNSEEN) for name in found.names), MISSING], np.int32)
    return places[found.codes]


def _convert(table: Table, column: Input) -> NDArray[np.float64]:
    """An input that was not read as numbers: it must hold dates, or nothing."""
    values = np.full(table.rows, np.nan)
    codes, spellings = table.categories(column.name)
    if column.kind == "date":
        values = np.array([*map(days_since_1970, spellings), np.nan])[codes]
    unread = np.isnan(values) & (codes >= 0)
    if unread.any():
        row = int(unread.argmax())
        cell = Cell(row=row + 1, value=spellings[codes[row]])
        raise (not_a_date if column.kind == "date" else not_a_number)(column.name, cell)
    return values


def days_since_1970(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400


def not_a_date(name: str, cell: Cell) -> InvalidData:
    return InvalidData(f"{cell.quote(name)}. To cluster on dates, write them like 2024-12-31.")


def not_a_number(name: str, cell: Cell) -> InvalidData:
    if cell.value in ("inf", "-inf"):
        return InvalidData(
            f"{cell.quote(name)}: an infinity, or a number that overflows. Only finite numbers can "
            f"be clustered. Correct it, or send na_values={cell.value} to count it as missing."
        )
    hint = " If that line names the columns, send header=true." if cell.line == 1 else ""
    return InvalidData(
        f"{cell.quote(name)}, which is not a number. Correct it, add it to `na_values` if it "
        f"stands for a missing value, or name the column in `ignore` or `categorical`.{hint}"
    )
