"""Jobs as their owner sees them."""

import hashlib
import uuid
from dataclasses import dataclass

import structlog
from pydantic import TypeAdapter
from rq.job import JobStatus

from driftmeans.errors import NotFound, Notice
from driftmeans.model import Model
from driftmeans.options import Options
from driftmeans.tables.packing import pack, unpack
from driftmeans.tables.table import Table
from driftmeans.worker.store.blobs import Blobs, StoredPart
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.queues import Size
from driftmeans.worker.store.records import VERSION, DatasetRecord, JobRecord, JobRequest, Status
from driftmeans.worker.store.versions import read_request

NOTICES = TypeAdapter(list[Notice])

log = structlog.get_logger()


@dataclass(frozen=True, kw_only=True)
class Idempotency:
    key: str
    # A digest of the request, to tell a repeat from another request with the same key.
    fingerprint: str

    def fields(self, owner: str) -> dict[str, str]:
        scoped = hashlib.sha256(f"{owner}:{self.key}".encode()).hexdigest()
        return {"idempotency_key": scoped, "fingerprint": self.fingerprint}


@dataclass(frozen=True, kw_only=True)
class NewJob:
    request: JobRequest
    data: Table | DatasetRecord
    # A copy is stored, so that replacing or deleting the original changes nothing for this job.
    reference: Model | None
    resolved: Options
    warnings: list[Notice]
    queue: Size
    idempotency: Idempotency | None


def no_such_job() -> NotFound:
    return NotFound("There is no such job. It may have been deleted, or have expired.")


class Jobs:
    def __init__(self, connection: Connection, blobs: Blobs) -> None:
        self._connection = connection
        self._blobs = blobs

    def submit(self, owner: str, new: NewJob) -> JobRecord:
        """Write the record and its RQ entry in one step, and return once they are safe."""
        settings = self._connection.settings
        job_id = uuid.uuid4().hex
        queue = self._connection.queues[new.queue]
        entry = queue.create_job(
            "driftmeans.worker.task.run_job",
            args=[job_id],
            job_id=job_id,
            timeout=-1,
            status=JobStatus.QUEUED,
        )
        parts = {
            "request": [new.request.model_dump_json(exclude_unset=True).encode()],
            "reference": [new.reference.model_dump_json().encode()] if new.reference else [],
            "table": pack(new.data) if isinstance(new.data, Table) else [],
        }
        with self._blobs.stage(parts, is_upload=True) as blob:
            record = {
                "version": VERSION,
                "id": job_id,
                "owner": owner,
                "queue": new.queue,
                "attempts": 0,
                "retention": settings.retention_seconds,
                "options": new.resolved.model_dump_json(),
                "warnings": NOTICES.dump_json(new.warnings).decode(),
                "input": blob.id,
                "table": blob.id,
                "rq_entry": entry.key,
                "rq_queue": queue.key,
                "rq_taken": queue.intermediate_queue_key,
            }
            if isinstance(new.data, DatasetRecord):
                record |= {"dataset_id": new.data.id, "table": new.data.blob}
            if new.resolved.webhook_url:
                record["webhook_tries"] = 0
            if new.idempotency:
                record |= new.idempotency.fields(owner)
            stored = self._connection.commit(
                "submit",
                blob.tail,
                entry.to_dict(),
                record=record,
                blob=blob.ticket,
                queues=self._connection.queue_keys,
                max_queued=settings.max_queued_jobs,
            )
        if stored["id"] != job_id:
            self._blobs.discard(blob)
        return JobRecord.model_validate(stored)

    def replay(self, owner: str, idempotency: Idempotency) -> JobRecord | None:
        """The job that this same request made before, if any."""
        stored = self._connection.commit("replay", **idempotency.fields(owner))
        return JobRecord.model_validate(stored) if stored else None

    def get(self, owner: str, job_id: str) -> JobRecord:
        return _found(self._connection.run("get_job", id=job_id, owner=owner))

    def newest(
        self, owner: str, *, status: Status | None, cursor: str | None, limit: int
    ) -> tuple[list[JobRecord], str | None]:
        """A page of jobs, and the cursor of the next page if there is one."""
        found = list(
            self._connection.run(
                "list_jobs", owner=owner, status=status, before=cursor, limit=limit + 1
            )
        )
        following = found[limit - 1]["created_at"] if len(found) > limit else None
        return [JobRecord.model_validate(stored) for stored in found[:limit]], following

    def cancel(self, owner: str, job_id: str) -> JobRecord:
        job = _found(self._connection.commit("cancel", id=job_id, owner=owner))
        log.info("cancel requested", job_id=job_id, status=job.status)
        return job

    def delete(self, owner: str, job_id: str) -> None:
        if not self._connection.commit("delete_job", id=job_id, owner=owner):
            raise no_such_job()
        log.info("job deleted", job_id=job_id)

    def inputs(self, job: JobRecord) -> tuple[JobRequest, Model | None, Table]:
        """The request, the model that it is to match, and the table."""
        *texts, own_table = self._blobs.open(job.input, "request", "reference", "table")
        request, reference = map(b"".join, texts)
        return (
            read_request(job, request),
            Model.model_validate_json(reference) if reference else None,
            self.table(job) if job.dataset_id else unpack(own_table),
        )

    def table_part(self, job: JobRecord) -> StoredPart:
        return self._blobs.part(job.table, "table")

    def table(self, job: JobRecord) -> Table:
        return unpack(self._blobs.chunks(job.table, "table"))


def _found(stored: dict[str, str] | None) -> JobRecord:
    if not stored:
        raise no_such_job()
    return JobRecord.model_validate(stored)
