"""Reads one sheet of the workbook on stdin and writes it to stdout, as a program of its own.

The Rust reader fills a rectangle between a sheet's farthest cells, and aborts its process if it
cannot. Two cells are enough for that, so it runs apart from the service, under a cap on memory.
It imports little, so that it starts quickly.
"""

import gc
import io
import marshal
import os
import resource
import sys
from array import array
from contextlib import suppress
from datetime import datetime, time, timedelta
from functools import cache
from itertools import repeat
from math import nan
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

# A column's numbers as float64, with NaN for other cells, and those cells as text. The
# list of texts may end early.
Column = tuple[bytes, list[str | None]]
Sheet = tuple[str, tuple[int, int], list[Column]]  # With its name and its first cell's place.

_NUMBERS = {float, int}
_TOP_ROWS = 100
_DAY_ZERO = datetime(1899, 12, 31)


def read_sheet(content: bytes, wanted: str, times_as_dates: bool) -> dict[str, object]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names, visible = _worksheets(workbook)

    def load(name: str) -> Sheet:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        cells = zip(*sheet.to_python(), strict=True)
        return name, sheet.start or (0, 0), list(map(_column, cells, repeat(times_as_dates)))

    candidates = [wanted] if wanted in names else visible or names
    name, corner, columns = max(map(load, candidates), key=_merit if candidates[1:] else bool)
    return {"sheet": name, "sheets": names, "corner": corner, "columns": columns}


def _worksheets(workbook: CalamineWorkbook) -> tuple[list[str], list[str]]:
    """The names of all sheets but charts, and of those among them that are not hidden."""
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    return [sheet.name for sheet in sheets], visible


def _merit(sheet: Sheet) -> tuple[bool, int]:
    """The number of filled cells. A sheet with no number on it is prose, however long."""
    texts = [text for _, texts in sheet[2] for text in texts if text is not None]
    numbers = sum(len(values) // 8 for values, _ in sheet[2]) - len(texts)
    return numbers > 0 or any(map(str.isdecimal, texts)), numbers + sum(map(bool, texts))


def _column(cells: tuple[Any, ...], times_as_dates: bool) -> Column:
    """Below their first rows most columns hold one kind of cell, which is converted in bulk."""
    top, rest = cells[:_TOP_ROWS], cells[_TOP_ROWS:]
    kinds = set(map(type, rest))
    if kinds <= _NUMBERS:
        numbers, texts = _split(top, times_as_dates)
        return numbers + array("d", rest).tobytes(), texts
    if kinds == {str}:
        numbers, texts = _split(top, times_as_dates)
        return numbers + array("d", [nan]).tobytes() * len(rest), [*texts, *rest]
    return _split(cells, times_as_dates)


def _split(cells: tuple[Any, ...], times_as_dates: bool) -> Column:
    as_text = cache(lambda cell: _as_text(cell, times_as_dates))
    texts = [None if type(cell) in _NUMBERS else as_text(cell) for cell in cells]
    numbers = [cell if type(cell) in _NUMBERS else nan for cell in cells]
    return array("d", numbers).tobytes(), texts


def _as_text(cell: object, times_as_dates: bool) -> str:
    """A cell that is no number, as a CSV file would hold it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, time):
        cell = datetime.combine(_DAY_ZERO, cell)
    if isinstance(cell, datetime) and abs(cell - _DAY_ZERO).days < 60:
        cell -= _DAY_ZERO  # A length of time, in a format that is meant for times of day.
    if not isinstance(cell, timedelta):
        return str(cell).lower()
    if times_as_dates:
        return str(_DAY_ZERO + cell)
    minutes, seconds = divmod(round(abs(cell).total_seconds(), 3), 60)
    sign = "-" if cell < timedelta() else ""
    return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")


def main() -> None:
    gc.disable()  # Millions of cells would be searched for cycles again and again.
    memory, seconds, *request = marshal.loads(sys.stdin.buffer.read())
    for kind, most in (
        (resource.RLIMIT_DATA, memory),
        (resource.RLIMIT_CPU, seconds),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError):  # A lower cap is in force already.
            resource.setrlimit(kind, (most, most))
    try:
        reply = marshal.dumps(read_sheet(*request))
    except MemoryError:
        os.abort()
    except BaseException as error:  # A panic is no Exception.
        reply = marshal.dumps({"error": str(error)})
    sys.stdout.buffer.write(reply)
    sys.stdout.flush()
    os._exit(0)  # Freeing everything first would only keep the service waiting.


if __name__ == "__main__":
    main()
