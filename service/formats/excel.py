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
from service.formats.sheet import HEAD_ROWS, find_start, sheet_table
from worker.features.names import listed
from worker.features.table import Table
from worker.problems import InvalidData, InvalidOption, UnreadableFile

_CELL_BYTES = 32  # The reader holds a full rectangle of these, however few cells have a value.
_STEP_BYTES = 2**22
_FILLED_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,9})([0-9]{1,12})["'][^<>/]*>""")
_DECLARED_COUNT = re.compile(rb"""uniqueCount\s*=\s*["']([0-9]{1,20})""")
_MOMENT = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$"


def read_excel(content: bytes, reading: Reading) -> Table:
    with damaged("Excel"):
        if content.startswith(b"PK"):
            _check_package(content, reading)
        workbook = fastexcel.read_excel(content)
        reading.sheet, text = _choose_sheet(workbook, reading)
        reading.check_size(0, text.width)
        # As text, numbers are cut to nine decimals, so they are fetched again as numbers.
        numbers = _load(workbook, reading.sheet, "float")
    header, first = find_start(
        [[c or "" for c in row] for row in text.head(HEAD_ROWS).rows()], reading
    )
    columns = list(map(_column, text.slice(first), numbers.slice(first)))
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
    rows = columns = 0
    piece = b""
    while more := stream.read(_STEP_BYTES):
        piece = piece[-1000:] + more
        if cells := _FILLED_CELL.findall(piece):
            letters, digits = map(set, zip(*cells, strict=True))
            rows = max(rows, *map(int, digits))
            columns = max(columns, *map(_column_number, letters))
        strings = max(map(int, _DECLARED_COUNT.findall(piece)), default=0)
        check_expanded(max(rows * columns, strings) * _CELL_BYTES, reading.limits)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters.upper(), 0)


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
    workbook: fastexcel.ExcelReader, name: str, dtype: Literal["string", "float"]
) -> pl.DataFrame:
    sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
    return sheet.to_polars()


def _table_size(cells: pl.DataFrame) -> int:
    return sum(len(column) - column.null_count() for column in cells)


def _column(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Numbers or dates if that is all the column holds, or else text with exact numbers in it."""
    if text.null_count() < len(text) and text.str.contains(_MOMENT).all():
        moments = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
        if moments.null_count() == text.null_count():
            return moments.dt.date() if text.str.ends_with(" 00:00:00").all() else moments
    shown = text.cast(pl.Float64, strict=False)
    rounded = ((shown != numbers) & shown.is_not_nan()).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text).alias(text.name)
