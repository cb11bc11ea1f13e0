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

from driftmeans.errors import InvalidData
from driftmeans.tables.readers.assembly import assemble
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.numerals import looks_numeric, read_numerals
from driftmeans.tables.table import Table

HEAD_ROWS = 100  # The header is looked for in this many rows,
_HEAD_COLUMNS = 64  # and judged by this many columns.
_FOOT_ROWS = 12
_BLANK, _MISSING, _NUMBER, _WORD = " ?0a"
_UNIT = re.compile(
    r"[(\[].*[)\]]|:?-+:?|[%$€£]|°[CF]?|[kcmµn]?(m[²³23]?|[glLsVAW]|Pa|Hz|Wh|mol)(/\w+)?"
    r"|h|min|days|years|lbs?|ppm|USD|EUR|GBP"
)
_TOTAL = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|totaal|totale|suma|итого|合计|average|mean)\W*",
    re.IGNORECASE,
)


class Start(NamedTuple):
    header: list[str] | None
    body: int  # The index of the first row below the header and titles.


def find_start(head: Sequence[Sequence[str]], reading: Reading) -> Start:
    rows = [[cell.strip() for cell in row[:_HEAD_COLUMNS]] for row in _enough_rows(head)]
    shapes = [_shape(row, reading) for row in rows]
    if not any(map(any, rows)):
        return Start(None, 0)
    top, is_header = _known_header(rows, reading) or _guess_top(rows, shapes, reading)
    if titles := sum(map(any, rows[:top])):
        reading.note("title-rows", f"{titles} row(s) above the table were read as titles.")
    if reading.options.header is not None:
        is_header = reading.options.header
    elif not is_header:
        reading.note(
            "no-header",
            "The first row was read as data, so the columns are named x1, x2, … If it holds their "
            "names, send header=true.",
        )
    if not is_header:
        return Start(None, top)
    if len(rows) > top + 2 and _gives_units(rows[top + 1], shapes[top + 2]):
        reading.note("units-row", "The row below the header was read as units, not as data.")
        return Start(list(head[top]), top + 2)
    return Start(list(head[top]), top + 1)


def _enough_rows(head: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
    """The rows up to the sixteenth that is as full as the table's rows usually are."""
    counts = [len(row) - row.count("") for row in head]
    usual = max(1, median_high(counts[len(counts) // 2 :] or [0]))
    full = [index for index, count in enumerate(counts) if count >= usual]
    return head[: full[15] + 1] if len(full) > 15 else head


def _gives_units(row: list[str], shape_below: str) -> bool:
    """Whether a row has only units above numbers, and nothing above text."""
    above = list(zip(row, shape_below, strict=False))
    units = [cell for cell, kind in above if kind == _NUMBER and cell]
    others = [cell for cell, kind in above if kind == _WORD]
    clear = bool(units and others) or any(unit != "-" for unit in units)
    return clear and not any(others) and all(map(_UNIT.fullmatch, units))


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
    if reading.training_layout is None or not reading.training_layout.header:
        return None
    known = set(reading.training_layout.names)
    matches = [len(known.intersection(row)) for row in rows]
    best = matches.index(max(matches))
    return (best, True) if 2 * matches[best] > min(len(known), len(rows[best])) else None


def _guess_top(rows: list[list[str]], shapes: list[str], reading: Reading) -> tuple[int, bool]:
    """The table's first row, and whether it is a header: words above columns of numbers."""
    used = [shape for shape in shapes if shape.strip()]
    usual = median_high(map(_filled, used[len(used) // 2 :]))
    full = [index for index, shape in enumerate(shapes) if 2 * _filled(shape) > usual]
    lower = [shapes[index] for index in full[len(full) // 2 :]]
    numeric = [
        column
        for column, kinds in enumerate(zip(*lower, strict=True))
        if kinds.count(_NUMBER) >= max(1, kinds.count(_WORD))
    ]
    if not numeric:
        return full[0], reading.training_layout is None or reading.training_layout.header

    width = max(len(shape.rstrip()) for shape in lower)
    headers: dict[int, tuple[int, bool, int]] = {}
    starts: list[int] = []
    for index, (row, shape) in enumerate(zip(rows, shapes, strict=True)):
        if len(row) == width - 1 and _NUMBER not in shape:
            shape = _BLANK + shape  # R writes no name above its row names.
        kinds = [shape[column] for column in numeric]
        words, numbers = kinds.count(_WORD), kinds.count(_NUMBER)
        if row and row[0].endswith(":"):
            continue
        if words > numbers and 2 * (words + (numeric[0] == 0 and shape[0] == _BLANK)) > len(
            numeric
        ):
            headers[index] = (words, not row[0].startswith("# "), -abs(_filled(shape) - width))
        elif index in full or (numbers and not words):
            starts.append(index)
            if numbers and not words and _filled(shape) >= usual:
                break
    if headers:
        # A blank row ends the titles, unless every other row is blank.
        gaps = [
            i
            for i in range(max(headers))
            if not any(rows[i]) and any(map(any, rows[i + 2 : i + 3]))
        ]
        return max(headers, key=lambda i: (i > max(gaps, default=-1), headers[i])), True
    for index in starts if reading.training_layout is None else ():
        if _numbers_are_names(rows[index], rows[index + 1 :]):
            return index, True
    return min(starts or full), False


def _numbers_are_names(row: list[str], rest: list[list[str]]) -> bool:
    """Whether a row of numbers is a header: 2021, 2022, 2023, or pandas' 0, 1, 2."""
    values, below = _even_steps(row), [other for other in rest if any(other)]
    if len(below) > 1 and _rises(row) and not any(map(_rises, below)):
        return True  # Wavelengths, say.
    if not values or not below:
        return False
    if values[0] >= 1900 and values[-1] <= min(2100, values[0] + 10 * (len(values) - 1)):
        more_numbers = sum(map(looks_numeric, below[0])) > len(values)  # As under: id,2023
        years_below = any(all(1800 < v < 2200 for v in _even_steps(r) or [0]) for r in below)
        return (len(values) > 1 or (more_numbers and all(row))) and not years_below
    steps_below = any(len(_even_steps(other)) > 1 for other in below)
    if values != list(range(len(values))):
        return False
    under_index = not row[0] and below[0][0] == "0"
    fractions = len(below) >= 10 and not any(cell.isdecimal() for cell in below[0])
    return under_index or fractions or (len(values) >= 4 and not steps_below)


def _rises(row: list[str]) -> bool:
    """Whether a row has more numbers in rising order than chance would give."""
    values = [float(cell) for cell in row if re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell)]
    return len(values) >= 10 and all(before < after for before, after in pairwise(values))


def _even_steps(row: list[str]) -> list[int]:
    """A row's numbers, if they are whole and rise in equal steps."""
    cells = [cell for cell in row if looks_numeric(cell)]
    values = [int(cell) for cell in cells if cell.isdecimal()]
    steps = {after - before for before, after in pairwise(values)}
    rises = len(values) == len(cells) and len(steps) <= 1 and min(steps, default=1) > 0
    return values if rises else []


def sheet_table(
    header: list[str] | None, columns: list[pl.Series], lines: NDArray[np.intp], reading: Reading
) -> Table:
    """The table in the rows below the header. `lines` gives each row's place in the file."""
    named = max(
        (place + 1 for place, name in enumerate(header or ()) if name.strip()), default=None
    )
    # A note in the margin makes no row.
    if columns and (blank := blank_rows(columns[:named])).any():
        columns, lines = pl.DataFrame(columns).filter(~blank).get_columns(), lines[~blank]
    if not len(lines):
        raise InvalidData("The file has no rows of data.")
    if len(columns) > 1 and (footer := _footer_rows(columns, lines, reading)):
        reading.note(
            "footer-rows",
            f"{footer} row(s) from line {lines[-footer]} on were read as totals or notes below the "
            "table, and get no label.",
        )
        columns, lines = [cells.slice(0, len(cells) - footer) for cells in columns], lines[:-footer]
    return assemble(header, columns, reading, lines=lines)


def blank_rows(columns: list[pl.Series]) -> NDArray[np.bool_]:
    if any(not cells.cast(pl.Float64, strict=False).has_nulls() for cells in _cheapest(columns)):
        return np.zeros(len(columns[0]), np.bool_)
    blank = np.ones(len(columns[0]), np.bool_)
    for cells in _cheapest(columns):
        text = cells.str.strip_chars() if cells.dtype == pl.String else None
        blank &= (cells.is_null() if text is None else text.fill_null("") == "").to_numpy()
        if not blank.any():
            break
    return blank


def _cheapest(columns: list[pl.Series]) -> list[pl.Series]:
    """The columns, with those first that say most about blank rows at least cost."""
    return sorted(columns, key=lambda cells: (cells.null_count(), cells.dtype == pl.String))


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
    parsed, _ = read_numerals(text, quiet, forced=())
    agree = []
    for values, _ in parsed.values():
        if np.isfinite(values[-1]):
            with np.errstate(all="ignore"):
                total = np.nansum(values[:-1])
                mean = total / np.isfinite(values[:-1]).sum()
                agree.append(np.isclose(values[-1], [total, mean], rtol=0.01).any())
    return bool(2 * sum(agree) >= max(1, len(agree)))
