"""A source's first rows, its chunks, and the whole of one that fits in memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from driftmeans.errors import InvalidData
from driftmeans.kernels.control import Control
from driftmeans.limits import Limits
from driftmeans.options import Options
from driftmeans.sources.batches import Batch, join
from driftmeans.sources.chunks import Chunk
from driftmeans.sources.files import File, Listing
from driftmeans.sources.prefixes import Access
from driftmeans.sources.reader import Columns, Reader
from driftmeans.streaming.memory import Memory
from driftmeans.streaming.runners import Runner
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Table

_HEAD_ROWS = 10_000


@dataclass(frozen=True)
class OpenSource:
    files: list[File]
    reader: Reader
    head: Batch  # The first rows.
    # These three are estimates from the first file until the source has been split.
    rows: int
    row_bytes: float
    buffer_bytes: int
    chunks: list[Chunk]

    def split(self, runner: Runner, check: Callable[[], None]) -> Self:
        chunks: list[Chunk] = []
        runner.run(partial(_split, self.reader), self.files, chunks.extend, check=check)
        rows = sum(chunk.rows for chunk in chunks)
        row_bytes = max(self.row_bytes, sum(chunk.size for chunk in chunks) / rows)
        buffers = max(chunk.buffer_bytes for chunk in chunks)
        return replace(self, chunks=chunks, rows=rows, row_bytes=row_bytes, buffer_bytes=buffers)

    def load(self, runner: Runner, check: Callable[[], None]) -> Table:
        """All the rows of a source that has been split."""
        batches: list[Batch] = []
        runner.run(partial(_read, self.reader), self.chunks, batches.extend, check=check)
        return join(batches).table().described()

    @property
    def longest_chunk(self) -> int:
        return max(chunk.rows for chunk in self.chunks)


def open_source(
    listing: Listing,
    access: Access,
    options: Options,
    limits: Limits,
    memory: Memory,
    layout: Layout | None = None,
) -> OpenSource:
    """Read the first rows. The right to each file is checked anew, since it may be withdrawn."""
    memory.choose_allocator()
    files = [File(file, access.prefix_of_target(file.target).connection) for file in listing.files]
    options = options.model_copy(update=listing.reading.model_dump())
    reader = Reader(options, memory.limits(limits), memory.batch_bytes, layout=layout)
    for file in files:
        chunks = reader.split(file, quickly=True)
        for chunk in chunks[:1]:
            with reader.open(chunk) as batches:
                first = next(batches, None)
                if first is None:
                    continue
                first.reading.check_size(1, len(first.columns))
            rows = sum(chunk.rows for chunk in chunks) * listing.size / file.listed.size
            return OpenSource(
                files=files,
                reader=replace(reader, columns=Columns.of(first, file.listed.url)),
                head=first.take(np.arange(min(first.rows, _HEAD_ROWS))),
                rows=math.ceil(rows),
                row_bytes=first.row_bytes,
                buffer_bytes=chunk.buffer_bytes,
                chunks=[],
            )
    raise InvalidData("The source is empty: none of its files has a row.")


def _split(reader: Reader, file: File, control: Control) -> list[Chunk]:
    return reader.split(file)


def _read(reader: Reader, chunk: Chunk, control: Control) -> list[Batch]:
    found = []
    with reader.open(chunk) as batches:
        for batch in batches:
            control.check()
            found.append(batch)
    return found
