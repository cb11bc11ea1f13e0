"""Bulk data. A blob has named parts, is written once, and belongs to one record.

A blob is one hash in Redis. For a part that Redis holds, the field `NAME` is the number of its
chunks, and `NAME:0`, `NAME:1`, ... are the chunks, so that no single command stalls Redis. For a
part in the file storage, `NAME` is `file:SIZE`, and the field `folder` says where it is.
"""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from redis import RedisError

from driftmeans.errors import DataLost, NotFound, Problem, StoreFull, Unavailable
from driftmeans.limits import MIB
from driftmeans.worker.store.chunking import Pieces, cut, is_longer
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.folders import STAGING_SECONDS, Folders
from driftmeans.worker.store.space import Space

Parts = Mapping[str, Pieces]

CHUNK_BYTES = MIB
_CHUNKS_AT_ONCE = 4
_IN_FILES = b"file:"
_WHOLE = 2**62

# With a file storage, Redis holds a part only up to these sizes. A tiny table stays, since files
# would cost its job several syncs. The default is for documents, such as the report.
_REDIS_BYTES = {"table": 64 * 2**10, "labels": MIB, "distances": MIB, "ids": MIB}
_DEFAULT_REDIS_BYTES = 8 * MIB
# As Redis fills, those sizes fall to this share of the room that it has left, but not below a page.
_REDIS_SHARE, _PAGE_BYTES = 1 / 16, 4096


@dataclass
class StagedBlob:
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    folder: str | None = None
    # Fields written so far, by which the script can tell that Redis has lost none of them.
    written: int = 0
    bytes_in_redis: int = 0
    bytes_in_files: int = 0
    # The last fields travel with the op that attaches the blob, so a small one costs no round trip.
    tail: dict[Any, bytes] = field(default_factory=dict)

    @property
    def ticket(self) -> dict[str, Any]:
        """What the script's `attach_blob` takes."""
        folder = {"folder": self.folder} if self.folder else {}
        return {"id": self.id, "written": self.written, **folder}

    @property
    def tail_bytes(self) -> int:
        return sum(map(len, self.tail.values()))


@dataclass(frozen=True)
class StoredPart:
    """One part of a blob, wherever it is kept. Reads raise NotFound once it has been deleted."""

    blobs: "Blobs"
    blob_id: str
    name: str

    @property
    def size(self) -> int:
        return self.blobs.size(self.blob_id, self.name)

    def read(self, start: int = 0, stop: int = _WHOLE) -> bytes:
        """Bytes `start` to `stop`, or as many of them as there are. It costs a round trip."""
        return self.blobs.read_range(self.blob_id, self.name, start, stop)

    def chunks(self) -> Iterator[bytes]:
        return self.blobs.chunks(self.blob_id, self.name)


class Blobs:
    def __init__(self, connection: Connection, folders: Folders | None, space: Space) -> None:
        self._connection = connection
        self._folders = folders
        self._space = space

    @contextmanager
    def stage(self, parts: Parts, *, is_upload: bool) -> Iterator[StagedBlob]:
        """Write a blob for an op to attach within the block. An error discards it."""
        blob = StagedBlob()
        try:
            for name, pieces in parts.items():
                self._write(blob, name, pieces, is_upload=is_upload)
            # The last of Redis's memory is kept for running the queues. If they are empty, a
            # result of one chunk may have it.
            if is_upload or blob.written or self._space.has_queued_jobs():
                self._space.take_in_redis(blob.tail_bytes, is_upload=is_upload)
            yield blob
            if is_upload:
                self._space.note_upload("redis_memory", blob.bytes_in_redis)
                self._space.note_upload("storage_disk", blob.bytes_in_files)
        except Exception as error:
            self.discard(blob)
            if isinstance(error, StoreFull):
                self.free_space()
            raise

    def check_room_for_result(self, size: int) -> None:
        """Raise StoreFull before anything is written, if a large result plainly cannot fit."""
        if size > CHUNK_BYTES and not self._folders:
            self._space.check_redis(size, is_upload=False)

    def discard(self, blob: StagedBlob) -> None:
        """Delete a blob, unless a record has it. If that fails, it goes away by itself."""
        if blob.written or blob.folder:
            with suppress(RedisError):
                self._connection.run("discard_blob", id=blob.id, folder=blob.folder)

    def free_space(self) -> None:
        """Free the disk of erased blobs at once. The API's maintenance does so within a second."""
        if self._folders and self._folders.is_local:
            with suppress(RedisError, Problem):
                self._folders.delete_unused()

    def move_to_files(self, blob_id: str, names: list[str]) -> bool:
        """Move parts of a blob out of Redis. Until the last step, readers see no change."""
        assert self._folders
        self._space.check_files(sum(self.size(blob_id, name) for name in names), is_upload=True)
        staged = StagedBlob()
        try:
            for name in names:
                self._write_files(staged, name, self.chunks(blob_id, name), is_upload=True)
            parts = {name: description.decode() for name, description in staged.tail.items()}
            op = "move_to_files"
            return bool(self._connection.run(op, id=blob_id, folder=staged.folder, parts=parts))
        finally:
            self.discard(staged)

    def part(self, blob_id: str, name: str) -> StoredPart:
        return StoredPart(self, blob_id, name)

    def size(self, blob_id: str, name: str) -> int:
        (description,) = self._fields(blob_id, name)
        if description.startswith(_IN_FILES):
            return int(description.removeprefix(_IN_FILES))
        last = int(description) - 1
        with self._connection.redis.pipeline() as transaction:
            transaction.hget(_key(blob_id), name)
            transaction.hstrlen(_key(blob_id), f"{name}:{last}")
            again, last_size = transaction.execute()
        # It may have been moved or deleted in between.
        return last * CHUNK_BYTES + last_size if again == description else self.size(blob_id, name)

    def open(self, blob_id: str, *names: str) -> list[Iterator[bytes]]:
        """Each part's chunks. Small parts all come in one round trip, and the others on demand."""
        fields = self._connection.redis.hmget(
            _key(blob_id), [*names, *(f"{name}:0" for name in names)]
        )
        first_chunks: list[Any] = fields[len(names) :]
        return [
            iter([first]) if description == b"1" else self.chunks(blob_id, name)
            for name, description, first in zip(names, fields, first_chunks, strict=False)
        ]

    def read(self, blob_id: str, name: str) -> bytes:
        return self.read_range(blob_id, name, 0, _WHOLE)

    def read_range(self, blob_id: str, name: str, start: int, stop: int) -> bytes:
        return b"".join(self.chunks(blob_id, name, start, stop))

    def chunks(
        self, blob_id: str, name: str, start: int = 0, stop: int = _WHOLE
    ) -> Iterator[bytes]:
        """A part's bytes from `start` to `stop`, or to its end if that comes first."""
        # Each round asks again where the part is, since a migration may move it meanwhile.
        while start < stop:
            first = start // CHUNK_BYTES
            indices = range(first, (stop - 1) // CHUNK_BYTES + 1)[:_CHUNKS_AT_ONCE]
            wanted = [f"{name}:{index}" for index in indices]
            description, folder, *chunks = self._fields(blob_id, name, "folder", *wanted)
            if description.startswith(_IN_FILES):
                stop = min(stop, int(description.removeprefix(_IN_FILES)))
                yield from self._read_files(blob_id, folder.decode(), name, start, stop)
                return
            for index, chunk in zip(indices, chunks, strict=True):
                if index >= int(description):
                    return
                offset = index * CHUNK_BYTES
                yield chunk[start - offset : stop - offset]
                start = offset + CHUNK_BYTES
            stop = min(stop, int(description) * CHUNK_BYTES)

    def _write(self, blob: StagedBlob, name: str, pieces: Pieces, *, is_upload: bool) -> None:
        if self._folders:
            share = max(_REDIS_SHARE * self._space.room("redis_memory").for_uploads, _PAGE_BYTES)
            limit = min(_REDIS_BYTES.get(name, _DEFAULT_REDIS_BYTES), share)
            is_large, pieces = is_longer(pieces, limit)
            if is_large:
                self._write_files(blob, name, pieces, is_upload=is_upload)
                return
        for index, chunk in enumerate(cut(pieces, CHUNK_BYTES)):
            if blob.tail_bytes + len(chunk) > CHUNK_BYTES and blob.tail:
                self._space.take_in_redis(blob.tail_bytes, is_upload=is_upload)
                self._flush_tail(blob)
            blob.tail[f"{name}:{index}"] = chunk
            blob.bytes_in_redis += len(chunk)
        blob.tail[name] = b"%d" % (index + 1)

    def _flush_tail(self, blob: StagedBlob) -> None:
        with self._connection.redis.pipeline() as transaction:
            transaction.hset(_key(blob.id), mapping=blob.tail)
            transaction.expire(_key(blob.id), STAGING_SECONDS)
            transaction.execute()
        blob.written += len(blob.tail)
        blob.tail = {}

    def _write_files(self, blob: StagedBlob, name: str, pieces: Pieces, *, is_upload: bool) -> None:
        assert self._folders
        blob.folder = blob.folder or self._folders.stage(blob.id)
        size = self._folders.write(blob.id, blob.folder, name, pieces, is_upload=is_upload)
        blob.tail[name] = _IN_FILES + b"%d" % size
        blob.bytes_in_files += size

    def _read_files(
        self, blob_id: str, folder: str, name: str, start: int, stop: int
    ) -> Iterator[bytes]:
        if not self._folders:
            raise Unavailable(
                "The data is in a file storage, and this process has no DRIFTMEANS_STORAGE_URL."
            )
        try:
            if start < stop:
                yield from self._folders.read(folder, name, start, stop)
        except EOFError:
            # Raises NotFound if the file is gone because the blob was deleted.
            self._fields(blob_id, name)
            raise DataLost(
                f"A file of {folder}/{name} is missing from the storage, or is cut short. Check "
                "that every process has the same DRIFTMEANS_STORAGE_URL, and sees the same files."
            ) from None

    def _fields(self, blob_id: str, name: str, *others: str) -> list[Any]:
        values: list[Any] = self._connection.redis.hmget(_key(blob_id), [name, *others])
        if values[0] is None:
            raise NotFound("The data was deleted while it was being read.")
        return values


def _key(blob_id: str) -> str:
    return f"dm:blob:{blob_id}"
