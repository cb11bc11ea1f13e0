"""Delimited text: work out its dialect and header from the first lines, then read the rest."""

import csv
import re
from itertools import accumulate, islice
from statistics import mode

import polars as pl

from driftmeans.errors import UnreadableFile
from driftmeans.tables.readers.content import Content
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.dialect import Dialect, find_dialect
from driftmeans.tables.readers.fields import Top, read_fields
from driftmeans.tables.readers.header import HEAD_ROWS, find_start
from driftmeans.tables.readers.numerals import NUMERAL
from driftmeans.tables.readers.quoting import lines_of
from driftmeans.tables.readers.sheet import Body, sheet_table
from driftmeans.tables.table import Table

_FEWEST_LINES = 8
_HEAD_BYTES = 2**18
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\s*')  # Excel reads and writes this first line.


def read_delimited(text: Content, reading: Reading) -> Table:
    top = find_top(text, reading)
    return sheet_table(top.header, split_rows(text, top, reading), reading)


def find_top(text: Content, reading: Reading) -> Top:
    head = _head_lines(text)
    _check_is_text(head)
    try:
        return _read_top(text, head, reading)
    except csv.Error as error:
        raise UnreadableFile(f"A quote at the top of the file is never closed: {error}.") from error


def split_rows(text: Content, top: Top, reading: Reading) -> Body:
    body = read_fields(text, top, reading)
    _check_no_extra_numbers(body, top)
    _check_no_aligned_gaps(body, top)
    return body


def _head_lines(text: Content) -> list[str]:
    """The first lines, fewer if they are long. They end outside quotes where that can be told."""
    least = sum(len(line.encode()) for line in islice(lines_of(text), _FEWEST_LINES))
    start = text.data[: max(least + 1, _HEAD_BYTES)]
    lines = start.splitlines(keepends=True)
    whole = lines[:-1] if len(start) < len(text.data) else lines
    head = [line.decode(errors="replace") for line in whole[:HEAD_ROWS]]
    quotes = accumulate(line.count('"') for line in head)
    closed = max((end for end, count in enumerate(quotes, 1) if count % 2 == 0), default=0)
    return head[:closed] if closed > 10 else head


def _check_is_text(head: list[str]) -> None:
    start = "".join(head[:2])[:1000]
    if len(re.findall("[\0\2-\x08]", start)) > 1:
        raise UnreadableFile(
            "The file is in no format that we read. If it is text, name its `encoding`, such as "
            "utf-16-le."
        )


def _read_top(text: Content, head: list[str], reading: Reading) -> Top:
    hint = _SEPARATOR_HINT.fullmatch("".join(head[:1]))
    lines = ["\n", *head[1:]] if hint else head
    dialect = find_dialect(lines, reading.options.delimiter or (hint and hint[1]), reading)
    if dialect.name is None:  # One column. polars still needs a separator, so take an unused one.
        unused = (chr(code) for code in range(31, 13, -1) if bytes([code]) not in text)
        dialect = dialect._replace(separator=next(unused, dialect.separator))
    reading.delimiter = dialect.name
    rows, line_ends = dialect.split(lines)
    reading.check_size(1, max(map(len, rows), default=0))
    header, first = find_start(rows, reading)
    sample = [row for row in rows[first:] if "".join(row).strip()]
    header = header and _fit_header(header, sample, dialect, reading)
    skipped = [0, *line_ends][first]
    return Top(
        dialect=dialect,
        header=header,
        skipped=skipped,
        offset=len("".join(head[:skipped]).encode()),
        sample=sample,
        width=len(header) if header else mode(map(len, sample or [[""]])),
    )


def _fit_header(
    header: list[str], sample: list[list[str]], dialect: Dialect, reading: Reading
) -> list[str]:
    """Allow for the # that numpy.savetxt puts first, and the name that R leaves out."""
    widest = max(map(len, sample), default=len(header))
    if header[0] == "#" and dialect.field and len(header) > widest:
        return header[1:]
    header = [re.sub("^# (?!of )", "", header[0]), *header[1:]]
    if not _is_short(header, sample):
        return header
    if widest > len(header) + 1 or not _starts_with_row_names(sample):
        raise UnreadableFile(
            f"The header has {len(header)} names, but the rows have {widest} fields, and that is "
            "no row name. Add the missing names, or send the right `delimiter`."
        )
    reading.note("row-names", "The header is one name short, so the first column names the rows.")
    return ["", *header]


def _is_short(header: list[str], sample: list[list[str]]) -> bool:
    """Whether the rows hold more than notes or separators past the header's end."""
    extras = [row[len(header) :] for row in sample]
    filled = sum(bool("".join(cells).strip()) for cells in extras)
    return all(extras) and 2 * filled > len(sample)


def _starts_with_row_names(sample: list[list[str]]) -> bool:
    firsts = {row[0] for row in sample}
    return len(firsts) == len(sample) and not any(map(re.compile(r"-?\d+\.\d+").fullmatch, firsts))


def _check_no_extra_numbers(body: Body, top: Top) -> None:
    """Words past the last column are notes. A number there means that the fields have shifted."""
    for cells in body.columns[top.width : top.width + 1]:
        text = cells.cast(pl.String).str.strip_chars()
        if len(rows := text.str.contains(r"^[-+]?[0-9.,]*[0-9]([eE][-+]?[0-9]+)?$").arg_true()):
            raise UnreadableFile(
                f"Row {rows[0] + 1} (line {body.lines[rows[0]]} of the file) has more than the "
                f"table's {top.width} fields. Put quotes around a value that holds the delimiter, "
                "or send `delimiter`."
            )


def _check_no_aligned_gaps(body: Body, top: Top) -> None:
    """Where only spaces part the columns, a short row does not show which value it lacks."""
    if not (top.dialect.field and top.sample):
        return
    last = body.columns[min(top.width, max(map(len, top.sample))) - 1]
    short = body.only(last.is_null().to_numpy())
    is_number = pl.all().cast(pl.String).str.contains(f"^(?:{NUMERAL})$")
    rows = pl.DataFrame(short.columns).select(pl.any_horizontal(is_number)).to_series().arg_true()
    if len(rows):
        raise UnreadableFile(
            f"Line {short.lines[rows[0]]} has fewer than {top.width} fields, and spaces do not "
            "show which is missing. Write NA in the gap."
        )
