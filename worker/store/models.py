"""Named models, and the fitted model of any job."""

import threading
from datetime import UTC, datetime

from cachetools import LRUCache

from driftmeans.errors import NotFound
from driftmeans.model import Model
from driftmeans.worker.store.blobs import Blobs
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.records import ModelRecord, check_version

_NO_SUCH_MODEL = "There is no model of that name. GET /v1/models lists them."
# Counted as JSON; a parsed model takes two to three times as much.
_CACHE_BYTES = 64 * 2**20
_CACHE_ENTRY_BYTES = 2**16


class Models:
    def __init__(self, connection: Connection, blobs: Blobs) -> None:
        self._connection = connection
        self._blobs = blobs
        # Keyed by blob, and a blob never changes, so no replica can serve a replaced model.
        self._cache = LRUCache[str, tuple[Model, int]](_CACHE_BYTES, lambda entry: entry[1])
        self._cache_lock = threading.Lock()

    def put(self, owner: str, name: str, model: Model) -> tuple[ModelRecord, bool]:
        """Keep a model under a name. Also says whether it replaced another."""
        parts = {"model": [model.model_dump_json().encode()]}
        with self._blobs.stage(parts, is_upload=True) as blob:
            record = ModelRecord(
                name=name,
                saved_at=datetime.now(UTC),
                k=len(model.clusters),
                feature_count=len(model.encoder.features),
                blob=blob.id,
            )
            replaced = self._connection.commit(
                "put_model",
                blob.tail,
                owner=owner,
                name=name,
                entry=record.model_dump_json(),
                blob=blob.ticket,
            )
        return record, bool(replaced)

    def get(self, owner: str, name: str) -> Model:
        blob_id = self._blob_of(owner, name)
        while True:
            try:
                return self.load(blob_id)
            except NotFound:
                # It was replaced between the two reads: follow the name again.
                stale, blob_id = blob_id, self._blob_of(owner, name)
                if blob_id == stale:
                    raise

    def all(self, owner: str) -> list[ModelRecord]:
        entries = self._connection.redis.hvals(_key(owner))
        return sorted(map(ModelRecord.model_validate_json, entries), key=lambda model: model.name)

    def delete(self, owner: str, name: str) -> None:
        if not self._connection.commit("delete_model", owner=owner, name=name):
            raise NotFound(_NO_SUCH_MODEL)

    def load(self, blob_id: str) -> Model:
        """The model in a named model's blob, or in a job's output."""
        with self._cache_lock:
            if cached := self._cache.get(blob_id):
                return cached[0]
        text = self._blobs.read(blob_id, "model")
        model = Model.model_validate_json(text)
        with self._cache_lock:
            self._cache[blob_id] = model, min(len(text) + _CACHE_ENTRY_BYTES, _CACHE_BYTES)
        return model

    def _blob_of(self, owner: str, name: str) -> str:
        entry = self._connection.redis.hget(_key(owner), name)
        if not entry:
            raise NotFound(_NO_SUCH_MODEL)
        record = ModelRecord.model_validate_json(entry)
        check_version(record.version, "model")
        return record.blob


def _key(owner: str) -> str:
    return f"dm:models:{owner}"
