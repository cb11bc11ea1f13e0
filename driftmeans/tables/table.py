"""An upload after reading: its numbers in one array, and its other cells as they were sent."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.errors import Notice
from driftmeans.tables.schema import MISSING_WORDS, Cell, Layout, TableSummary
from driftmeans.tables.statistics import describe_numbers, describe_text, is_padded

Floats = NDArray[np.floating[Any]]

EXACT_INTEGERS = 2**53  # From here on, float64 skips whole numbers.
_TRAILING_ZEROS = re.compile(r"(-?\d+\.\d*?)0*")


class Categories(NamedTuple):
    codes: NDArray[np.int32]  # An index into `names` for each row, or -1 where missing.
    names: list[str]


@dataclass(frozen=True, eq=False)
class Table:
    layout: Layout
    # Rows by `numeric`, with NaN for a missing cell. Column-major unless it is a matrix.
    numbers: Floats
    numeric: Sequence[str]
    # Every other column, and those numeric ones that `numbers` cannot give back, such as "007".
    originals: dict[str, pl.Series] = field(default_factory=dict)
    # The polars type of each numeric column: from the file if that is typed, else on first use.
    types: dict[str, str] = field(default_factory=dict)
    # The first word in each numeric column that has one. It is an error only if the column is used.
    strays: dict[str, Cell] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    known_summary: TableSummary | None = None

    @property
    def rows(self) -> int:
        return len(self.numbers)

    @property
    def names(self) -> list[str]:
        return self.layout.names

    @property
    def missing_words(self) -> Sequence[str]:
        return MISSING_WORDS if self.layout.na_values is None else self.layout.na_values

    @cached_property
    def positions(self) -> dict[str, int]:
        """Where each numeric column stands in `numbers`."""
        return {name: position for position, name in enumerate(self.numeric)}

    @cached_property
    def summary(self) -> TableSummary:
        if self.known_summary is not None:
            return self.known_summary
        find_codes = not self.layout.is_matrix and self.layout.na_values is None
        described = describe_numbers(self.numbers, self.numeric, find_codes=find_codes)
        columns = dict(zip(self.numeric, described, strict=True))
        for name, cells in self.originals.items():
            if name in columns and name not in self.strays:
                columns[name].padded = is_padded(cells)
            else:
                columns[name] = describe_text(name, cells, self.missing_words)
        for name, stray in self.strays.items():
            columns[name].kind, columns[name].stray = "number", stray
        return TableSummary(
            rows=self.rows,
            columns=[columns[name] for name in self.names],
            layout=self.layout,
            notices=self.notices,
        )

    def described(self) -> "Table":
        """Take the statistics now, in the thread that read the table."""
        return replace(self, known_summary=self.summary)

    def cells(self, name: str, rows: slice = slice(None)) -> pl.Series:
        """A column as it was sent."""
        if name in self.originals:
            return self.originals[name][rows].alias(name)
        position = self.positions[name]
        if name not in self.types:
            self.types[name] = self._natural_type(self.numbers[:, position])
        cells = pl.Series(name, self.numbers[rows, position], nan_to_null=True)
        return cells.cast(getattr(pl, self.types[name]))

    def _natural_type(self, values: Floats) -> str:
        for part in (values[:100], values):  # Most columns show a fraction at once.
            if ((np.abs(part) >= EXACT_INTEGERS) | (np.floor(part) < part)).any():
                single = self.layout.is_matrix and values.dtype == np.float32
                return "Float32" if single else "Float64"
        return "Int64"

    def categories(self, name: str) -> Categories:
        return categorise(self.cells(name), self.missing_words)

    def only(self, names: Sequence[str]) -> "Table":
        """These columns alone, as they were sent."""
        layout = Layout(names=list(names))
        columns = [column for column in self.summary.columns if column.name in names]
        return Table(
            layout=layout,
            numbers=np.empty((self.rows, 0)),
            numeric=[],
            originals={name: self.cells(name) for name in names},
            known_summary=TableSummary(rows=self.rows, columns=columns, layout=layout, notices=[]),
        )

    def renamed(self, names: Sequence[str]) -> "Table":
        new = dict(zip(self.names, names, strict=True))
        return replace(
            self,
            layout=self.layout.model_copy(update={"names": list(names)}),
            numeric=[new[name] for name in self.numeric],
            originals={new[name]: cells for name, cells in self.originals.items()},
            types={new[name]: kind for name, kind in self.types.items()},
            strays={new[name]: cell for name, cell in self.strays.items()},
            known_summary=None,
        )


def categorise(cells: pl.Series, missing_words: Sequence[str] = ()) -> Categories:
    text = cells.cast(pl.String)
    if text.has_nulls():
        text = text.fill_null("")
    spellings = list(set((text if len(text) < 1000 else text.unique()).to_list()))
    meanings = list(map(_plain_spelling, spellings))
    names = sorted(set(meanings) - {"", *missing_words}, key=_numbers_first)
    code_of = {name: code for code, name in enumerate(names)}
    codes = np.array([code_of.get(meaning, -1) for meaning in meanings], np.int32)
    return Categories(codes[text.cast(pl.Enum(spellings)).to_physical().to_numpy()], names)


def _plain_spelling(text: str) -> str:
    """One name for a value whichever format brought it: 2.0 and 2, or TRUE and true."""
    text = text.strip()
    if number := _TRAILING_ZEROS.fullmatch(text):
        return number[1].removesuffix(".")
    return text.lower() if text in ("True", "TRUE", "False", "FALSE") else text


def _numbers_first(name: str) -> tuple[int, str]:
    return (len(name) if name.isdecimal() else 2**31, name)
