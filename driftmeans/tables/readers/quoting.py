"""Rewrite delimited text that polars would split wrongly, so that polars can read all of it.

polars takes every quote for the start or end of a field, and only a line feed for the end of a
row. People also write 5" nails, a space before a quote, and carriage returns alone.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from driftmeans.errors import TooLarge, UnreadableFile
from driftmeans.tables.readers.content import Content

LONGEST_LINE = 2**22
_LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_QUOTE, _RETURN, _FEED = b'"\r\n'
_LIKE_ZLIB = (b"x^", b"x\x01", b"x\xda")  # polars would try to unzip text that starts so.

csv.field_size_limit(LONGEST_LINE)


def lines_of(text: Content) -> Iterator[str]:
    for line in _LINE.finditer(text.data):
        if line.end() - line.start() > LONGEST_LINE:
            raise TooLarge(f"A line is longer than {LONGEST_LINE:,} bytes.")
        yield line[0].decode(errors="replace")


def is_regular(text: Content, offset: int, separator: str) -> bool:
    """Whether polars splits the text from the byte `offset` on as a spreadsheet would."""
    return not (
        text.data[:2] in _LIKE_ZLIB
        or _has_bare_return(text)
        or _has_stray_quote(text, offset, separator)
    )


def made_regular(text: Content, skipped: int, separator: str) -> Content:
    """The rows below the first `skipped` lines, each in its line, with every field in quotes."""
    output = io.StringIO()
    output.write("\n" * skipped)
    writer = csv.writer(output, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    rows = sum(1 for _ in map(writer.writerow, rows_of(text, skipped, separator)))
    regular = output.getvalue()
    if regular.count("\n") > skipped + rows or "\r" in regular:
        # A stray quote would swallow the lines after it, so now all quotes must be in order.
        deque(rows_of(text, skipped, separator, strict=True), maxlen=0)
    return Content(regular.encode())


def rows_of(
    text: Content, skipped: int, separator: str, *, strict: bool = False
) -> Iterator[list[str]]:
    lines = chain(islice(lines_of(text), skipped, None), ["\n"])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    done = 0
    try:
        for row in reader:
            done = reader.line_num
            yield row
    except csv.Error as error:
        raise UnreadableFile(
            f"A quote in line {skipped + done + 1} or after it is never properly closed."
        ) from error


def _has_bare_return(text: Content) -> bool:
    pieces = text.pieces(overlap=1) if b"\r" in text else ()
    return any(((piece[:-1] == _RETURN) & (piece[1:] != _FEED)).any() for piece in pieces)


def _has_stray_quote(text: Content, offset: int, separator: str) -> bool:
    """Quotes open and close by turns. Each must touch the edge of a field, or another quote."""
    if text.data.find(b'"', offset) < 0:
        return False
    is_edge = np.isin(np.arange(256), list(f'{separator}"\r\n'.encode()))
    data, seen = np.frombuffer(text.data, np.uint8), 0
    for piece in text.pieces(offset):
        places = offset + np.flatnonzero(piece == _QUOTE)
        opening, closing = places[seen % 2 :: 2], places[1 - seen % 2 :: 2]
        # At either end of the file, a quote is its own neighbour.
        if not is_edge[data.take(np.concatenate([opening - 1, closing + 1]), mode="clip")].all():
            return True
        offset, seen = offset + len(piece), seen + len(places)
    return seen % 2 == 1
