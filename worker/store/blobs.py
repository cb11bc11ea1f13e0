"""Bulk data: named parts, cut into chunks so that no single command stalls Redis.

A blob is one hash, written once. The field `NAME` holds the number of chunks in a part, and
`NAME:0`, `NAME:1`, ... hold the chunks.
"""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from redis.exceptions import OutOfMemoryError

from worker.problems import NotFound, Problem
from worker.store.connection import Connection

Chunk = bytes | memoryview
Parts = Mapping[str, Iterable[Chunk]]

CHUNK_BYTES = 2**20
# A blob that no record adopts, because its writer died, goes away by itself.
_STAGING_SECONDS = 60


@dataclass
class StagedBlob:
    id: str
    # Lets the adopting record tell that nothing was lost to a restart of Redis on the way.
    fields: int = 0


class Blobs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @contextmanager
    def stage(self, parts: Parts, *, is_upload: bool) -> Iterator[StagedBlob]:
        """Write a blob for a record to adopt within the block; a refusal there discards it."""
        blob = StagedBlob(uuid.uuid4().hex)
        try:
            for batch, size in _batches(parts):
                if is_upload:
                    self._connection.reserve(size)
                with self._connection.redis.pipeline() as transaction:
                    transaction.hset(_key(blob.id), mapping=batch)
                    transaction.expire(_key(blob.id), _STAGING_SECONDS)
                    transaction.execute()
                blob.fields += len(batch)
            yield blob
        except (Problem, OutOfMemoryError):
            self.discard(blob)
            raise

    def discard(self, blob: StagedBlob) -> None:
        """Delete a blob, unless a record has adopted it."""
        self._connection.run("discard_blob", id=blob.id)

    def chunks(self, blob_id: str, part: str) -> Iterator[bytes]:
        count, first = self._fields(blob_id, part, f"{part}:0")
        yield first
        for index in range(1, int(count)):
            yield from self._fields(blob_id, f"{part}:{index}")

    def read(self, blob_id: str, part: str) -> bytes:
        return b"".join(self.chunks(blob_id, part))

    def read_range(self, blob_id: str, part: str, start: int, stop: int) -> bytes:
        """Bytes `start` to `stop` of a part, which must be that long."""
        indices = range(start // CHUNK_BYTES, stop // CHUNK_BYTES + 1)
        span = b"".join(self._fields(blob_id, f"{part}:{index}")[0] for index in indices)
        return span[start % CHUNK_BYTES :][: stop - start]

    def _fields(self, blob_id: str, *names: str) -> list[bytes]:
        values: list[Any] = self._connection.redis.hmget(_key(blob_id), names)
        if None in values:
            raise NotFound("The data was deleted while it was being read.")
        return values


def _key(blob_id: str) -> str:
    return f"dm:blob:{blob_id}"


def _batches(parts: Parts) -> Iterator[tuple[dict[Any, Chunk], int]]:
    """Group a blob's fields into writes of about one chunk, so a small blob takes one."""
    batch: dict[Any, Chunk] = {}
    size = 0
    for name, pieces in parts.items():
        count = 0
        for count, chunk in enumerate(_cut(pieces), start=1):
            batch[f"{name}:{count - 1}"] = chunk
            size += len(chunk)
            if size >= CHUNK_BYTES:
                yield batch, size
                batch, size = {}, 0
        batch[name] = b"%d" % count
    yield batch, size


def _cut(pieces: Iterable[Chunk]) -> Iterator[Chunk]:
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
