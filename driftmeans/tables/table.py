"""An upload after reading: its numbers in one array, and its other cells as they were sent."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.errors import Notice
from driftmeans.kernels.threads import run_parallel
from driftmeans.tables.categories import (
    Categories,
    categorise,
    category_codes,
    present_text,
    spellings,
)
from driftmeans.tables.dates import days_since_1970
from driftmeans.tables.schema import Cell, Layout, TableSummary
from driftmeans.tables.statistics import describe_numbers, describe_text, is_padded

__all__ = ["CELL_BYTES", "EXACT_INTEGERS", "Categories", "Floats", "Table", "categorise"]

Floats = NDArray[np.floating[Any]]

MANY_ROWS = 20_000  # From here on, it pays to work on several columns of text at once.
CELL_BYTES = 16  # What polars takes for a cell of text, besides the text.
EXACT_INTEGERS = 2**53  # From here on, float64 skips whole numbers.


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
    # What `spellings` gave for the columns of text while they were read. It is not stored.
    known_spellings: dict[str, pl.Series] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(self.numbers)

    @property
    def names(self) -> list[str]:
        return self.layout.names

    @property
    def nbytes(self) -> int:
        """What it takes in memory."""
        others = (c.estimated_size() + CELL_BYTES * len(c) for c in self.originals.values())
        return self.numbers.nbytes + int(sum(others))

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
        originals = list(self.originals.items())

        def describe(place: int) -> None:
            name, cells = originals[place]
            if name in self.positions and name not in self.strays:
                columns[name].padded = is_padded(cells)
            else:
                columns[name] = describe_text(name, cells, self.spellings(name), self.layout)

        run_parallel(describe, len(originals), None if self.rows > MANY_ROWS else 1)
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
        return replace(self, known_summary=self.summary, known_spellings={})

    def cells(self, name: str, rows: slice = slice(None)) -> pl.Series:
        """A column as it was sent. A list column comes whole, as a polars Array."""
        if name in self.originals:
            return self.originals[name][rows].alias(name)
        if name in self.layout.vectors:
            vectors = np.ascontiguousarray(self.vectors(name)[rows])
            present = pl.Series(np.asarray(~np.isnan(vectors).all(axis=1)))
            return pl.select(pl.when(present).then(pl.Series(vectors)).alias(name)).to_series()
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

    def vectors(self, name: str) -> Floats:
        """A list column as rows by entries: a view of `numbers`. A missing list is all NaN."""
        entries = self.layout.vectors[name]
        first = self.positions[entries[0]]
        return self.numbers[:, first : first + len(entries)]

    def spellings(self, name: str) -> pl.Series:
        """Every spelling in a column at least once."""
        known = self.known_spellings.get(name)
        return spellings(self.cells(name).cast(pl.String)) if known is None else known

    def text(self, name: str) -> pl.Series:
        """A column as stripped text, with null wherever a value is missing."""
        return present_text(self.cells(name), self.layout.missing_words(name))

    def categories(self, name: str, *, most: int | None = None) -> Categories:
        """With `most`, only that many of the commonest values get a name."""
        return categorise(self.cells(name), self.layout.missing_words(name), most=most)

    def category_codes(self, name: str, known: Sequence[str]) -> NDArray[np.int32]:
        """Each row's index in `known`, or MISSING, or OTHER."""
        return category_codes(self.cells(name), known, self.layout.missing_words(name))

    def days(self, name: str, trained_on: Layout | None = None) -> NDArray[np.float64]:
        """A column of dates as days since 1970, with NaN where one is missing.

        Where this table leaves the order of day and month open, a model's layout settles it.
        """
        orders = (trained_on.day_first if trained_on else {}) | self.layout.day_first
        cells = self.cells(name)
        cells = cells if cells.dtype.is_temporal() else self.text(name)
        return days_since_1970(name, cells, orders.get(name))

    def take(self, rows: slice | NDArray[np.intp]) -> "Table":
        """Some of the rows. A slice copies nothing."""
        originals = {name: cells[rows] for name, cells in self.originals.items()}
        return replace(self, numbers=self.numbers[rows], originals=originals, known_summary=None)

    def column_types(self) -> dict[str, pl.DataType]:
        """Of the columns as they were sent."""
        return {name: self.cells(name, slice(1)).dtype for name in self.layout.sent_names}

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
            layout=self.layout.renamed(new),
            numeric=[new[name] for name in self.numeric],
            originals={new[name]: cells for name, cells in self.originals.items()},
            types={new[name]: kind for name, kind in self.types.items()},
            strays={new[name]: cell for name, cell in self.strays.items()},
            known_summary=None,
            known_spellings={},
        )
