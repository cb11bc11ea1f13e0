"""Rows of numbers that name the columns: years, wavelengths, hours or positions."""

import re
from itertools import pairwise
from statistics import median

from driftmeans.errors import UnreadableFile
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.grid import Grid, years_in
from driftmeans.tables.readers.numerals import looks_numeric


def numbers_are_names(grid: Grid, row: int, reading: Reading) -> bool:
    cells, below = grid.rows[row], list(filter(any, grid.rows[row + 1 :]))
    if not below:
        return False
    if grid.holds_years(row):
        return _years_are_names(cells, below, reading)
    # It takes two rows of data to show that a rising row is unusual.
    is_axis = len(below) > 1 and any(sign(cells, below) for sign in _SIGNS_OF_AN_AXIS)
    return is_axis or grid.numbers_items(row) or _positions_are_names(cells, below)


def _rises_as_no_other(cells: list[str], below: list[list[str]]) -> bool:
    """As the wavelengths above spectra do."""
    return _rises(cells) and not any(map(_rises, below))


def _tops_a_cross_table(cells: list[str], below: list[list[str]]) -> bool:
    return not cells[0] and _rises(cells, fewest=3) and all(row[0] for row in below)


def _counts_as_no_other(cells: list[str], below: list[list[str]]) -> bool:
    """A few equal steps could be data, so they need a label in front and other values below."""
    corner, *steps = cells
    is_new = 2 * len(set(steps) & set().union(*below)) < len(steps)
    fewest = 4 if is_new and not looks_numeric(corner) else 7
    is_regular = len(steps) >= fewest and all(map(str.isdecimal, steps)) and _counts(cells)
    return is_regular and not any(map(_counts, below))


_SIGNS_OF_AN_AXIS = (_rises_as_no_other, _tops_a_cross_table, _counts_as_no_other)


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
