"""Split the rows of delimited text into columns: polars if it is large and regular, else csv."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.errors import UnreadableFile
from driftmeans.tables.names import may_name_an_id
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.dialect import Dialect
from driftmeans.tables.readers.numerals import looks_numeric
from driftmeans.tables.readers.sheet import blank_rows
from driftmeans.tables.readers.text import LONGEST_LINE, Text

if TYPE_CHECKING:
    from _csv import Reader

_SMALL_BYTES = 2**15  # Below this, starting polars' reader costs more than it saves.
_BATCH_CELLS = 2**16
_PLAIN = re.compile(r"(-?(0|[1-9][0-9]{0,14})(\.[0-9]*)?([eE][-+]?[0-9]+)?)?")
_CLEAR_POINT = re.compile(r"-?(0\.[0-9]+|[0-9]+\.([0-9]{1,2}|[0-9]{4,}))")
_SWAP_MARKS = bytes.maketrans(b".,", b",.")

csv.field_size_limit(LONGEST_LINE)


@dataclass(frozen=True)
class Top:
    """What the first lines of a file showed."""

    dialect: Dialect
    header: list[str] | None
    skipped: int  # Lines above the first row of data.
    sample: list[list[str]]  # The first rows of data.
    width: int


class Body(NamedTuple):
    columns: list[pl.Series]
    lines: NDArray[np.intp]  # Where each row starts in the file.


def read_fields(text: Text, top: Top, reading: Reading) -> Body:
    if top.dialect.field:
        text = _separate_with_tabs(text, top.dialect.field)
    large = len(text.content) > _SMALL_BYTES and top.sample
    return (large and _read_regular(text, top, reading)) or _read_any(text, top, reading)


def _separate_with_tabs(text: Text, field: str) -> Text:
    content = bytes(text.content).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    lines = pl.read_lines(content).to_series().str.extract_all(field).list.join("\t")
    return Text.of(lines.str.join("\n").cast(pl.Binary).item())


def _read_regular(text: Text, top: Top, reading: Reading) -> Body | None:
    """Returns None unless each line is one row, with no quote that polars would misplace."""
    lines = text.count_lines()
    if lines is None or ('"' in text and f'{top.dialect.separator} "' in text):
        return None
    rows, width = lines - top.skipped, max(top.width, *map(len, top.sample))
    reading.check_size(rows, width)
    columns = _read_typed(text, top, width, reading) or _read_as(text, top, [pl.String()] * width)
    if not columns or len(columns[0]) != rows:
        return None
    if top.dialect.field and (columns[top.width - 1].is_null() & columns[0].is_not_null()).any():
        return None
    return Body(columns, np.arange(rows) + top.skipped + 1)


def _read_typed(text: Text, top: Top, width: int, reading: Reading) -> list[pl.Series] | None:
    """Parse the plainest numbers while reading. One cell that does not fit, and it returns None."""
    some = [cell.strip() for row in top.sample[:10] for cell in row[:100]]
    commas = [cell.replace(",", ".") for cell in some if "," in cell and looks_numeric(cell)]
    mark = reading.options.decimal
    if mark is None and any(map(_CLEAR_POINT.fullmatch, commas or some)):
        mark = "," if commas else "."
    if mark == ",":
        # polars' own decimal_comma would take 1.234 for a fraction, so the marks change places.
        text = Text.of(bytes(text.content).translate(_SWAP_MARKS))
        dialect = top.dialect._replace(separator=_swap(top.dialect.separator))
        top = replace(top, dialect=dialect, sample=[list(map(_swap, row)) for row in top.sample])
    gap = next((word for word in reading.missing_numbers if word in some), "NA")
    gap = gap if gap in reading.missing_numbers and gap == _swap(gap) else ""
    types = _guess_types(top, width, gap, reading, fractions=mark is not None)
    columns = _read_as(text, top, types, gap)
    if columns is None or (gap and blank_rows(columns).any() and gap in text):
        return None  # A row of NA would pass for a blank one.
    reading.decimal = mark
    if mark == ",":
        return [
            c.str.replace_many([*".,"], [*",."]) if c.dtype == pl.String else c for c in columns
        ]
    return columns


def _swap(cell: str) -> str:
    return cell.encode().translate(_SWAP_MARKS).decode()


def _guess_types(
    top: Top, width: int, gap: str, reading: Reading, *, fractions: bool
) -> list[pl.DataType]:
    """A number type for each column whose spelling does not matter."""
    spelled = {
        reading.id_column,
        *(reading.training_layout.text if reading.training_layout else ()),
    }
    names = [name.strip() for name in top.header or ()]
    names += [f"x{place + 1}" for place in range(len(names), width)]
    types: list[pl.DataType] = []
    for name, *column in zip_longest(names, *top.sample, fillvalue=""):
        cells = set(column) - {"", gap}
        whole = all(cell.lstrip("-").isdecimal() for cell in cells)
        is_id = name in spelled or may_name_an_id(name) or (whole and not types)
        if is_id or not cells or not all(map(_PLAIN.fullmatch, cells)):
            types.append(pl.String())
        else:
            types.append(pl.Float64() if fractions else pl.Int64() if whole else pl.String())
    return types


def _read_as(
    text: Text, top: Top, types: list[pl.DataType], gap: str = ""
) -> list[pl.Series] | None:
    schema = {f"column_{place}": dtype for place, dtype in enumerate(types)}
    if not isinstance(text.source, bytes):
        text.source.seek(0)
    try:
        return pl.read_csv(
            text.source,
            has_header=False,
            separator=top.dialect.separator,
            skip_lines=top.skipped,
            schema=schema,
            null_values={name: gap for name in schema if gap and schema[name] != pl.String},
            missing_columns="insert",
            glob=False,
        ).get_columns()
    except pl.exceptions.PolarsError:
        return None


def _read_any(text: Text, top: Top, reading: Reading) -> Body:
    columns: list[pl.Series] = []
    lines: list[int] = []
    records = _records(text, top)
    width = top.width
    while batch := list(islice(records, _BATCH_CELLS // width + 1)):
        starts, rows = zip(*batch, strict=True)
        width = max(width, *map(len, rows))
        reading.check_size(len(lines) + len(rows), width)
        for place, (_, *cells) in enumerate(zip_longest(range(width), *rows)):
            values = [cell or None for cell in cells] if "" in cells else cells
            part = pl.Series(str(place), values, dtype=pl.String)
            if place < len(columns):
                columns[place].append(part)
            else:
                columns.append(part.clear(len(lines)).append(part) if lines else part)
        lines += starts
    return Body(columns, np.array(lines, np.intp))


def _records(text: Text, top: Top) -> Iterator[tuple[int, list[str]]]:
    """Each row that has fields, with the line that it starts on."""

    def parse(*, strict: bool) -> "Reader":
        lines = chain(islice(text.lines(), top.skipped, None), ["\n"])
        separator = top.dialect.separator
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    reader, checked, done = parse(strict=False), False, 0
    fewest = min(top.width, max(map(len, top.sample), default=0)) if top.dialect.field else 0
    try:
        for row in reader:
            line = top.skipped + done + 1
            if reader.line_num > done + 1 and not checked:
                # A stray quote swallows the lines after it, so now all quotes must be in order.
                deque(parse(strict=True), maxlen=0)
                checked = True
            if len(row) < fewest and any(map(looks_numeric, row)):
                raise UnreadableFile(
                    f"Line {line} has {len(row)} fields where {top.width} are expected, and spaces "
                    "do not show which is missing. Write NA in the gap."
                )
            if row:
                yield line, row
            done = reader.line_num
    except csv.Error as error:
        raise UnreadableFile(
            f"A quote in line {top.skipped + done + 1} or after it is never properly closed."
        ) from error
