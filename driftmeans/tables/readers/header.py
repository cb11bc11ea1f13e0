"""Find where the table starts on a sheet: below any titles, and with a header or without."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.grid import BLANK, NUMBER, WORD, Grid, filled
from driftmeans.tables.readers.header_rows import column_names, header_rows
from driftmeans.tables.readers.numeric_names import numbers_are_names

HEAD_ROWS = 1000  # The header is looked for in this many rows.


class Start(NamedTuple):
    header: list[str] | None
    body: int  # The index of the first row below the header and titles.


class _Top(NamedTuple):
    row: int
    is_header: bool


def find_start(head: Sequence[Sequence[str]], reading: Reading) -> Start:
    grid = Grid.of(head, reading)
    if not grid.full:
        return Start(None, 0)
    top, is_header = _known_header(grid, reading) or _guess_top(grid, reading)
    asked = reading.options.header
    if not (is_header if asked is None else asked):
        _note_titles(grid, top, reading)
        _note_no_header(reading)
        return Start(None, top)
    rows = header_rows(grid, top, reading)
    _note_titles(grid, rows.start, reading)
    return Start(column_names(head[rows.start : rows.stop], reading), rows.stop)


def _note_titles(grid: Grid, top: int, reading: Reading) -> None:
    if titles := list(filter(any, grid.rows[:top])):
        last = " ".join(filter(None, titles[-1]))[:80]
        reading.note(
            "title-rows",
            f"{len(titles)} row(s) were read as titles above the table, down to {last!r}.",
        )


def _note_no_header(reading: Reading) -> None:
    if reading.options.header is None:
        reading.note(
            "no-header",
            "The first row was read as data, so the columns are named x1, x2, … If it holds their "
            "names, send header=true.",
        )


def _known_header(grid: Grid, reading: Reading) -> _Top | None:
    """The row that names a model's columns."""
    known = set(reading.trained.sent_names if reading.trained.header else ())
    matches = [len(known.intersection(row)) for row in grid.rows]
    best = matches.index(max(matches))
    return _Top(best, True) if 2 * matches[best] > min(len(known), len(grid.rows[best])) else None


def _guess_top(grid: Grid, reading: Reading) -> _Top:
    """A header is words above columns of numbers, or else numbers that can only be names."""
    if not grid.numeric:
        return _top_of_text(grid, reading)
    headers, starts = _candidate_rows(grid)
    if headers:
        return _Top(_best_header(grid, headers), True)
    first = min(starts or grid.full)
    may_have_names = reading.trained.header and not reading.by_version_1
    header = next(_unusual_headers(grid, starts, first, reading), None) if may_have_names else None
    return _Top(first, False) if header is None else _Top(header, True)


def _unusual_headers(grid: Grid, starts: list[int], first: int, reading: Reading) -> Iterator[int]:
    yield from (row for row in starts if numbers_are_names(grid, row, reading))
    if reading.options.header is not False:
        yield from (row for row in (max(0, first - 1), first) if _names_some_columns(grid, row))


def _top_of_text(grid: Grid, reading: Reading) -> _Top:
    """Where no column holds plain numbers, the first row is a header unless it is like the rest."""
    top = grid.full[0]
    # A saved index has no name, which leaves the header of two columns half blank.
    if top and grid.width == 2 and grid.shapes[top - 1].rstrip() == BLANK + WORD:
        return _Top(top - 1, True)
    if reading.training_layout:
        return _Top(top, reading.trained.header)
    return _Top(top, not _is_like_the_rest(grid.rows[top], grid.rows[top + 1 :]))


def _is_like_the_rest(cells: list[str], below: list[list[str]]) -> bool:
    """Whether most of a row's cells recur as categories, or one has the form of those below it."""
    others = [row for row in below if row != cells and len(row) == len(cells)]
    columns = [(cell, set(rest) - {""}) for cell, *rest in zip(cells, *others, strict=True)]
    recurring = sum(cell in rest and len(rest) > 1 for cell, rest in columns)
    return 2 * recurring > len(cells) > 1 or any(
        cell[:1].isdecimal() and {_form(cell)} == set(map(_form, rest)) for cell, rest in columns
    )


def _form(cell: str) -> str:
    """The same for 71 kg and 8 kg, or for any two dates."""
    return re.sub("[0-9.]+", "0", cell)


def _candidate_rows(grid: Grid) -> tuple[list[int], list[int]]:
    """The rows that may be the header and those that may start the data, down to one that must."""
    headers: list[int] = []
    starts: list[int] = []
    for row, cells in enumerate(grid.rows):
        kinds = grid.kinds_above_numbers(row)
        only_numbers = NUMBER in kinds and WORD not in kinds
        if "".join(cells[:1]).endswith(":"):  # As in "Exported by:".
            continue
        if _names_the_numbers(grid, kinds):
            headers.append(row)
        elif only_numbers or row in grid.full:
            starts.append(row)
        if only_numbers and filled(grid.shapes[row]) >= grid.usual:
            break
    return headers, starts


def _names_the_numbers(grid: Grid, kinds: str) -> bool:
    words = kinds.count(WORD)
    blank_index = grid.numeric[0] == 0 and kinds[0] == BLANK
    return words > kinds.count(NUMBER) and 2 * (words + blank_index) > len(kinds)


def _names_some_columns(grid: Grid, row: int) -> bool:
    """Whether a row of words right above the data is a header that leaves some names out."""
    kinds, below = grid.shapes[row], "".join(grid.shapes[row + 1 : row + 2])
    if set(kinds) != {WORD, BLANK} or NUMBER not in below:
        return False
    above_index = kinds[0] == BLANK and grid.rows[row + 1][0] in ("0", "1")  # As pandas and R save.
    return above_index or (filled(kinds) > 1 and WORD in grid.kinds_above_numbers(row))


def _best_header(grid: Grid, headers: list[int]) -> int:
    # A blank row ends the titles, unless every other row is blank.
    is_used = [*map(any, grid.rows), False, False]
    gaps = [row for row in range(max(headers)) if not is_used[row] and is_used[row + 2]]

    def merit(row: int) -> tuple[bool, int, bool, int]:
        return (
            row > max(gaps, default=-1),
            grid.kinds_above_numbers(row).count(WORD),
            not grid.rows[row][0].startswith("# "),
            -abs(filled(grid.aligned_shape(row)) - grid.width),
        )

    return max(headers, key=merit)
