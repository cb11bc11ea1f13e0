"""Find where the table starts on a sheet: below any titles, and with a header or without."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from driftmeans.errors import UnreadableFile
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.grid import BLANK, NUMBER, WORD, Grid, filled, years_in
from driftmeans.tables.readers.header_rows import column_names, header_rows
from driftmeans.tables.readers.numerals import looks_numeric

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
    if titles := sum(map(any, grid.rows[:top])):
        reading.note("title-rows", f"{titles} row(s) above the table were read as titles.")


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
    if not reading.trained.header or reading.by_version_1:
        return _Top(first, False)
    for row in starts:
        if _numbers_are_names(grid, row, reading):
            return _Top(row, True)
    for row in range(max(0, first - 1), first + 1) if reading.options.header is not False else ():
        if _names_some_columns(grid, row):
            return _Top(row, True)
    return _Top(first, False)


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


def _numbers_are_names(grid: Grid, row: int, reading: Reading) -> bool:
    cells, below = grid.rows[row], list(filter(any, grid.rows[row + 1 :]))
    if not below:
        return False
    if grid.holds_years(row):
        return _years_are_names(cells, below, reading)
    return (
        _is_an_axis(cells, below) or grid.numbers_items(row) or _positions_are_names(cells, below)
    )


def _is_an_axis(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row's numbers rise as wavelengths or hours do, and as those below it do not."""
    if len(below) < 2:
        return False
    if _rises(cells):
        return not any(map(_rises, below))
    corner, *steps = cells
    if not corner:  # As in a cross table.
        return _rises(steps, fewest=3) and all(row[0] for row in below)
    # A few equal steps could be data, so they need a label in front and other values below them.
    recur = set(steps) & set().union(*below)
    is_labelled = len(steps) >= 4 and not looks_numeric(corner) and 2 * len(recur) < len(steps)
    is_regular = all(map(str.isdecimal, steps)) and _counts(cells) and not any(map(_counts, below))
    return is_regular and (is_labelled or len(steps) >= 7)


def _years_are_names(cells: list[str], below: list[list[str]], reading: Reading) -> bool:
    """Years are names, unless they would pass for values of the columns below them."""
    years = years_in(cells)
    if len(years) == 1:  # As in: id,2023
        return all(cells) and sum(map(looks_numeric, below[0])) > 1
    values = [cell for row in below for cell in row[-len(years) :] if cell]
    if not (all(map(str.isdecimal, values)) and 1000 <= median(map(float, values or "0")) <= 4000):
        return True
    if len(years) == len(cells) < 4 and reading.options.header is None:
        raise UnreadableFile(
            f"The first row, {', '.join(cells)}, may be years that name the columns, or values "
            "like those below it. Send header=true or header=false."
        )
    return max(years) - min(years) <= 10 * (len(years) - 1)


def _positions_are_names(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row is the 0, 1, 2 that pandas writes for columns that have no names."""
    numbers = list(filter(looks_numeric, cells))
    if not numbers or numbers != list(map(str, range(len(numbers)))):
        return False
    above_index = (cells[0], below[0][0]) == ("", "0")
    above_fractions = len(below) >= 10 and not any(map(str.isdecimal, below[0]))
    return above_index or above_fractions or (len(numbers) >= 4 and not any(map(_counts, below)))


def _rises(cells: list[str], fewest: int = 10) -> bool:
    """Whether a row has more numbers in rising order than chance would give."""
    values = list(map(float, filter(re.compile(r"[0-9]+(\.[0-9]+)?").fullmatch, cells)))
    return len(values) >= fewest and values == sorted(set(values))


def _counts(cells: list[str]) -> bool:
    """Whether a row's whole numbers rise in equal steps."""
    values = map(float, filter(str.isdecimal, cells))
    steps = {after - before for before, after in pairwise(values)}
    return len(steps) == 1 and min(steps) > 0
