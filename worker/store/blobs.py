"""Bulk data: named parts, cut into chunks so that no single command stalls Redis.

A blob is one hash, written once. The field `NAME` holds the number of chunks in a part, and
`NAME:0`, `NAME:1`, ... hold the chunks.
"""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from redis.exceptions import OutOfMemoryError

from driftmeans.errors import NotFound, Problem
from driftmeans.worker.store.connection import Connection

Parts = Mapping[str, Iterable[bytes | memoryview]]

CHUNK_BYTES = 2**20
# A blob that no record adopts, because its writer died, goes away by itself.
_STAGING_SECONDS = 60


@dataclass
class StagedBlob:
    id: str
    # Fields written so far, by which the script can tell that Redis has lost none of them.
    written: int = 0
    # The last fields travel with the op that adopts the blob, so a small one costs no round trip.
    tail: dict[Any, bytes] = field(default_factory=dict)

    @property
    def ticket(self) -> dict[str, Any]:
        return {"id": self.id, "written": self.written}


@dataclass(frozen=True)
class StoredPart:
    """One part of a blob, wherever it is kept. Reads raise NotFound once it has been deleted."""

    size: int
    _read: Callable[[int, int], bytes]

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        """The bytes that `[start:stop]` would give. Each call may cost a round trip."""
        start, stop, _ = slice(start, stop).indices(self.size)
        return self._read(start, stop) if start < stop else b""

    def chunks(self) -> Iterator[bytes]:
        return (self.read(start, start + CHUNK_BYTES) for start in range(0, self.size, CHUNK_BYTES))


class Blobs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @contextmanager
    def stage(self, parts: Parts, *, is_upload: bool) -> Iterator[StagedBlob]:
        """Write a blob for a record to adopt within the block; a refusal there discards it."""
        blob = StagedBlob(uuid.uuid4().hex)
        try:
            for batch in _batches(parts):
                if is_upload:
                    self._connection.reserve(sum(map(len, batch.values())))
                if blob.tail:
                    self._write_tail(blob)
                blob.tail = batch
            yield blob
        except (Problem, OutOfMemoryError):
            self.discard(blob)
            raise

    def discard(self, blob: StagedBlob) -> None:
        """Delete a blob, unless a record has adopted it."""
        if blob.written:
            self._connection.run("discard_blob", id=blob.id)

    def open(self, blob_id: str, *parts: str) -> list[Iterator[bytes]]:
        """Each part's chunks. The first of each come in one round trip, the rest on demand."""

        def chunks(part: str, count: bytes, first: bytes) -> Iterator[bytes]:
            yield first
            for index in range(1, int(count)):
                yield from self._fields(blob_id, f"{part}:{index}")

        heads = self._fields(blob_id, *parts, *(f"{part}:0" for part in parts))
        return list(map(chunks, parts, heads, heads[len(parts) :]))

    def part(self, blob_id: str, name: str) -> StoredPart:
        last = int(self._fields(blob_id, name)[0]) - 1
        size = last * CHUNK_BYTES + self._connection.redis.hstrlen(_key(blob_id), f"{name}:{last}")
        return StoredPart(size, partial(self.read_range, blob_id, name))

    def chunks(self, blob_id: str, part: str) -> Iterator[bytes]:
        return self.open(blob_id, part)[0]

    def read(self, blob_id: str, part: str) -> bytes:
        return b"".join(self.chunks(blob_id, part))

    def read_range(self, blob_id: str, part: str, start: int, stop: int) -> bytes:
        """Bytes `start` to `stop` of a part, which must be that long."""
        indices = range(start // CHUNK_BYTES, stop // CHUNK_BYTES + 1)
        span = b"".join(self._fields(blob_id, f"{part}:{index}")[0] for index in indices)
        return span[start % CHUNK_BYTES :][: stop - start]

    def _write_tail(self, blob: StagedBlob) -> None:
        with self._connection.redis.pipeline() as transaction:
            transaction.hset(_key(blob.id), mapping=blob.tail)
            transaction.expire(_key(blob.id), _STAGING_SECONDS)
            transaction.execute()
        blob.written += len(blob.tail)

    def _fields(self, blob_id: str, *names: str) -> list[bytes]:
        values: list[Any] = self._connection.redis.hmget(_key(blob_id), names)
        if None in values:
            raise NotFound("The data was deleted while it was being read.")
        return values


def _key(blob_id: str) -> str:
    return f"dm:blob:{blob_id}"


def _batches(parts: Parts) -> Iterator[dict[str, bytes]]:
    """Group a blob's fields into writes of about one chunk."""
    batch: dict[str, bytes] = {}
    for name, pieces in parts.items():
        for index, chunk in enumerate(_cut(pieces)):
            batch[f"{name}:{index}"] = chunk
            if sum(map(len, batch.values())) >= CHUNK_BYTES:
                yield batch
                batch = {}
        batch[name] = b"%d" % (index + 1)
    yield batch


def _cut(pieces: Iterable[bytes | memoryview]) -> Iterator[bytes]:
    """The same bytes as full chunks, and a last one that is shorter or empty."""
    pending = bytearray()
    for piece in pieces:
        rest = memoryview(piece).cast("B")
        while len(pending) + len(rest) >= CHUNK_BYTES:
            head, rest = rest[: CHUNK_BYTES - len(pending)], rest[CHUNK_BYTES - len(pending) :]
            yield b"".join((pending, head))
            pending.clear()
        pending += rest
    yield bytes(pending)
