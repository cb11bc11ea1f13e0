"""The first rows of a sheet, with the kind of each cell, for finding the header among them."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from statistics import median_high
from typing import Self

from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.numerals import looks_numeric
from driftmeans.tables.schema import WITHHELD

JUDGED_COLUMNS = 64
BLANK, MISSING, NUMBER, WORD = " ?0a"
# A marker such as x may also be the name of a column.
_ALWAYS = {"": BLANK} | dict.fromkeys(filter(str.isalpha, WITHHELD), WORD)
_ENOUGH_FULL_ROWS = 16
_YEAR = re.compile(r"(?:19[0-9]{2}|20[0-9]{2}|2100)(?= ?[^0-9.,]*$)")  # Perhaps with a flag.


def shape(cells: Sequence[str], reading: Reading) -> str:
    """One character for the kind of each stripped cell."""
    kinds = dict.fromkeys(reading.missing_numbers, MISSING) | _ALWAYS
    return "".join(NUMBER if looks_numeric(cell) else kinds.get(cell, WORD) for cell in cells)


def filled(shape: str) -> int:
    return len(shape) - shape.count(BLANK)


def years_in(cells: Sequence[str]) -> list[int]:
    """A row's numbers, if all of them are years."""
    years = [_YEAR.match(cell) for cell in cells if looks_numeric(cell)]
    return [int(year[0]) for year in filter(None, years)] if all(years) else []


class Grid:
    def __init__(self, rows: list[list[str]], shapes: list[str]) -> None:
        self.rows = rows
        self.shapes = [kinds.ljust(JUDGED_COLUMNS) for kinds in shapes]
        counts = list(map(filled, shapes))
        # How many cells a row of the table fills, and the rows that come near that.
        self.usual = _usual(list(filter(None, counts))[-_ENOUGH_FULL_ROWS:])
        self.full = [row for row, count in enumerate(counts) if 2 * count > self.usual]
        # Titles and headers are on top, so the lower half shows what the data looks like.
        lower = self.full[len(self.full) // 2 :][-_ENOUGH_FULL_ROWS + 1 :]
        self._lower = [self.shapes[row] for row in lower]
        self.width = max(map(len, map(str.rstrip, self._lower)), default=0)

    @classmethod
    def of(cls, head: Sequence[Sequence[str]], reading: Reading) -> Self:
        """It takes rows until it has enough that are as full as the table's usually are."""
        counts = [len(row) - row.count("") for row in head]
        usual = _usual(counts)
        ends = [end for end, count in enumerate(counts, 1) if count >= usual]
        end = ends[_ENOUGH_FULL_ROWS - 1] if len(ends) >= _ENOUGH_FULL_ROWS else len(head)
        rows = [list(map(str.strip, row[:JUDGED_COLUMNS])) for row in head[:end]]
        return cls(rows, [shape(row, reading) for row in rows])

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that hold numbers."""
        columns = enumerate(zip(*self._lower, strict=True))
        return [at for at, kinds in columns if kinds.count(NUMBER) >= max(1, kinds.count(WORD))]

    def cells_from(self, row: int) -> set[str]:
        return set().union(*self.rows[row:])

    def aligned_shape(self, row: int) -> str:
        """R writes no name above its row names, so its header belongs one place to the right."""
        kinds = self.shapes[row]
        is_short = len(self.rows[row]) == self.width - 1 and NUMBER not in kinds
        return BLANK * is_short + kinds

    def kinds_above_numbers(self, row: int) -> str:
        return "".join(map(self.aligned_shape(row).__getitem__, self.numeric))

    def holds_years(self, row: int) -> bool:
        """Whether all numbers in a row are years, as they are in none of the last rows."""
        last = self.rows[max(row + 1, len(self.rows) // 2) :]
        return bool(years_in(self.rows[row])) and not any(map(years_in, last))

    def numbers_items(self, row: int) -> bool:
        """Whether a row numbers the items below the group titles above it.

        It counts 1, 2, 3, 1, 2, or has the same numbers under each title: 20, 40, 20, 40.
        """
        above = self.shapes[row - 1] if row else ""
        if WORD not in above[1:]:
            return False
        titles = above[1:].count(WORD)
        untitled = list(zip(above, self.shapes[row], strict=True))[1:].count((BLANK, NUMBER))
        numbers = list(filter(looks_numeric, self.rows[row]))
        steps = pairwise(["0", *numbers])
        counts = "2" in numbers and all(now in ("1", str(int(before) + 1)) for before, now in steps)
        group = list(dict.fromkeys(numbers))
        return untitled >= 2 and (counts or (titles > 1 and numbers == group * titles))


def _usual(counts: list[int]) -> int:
    return max(1, median_high(counts[len(counts) // 2 :] or [0]))
