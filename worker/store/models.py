"""Named models with their revisions, and the fitted model of any job."""

import threading
from datetime import UTC, datetime

from cachetools import LRUCache
from pydantic import BaseModel

from driftmeans.errors import InvalidOption, NotFound
from driftmeans.model import Model
from driftmeans.worker.store.blobs import Blobs
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.outputs import Outputs
from driftmeans.worker.store.records import VERSION, check_version

_NO_SUCH_MODEL = "There is no model of that name. GET /v1/models lists them."
# Counted as they are stored.
_CACHE_BYTES = 64 * 2**20
_CACHE_ENTRY_BYTES = 2**16


class ModelRecord(BaseModel):
    """One revision. Format 1 kept only the latest, and not its job."""

    version: int
    name: str
    revision: int = 1
    saved_at: datetime
    job_id: str | None = None
    restored_from: int | None = None
    k: int
    feature_count: int
    blob: str


class Models:
    def __init__(self, connection: Connection, blobs: Blobs, outputs: Outputs) -> None:
        self._connection = connection
        self._blobs = blobs
        self._outputs = outputs
        # Keyed by blob, and a blob never changes, so no replica can serve a replaced model.
        self._cache = LRUCache[str, tuple[Model, int]](_CACHE_BYTES, lambda entry: entry[1])
        self._cache_lock = threading.Lock()

    def put(
        self,
        owner: str,
        name: str,
        model: Model,
        *,
        job_id: str | None = None,
        restored_from: int | None = None,
    ) -> ModelRecord:
        """Keep a model as the next revision under a name."""
        parts = {"model": model.packed()}
        with self._blobs.stage(parts, is_upload=True) as blob:
            record = ModelRecord(
                version=VERSION,
                name=name,
                saved_at=datetime.now(UTC),
                job_id=job_id,
                restored_from=restored_from,
                k=len(model.clusters),
                feature_count=len(model.encoder.features),
                blob=blob.id,
            )
            entry = record.model_dump(mode="json", exclude_none=True)
            record.revision = self._connection.commit(
                "put_model", blob.tail, owner=owner, entry=entry, blob=blob.ticket
            )
        return record

    def restore(self, owner: str, name: str, revision: int) -> ModelRecord:
        """Make a new revision that is a copy of an earlier one."""
        record = self._record(owner, name, revision)
        model = self.load(record.blob)
        return self.put(owner, name, model, job_id=record.job_id, restored_from=revision)

    def get(self, owner: str, name: str, revision: int | None = None) -> Model:
        return self.load(self._record(owner, name, revision).blob)

    def of_job(self, owner: str, job_id: str) -> Model:
        """A job's model, with the names that its clusters have now."""
        output, given_names = self._outputs.find(owner, job_id)
        model = self.load(output)
        return model.renamed(given_names) if given_names else model

    def all(self, owner: str) -> list[ModelRecord]:
        """The latest revision of each."""
        entries = self._connection.redis.hvals(f"dm:models:{owner}")
        return sorted(map(ModelRecord.model_validate_json, entries), key=lambda model: model.name)

    def revisions(self, owner: str, name: str) -> list[ModelRecord]:
        """Oldest first."""
        if not (entries := self._connection.run("list_revisions", owner=owner, name=name)):
            raise NotFound(_NO_SUCH_MODEL)
        return sorted(map(ModelRecord.model_validate_json, entries), key=lambda each: each.revision)

    def delete(self, owner: str, name: str, revision: int | None = None) -> None:
        """One earlier revision, or the model with all its revisions."""
        if revision is None:
            if not self._connection.commit("delete_model", owner=owner, name=name):
                raise NotFound(_NO_SUCH_MODEL)
        elif not self._connection.commit(
            "delete_revision", owner=owner, name=name, revision=revision
        ):
            self._record(owner, name, revision)
            raise InvalidOption(
                f"Revision {revision} is the one in use. Put another first, or leave out "
                "`revision` to delete the whole model."
            )
        self._blobs.free_space()

    def load(self, blob_id: str) -> Model:
        """The model in a revision's blob, or in a job's output."""
        with self._cache_lock:
            if cached := self._cache.get(blob_id):
                return cached[0]
        stored = self._blobs.read(blob_id, "model")
        model = Model.unpack(stored)
        with self._cache_lock:
            self._cache[blob_id] = model, min(len(stored) + _CACHE_ENTRY_BYTES, _CACHE_BYTES)
        return model

    def _record(self, owner: str, name: str, revision: int | None) -> ModelRecord:
        redis = self._connection.redis
        if not (entry := redis.hget(f"dm:models:{owner}", name)):
            raise NotFound(_NO_SUCH_MODEL)
        record = ModelRecord.model_validate_json(entry)
        if revision not in (None, record.revision):
            if not (entry := redis.hget(f"dm:model-revisions:{owner}:{name}", str(revision))):
                raise NotFound(
                    f"The model has no revision {revision}. Its latest is {record.revision}."
                )
            record = ModelRecord.model_validate_json(entry)
        check_version(record.version, "model")
        return record
