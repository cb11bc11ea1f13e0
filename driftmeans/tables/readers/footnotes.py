"""Notes below a table: its source, a legend of flags, the time of the export."""

import re
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.grid import (
    BLANK,
    JUDGED_COLUMNS,
    MISSING,
    NUMBER,
    WORD,
    filled,
    shape,
)

NOTE_ROWS = 200  # Notes are looked for in this many rows at the end.
_NOTE = (
    r"(?i)[*†‡©¹²³※#\x1a]|_{3}|\+?-{3}|={3}|\(?[0-9a-z]\) |\[\w+( \d+)?\] |\(?\d+ rows?\b|n ?= ?\d"
    r"|[^:]{2,40}(: |:$|：)|(provisional|preliminary|all (figures|values|amounts))\b"
    r"|\S{1,3} = |(\.\.+|[-–]) \w|https?://|\(.+ .+\)$|.{8,}。$|(printed|created)( on| at|$)"
    r"|(sources?|(foot)?notes?|quellen?|fuente|fonte|bron|источник|примечани[ея])($|\W\D)"
    r"|(copyright|confidential)\b|(?-i:[a-z] [A-Z].*\.$)"
    r"|(data (from|extracted)|last updated?|generated|exported|downloaded|end of)\b"
    r"|(资料|数据)?来源|資料|出典|出所|注[\d：:）)]|자료|출처"
)
_SOURCE = ("Source", "Sources", "Quelle", "Fuente", "Fonte", "Bron")


class _Row(NamedTuple):
    cells: list[str]
    shape: str
    after_gap: bool  # A blank line stands above it.

    @property
    def text(self) -> str:
        return next(filter(None, self.cells), "")


class _Sheet:
    """The cells below the header, as far as it takes to tell notes from data."""

    def __init__(self, columns: list[pl.Series], lines: NDArray[np.intp], reading: Reading) -> None:
        self._frame, self._lines, self._reading = pl.DataFrame(columns), lines, reading
        self.width = len(columns)

    def row(self, row: int) -> _Row:
        cells = ["" if cell is None else str(cell).strip() for cell in self._frame.row(row)]
        height = 1 + sum(str(cell).count("\n") for cell in self._frame.row(row - 1))
        after_gap = row > 0 and self._lines[row] > self._lines[row - 1] + height
        return _Row(cells, shape(cells, self._reading), bool(after_gap))

    @cached_property
    def numeric(self) -> list[int]:
        """All columns but those whose first rows hold only words."""
        first = range(min(5, len(self._lines) // 2 + 1))
        kinds = zip(*(self.row(row).shape for row in first), strict=True)
        return [at for at, column in enumerate(kinds) if set(column) - {BLANK} != {WORD}]

    def may_be_a_note(self, row: _Row) -> bool:
        is_caption = len(row.cells[0]) > 1 and row.cells[0].endswith(":")  # As in "Rows:,3".
        is_sparse = filled(row.shape) <= max(2, self.width // 2)
        is_source = row.cells[0].rstrip(":") in _SOURCE and row.shape[1:2] == WORD
        return is_source or (is_sparse and (is_caption or not self.has_numbers(row)))

    def has_numbers(self, row: _Row) -> bool:
        return not {NUMBER, MISSING}.isdisjoint(map(row.shape.__getitem__, self.numeric))

    def text_above(self, column: int, row: int) -> pl.Series:
        return self._frame.to_series(column).head(row).cast(pl.String)


def footnote_rows(
    columns: list[pl.Series], lines: NDArray[np.intp], reading: Reading
) -> NDArray[np.bool_]:
    """A last row that only lacks its values is still a row. It takes a sign to make it a note."""
    sheet, rows = _Sheet(columns[:JUDGED_COLUMNS], lines, reading), len(lines)
    upwards = map(sheet.row, range(rows - 1, max(0, rows - NOTE_ROWS), -1))
    tail = list(takewhile(sheet.may_be_a_note, upwards))
    if tail and (reading.by_version_1 or not sheet.has_numbers(sheet.row(rows - len(tail) - 1))):
        # With no numbers to go by, a note is one cell in the first of several columns.
        tail = list(takewhile(lambda row: row.shape.rstrip() == WORD != row.shape, tail))
    tail = list(takewhile(lambda row: row.text, tail))
    notes = _count_notes(tail, sheet, rows - len(tail), reading) if tail else 0
    return np.arange(rows) >= rows - notes


def _count_notes(tail: list[_Row], sheet: _Sheet, data_rows: int, reading: Reading) -> int:
    """`tail` holds the rows that could be notes, from the last one up."""
    is_spaced_out = sheet.row(data_rows - 1).after_gap

    def is_set_off(row: _Row) -> bool:
        has_company = row is not tail[0] and not is_spaced_out
        is_new = not (sheet.text_above(row.cells.index(row.text), data_rows) == row.text).any()
        return row.after_gap and is_new and (" " in row.text or has_company)

    def is_note(row: _Row) -> bool:
        return is_set_off(row) or _stands_out(row, sheet, data_rows)

    test = is_set_off if reading.by_version_1 else is_note
    notes = next((count for count in range(len(tail), 0, -1) if test(tail[count - 1])), 0)
    # Where notes are scattered over the columns, the lone words above them belong to them.
    return len(tail) if notes and tail[notes - 1].shape[0] == BLANK else notes


def _stands_out(row: _Row, sheet: _Sheet, data_rows: int) -> bool:
    """Whether a row starts like a note or is a sentence, as nothing above it in its column does."""
    column = row.cells.index(row.text)
    above = sheet.text_above(column, data_rows)
    if re.match(_NOTE, row.text) and not above.str.contains(f"^(?:{_NOTE})").any():
        return True
    if filled(row.shape) > 1 or not sheet.numeric:
        return False
    longest = above.str.count_matches(r"\S+").fill_null(0).to_numpy().max()
    words = row.text.split()
    if column and column in sheet.numeric:
        return bool(len(words) > longest)
    # A long name, such as Saint Vincent and the Grenadines, is mostly in capitalised words.
    is_name = 2 * sum(word[0].isupper() for word in words) > len(words) and words[-1][-1] != "."
    return bool(len(words) >= longest + max(2, longest)) and not is_name
