"""A table as stored bytes, which can be read back whole or a few rows at a time.

Version 2 is the length of the head in 8 bytes, the head as JSON, and then the row groups. A group
is its rows of `Table.numbers` as raw floats, followed by its rows of `Table.originals` as an Arrow
stream. The head lists the size of each group, so any group can be read alone.

Version 1 has the same head without the list, then all the numbers, then one Arrow stream.
"""

import io
import mmap
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from tempfile import TemporaryFile
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from pydantic import BaseModel

from driftmeans.limits import MIB
from driftmeans.tables.schema import Cell, Layout, TableSummary
from driftmeans.tables.table import CELL_BYTES, EXACT_INTEGERS, Floats, Table

# Gives bytes `start` to `stop`, or fewer if they end sooner.
ReadRange = Callable[[int, int], bytes]

_LENGTH_BYTES = 8
_GROUP_BYTES = 2 * MIB
# Whoever reads a group pays for each of its columns, so a wide table has larger groups.
_COLUMN_BYTES = 4096
_LARGEST_GROUP_BYTES = 32 * MIB


class _Group(NamedTuple):
    rows: int
    arrow_bytes: int


class _Head(BaseModel):
    version: Literal[1, 2]
    summary: TableSummary
    numeric: list[str]
    dtype: Literal["<f4", "<f8"]
    order: Literal["C", "F"]
    originals: list[str]
    types: dict[str, str]
    strays: dict[str, Cell]
    groups: list[_Group] = []
    longest_text: int = 0


class TextSize(NamedTuple):
    longest: int  # In characters.
    total: int  # In bytes, at most.


def pack(table: Table) -> Iterator[bytes]:
    numbers = table.numbers
    originals = pl.DataFrame([c.alias(str(i)) for i, c in enumerate(table.originals.values())])
    groups = _cut_into_groups(table, originals)
    # The head needs every size. Writing a group twice is cheaper than holding them all.
    first = _as_arrow(originals[groups[0]])
    sizes = [len(first), *(len(_as_arrow(originals[rows])) for rows in groups[1:])]
    head = _Head(
        version=2,
        summary=table.summary,
        numeric=list(table.numeric),
        dtype="<f4" if numbers.dtype == np.float32 else "<f8",
        order="F" if numbers.flags.f_contiguous else "C",
        originals=list(table.originals),
        types=table.types,
        strays=table.strays,
        groups=[_Group(g.stop - g.start, size) for g, size in zip(groups, sizes, strict=True)],
        longest_text=longest_text(originals),
    )
    head.types = _column_types(head, (numbers[rows] for rows in groups))
    yield _head_bytes(head)
    for rows in groups:
        yield numbers[rows].astype(head.dtype, copy=False).tobytes(head.order)
        yield _as_arrow(originals[rows]) if rows.start else first


def pack_column(name: str, pieces: Callable[[], Iterable[pl.Series]]) -> Iterator[bytes]:
    """Like `pack`, for one column that is too long to hold. Its pieces are gone through twice."""

    def groups() -> Iterator[tuple[int, bytes]]:
        for cells in pieces():
            size = cells.estimated_size() + CELL_BYTES * len(cells)
            for part in cells.to_frame("0").iter_slices(int(len(cells) * _GROUP_BYTES // size) + 1):
                yield len(part), _as_arrow(part)

    sizes = [_Group(rows, len(content)) for rows, content in groups()]
    rows, layout = sum(group.rows for group in sizes), Layout(names=[name])
    head = _Head(
        version=2,
        summary=TableSummary(rows=rows, columns=[], layout=layout, notices=[]),
        numeric=[],
        dtype="<f8",
        order="C",
        originals=[name],
        types={},
        strays={},
        groups=sizes,
    )
    yield _head_bytes(head)
    yield from (content for _, content in groups())


def _head_bytes(head: _Head) -> bytes:
    text = head.model_dump_json(exclude_defaults=True).encode()
    return len(text).to_bytes(_LENGTH_BYTES, "little") + text


def unpack(chunks: Iterable[bytes]) -> Table:
    return open_table(_read_in_order(chunks)).load()


def open_table(read: ReadRange) -> "StoredTable":
    start = _LENGTH_BYTES + int.from_bytes(_read_exactly(read, 0, _LENGTH_BYTES), "little")
    head = _Head.model_validate_json(_read_exactly(read, _LENGTH_BYTES, start))
    return (StoredTable if head.version == 2 else _Version1Table)(read, head, start)


class StoredTable:
    """Holds nothing but the head. Each of its batches is a Table of consecutive rows."""

    def __init__(self, read: ReadRange, head: _Head, start: int) -> None:
        self.summary = head.summary
        self._read, self._head, self._start = read, head, start
        self._row_bytes = len(head.numeric) * np.dtype(head.dtype).itemsize

    @property
    def text_size(self) -> TextSize:
        return TextSize(self._head.longest_text, sum(g.arrow_bytes for g in self._head.groups))

    def batches(self, rows: range | None = None) -> Iterator[Table]:
        rows = range(self.summary.rows) if rows is None else rows
        first, start = 0, self._start
        for group in self._head.groups:
            stop = start + group.rows * self._row_bytes + group.arrow_bytes
            wanted = slice(max(rows.start - first, 0), min(rows.stop - first, group.rows))
            if wanted.start < wanted.stop:
                yield self._read_group(group, start, stop, wanted)
            first, start = first + group.rows, stop

    def load(self) -> Table:
        """Each group goes straight to its place, so the table is held only once."""
        numbers, first = self._empty_numbers(self.summary.rows), 0
        pieces = []
        for batch in self.batches():
            numbers[first : first + batch.rows] = batch.numbers
            first += batch.rows
            pieces.append(batch.originals.values())
        columns = [pl.concat(column, rechunk=False) for column in zip(*pieces, strict=True)]
        return self._table(numbers, columns, self._head.types)

    def _read_group(self, group: _Group, start: int, stop: int, wanted: slice) -> Table:
        head, content = self._head, _read_exactly(self._read, start, stop)
        numbers = np.frombuffer(content, head.dtype, group.rows * len(head.numeric))
        numbers = numbers.reshape(group.rows, len(head.numeric), order=head.order)
        columns = []
        if head.originals:
            columns = pl.read_ipc_stream(content[numbers.nbytes :])[wanted].get_columns()
        return self._table(numbers[wanted], columns, head.types)

    def _empty_numbers(self, rows: int) -> Floats:
        return np.empty((rows, len(self._head.numeric)), self._head.dtype, order=self._head.order)

    def _table(self, numbers: Floats, columns: list[pl.Series], types: dict[str, str]) -> Table:
        return Table(
            layout=self.summary.layout,
            numbers=numbers,
            numeric=self._head.numeric,
            originals=dict(zip(self._head.originals, columns, strict=True)),
            types=types,
            strays=self._head.strays,
            notices=self.summary.notices,
            known_summary=self.summary,
        )


class _Version1Table(StoredTable):
    """Its Arrow stream cannot be read in parts, so that is copied to a file and mapped."""

    _mapping: mmap.mmap | None = None

    @property
    def text_size(self) -> TextSize:
        if not self._head.originals:
            return TextSize(0, 0)
        longest = max(longest_text(self._read_originals(rows)) for rows in self._ranges())
        return TextSize(longest, self._arrow.get_total_buffer_size())

    @cached_property
    def _types(self) -> dict[str, str]:
        return _column_types(self._head, map(self._read_numbers, self._ranges()))

    def batches(self, rows: range | None = None) -> Iterator[Table]:
        for part in self._ranges(rows):
            columns = self._read_originals(part).get_columns()
            yield self._table(self._read_numbers(part), columns, self._types)

    def load(self) -> Table:
        rows = range(self.summary.rows)
        numbers = self._read_numbers(rows)
        return self._table(numbers, self._read_originals(rows).get_columns(), self._head.types)

    def _ranges(self, rows: range | None = None) -> Iterator[range]:
        rows = range(self.summary.rows) if rows is None else rows
        row_bytes = self._row_bytes
        if self._head.originals:
            row_bytes += self._arrow.get_total_buffer_size() // self.summary.rows
        # Larger than a row group, since each column takes a read of its own.
        step = max(1, 4 * _group_bytes(len(self.summary.columns)) // row_bytes)
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def _read_numbers(self, rows: range) -> Floats:
        numbers = self._empty_numbers(len(rows))
        if self._head.order == "C":
            self._fill(numbers.reshape(-1), rows.start * len(self._head.numeric))
        else:
            for position, column in enumerate(numbers.T):
                self._fill(column, position * self.summary.rows + rows.start)
        return numbers

    def _fill(self, values: Floats, first_value: int) -> None:
        target, start = values.view(np.uint8), self._start + first_value * values.itemsize
        for offset in range(0, len(target), _GROUP_BYTES):
            piece = target[offset : offset + _GROUP_BYTES]
            piece.data[:] = _read_exactly(self._read, start + offset, start + offset + len(piece))

    def _read_originals(self, rows: range) -> pl.DataFrame:
        if not self._head.originals:
            return pl.DataFrame()
        arrow = self._arrow.slice(rows.start, len(rows))
        if self._mapping:
            # The pages of earlier rows leave this process. The file still has them.
            self._mapping.madvise(mmap.MADV_DONTNEED)
        return pl.DataFrame(pl.from_arrow(arrow, rechunk=False))

    @cached_property
    def _arrow(self) -> pa.Table:
        start = self._start + self.summary.rows * self._row_bytes
        piece = self._read(start, start + _GROUP_BYTES)
        if len(piece) < _GROUP_BYTES:
            return pa.ipc.open_stream(piece).read_all()
        with TemporaryFile() as file:
            while piece:
                start += file.write(piece)
                piece = self._read(start, start + _GROUP_BYTES)
            file.flush()
            self._mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return pa.ipc.open_stream(pa.py_buffer(self._mapping)).read_all()


def _group_bytes(columns: int) -> int:
    return min(max(_GROUP_BYTES, columns * _COLUMN_BYTES), _LARGEST_GROUP_BYTES)


def _cut_into_groups(table: Table, originals: pl.DataFrame) -> list[slice]:
    """Slices of about equal bytes, however unevenly the text is spread over the rows."""
    group_bytes = _group_bytes(len(table.names))
    row_bytes = len(table.numeric) * table.numbers.itemsize + CELL_BYTES * originals.width
    step = max(1, group_bytes // row_bytes)
    starts = []
    for start in range(0, table.rows, step):
        starts.append(start)
        block = originals[start : start + step]
        if lengths := [c.str.len_bytes().fill_null(0) for c in block if c.dtype == pl.String]:
            sizes = sum((column.to_numpy() for column in lengths), np.zeros(len(block), np.int64))
            group_of_row = np.cumsum(sizes) // group_bytes
            starts += (start + 1 + np.flatnonzero(np.diff(group_of_row))).tolist()
    return [slice(start, stop) for start, stop in pairwise([*starts, table.rows])]


def _as_arrow(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    if frame.width:
        # In the newer layout, a slice of text may bring along the text of the whole column.
        frame.write_ipc_stream(buffer, compat_level=pl.CompatLevel.oldest())
    return buffer.getvalue()


def longest_text(frame: pl.DataFrame) -> int:
    lengths = (cells.str.len_chars().max() for cells in frame if cells.dtype == pl.String)
    return max((length for length in lengths if isinstance(length, int)), default=0)


def _column_types(head: _Head, blocks: Iterable[Floats]) -> dict[str, str]:
    """Settle each numeric column's type from all its rows, so that all batches agree on it."""
    untyped = [name for name in head.numeric if name not in head.types]
    is_whole = np.array([name not in head.types for name in head.numeric], np.bool_)
    for block in blocks:
        # Most columns show a fraction at once.
        for part in (block[:100], block[100:]):
            values = part[:, is_whole]
            is_inexact = (np.abs(values) >= EXACT_INTEGERS) | (np.floor(values) < values)
            is_whole[is_whole] = ~is_inexact.any(axis=0)
        if not is_whole.any():
            break
    fraction = "Float32" if head.summary.layout.is_matrix and head.dtype == "<f4" else "Float64"
    whole = {name: "Int64" for name, flag in zip(head.numeric, is_whole, strict=True) if flag}
    return head.types | dict.fromkeys(untyped, fraction) | whole


def _read_exactly(read: ReadRange, start: int, stop: int) -> bytes:
    content = read(start, stop)
    if len(content) < stop - start:
        raise EOFError("the stored table is incomplete")
    return content


def _read_in_order(chunks: Iterable[bytes]) -> ReadRange:
    """For a caller each of whose ranges starts where the one before it stopped."""
    remaining, unread = iter(chunks), memoryview(b"")

    def read(start: int, stop: int) -> bytes:
        nonlocal unread
        pieces, wanted = [], stop - start
        while wanted:
            if not unread:
                if (chunk := next(remaining, None)) is None:
                    break
                unread = memoryview(chunk)
            pieces.append(unread[:wanted])
            unread, wanted = unread[wanted:], wanted - len(pieces[-1])
        return b"".join(pieces)

    return read
