"""Rows as their file has them, before it is settled which columns hold numbers.

That is settled once for a whole source, so batches are picked from and joined in this form.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.errors import InvalidData
from driftmeans.tables.readers.assembly import assemble
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.npy import array_table
from driftmeans.tables.table import CELL_BYTES, Table

Format = Literal["parquet", "csv", "npy"]


@dataclass(frozen=True)
class Batch:
    format: Format
    header: list[str] | None
    columns: list[pl.Series]  # A list column is an Array, and so is the whole of a matrix.
    reading: Reading  # With what was found out about the file.
    first_row: int = 0  # The rows that came before it in its file.

    @property
    def rows(self) -> int:
        return len(self.columns[0])

    @property
    def row_bytes(self) -> float:
        """What a row takes in memory."""
        text = sum(cells.dtype == pl.String for cells in self.columns)
        return sum(c.estimated_size() for c in self.columns) / self.rows + CELL_BYTES * text

    def take(self, rows: NDArray[np.intp]) -> "Batch":
        """A copy of some rows, which keeps none of the others in memory."""
        index = pl.Series(rows)
        return replace(self, columns=[_own_copy(cells.gather(index)) for cells in self.columns])

    def table(self) -> Table:
        reading = replace(self.reading, notices=list(self.reading.notices))
        cells = [c.to_numpy() if c.dtype == pl.Array else c for c in self.columns]
        if self.format == "npy":
            return array_table(np.asarray(cells[0]), reading)
        table = assemble(self.header, cells, reading, typed=self.format == "parquet")
        for stray in table.strays.values():
            stray.row += self.first_row
        return table


def _own_copy(cells: pl.Series) -> pl.Series:
    """Gathered text still points into the whole column's buffers."""
    if cells.dtype != pl.String:
        return cells
    return pl.Series(cells.to_arrow(compat_level=pl.CompatLevel.oldest()))


def join(batches: Sequence[Batch]) -> Batch:
    """One batch of all the rows. The batches are emptied, so that no row is held twice."""
    first, columns = batches[0], []
    is_text = any(batch.format == "csv" for batch in batches)
    reading = replace(
        first.reading,
        shown_marks=set().union(*(batch.reading.shown_marks for batch in batches)),
        notices=list({n.code: n for b in reversed(batches) for n in b.reading.notices}.values()),
    )
    for place in range(len(first.columns)):
        pieces = [batch.columns.pop(0) for batch in batches]
        try:
            columns.append(_joined(pieces, decimal_comma="," in reading.shown_marks))
        except pl.exceptions.PolarsError:
            name = first.header[place] if first.header else f"x{place + 1}"
            kinds = " and ".join(dict.fromkeys(str(piece.dtype) for piece in pieces))
            raise InvalidData(f"Column {name!r} holds {kinds}, which do not go together.") from None
    return Batch("csv" if is_text else first.format, first.header, columns, reading)


def _joined(pieces: list[pl.Series], *, decimal_comma: bool) -> pl.Series:
    kind = common_type([piece.dtype for piece in pieces if piece.count()] or [pieces[0].dtype])

    def converted(piece: pl.Series) -> pl.Series:
        if not piece.count():
            return pl.Series(dtype=kind).extend_constant(None, len(piece))
        if decimal_comma and kind == pl.String and piece.dtype.is_float():
            return piece.cast(kind).str.replace(".", ",", literal=True)
        return piece.cast(kind)

    return pl.concat(map(converted, pieces), rechunk=True)


def common_type(types: Sequence[pl.DataType]) -> pl.DataType:
    # A list column that is blank throughout a batch comes as text.
    types = [kind for kind in types if kind == pl.Array] or types
    frames = [pl.DataFrame(schema={"": kind}) for kind in dict.fromkeys(types)]
    return pl.concat(frames, how="vertical_relaxed").dtypes[0]
