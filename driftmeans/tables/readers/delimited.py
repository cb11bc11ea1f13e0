"""Delimited text: work out its layout from the first lines, then read the rest."""

import csv
import re
from itertools import islice
from statistics import mode

import polars as pl

from driftmeans.errors import UnreadableFile
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.dialect import Dialect, find_dialect
from driftmeans.tables.readers.fields import Body, Top, read_fields
from driftmeans.tables.readers.sheet import HEAD_ROWS, find_start, sheet_table
from driftmeans.tables.readers.text import Text
from driftmeans.tables.table import Table

_HEAD_CHARACTERS = 2**15
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\s*')  # Excel reads and writes this first line.


def read_delimited(text: Text, reading: Reading) -> Table:
    try:
        top = _read_top(_head_lines(text), reading)
    except csv.Error as error:
        raise UnreadableFile(f"A quote at the top of the file is never closed: {error}.") from error
    body = read_fields(text, top, reading)
    _check_extra_fields(body, top.width)
    return sheet_table(top.header, body.columns, body.lines, reading)


def _head_lines(text: Text) -> list[str]:
    head, size = [], 0
    for line in islice(text.lines(), HEAD_ROWS):
        head.append(line)
        size += len(line)
        if size > 8 * max(len(line), _HEAD_CHARACTERS):
            break
    if len(re.findall("[\0-\x08]", "".join(head[:2])[:1000])) > 1:
        raise UnreadableFile(
            "The file is in no format that we read. If it is text, name its `encoding`, such as "
            "utf-16-le."
        )
    return head


def _read_top(head: list[str], reading: Reading) -> Top:
    delimiter = reading.options.delimiter
    if head and (hint := _SEPARATOR_HINT.fullmatch(head[0])):
        delimiter, head = delimiter or hint[1], ["\n", *head[1:]]
    dialect = find_dialect(head, delimiter, reading)
    reading.delimiter = dialect.name
    records = list(dialect.split(head))
    rows = [row for row, _ in records]
    reading.check_size(1, max(map(len, rows), default=0))
    header, first = find_start(rows, reading)
    sample = [row for row in rows[first:] if any(map(str.strip, row))]
    if header:
        header = _fit_header(header, sample, dialect, reading)
    width = len(header) if header else mode(map(len, sample or [[""]]))
    return Top(dialect, header, records[first - 1][1] if first else 0, sample, width)


def _fit_header(
    header: list[str], sample: list[list[str]], dialect: Dialect, reading: Reading
) -> list[str]:
    """Allow for the # that numpy.savetxt puts first, and the name that R leaves out."""
    if header[0] == "#" and dialect.field and sample and len(header) > len(sample[0]):
        return header[1:]
    header = [re.sub("^# (?!of )", "", header[0]), *header[1:]]
    overhangs = [row[len(header) :] for row in sample]
    if not all(overhangs) or 2 * sum(bool("".join(cells).strip()) for cells in overhangs) <= len(
        sample
    ):
        return header  # At most notes or separators lie past its end.
    width, firsts = max(map(len, sample)), {row[0] for row in sample}
    fractions = any(re.fullmatch(r"-?\d+\.\d+", first) for first in firsts)
    if width > len(header) + 1 or len(firsts) < len(sample) or fractions:
        raise UnreadableFile(
            f"The header has {len(header)} names, but the rows have {width} fields, and that is no "
            "row name. Add the missing names, or send the right `delimiter`."
        )
    reading.note("row-names", "The header is one name short, so the first column names the rows.")
    return ["", *header]


def _check_extra_fields(body: Body, width: int) -> None:
    """Words past the last column are notes. A number there means that the fields have slipped."""
    if len(body.columns) <= width:
        return
    cells = body.columns[width].cast(pl.String).str.strip_chars()
    slipped = cells.str.contains(r"^[-+]?[0-9.,]*[0-9]([eE][-+]?[0-9]+)?$").fill_null(False)
    if slipped.any():
        row = int(slipped.to_numpy().argmax())
        raise UnreadableFile(
            f"Row {row + 1} (line {body.lines[row]} of the file) has more than the table's {width} "
            "fields. Put quotes around a value that holds the delimiter, or send `delimiter`."
        )
