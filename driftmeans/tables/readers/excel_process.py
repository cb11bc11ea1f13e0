"""Reads one sheet of the workbook on stdin and writes it to stdout, as a program of its own.

The Rust reader fills a rectangle between a sheet's farthest cells, and aborts its process if it
cannot. Two cells are enough for that, so it runs apart from the service, under a cap on memory.
"""

import json
import resource
import sys
from contextlib import suppress
from typing import Literal

if __name__ == "__main__":
    sys.modules["numpy"] = None  # type: ignore[assignment]  # pyarrow starts faster without it.

import fastexcel
import pyarrow as pa


def load(
    workbook: fastexcel.ExcelReader, name: str, dtype: Literal["string", "float", "boolean"]
) -> list[pa.Array]:
    sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
    return list(sheet.to_arrow().columns)


def filled(columns: list[pa.Array]) -> int:
    return sum(len(column) - column.null_count for column in columns)


def read_sheet(content: bytes, wanted: str | None) -> pa.Table:
    """Each column three times: as text, as floats and as booleans.

    As text, numbers are cut to nine decimals. As floats, text that looks like a number cannot be
    told from one. Only true numbers and truth values load as booleans.
    """
    workbook = fastexcel.read_excel(content)
    names = workbook.sheet_names
    sheets = (
        (name, load(workbook, name, "string"), load(workbook, name, "float"))
        for name in ([wanted] if wanted and wanted in names else names)
    )
    # A sheet with no number on it is prose, however long.
    name, text, numbers = max(sheets, key=lambda sheet: (filled(sheet[2]) > 0, filled(sheet[1])))
    columns = text + numbers + load(workbook, name, "boolean")
    found = {"sheet": name, "sheets": json.dumps(names)}
    return pa.table(columns, list(map(str, range(len(columns)))), metadata=found)


def main() -> None:
    memory, seconds, wanted = json.loads(sys.stdin.buffer.readline())
    for kind, most in (
        (resource.RLIMIT_DATA, memory),
        (resource.RLIMIT_CPU, seconds),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError):  # A lower cap is in force already.
            resource.setrlimit(kind, (most, most))
    try:
        table = read_sheet(sys.stdin.buffer.read(), wanted)
    except BaseException as error:  # A panic is no Exception.
        table = pa.table({}, metadata={"error": str(error)})
    with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as stream:
        stream.write(table)


if __name__ == "__main__":
    main()
