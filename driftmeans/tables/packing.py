"""A table as a stream of bytes: a JSON head, the raw numbers, then the rest as Arrow."""

import io
from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel

from driftmeans.tables.schema import Cell, TableSummary
from driftmeans.tables.table import Table

CHUNK_BYTES = 4 * 2**20  # Redis serves nobody else while it copies a value.
_LENGTH_BYTES = 8


class _Head(BaseModel):
    version: Literal[1]
    summary: TableSummary
    numeric: list[str]
    dtype: Literal["<f4", "<f8"]
    order: Literal["C", "F"]
    originals: list[str]
    types: dict[str, str]
    strays: dict[str, Cell]


def pack(table: Table) -> Iterator[bytes]:
    numbers = table.numbers
    head = _Head(
        version=1,
        summary=table.summary,
        numeric=list(table.numeric),
        dtype="<f4" if numbers.dtype == np.float32 else "<f8",
        order="F" if numbers.flags.f_contiguous else "C",
        originals=list(table.originals),
        types=table.types,
        strays=table.strays,
    )
    text = head.model_dump_json(exclude_defaults=True).encode()
    parts = [
        memoryview(len(text).to_bytes(_LENGTH_BYTES, "little") + text),
        numbers.astype(head.dtype, copy=False).ravel(head.order).view(np.uint8).data,
        _as_arrow(table.originals.values()),
    ]
    if sum(map(len, parts)) <= CHUNK_BYTES:
        yield b"".join(parts)
        return
    for part in parts:
        for start in range(0, len(part), CHUNK_BYTES):
            yield bytes(part[start : start + CHUNK_BYTES])


def unpack(chunks: Iterable[bytes]) -> Table:
    """Each chunk is copied straight to its place, so a large matrix is held only once."""
    stream = _Stream(chunks)
    length = int.from_bytes(stream.read(_LENGTH_BYTES), "little")
    head = _Head.model_validate_json(stream.read(length))
    numbers = np.empty((head.summary.rows, len(head.numeric)), head.dtype, order=head.order)
    stream.fill(numbers.ravel(head.order).view(np.uint8).data)
    originals = pl.read_ipc_stream(stream.rest()).get_columns() if head.originals else []
    return Table(
        layout=head.summary.layout,
        numbers=numbers,
        numeric=head.numeric,
        originals=dict(zip(head.originals, originals, strict=True)),
        types=head.types,
        strays=head.strays,
        notices=head.summary.notices,
        known_summary=head.summary,
    )


def _as_arrow(columns: Iterable[pl.Series]) -> memoryview:
    buffer = io.BytesIO()
    if numbered := [cells.alias(str(place)) for place, cells in enumerate(columns)]:
        pl.DataFrame(numbered).write_ipc_stream(buffer)
    return buffer.getbuffer()


class _Stream:
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._unread = memoryview(b"")

    def fill(self, target: memoryview) -> None:
        while target:
            self._unread = self._unread or memoryview(next(self._chunks, b""))
            if not self._unread:
                raise EOFError("the stored table is incomplete")
            size = min(len(target), len(self._unread))
            target[:size] = self._unread[:size]
            target, self._unread = target[size:], self._unread[size:]

    def read(self, size: int) -> bytearray:
        buffer = bytearray(size)
        self.fill(memoryview(buffer))
        return buffer

    def rest(self) -> bytes:
        return b"".join([self._unread, *self._chunks])
