"""The table on a sheet that people laid out, without its blank rows, notes and totals.

Every row that is left out, unless it is blank, is named in a warning.
"""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.errors import InvalidData
from driftmeans.tables.names import listed
from driftmeans.tables.readers.assembly import assemble
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.dialect import is_sentence
from driftmeans.tables.readers.footnotes import footnote_rows
from driftmeans.tables.readers.totals import total_rows
from driftmeans.tables.table import Table

Mask = NDArray[np.bool_]


class Body(NamedTuple):
    """The cells below the header."""

    columns: list[pl.Series]
    lines: NDArray[np.intp]  # Where each row starts in the file.

    def only(self, rows: Mask) -> "Body":
        if rows.all():
            return self
        return Body(pl.DataFrame(self.columns).filter(rows).get_columns(), self.lines[rows])


def sheet_table(header: list[str] | None, body: Body, reading: Reading) -> Table:
    body = filled_rows(header, body, reading)
    if not len(body.lines):
        raise InvalidData("The file has no rows of data.")
    return without_footer(header, body, reading)[1]


def filled_rows(header: list[str] | None, body: Body, reading: Reading) -> Body:
    """Without the rows that are blank or repeat the header, which may stand anywhere."""
    body = _without_blank_rows(header, body, reading)
    if not header or reading.by_version_1:
        return body
    repeated = _repeated_headers(header, body)
    return _leave_out(repeated, body, "repeated-header", "the header again", reading)


def without_footer(header: list[str] | None, body: Body, reading: Reading) -> tuple[Body, Table]:
    """The rows that are neither notes nor totals, and their table."""
    notes = footnote_rows(body.columns, body.lines, reading)
    body = _leave_out(notes, body, "footer-rows", "notes below the table", reading)
    # Totals show in the numbers. If there are any, the columns are read again without them.
    trial = replace(reading, notices=list(reading.notices))
    table = assemble(header, body.columns, trial, lines=body.lines)
    if not (totals := total_rows(table, trial)).any():
        return body, table
    code = "footer-rows" if totals[totals.argmax() :].all() else "total-rows"
    body = _leave_out(totals, body, code, "totals of other rows", reading)
    return body, assemble(header, body.columns, reading, lines=body.lines)


def blank_rows(columns: list[pl.Series]) -> Mask:
    # Numbers without gaps settle the matter at no cost, so they come first.
    columns = sorted(columns, key=lambda cells: (cells.null_count(), cells.dtype == pl.String))
    blank = np.ones(len(columns[0]), np.bool_)
    for cells in columns:
        text = cells.str.strip_chars() if cells.dtype == pl.String else None
        blank &= (cells.is_null() if text is None else text.fill_null("") == "").to_numpy()
        if not blank.any():
            break
    return blank


def _without_blank_rows(header: list[str] | None, body: Body, reading: Reading) -> Body:
    blank = blank_rows(body.columns[: _named_columns(header)])
    if len(header or ()) == 1 and _holds_answers(body.columns[0], blank, reading):
        # Here a blank row is a blank answer. It stays, so that labels line up with the file's rows.
        blank[: np.flatnonzero(~blank)[-1]] = False
    return body.only(~blank)


def _holds_answers(cells: pl.Series, blank: Mask, reading: Reading) -> bool:
    """Whether a lone column is free text. New rows for a model of text may be a word each."""
    if reading.by_version_1 or blank.all():
        return False
    if reading.trained.text == reading.trained.names != []:
        return True
    some = cells.filter(~blank).gather_every(len(cells) // 200 + 1).cast(pl.String)
    return 2 * sum(map(is_sentence, some)) > len(some)


def _named_columns(header: list[str] | None) -> int | None:
    """How far the names reach. A note in the margin beyond them makes no row."""
    return max((end for end, name in enumerate(header or (), 1) if name.strip()), default=None)


def _repeated_headers(header: list[str], body: Body) -> Mask:
    """The headers of files that were joined end to end, or of each page of a report."""
    named = [(name, cells) for name, cells in zip(header, body.columns, strict=False) if name]
    same = np.full(len(body.lines), bool(named) and all(c.dtype == pl.String for _, c in named))
    fewest = len(same)
    for name, cells in named:
        if not same.any():
            break
        # Under group titles, `Sales 2023` is repeated as 2023.
        endings = [name[space.end() :] for space in re.finditer("^| ", name)]
        matches = cells.is_in(endings).fill_null(False).to_numpy()
        same, fewest = same & matches, min(fewest, int(matches.sum()))
    # If every name is also a value in other rows, these rows are data too.
    return same if same.sum() == fewest else np.zeros_like(same)


def _leave_out(rows: Mask, body: Body, code: str, what: str, reading: Reading) -> Body:
    if rows.any():
        lines = listed(map(str, body.lines[rows]))
        reading.note(code, f"Line(s) {lines} of the file were read as {what}, and get no label.")
    return body.only(~rows)
