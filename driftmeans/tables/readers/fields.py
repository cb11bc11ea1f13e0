"""Split the rows of delimited text into columns. polars does so at every size."""

import re
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.errors import UnreadableFile
from driftmeans.tables.names import positional_names
from driftmeans.tables.readers.content import Content
from driftmeans.tables.readers.context import Reading, check_expanded
from driftmeans.tables.readers.dialect import Dialect
from driftmeans.tables.readers.footnotes import NOTE_ROWS
from driftmeans.tables.readers.quoting import is_regular, made_regular, rows_of
from driftmeans.tables.readers.sheet import Body, blank_rows
from driftmeans.tables.schema import Mark

_TYPED_ROWS = 20
_INTEGERS = re.compile(r"(?:-?(?:0|[1-9][0-9]*+)\n)+")
_DECIMALS = {
    mark: re.compile(rf"(?:-?[0-9]++(?:[{mark}][0-9]++)?+(?:[eE][-+]?[0-9]++)?+\n)+")
    for mark in ".,"
}
# A fraction whose mark cannot be a thousands separator.
_CLEAR_FRACTION = {
    mark: re.compile(rf"(?m)^-?(0[{mark}]|[0-9]++[{mark}](?![0-9]{{3}}$))[0-9]") for mark in ".,"
}


@dataclass(frozen=True)
class Top:
    """What the first lines of a file showed."""

    dialect: Dialect
    header: list[str] | None
    skipped: int  # Lines above the first row of data.
    offset: int  # The bytes in those lines.
    sample: list[list[str]]  # The first rows of data.
    width: int


def read_fields(text: Content, top: Top, reading: Reading) -> Body:
    text = _regular_text(text, top)
    lines = _count_lines(text) - top.skipped
    width = max([top.width, *map(len, top.sample)])
    check_expanded(8 * lines * width, reading.limits)
    frame = _read_typed(text, top, width, reading)
    if frame is None:
        frame = _read_as_text(text, top, width, lines, reading)
    columns = list(map(_tidy, frame.get_columns()))
    return Body(columns, top.skipped + _line_numbers(frame, lines))


def _regular_text(text: Content, top: Top) -> Content:
    offset, separator = top.offset, top.dialect.separator
    if top.dialect.field:
        body = b"\n" * top.skipped + text.data[offset:].replace(b"\r\n", b"\n")
        lines = pl.Series([body.replace(b"\r", b"\n")]).cast(pl.String).str.split("\n").explode()
        fields = lines.str.extract_all(top.dialect.field).list.join(separator)
        text, offset = Content(fields.str.join("\n").cast(pl.Binary).item()), top.skipped
    regular = is_regular(text, offset, separator)
    return text if regular else made_regular(text, top.skipped, separator)


def _count_lines(text: Content) -> int:
    feeds = sum(int(np.count_nonzero(piece == ord("\n"))) for piece in text.pieces())
    return feeds + (text.data[-1:] not in (b"\n", b""))


def _read_typed(text: Content, top: Top, width: int, reading: Reading) -> pl.DataFrame | None:
    """Let polars parse the plainest numbers as it reads, which is faster and changes no result.

    The first rows suggest the types. If any later cell does not fit them, this returns None.
    """
    columns = list(zip_longest(range(width), *top.sample[:_TYPED_ROWS], fillvalue=""))
    # In aligned columns a null shows that a row is short, so there a marker must not become one.
    markers = () if top.dialect.field else reading.missing_numbers
    gap = next(filter(set().union(*columns).__contains__, markers), "")
    cells = ["".join(f"{c}\n" for c in column[1:] if c not in ("", gap)) for column in columns]
    has_commas = _CLEAR_FRACTION[","].search("".join(cells))
    mark: Mark = reading.options.decimal or ("," if has_commas else ".")
    types = _suggest_types(text, top, cells, mark, reading)
    if set(types) == {pl.String}:
        return None
    frame = _read(text, top, types, gap=gap, decimal_comma=mark == ",")
    if frame is None or (gap and _hides_markers(frame)):
        return None
    reading.shown_marks |= {mark} if pl.Float64 in types else set()
    return frame


def _hides_markers(frame: pl.DataFrame) -> bool:
    """Whether a row of NA could now pass for a blank one, or for a note below the table."""
    last = frame.tail(NOTE_ROWS).select(pl.exclude(pl.String))
    return bool(blank_rows(frame.get_columns()).any() or blank_rows(last.get_columns()).any())


def _suggest_types(
    text: Content, top: Top, cells: list[str], mark: Mark, reading: Reading
) -> list[type[pl.DataType]]:
    """`cells` holds the first values of each column, one to a line."""
    # With a decimal comma, polars would still take 1.234 for a fraction, so no point may occur.
    fractions = mark == "." or text.data.find(b".", top.offset) < 0
    whole = [bool(_INTEGERS.fullmatch(column)) for column in cells]
    # Searching the whole text for leading zeros pays only if enough columns gain from it.
    integers = 10 * sum(whole) > len(cells) and not _has_leading_zeros(text, top)
    names = [*(top.header or ()), *positional_names(len(cells))[len(top.header or ()) :]]

    def suggest(name: str, column: str, is_whole: bool) -> type[pl.DataType]:
        if reading.keeps_spelling(name.strip()):
            return pl.String
        if fractions and _DECIMALS[mark].fullmatch(column) and _CLEAR_FRACTION[mark].search(column):
            return pl.Float64
        return pl.Int64 if integers and is_whole else pl.String

    return list(map(suggest, names, cells, whole))


def _has_leading_zeros(text: Content, top: Top) -> bool:
    """Whether any field starts with a zero and another digit."""
    separator = ord(top.dialect.separator)
    for piece in text.pieces(overlap=2):
        before = piece[:-2]
        starts = (before <= ord('"')) | (before == separator)  # Also line ends and spaces.
        if (starts & (piece[1:-1] == ord("0")) & (piece[2:] - ord("0") < 10)).any():
            return True
    return False


def _read_as_text(
    text: Content, top: Top, width: int, lines: int, reading: Reading
) -> pl.DataFrame:
    frame = _read(text, top, [pl.String] * width)
    if frame is None:  # Some row is longer than the first ones.
        width = max(map(len, rows_of(text, top.skipped, top.dialect.separator)))
        reading.check_size(lines, width)
        frame = _read(text, top, [pl.String] * width)
    if frame is None:
        raise UnreadableFile("The text cannot be split into rows. Send `delimiter` or `encoding`.")
    return frame


def _read(
    text: Content,
    top: Top,
    types: list[type[pl.DataType]],
    *,
    gap: str = "",
    decimal_comma: bool = False,
) -> pl.DataFrame | None:
    schema = dict(zip(positional_names(len(types)), types, strict=True))
    try:
        return pl.read_csv(
            text.open() if text.file else bytes(text.data),
            has_header=False,
            separator=top.dialect.separator,
            skip_lines=top.skipped,
            schema=schema,
            null_values={name: gap for name in schema if gap and schema[name] != pl.String},
            decimal_comma=decimal_comma,
            missing_columns="insert",
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError:
        return None


def _tidy(cells: pl.Series) -> pl.Series:
    """Spaces after a separator belong to no value, and a pair of quotes alone is an empty cell."""
    if cells.dtype != pl.String or not (cells < "!").any():
        return cells
    return cells.str.strip_chars_start(" ").replace("", None)


def _line_numbers(frame: pl.DataFrame, lines: int) -> NDArray[np.intp]:
    """The line that each row starts in. Every line must be part of a row, so that none is lost."""
    if len(frame) == lines:
        return np.arange(1, lines + 1)
    breaks = pl.col(pl.String).str.count_matches("\n", literal=True)
    heights = frame.select(pl.sum_horizontal(breaks, pl.repeat(1, pl.len()))).to_series().to_numpy()
    if heights.sum() != lines:
        raise UnreadableFile(
            f"The file has {lines:,} lines of data, but only {heights.sum():,} could be read. "
            "Check its quotes, or send `delimiter`."
        )
    return np.asarray(heights.cumsum() - heights + 1, np.intp)
