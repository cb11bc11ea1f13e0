"""Delimited text. polars reads large regular files, and the csv module all the others."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.formats.context import Reading
from service.formats.dialect import Dialect, find_dialect
from service.formats.numerals import looks_numeric
from service.formats.sheet import HEAD_ROWS, find_start, sheet_table
from worker.features.names import may_name_an_id
from worker.features.table import Table
from worker.problems import TooLarge, UnreadableFile

Body = tuple[list[pl.Series], NDArray[np.intp]]  # The columns, and the line of each row.

_SMALL_BYTES = 2**15  # Below this, starting polars' reader costs more than it saves.
_LINE_BYTES = 2**22
_BATCH_CELLS = 2**16
_STEP_BYTES = 2**20
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\s*')
_PLAIN = re.compile(r"(-?(0|[1-9][0-9]{0,14})(\.[0-9]*)?([eE][-+]?[0-9]+)?)?")
_CLEAR_POINT = re.compile(r"-?(0\.[0-9]+|[0-9]+\.([0-9]{1,2}|[0-9]{4,}))")

csv.field_size_limit(_LINE_BYTES)


def read_delimited(text: bytes, reading: Reading) -> Table:
    head = _head_lines(text)
    if head and (hint := _SEPARATOR_HINT.fullmatch(head[0])):
        delimiter = reading.options.delimiter or hint[1]
        reading.options = reading.options.model_copy(update={"delimiter": delimiter})
        head[0] = "\n"
    try:
        dialect = find_dialect(head, reading)
        reading.delimiter = dialect.name
        reader = dialect.split(head)
        records = [(row, reader.line_num) for row in reader]
    except csv.Error as error:
        raise UnreadableFile(f"A quote at the top of the file is never closed: {error}.") from error
    rows = [row for row, _ in records]
    reading.check_size(1, max(map(len, rows), default=0))
    header, first = find_start(rows, reading)
    skipped = records[first - 1][1] if first else 0
    sample = [row for row in rows[first:] if any(map(str.strip, row))]
    if header:
        header = _fit_header(header, sample, dialect, reading)
    width = (
        len(header) if header else max(Counter(map(len, sample)).most_common(1), default=(1,))[0]
    )

    if dialect.field:
        text = _separate_with_tabs(text, dialect.field)
    columns, lines = _read_large(text, skipped, header, sample, dialect, reading) or _read_any(
        text, skipped, width, dialect, reading
    )
    _check_extra_fields(columns[width:], lines, width)
    return sheet_table(header, columns, lines, reading)


def _lines(text: bytes) -> Iterator[str]:
    stream = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")
    while line := stream.readline(_LINE_BYTES):
        if len(line) == _LINE_BYTES:
            raise TooLarge(
                f"A line is longer than {_LINE_BYTES:,} characters. With curl, send a file as "
                "--data-binary @FILE: -d strips the line ends."
            )
        yield line


def _head_lines(text: bytes) -> list[str]:
    head, size = [], 0
    for line in islice(_lines(text), HEAD_ROWS):
        head.append(line)
        size += len(line)
        if size > 8 * max(len(line), _SMALL_BYTES):
            break
    if head and len(re.findall("[\0-\x08]", head[0][:1000])) > 1:
        raise UnreadableFile(
            "The file is in no format that we read. If it is text, name its `encoding`, such as "
            "utf-16-le."
        )
    return head


def _fit_header(
    header: list[str], sample: list[list[str]], dialect: Dialect, reading: Reading
) -> list[str]:
    if header[0] == "#" and dialect.field and sample and len(header) > len(sample[0]):
        return header[1:]
    if header[0].startswith("# ") and not re.match("# of ", header[0]):
        header = [header[0][2:], *header[1:]]  # As numpy.savetxt writes it.
    one_longer = [row for row in sample if len(row) == len(header) + 1]
    if len(one_longer) < len(sample) or not any(row[-1].strip() for row in sample):
        return header
    firsts = {row[0] for row in sample}
    if len(firsts) < len(sample) or any(re.fullmatch(r"-?\d+\.\d+", first) for first in firsts):
        raise UnreadableFile(
            f"The header has {len(header)} names, but the rows have {len(header) + 1} fields, and "
            "the first is no row name. Add the missing name, or send the right `delimiter`."
        )
    reading.note("row-names", "The header is one name short, so the first column names the rows.")
    return ["", *header]


def _separate_with_tabs(text: bytes, field: str) -> bytes:
    lines = pl.read_lines(text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")).to_series()
    joined = lines.str.extract_all(field).list.join("\t").str.join("\n")
    return bytes(joined.cast(pl.Binary).item())


def _read_large(
    text: bytes,
    skipped: int,
    header: list[str] | None,
    sample: list[list[str]],
    dialect: Dialect,
    reading: Reading,
) -> Body | None:
    """Returns None for a file that is small, or that polars might not read as csv would."""
    if len(text) < _SMALL_BYTES or not sample:
        return None
    width = max(len(header or ()), *map(len, sample))
    rows = _count(text, b"\n") + (not text.endswith(b"\n")) - skipped
    if b"\r" in text and _count(text, b"\r") != _count(text, b"\r\n"):
        return None
    if b'"' in text and f'{dialect.separator} "'.encode() in text[:_STEP_BYTES]:
        return None
    reading.check_size(rows, width)
    guessed = _guess_types(header, sample, width, reading)
    # The types of the first rows only save time: one cell that does not fit, and all is text.
    for types in (guessed, [pl.String()] * width):
        try:
            frame = pl.read_csv(
                text,
                has_header=False,
                separator=dialect.separator,
                skip_lines=skipped,
                schema={f"column_{place}": dtype for place, dtype in enumerate(types)},
                missing_columns="insert",
            )
        except pl.exceptions.PolarsError:
            continue
        if len(frame) != rows or (dialect.field and frame[:, -1].has_nulls()):
            return None
        return frame.get_columns(), np.arange(rows) + skipped + 1
    return None


def _count(text: bytes, ending: bytes) -> int:
    """Like bytes.count for one or two bytes, but several times as fast, and other threads run."""
    data = np.frombuffer(text, np.uint8)
    total = 0
    for start in range(0, len(data), _STEP_BYTES):
        piece = data[start : start + _STEP_BYTES + len(ending) - 1]
        found = piece == ending[0]
        if len(ending) == 2:
            found = found[:-1] & (piece[1:] == ending[1])
        total += int(np.count_nonzero(found))
    return total


def _guess_types(
    header: list[str] | None, sample: list[list[str]], width: int, reading: Reading
) -> list[pl.DataType]:
    """A number type for each column that needs no thought about its spelling."""
    some = [cell for row in sample[:10] for cell in row[:100]]
    commas = "," in (reading.options.decimal, reading.like and reading.like.decimal) or any(
        "," in cell and looks_numeric(cell.strip()) for cell in some
    )
    points = not commas and (reading.delimiter != ";" or any(map(_CLEAR_POINT.fullmatch, some)))
    keep_text = {
        getattr(reading.options, "id_column", None),
        *(reading.like.text if reading.like else ()),
    }
    types: list[pl.DataType] = []
    for place, cells in enumerate(zip_longest(*sample, [""] * width, fillvalue="")):
        name = header[place].strip() if header and place < len(header) else f"x{place + 1}"
        whole = all(cell.lstrip("-").isdecimal() or not cell for cell in cells)
        if (
            not any(cells)
            or not all(map(_PLAIN.fullmatch, cells))
            or name in keep_text
            or may_name_an_id(name)
            or (whole and place == 0)
        ):
            types.append(pl.String())
        else:
            types.append(pl.Float64() if points else pl.Int64() if whole else pl.String())
    return types


def _read_any(text: bytes, skipped: int, width: int, dialect: Dialect, reading: Reading) -> Body:
    frames: list[list[pl.Series]] = []
    lines: list[int] = []
    records = _records(text, skipped, dialect)
    aligned_width = width if dialect.field else 0
    while batch := list(islice(records, _BATCH_CELLS // width + 1)):
        lines += [line for line, _ in batch]
        rows = [row for _, row in batch]
        width = max(width, *map(len, rows))
        reading.check_size(len(lines), width)
        for line, row in batch if aligned_width else ():
            if (
                len(row) < aligned_width
                and any(map(looks_numeric, row))
                and _fills(rows, aligned_width)
            ):
                raise UnreadableFile(
                    f"Line {line} has {len(row)} fields where {aligned_width} are expected, and "
                    "spaces do not show which is missing. Write NA in the gap."
                )
        frames.append(
            [
                pl.Series([cell or None for cell in cells], dtype=pl.String)
                for cells in zip_longest(*rows)
            ]
        )
    columns = [
        pl.concat(
            [
                frame[place] if place < len(frame) else frame[0].clear(len(frame[0]))
                for frame in frames
            ]
            or [pl.Series(dtype=pl.String)]
        ).alias(str(place))
        for place in range(width)
    ]
    return columns, np.array(lines, np.intp)


def _fills(rows: list[list[str]], width: int) -> bool:
    return any(len(row) >= width for row in rows)


def _records(text: bytes, skipped: int, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line that it starts on."""
    pending: list[str] = []

    def remembered() -> Iterator[str]:
        for line in chain(islice(_lines(text), skipped, None), ["\n"]):
            pending.append(line)
            yield line

    reader = csv.reader(
        remembered(), delimiter=dialect.separator, skipinitialspace=not dialect.field
    )
    line = skipped + 1
    try:
        for row in reader:
            if len(pending) > 1:
                # A stray quote swallows the lines after it, so a row over several must be flawless.
                next(csv.reader(pending, reader.dialect, strict=True))
            if row:
                yield line, row
            line += len(pending)
            pending.clear()
    except csv.Error as error:
        raise UnreadableFile(f"A quote in line {line} is never properly closed.") from error


def _check_extra_fields(extra: list[pl.Series], lines: NDArray[np.intp], width: int) -> None:
    """Words past the last column are notes. A number there means that the fields have slipped."""
    if not extra:
        return
    cells = extra[0].cast(pl.String).str.strip_chars()
    slipped = cells.str.contains(r"^[-+]?[0-9.,]*[0-9]([eE][-+]?[0-9]+)?$").fill_null(False)
    if slipped.any():
        row = int(slipped.to_numpy().argmax())
        raise UnreadableFile(
            f"Row {row + 1} (line {lines[row]} of the file) has more than the {width} fields of the "
            "table. Put quotes around a value that holds the delimiter, or send `delimiter`."
        )
