"""Tables that are uploaded once and clustered many times."""

import uuid
from contextlib import suppress

from pydantic import ValidationError

from driftmeans.errors import NotFound
from driftmeans.sources.files import Listing
from driftmeans.tables.packing import StoredTable, open_table, pack
from driftmeans.tables.schema import TableSummary
from driftmeans.tables.table import Table
from driftmeans.worker.store.blobs import Blobs
from driftmeans.worker.store.chunking import Pieces
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.jobs import Idempotency
from driftmeans.worker.store.records import VERSION, DatasetRecord, check_version

_NO_SUCH_DATASET = "There is no such dataset. It may have been deleted, or have expired."


class Datasets:
    def __init__(self, connection: Connection, blobs: Blobs) -> None:
        self._connection = connection
        self._blobs = blobs

    def add(
        self,
        owner: str,
        data: Table | Listing,
        summary: TableSummary,
        *,
        rows: int,
        name: str | None,
        idempotency: Idempotency | None,
    ) -> DatasetRecord:
        """The summary of a source is that of a sample."""
        parts: dict[str, Pieces] = {"summary": [summary.model_dump_json().encode()]}
        if isinstance(data, Table):
            parts["table"] = pack(data)
        else:
            parts["source"] = [data.model_dump_json().encode()]
        with self._blobs.stage(parts, is_upload=True) as blob:
            record = {
                "version": VERSION,
                "id": uuid.uuid4().hex,
                "owner": owner,
                "rows": rows,
                **({"has_source": 1} if "source" in parts else {}),
                "blob": blob.id,
                **({"name": name} if name else {}),
                **(idempotency.fields(owner) if idempotency else {}),
            }
            stored = self._connection.commit(
                "add_dataset",
                blob.tail,
                record=record,
                blob=blob.ticket,
                retention=self._connection.settings.retention_seconds,
            )
        if stored["blob"] != blob.id:
            self._blobs.discard(blob)
        return DatasetRecord.model_validate(stored)

    def replay(self, owner: str, idempotency: Idempotency) -> DatasetRecord | None:
        """The dataset that this same request made before, if any."""
        if not (stored := self._connection.run("replay_dataset", **idempotency.fields(owner))):
            return None
        # The first request may still be waiting for the disk.
        self._connection.log.sync()
        return DatasetRecord.model_validate(stored)

    def newest(
        self, owner: str, *, cursor: str | None, limit: int
    ) -> tuple[list[DatasetRecord], str | None]:
        """A page of datasets, and the cursor of the next page if there is one."""
        found: dict[str, dict[str, str]] = {}
        position = None
        while position != "0":
            reply = self._connection.run("scan_datasets", owner=owner, cursor=position or "0")
            found |= {stored["id"]: stored for stored in reply["datasets"]}
            position = reply["cursor"]
        older = [s for s in found.values() if float(s["created_at"]) < float(cursor or "inf")]
        older.sort(key=lambda stored: float(stored["created_at"]), reverse=True)
        following = older[limit - 1]["created_at"] if len(older) > limit else None
        page = []
        for stored in older[:limit]:
            # Left out is one that was deleted just now, or that only a newer version can read.
            with suppress(NotFound, ValidationError):
                dataset = DatasetRecord.model_validate(stored)
                dataset.rows = dataset.rows or self.summary(dataset).rows
                page.append(dataset)
        return page, following

    def get(self, owner: str, dataset_id: str) -> DatasetRecord:
        stored = self._connection.run("get_dataset", id=dataset_id, owner=owner)
        if not stored:
            raise NotFound(_NO_SUCH_DATASET)
        check_version(int(stored["version"]), "dataset")
        return DatasetRecord.model_validate(stored)

    def delete(self, owner: str, dataset_id: str) -> None:
        self.get(owner, dataset_id)
        if not self._connection.commit("delete_dataset", id=dataset_id, owner=owner):
            raise NotFound(_NO_SUCH_DATASET)
        self._blobs.free_space()

    def summary(self, dataset: DatasetRecord) -> TableSummary:
        return TableSummary.model_validate_json(self._blobs.read(dataset.blob, "summary"))

    def listing(self, dataset: DatasetRecord) -> Listing:
        return Listing.model_validate_json(self._blobs.read(dataset.blob, "source"))

    def table(self, dataset: DatasetRecord) -> StoredTable:
        return open_table(self._blobs.part(dataset.blob, "table").read)
