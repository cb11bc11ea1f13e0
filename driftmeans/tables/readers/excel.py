"""Excel workbooks. The sheet with the largest table is read, unless one is named."""

import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from driftmeans.errors import InvalidData, InvalidOption, TooLarge, UnreadableFile
from driftmeans.tables.names import listed
from driftmeans.tables.readers.context import Reading, check_expanded, damaged
from driftmeans.tables.readers.numerals import LIKE_THOUSANDS
from driftmeans.tables.readers.sheet import HEAD_ROWS, find_start, sheet_table
from driftmeans.tables.table import Table

_READER = [sys.executable, "-P", str(Path(__file__).with_name("excel_process.py"))]
_BASE_BYTES = 2**28


def read_excel(content: bytes, reading: Reading) -> Table:
    wanted = reading.options.sheet or (
        reading.training_layout.sheet if reading.training_layout else None
    )
    with damaged("Excel"):
        cells = _read_apart(content, wanted, reading)
    reading.sheet = cells.schema.metadata[b"sheet"].decode()
    sheets = json.loads(cells.schema.metadata[b"sheets"])
    choices = listed(map(repr, sheets))
    if reading.options.sheet not in (None, reading.sheet):
        raise InvalidOption(f"There is no `sheet` {reading.options.sheet!r}, only {choices}.")
    if not cells.num_rows:
        raise InvalidData(f"The sheet {reading.sheet!r} is empty.")
    if len(sheets) > 1 and reading.options.sheet is None:
        reading.note(
            "sheet-chosen",
            f"The sheet {reading.sheet!r} was read, as it holds the largest table. To read "
            f"another, send `sheet` with one of {choices}.",
        )

    frame, width = pl.DataFrame(cells), cells.num_columns // 3
    head = [[cell or "" for cell in row] for row in frame[:HEAD_ROWS, :width].rows()]
    header, first = find_start(head, reading)
    body = frame.slice(first).get_columns()
    columns = list(map(_column, body[:width], body[width:], body[2 * width :]))
    return sheet_table(header, columns, np.arange(first, len(frame)) + 1, reading)


def _read_apart(content: bytes, wanted: str | None, reading: Reading) -> pa.Table:
    size = _unzipped_size(content) if content.startswith(b"PK") else len(content)
    check_expanded(size, reading.limits)
    memory = _BASE_BYTES + min(30 * size, reading.limits.max_expanded_bytes)
    request = json.dumps([memory, 10 + size // 10**6, wanted]).encode()
    # Arrow's own allocator reserves far more than it uses, and the cap would count that.
    environment = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}
    done = subprocess.run(
        _READER, input=request + b"\n" + content, capture_output=True, env=environment
    )
    if done.returncode < 0:
        raise TooLarge(
            "The workbook takes too much memory or time to read (DRIFTMEANS_MAX_EXPANDED_BYTES). "
            "Delete any cells that lie far from the table, or save the sheet as CSV."
        )
    cells = pa.ipc.open_stream(done.stdout).read_all()
    if b"error" in cells.schema.metadata:
        raise ValueError(cells.schema.metadata[b"error"].decode())
    return cells


def _unzipped_size(content: bytes) -> int:
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        if not any(
            name.endswith(("workbook.xml", "workbook.bin", "content.xml"))
            for name in package.namelist()
        ):
            raise UnreadableFile("The file is a zip archive, not a workbook. Send the file in it.")
        return sum(part.file_size for part in package.infolist())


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
