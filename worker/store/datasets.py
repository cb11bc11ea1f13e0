"""Tables that are uploaded once and clustered many times."""

import uuid

from driftmeans.errors import NotFound
from driftmeans.tables.packing import StoredTable, open_table, pack
from driftmeans.tables.schema import TableSummary
from driftmeans.tables.table import Table
from driftmeans.worker.store.blobs import Blobs
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.records import VERSION, DatasetRecord, check_version

_NO_SUCH_DATASET = "There is no such dataset. It may have been deleted, or have expired."


class Datasets:
    def __init__(self, connection: Connection, blobs: Blobs) -> None:
        self._connection = connection
        self._blobs = blobs

    def add(self, owner: str, table: Table) -> DatasetRecord:
        parts = {"summary": [table.summary.model_dump_json().encode()], "table": pack(table)}
        with self._blobs.stage(parts, is_upload=True) as blob:
            stored = self._connection.commit(
                "add_dataset",
                blob.tail,
                record={
                    "version": VERSION,
                    "id": uuid.uuid4().hex,
                    "owner": owner,
                    "blob": blob.id,
                },
                blob=blob.ticket,
                retention=self._connection.settings.retention_seconds,
            )
        return DatasetRecord.model_validate(stored)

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

    def table(self, dataset: DatasetRecord) -> StoredTable:
        return open_table(self._blobs.part(dataset.blob, "table").read)
