"""Workbooks. The visible sheet with the largest table is read, unless one is named.

Cells become what a CSV file of the same sheet would hold, so that both give the same table.
"""

import marshal
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from driftmeans.errors import InvalidData, InvalidOption, TooLarge
from driftmeans.tables.categories import spellings
from driftmeans.tables.names import listed
from driftmeans.tables.readers.cell_formats import formatted_cells
from driftmeans.tables.readers.content import Content
from driftmeans.tables.readers.context import Reading, check_expanded, damaged
from driftmeans.tables.readers.formats import workbook_size
from driftmeans.tables.readers.header import HEAD_ROWS, find_start
from driftmeans.tables.readers.numerals import LIKE_THOUSANDS
from driftmeans.tables.readers.sheet import Body, sheet_table
from driftmeans.tables.table import Table

_READER = [sys.executable, "-P", str(Path(__file__).with_name("excel_process.py"))]
_BASE_BYTES = 2**28


class _Column(NamedTuple):
    """Each cell is in one of the two, and null in the other."""

    numbers: pl.Series
    text: pl.Series


def read_excel(content: Content, reading: Reading) -> Table:
    data = bytes(content.data)
    # Format 1 took a workbook's cells as they are stored, whatever their formats.
    as_stored = reading.by_version_1 and reading.trained.sheet is not None
    with damaged("Excel"):
        sheet = _read_apart(data, reading, times_as_dates=as_stored)
        _check_choice(sheet, reading)
        columns = [_column(str(place), *cells) for place, cells in enumerate(sheet["columns"])]
        if not as_stored:
            _apply_formats(columns, data, sheet["sheet"], sheet["corner"])
    header, first = find_start(_head(columns), reading)
    if header and as_stored:
        header = [re.sub(r"^\d{4}-\d\d-\d\d$", r"\g<0> 00:00:00", name) for name in header]
    lines = np.arange(first, len(columns[0].text)) + sheet["corner"][0] + 1
    return sheet_table(header, Body([_cells(c, first) for c in columns], lines), reading)


def _read_apart(content: bytes, reading: Reading, *, times_as_dates: bool) -> dict[str, Any]:
    size = workbook_size(content)
    check_expanded(size, reading.limits)
    memory = _BASE_BYTES + min(30 * size, int(reading.limits.max_expanded_bytes))
    wanted = reading.options.sheet or reading.trained.sheet or ""
    request = marshal.dumps((memory, 10 + size // 10**6, content, wanted, times_as_dates))
    done = subprocess.run(_READER, input=request, capture_output=True)
    if done.returncode < 0 or b"Cell limit exceeded" in done.stdout[:50]:
        raise TooLarge(
            "The workbook takes too much memory or time to read (DRIFTMEANS_MAX_EXPANDED_BYTES). "
            "Delete any cells that lie far from the table, or save the sheet as CSV."
        )
    sheet: dict[str, Any] = marshal.loads(done.stdout)
    if "error" in sheet:
        raise ValueError(sheet["error"])
    return sheet


def _check_choice(sheet: dict[str, Any], reading: Reading) -> None:
    reading.sheet, choices = sheet["sheet"], listed(map(repr, sheet["sheets"]))
    if reading.options.sheet not in (None, reading.sheet):
        raise InvalidOption(f"There is no `sheet` {reading.options.sheet!r}, only {choices}.")
    if not sheet["columns"]:
        raise InvalidData(f"The sheet {reading.sheet!r} is empty.")
    reading.check_size(1, len(sheet["columns"]))
    if len(sheet["sheets"]) > 1 and reading.sheet not in (
        reading.options.sheet,
        reading.trained.sheet,
    ):
        reading.note(
            "sheet-chosen",
            f"The sheet {reading.sheet!r} was read, as it holds the largest visible table. To read "
            f"another, send `sheet` with one of {choices}.",
        )


def _column(name: str, values: bytes, texts: list[str | None]) -> _Column:
    numbers = pl.Series(name, np.frombuffer(values), nan_to_null=True)
    text = pl.Series(name, [text or None for text in texts] if "" in texts else texts, pl.String)
    return _Column(numbers, text.append(text.clear(len(numbers) - len(text))))


def _head(columns: list[_Column]) -> list[tuple[str, ...]]:
    numbers = pl.DataFrame([column.numbers.head(HEAD_ROWS) for column in columns])
    text = pl.DataFrame([column.text.head(HEAD_ROWS) for column in columns])
    digits = numbers.select(pl.all().cast(pl.String).str.strip_suffix(".0"))
    return digits.select(
        pl.coalesce(cells, pl.col(cells.name), pl.lit("")) for cells in text
    ).rows()


def _spelled(numbers: pl.Series) -> pl.Series:
    return numbers.cast(pl.String).str.strip_suffix(".0").str.replace(LIKE_THOUSANDS, "${0}0")


def _apply_formats(
    columns: list[_Column], content: bytes, sheet: str, corner: tuple[int, int]
) -> None:
    """Turn the cells whose format changes their meaning into the text that Excel shows."""
    for code, place, rows in formatted_cells(content, sheet):
        if not 0 <= (place := place - corner[1]) < len(columns):
            continue
        numbers, text = columns[place]
        chosen = pl.int_range(len(text), eager=True).is_in((rows - corner[0]).implode())
        shown = _shown(columns[place], code)
        chosen &= shown.is_not_null()
        columns[place] = _Column(numbers.set(chosen, None), shown.zip_with(chosen, text))


def _shown(column: _Column, code: str) -> pl.Series:
    if code == "%":
        # Excel keeps 15 digits. Rounding to them makes 0.07 exactly 7%.
        digits = np.char.mod("%.15g", 100 * column.numbers.fill_null(0).to_numpy())
        percent = pl.Series(column.text.name, digits).set(column.numbers.is_null(), None)
        return percent.str.replace(LIKE_THOUSANDS, "${0}0") + "%"
    if code.endswith("0") and ":" not in code:
        return _spelled(column.numbers).str.zfill(len(code))
    if "h" in code:
        return column.text.str.replace(r"^(\d+:\d\d):00$", "${1}")
    return column.text.str.replace(r"^0:(\d\d:\d\d)", "${1}")


def _cells(column: _Column, first: int) -> pl.Series:
    """Numbers or dates if that is all that a column holds below the header, or else text."""
    numbers, text = column.numbers[first:], column.text[first:]
    if not text.count():
        return numbers
    if numbers.count():
        return text.zip_with(text.is_not_null(), _spelled(numbers))
    if not spellings(text).str.contains(r"^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d+)?)?$").all():
        return text
    moments = text.str.to_date("%Y-%m-%d", strict=False)
    if moments.count() < text.count():
        full = text.str.replace(r"^.{10}$", "${0} 00:00:00")
        moments = full.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    return moments if moments.count() == text.count() else text
