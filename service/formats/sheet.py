"""Find the table on a sheet that people laid out: titles above it, blanks in it, totals below."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.formats.assembly import assemble
from service.formats.context import Reading
from service.formats.numerals import looks_numeric, read_numerals
from worker.features.table import Table
from worker.problems import InvalidData

HEAD_ROWS = 100  # The header is looked for in this many rows,
_HEAD_COLUMNS = 64  # and judged by this many columns.
_FOOT_ROWS = 12
_BLANK, _MISSING, _NUMBER, _WORD = " ?0a"
_TOTAL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|totaal|totale|suma|итого|合计|average|mean)\W*",
    re.IGNORECASE,
)


class Start(NamedTuple):
    header: list[str] | None
    body: int  # The index of the first row below the header and titles.


def find_start(head: Sequence[Sequence[str]], reading: Reading) -> Start:
    rows = [[cell.strip() for cell in row[:_HEAD_COLUMNS]] for row in head]
    shapes = [_shape(row, reading) for row in rows]
    if not any(shape.strip() for shape in shapes):
        return Start(None, 0)
    top, is_header = _known_header(rows, reading) or _guess_top(rows, shapes, reading)
    if reading.options.header is not None:
        is_header = reading.options.header
    if titles := sum(bool(shape.strip()) for shape in shapes[:top]):
        reading.note("title-rows", f"{titles} row(s) above the table were read as titles.")
    if not is_header and reading.options.header is None:
        reading.note(
            "no-header",
            "The first row was read as data, so the columns are named x1, x2, … If it holds their "
            "names, send header=true.",
        )
    return Start(list(head[top]), top + 1) if is_header else Start(None, top)


def _shape(row: Sequence[str], reading: Reading) -> str:
    """One character for the kind of each cell."""
    missing = reading.missing_numbers
    return "".join(
        _NUMBER if looks_numeric(c) else _BLANK if not c else _MISSING if c in missing else _WORD
        for c in row
    ).ljust(_HEAD_COLUMNS)


def _filled(shape: str) -> int:
    return len(shape) - shape.count(_BLANK)


def _known_header(rows: list[list[str]], reading: Reading) -> tuple[int, bool] | None:
    """The row that names a model's columns."""
    if reading.like is None or not reading.like.header:
        return None
    known = set(reading.like.names)
    matches = [len(known.intersection(row)) for row in rows]
    best = matches.index(max(matches))
    return (best, True) if 2 * matches[best] > min(len(known), len(rows[best])) else None


def _guess_top(rows: list[list[str]], shapes: list[str], reading: Reading) -> tuple[int, bool]:
    """The table's first row, and whether it is a header: words above columns of numbers."""
    used = [shape for shape in shapes if shape.strip()]
    usual = median_high(map(_filled, used[len(used) // 2 :]))
    full = [index for index, shape in enumerate(shapes) if 2 * _filled(shape) > usual]
    lower = list(zip(*(shapes[index] for index in full[len(full) // 2 :]), strict=True))
    numeric = [
        c for c, kinds in enumerate(lower) if kinds.count(_NUMBER) >= max(1, kinds.count(_WORD))
    ]
    if not numeric:
        return full[0], reading.like is None or reading.like.header
    over = ["".join(shape[column] for column in numeric) for shape in shapes]
    words, numbers = ([kinds.count(kind) for kinds in over] for kind in (_WORD, _NUMBER))
    data = next((i for i in full if numbers[i] >= max(1, words[i])), full[-1])
    above = [i for i in range(data) if words[i] and (i in full or 2 * words[i] > len(numeric))]
    named = [i for i in above if 2 * words[i] > len(numeric) and not rows[i][0].endswith(":")]
    if not named and reading.like is None and _numbers_are_names(rows, data, numeric):
        return data, True
    if not (above := named or above):
        return next(i for i in range(data + 1) if i in full or (numbers[i] and not words[i])), False
    # A blank row ends the titles. Among what follows, the header fits the table best.
    gap = max((i for i in range(above[-1]) if not shapes[i].strip()), default=-1)
    width = median_high(len(rows[index]) for index in full if index >= data)

    def fit(index: int) -> tuple[bool, int, bool, bool, int]:
        row, filled = rows[index], _filled(shapes[index])
        return index > gap, words[index], filled <= width + 1, not row[0].startswith("# "), filled

    return max(above, key=fit), True


def _numbers_are_names(rows: list[list[str]], top: int, numeric: list[int]) -> bool:
    """Whether a row of numbers is a header: 2021, 2022, 2023, or pandas' 0, 1, 2."""

    def run(row: list[str]) -> list[int]:
        """A row's numbers, if they are whole and rise in equal steps."""
        cells = [cell for cell in row if looks_numeric(cell)]
        values = [int(cell) for cell in cells if cell.isdecimal()]
        steps = {after - before for before, after in pairwise(values)}
        rises = len(values) == len(cells) and len(steps) <= 1 and min(steps, default=1) > 0
        return values if rises else []

    values, below = run(rows[top]), [row for row in rows[top + 1 :] if any(row)]
    if not values or not below:
        return False
    if 1900 <= values[0] and values[-1] <= min(2100, values[0] + 10 * (len(values) - 1)):
        is_alone = len(values) == 1 and len(numeric) > len(values)  # As in: id,2023
        years = (all(1800 < value < 2200 for value in run(row) or [0]) for row in below)
        return (len(values) > 1 or is_alone) and not any(years)
    if values != list(range(len(values))):
        return len(values) >= 8 and not any(map(run, below))
    fractions = len(below) >= 10 and not any(cell.isdecimal() for cell in below[0][1:])
    return len(values) >= 2 and (fractions or (len(values) >= 4 and not any(map(run, below))))


def sheet_table(
    header: list[str] | None, columns: list[pl.Series], lines: NDArray[np.intp], reading: Reading
) -> Table:
    """The table in the rows below the header. `lines` gives each row's place in the file."""
    blank = _blank_rows(columns)
    if blank.any():
        columns, lines = pl.DataFrame(columns).filter(~blank).get_columns(), lines[~blank]
    if not len(lines):
        raise InvalidData(
            "The file has no rows of data. With curl, send it as --data-binary @FILE or "
            "-F file=@FILE: -d strips the line ends, and without @ only the name is sent."
        )
    if len(columns) > 1 and (footer := _footer_rows(columns, lines, reading)):
        reading.note(
            "footer-rows",
            f"{footer} row(s) from line {lines[-footer]} on were read as totals or notes below the "
            "table, and get no label.",
        )
        columns, lines = [cells.slice(0, len(cells) - footer) for cells in columns], lines[:-footer]
    return assemble(header, columns, reading, lines=lines)


def _blank_rows(columns: list[pl.Series]) -> NDArray[np.bool_]:
    blank = np.ones(len(columns[0]), np.bool_)
    for cells in sorted(columns, key=pl.Series.null_count):
        text = cells.str.strip_chars() if cells.dtype == pl.String else None
        blank &= (cells.is_null() if text is None else text.fill_null("") == "").to_numpy()
        if not blank.any():
            break
    return blank


def _footer_rows(columns: list[pl.Series], lines: NDArray[np.intp], reading: Reading) -> int:
    """How many of the last rows are notes set off by a blank row, or the table's totals."""
    tails = [cells.tail(_FOOT_ROWS).to_list() for cells in columns[:_HEAD_COLUMNS]]
    rows = [["" if c is None else str(c).strip() for c in row] for row in zip(*tails, strict=True)]
    footer = 0
    for count in range(1, len(rows)):
        row = rows[-count]
        if any(map(_TOTAL.fullmatch, row[:2])) and _sums_up(columns, len(lines) - count, reading):
            footer = count
        elif _shape(row, reading).rstrip() != _WORD:
            break
        elif lines[-count] > lines[-count - 1] + 1 and (" " in row[0] or footer):
            footer = count
    return footer


def _sums_up(columns: list[pl.Series], row: int, reading: Reading) -> bool:
    """Whether most numbers in a row are the sum or the mean of those above them."""
    text = {str(place): cells.head(row + 1).cast(pl.String) for place, cells in enumerate(columns)}
    quiet = replace(reading, delimiter=",", notices=[])
    parsed, _ = read_numerals(text, quiet, forced=(), points=False)
    agree = []
    for values, _ in parsed.values():
        if np.isfinite(values[-1]):
            with np.errstate(all="ignore"):
                total = np.nansum(values[:-1])
                mean = total / np.isfinite(values[:-1]).sum()
                agree.append(np.isclose(values[-1], [total, mean], rtol=0.01).any())
    return 2 * sum(agree) >= max(1, len(agree))
