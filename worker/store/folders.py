"""The parts of blobs that are kept in files. Each blob has at most one folder.

A part is the files `NAME.0`, `NAME.1`, ... of `FILE_BYTES` each. Redis hears of a folder before
its first file is written, and deletes it in time unless a record is given the blob.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, wait
from itertools import islice

from driftmeans.limits import MIB
from driftmeans.worker.store.chunking import Pieces, cut
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.files import Files
from driftmeans.worker.store.space import Space

# Below the 10 MiB from which pyarrow makes a multipart upload.
FILE_BYTES = 8 * MIB
# A staged blob goes away once its writer has been silent for this long.
STAGING_SECONDS = 60
_FILES_AT_ONCE = 3
_NAMES_AT_ONCE = 500


class Folders:
    def __init__(self, connection: Connection, files: Files, space: Space) -> None:
        self._connection = connection
        self._files = files
        self._space = space

    @property
    def is_local(self) -> bool:
        return self._files.local_folder is not None

    def stage(self, blob_id: str) -> str:
        folder: str = self._connection.run("stage_folder", id=blob_id, seconds=STAGING_SECONDS)
        return folder

    def write(self, blob_id: str, folder: str, name: str, data: Pieces, *, is_upload: bool) -> int:
        """Write a part of a staged blob, and return its size once it is on disk."""
        size = 0
        writes: deque[Future[None]] = deque()
        try:
            for index, content in enumerate(filter(None, cut(data, FILE_BYTES))):
                # The disk may not show the writes that are under way yet.
                under_way = FILE_BYTES * sum(not write.done() for write in writes)
                self._space.check_files(len(content) + under_way, is_upload=is_upload)
                writes.append(self._files.write(f"{folder}/{name}.{index}", content))
                size += len(content)
                if len(writes) == _FILES_AT_ONCE:
                    self._finish_write(writes, blob_id, folder)
            while writes:
                self._finish_write(writes, blob_id, folder)
        finally:
            # After an error the folder is deleted, and a write that ends later brings it back.
            for late in wait(writes, timeout=1).not_done:
                late.add_done_callback(lambda _: self._files.delete_folder(folder))
        return size

    def read(self, folder: str, name: str, start: int, stop: int) -> Iterator[bytes]:
        """A range of a part, file by file. Raises EOFError if a file is short or missing."""
        reads: deque[tuple[Future[bytes], int]] = deque()
        for index in range(start // FILE_BYTES, (stop - 1) // FILE_BYTES + 1):
            offset = index * FILE_BYTES
            first, last = max(start - offset, 0), min(stop - offset, FILE_BYTES)
            reads.append((self._files.read(f"{folder}/{name}.{index}", first, last), last - first))
            if len(reads) == _FILES_AT_ONCE:
                yield self._finish_read(*reads.popleft())
        while reads:
            yield self._finish_read(*reads.popleft())

    def delete_unused(self) -> None:
        """Delete the folders of erased blobs, and of those whose writer has gone."""
        if folders := self._connection.run("folders_to_delete"):
            # Otherwise a power cut could bring a record back without its files.
            self._connection.log.sync()
        for folder in folders:
            self._files.wait(self._files.delete_folder(folder))
            self._connection.run("forget_folder", folder=folder)

    def mark_unknown(self) -> None:
        """Find the folders that Redis has lost track of, as in a power cut or a failover."""
        # A new store has no id yet. Listing all the same shows at once if the storage is unusable.
        store_id = self._connection.run("store_id") or "none"
        names = iter(self._files.wait(self._files.list_folder(store_id)))
        while folders := [f"{store_id}/{name}" for name in islice(names, _NAMES_AT_ONCE)]:
            self._connection.run("mark_unknown_folders", folders=folders)

    def _finish_write(self, writes: deque[Future[None]], blob_id: str, folder: str) -> None:
        self._files.wait(writes[0])
        writes.popleft()
        self._connection.run("keep_staged", id=blob_id, folder=folder, seconds=STAGING_SECONDS)

    def _finish_read(self, read: Future[bytes], size: int) -> bytes:
        if len(content := self._files.wait(read)) < size:
            raise EOFError
        return content
