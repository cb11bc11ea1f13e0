"""Notes below a table: its source, a legend of flags, the time of the export."""

import re
from collections.abc import Callable, Iterator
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

_MOST_ROWS = 200
_NOTE = re.compile(
    r"(?i)[*†‡©¹²³※#]|_{3}|-{3}|={3}|\(?[0-9a-z]\) |\[\w+( \d+)?\] |\(?\d+ rows?\b"
    r"|[^:]{2,40}[:：]( |$)"
    r"|(sources?|(foot)?notes?|quellen?|fuente|fonte|bron|источник|примечани[ея]|copyright)\b"
    r"|(data (from|extracted)|last updated?|generated|exported|downloaded|end of)\b"
    r"|(资料|数据)?来源|資料|出典|出所|注[\d：:）)]|자료|출처"
)


class _Row(NamedTuple):
    cells: list[str]
    shape: str
    after_gap: bool  # A blank line stands above it.

    @property
    def text(self) -> str:
        return next(filter(None, self.cells), "")

    @property
    def holds_data(self) -> bool:
        is_caption = len(self.cells[0]) > 1 and self.cells[0].endswith(":")  # As in "Rows:,3".
        return not is_caption and (NUMBER in self.shape or MISSING in self.shape[1:])


def footnote_rows(
    columns: list[pl.Series], lines: NDArray[np.intp], reading: Reading
) -> NDArray[np.bool_]:
    """A last row that only lacks its values is still a row. It takes a sign to make it a note."""
    width = min(len(columns), JUDGED_COLUMNS)
    tail: list[_Row] = []
    for above in _rows_upwards(columns[:width], lines, reading):
        if above.holds_data or filled(above.shape) > max(2, width // 2):
            break
        tail.append(above)
    else:
        tail = tail[:-1]
    if reading.by_version_1 or not above.holds_data:
        # With no numbers to go by, a note is one cell in the first of several columns.
        tail = list(takewhile(lambda row: width > 1 and row.shape.rstrip() == WORD, tail))
    return np.arange(len(lines)) >= len(lines) - _count_notes(tail, above, reading)


def _rows_upwards(
    columns: list[pl.Series], lines: NDArray[np.intp], reading: Reading
) -> Iterator[_Row]:
    frame = pl.DataFrame(columns).tail(_MOST_ROWS)
    gaps = np.diff(lines[-_MOST_ROWS:], prepend=lines[-len(frame)]) > 1
    for row in reversed(range(len(frame))):
        cells = ["" if cell is None else str(cell).strip() for cell in frame.row(row)]
        yield _Row(cells, shape(cells, reading), bool(gaps[row]))


def _count_notes(tail: list[_Row], data: _Row, reading: Reading) -> int:
    """`tail` holds the rows that could be notes, from the last one up. `data` is above them."""

    def is_set_off(row: _Row) -> bool:
        return row.after_gap and (" " in row.text or (row is not tail[0] and not data.after_gap))

    def is_note(row: _Row) -> bool:
        return is_set_off(row) or _is_marked(row, data) or _is_prose(row, data)

    def topmost(test: Callable[[_Row], bool]) -> int:
        return max((count for count, row in enumerate(tail, 1) if test(row)), default=0)

    if reading.by_version_1:
        return topmost(is_set_off)
    notes = topmost(is_note)
    # Where notes are scattered over the columns, the lone words above them belong to them.
    return len(tail) if notes and tail[notes - 1].shape[0] == BLANK else notes


def _is_marked(row: _Row, data: _Row) -> bool:
    """Whether a row starts like a note, where the data does not."""
    return bool(_NOTE.match(row.text)) and not _NOTE.match(data.text)


def _is_prose(row: _Row, data: _Row) -> bool:
    """Whether a lone cell is a sentence, or words below numbers in an otherwise blank row."""
    if filled(row.shape) > 1 or not data.holds_data:
        return False
    column = row.cells.index(row.text)
    extra_words = len(row.text.split()) - len(data.cells[column].split())
    return extra_words >= (1 if column and data.shape[column] == NUMBER else 4)
