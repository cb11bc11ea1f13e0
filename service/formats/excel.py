"""Excel workbooks. The sheet with the largest table is read, unless one is named."""

import io
import re
import zipfile
from functools import reduce
from typing import IO, Literal

import fastexcel
import numpy as np
import polars as pl

from service.formats.context import Reading, check_expanded, damaged
from service.formats.numerals import LIKE_THOUSANDS
from service.formats.sheet import HEAD_ROWS, find_start, sheet_table
from worker.features.names import listed
from worker.features.table import Table
from worker.problems import InvalidData, InvalidOption, TooLarge, UnreadableFile

_CELL_BYTES = 32  # The reader holds a full rectangle of these, however few cells have a value.
_STEP_BYTES = 2**22
_SMALL_CELLS = 2**23
_FILLED_CELL = r"""\sr\s*=\s*["'][A-Za-z]{1,9}[0-9]{1,12}["'][^<>/]*>"""
_DECLARED_COUNT = re.compile(rb"""uniqueCount\s*=\s*["']([0-9]{1,20})""")


def read_excel(content: bytes, reading: Reading) -> Table:
    with damaged("Excel"):
        if content.startswith(b"PK"):
            _check_package(content, reading)
        workbook = fastexcel.read_excel(content)
        reading.sheet, text = _choose_sheet(workbook, reading)
        reading.check_size(0, text.width)
        # As text, numbers are cut to nine decimals. As floats, text that looks like a number
        # cannot be told from one. Only true numbers and truth values load as booleans.
        numbers = _load(workbook, reading.sheet, "float")
        flags = _load(workbook, reading.sheet, "boolean")
    header, first = find_start(
        [[c or "" for c in row] for row in text.head(HEAD_ROWS).rows()], reading
    )
    columns = list(map(_column, *(frame.slice(first) for frame in (text, numbers, flags))))
    return sheet_table(header, columns, np.arange(first, len(text)) + 1, reading)


def _check_package(content: bytes, reading: Reading) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        if not any(name.lower().endswith("workbook.xml") for name in package.namelist()):
            raise UnreadableFile(
                "The file is a zip archive but no .xlsx workbook. Send the file inside it, or save "
                "the spreadsheet as .xlsx or CSV."
            )
        check_expanded(sum(part.file_size for part in package.infolist()), reading.limits)
        for part in package.infolist():
            with package.open(part) as stream:
                _check_part(stream, reading)


def _check_part(stream: IO[bytes], reading: Reading) -> None:
    """Two cells in far corners, or a false count of strings, would ask for all our memory."""
    rows = columns = filled = strings = 0
    piece = b""
    while more := stream.read(_STEP_BYTES):
        piece = piece[-1000:] + more
        strings = max([strings, *map(int, _DECLARED_COUNT.findall(piece))])
        cells = pl.Series([piece.decode("latin-1")]).str.extract_all(_FILLED_CELL)[0]
        if len(cells):
            filled += len(cells)
            rows = max(rows, cells.str.extract("([0-9]+)").cast(pl.Int64).to_numpy().max())
            letters = cells.str.extract("([A-Za-z]+)[0-9]").unique()
            columns = max(columns, *map(_column_number, letters))
    check_expanded(max(int(rows) * columns, strings) * _CELL_BYTES, reading.limits)
    if int(rows) * columns > max(_SMALL_CELLS, 100 * filled):
        raise TooLarge(
            f"A sheet spans {rows:,} rows and {columns:,} columns but is nearly empty. Delete the "
            "cells that lie far from the table."
        )


def _column_number(letters: str) -> int:
    return reduce(
        lambda number, letter: number * 26 + ord(letter) - ord("A") + 1, letters.upper(), 0
    )


def _choose_sheet(workbook: fastexcel.ExcelReader, reading: Reading) -> tuple[str, pl.DataFrame]:
    names = workbook.sheet_names
    asked = reading.options.sheet
    if asked is not None and asked not in names:
        raise InvalidOption(f"There is no `sheet` {asked!r}, only {listed(map(repr, names))}.")
    if asked is None and reading.like and reading.like.sheet in names:
        asked = reading.like.sheet
    sheets = ((name, _load(workbook, name, "string")) for name in ([asked] if asked else names))
    name, cells = max(sheets, key=lambda sheet: _table_size(sheet[1]))
    if cells.is_empty():
        raise InvalidData(f"The sheet {name!r} is empty.")
    if len(names) > 1 and reading.options.sheet is None:
        reading.note(
            "sheet-chosen",
            f"The sheet {name!r} was read, as it holds the largest table. To read another, send "
            f"`sheet` with one of {listed(map(repr, names))}.",
        )
    return name, cells


def _load(
    workbook: fastexcel.ExcelReader, name: str, dtype: Literal["string", "float", "boolean"]
) -> pl.DataFrame:
    sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
    return sheet.to_polars()


def _table_size(cells: pl.DataFrame) -> tuple[bool, int]:
    """A sheet with no number on it is prose, however long."""
    has_numbers = any(column.cast(pl.Float64, strict=False).count() for column in cells)
    return has_numbers, sum(len(column) - column.null_count() for column in cells)


def _column(text: pl.Series, numbers: pl.Series, flags: pl.Series) -> pl.Series:
    """Numbers or dates if that is all the column holds, or else text with exact numbers in it."""
    is_number = flags.is_not_null() & ~text.is_in(["true", "false"]).fill_null(False)
    if is_number.sum() == text.count():
        return numbers
    moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    if moments.count() == text.count():
        return moments.dt.date() if text.str.ends_with(" 00:00:00").all() else moments
    exact = numbers.cast(pl.String).str.strip_suffix(".0").str.replace(LIKE_THOUSANDS, "${0}0")
    return exact.zip_with(is_number, text).alias(text.name)
