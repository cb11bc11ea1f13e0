"""Jobs as their owner sees them."""

import hashlib
import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import structlog
from pydantic import TypeAdapter
from redis import RedisError

from driftmeans.errors import NotFound, Notice
from driftmeans.model import Model
from driftmeans.options import Options
from driftmeans.sources.files import Listing
from driftmeans.tables.packing import pack, unpack
from driftmeans.tables.table import Table
from driftmeans.worker.store.blobs import Blobs, StoredPart
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.queues import Size
from driftmeans.worker.store.records import VERSION, DatasetRecord, JobRecord, Status
from driftmeans.worker.store.versions import JobRequest, read_job, read_request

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
    table: Table | None
    listing: Listing | None  # Its own source's, or its dataset's.
    dataset: DatasetRecord | None
    # A copy is stored, so that replacing or deleting the original changes nothing for this job.
    reference: Model | None
    warm_start: Model | None = None
    resolved: Options
    warnings: list[Notice]
    queue: Size
    idempotency: Idempotency | None


class Inputs(NamedTuple):
    request: JobRequest
    # The models that `match` or `model`, and `warm_start`, named.
    reference: Model | None
    warm_start: Model | None
    data: Table | Listing


def no_such_job() -> NotFound:
    return NotFound("There is no such job. It may have been deleted, or have expired.")


class Jobs:
    def __init__(self, connection: Connection, blobs: Blobs) -> None:
        self._connection = connection
        self._blobs = blobs

    def submit(self, owner: str, new: NewJob) -> JobRecord:
        """Store the job and enqueue it. Returns once it is safe; a worker may start before."""
        settings = self._connection.settings
        job_id = uuid.uuid4().hex
        parts = {
            "request": [new.request.model_dump_json(exclude_unset=True).encode()],
            "reference": new.reference.packed() if new.reference else [],
            "warm_start": new.warm_start.packed() if new.warm_start else [],
            "table": pack(new.table) if new.table else [],
        }
        if new.listing:
            parts["source"] = [new.listing.model_dump_json().encode()]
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
            }
            if new.dataset:
                record |= {"dataset_id": new.dataset.id, "table": new.dataset.blob}
            if new.listing:
                record["has_source"] = 1
            if new.resolved.webhook_url:
                record["webhook_tries"] = 0
            if new.idempotency:
                record |= new.idempotency.fields(owner)
            reply = self._connection.run(
                "submit",
                blob.tail,
                record=record,
                blob=blob.ticket,
                max_queued=settings.max_queued_jobs,
            )
        if "entry" in reply:
            # The job is stored, so it has been accepted. A sweep makes an entry that is missing.
            with suppress(RedisError):
                self._connection.queues.enqueue(reply["entry"])
        else:
            self._blobs.discard(blob)
        self._connection.log.sync()
        return read_job(reply["job"])

    def would_wait_for_others(self, owner: str) -> bool:
        """Whether a large job would be this owner's only long one, and wait behind another's."""
        return bool(self._connection.run("would_wait_for_others", owner=owner))

    def replay(self, owner: str, idempotency: Idempotency) -> JobRecord | None:
        """The job that this same request made before, if any."""
        if not (reply := self._connection.run("replay", **idempotency.fields(owner))):
            return None
        # The first request may still be waiting for the disk.
        self._connection.log.sync()
        return read_job(reply["job"])

    def get(self, owner: str, job_id: str) -> JobRecord:
        fields: dict[Any, Any] = self._connection.redis.hgetall(f"dm:job:{job_id}")
        # Another owner's job looks the same as none.
        if fields.get(b"owner") != owner.encode():
            raise no_such_job()
        # A record of a newer version may hold bytes that are not text.
        return read_job({n.decode(): v.decode(errors="replace") for n, v in fields.items()})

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
        return [read_job(stored) for stored in found[:limit]], following

    def cancel(self, owner: str, job_id: str) -> JobRecord:
        job = read_job(self._take_out_of_queue("cancel", owner, job_id)["job"])
        log.info("cancel requested", job_id=job_id, status=job.status)
        return job

    def delete(self, owner: str, job_id: str) -> None:
        self._take_out_of_queue("delete_job", owner, job_id)
        self._blobs.free_space()
        log.info("job deleted", job_id=job_id)

    def inputs(self, job: JobRecord) -> Inputs:
        *texts, own_table = self._blobs.open(job.input, "request", "reference", "table")
        request_text, reference = map(b"".join, texts)
        request = read_request(job, request_text)
        # Jobs from before this option have no such part.
        warm_start = request.options.warm_start and self._blobs.read(job.input, "warm_start")
        data: Table | Listing
        if job.has_source:
            data = self.listing(job)
        else:
            data = self.table(job) if job.dataset_id else unpack(own_table)
        return Inputs(
            request,
            Model.unpack(reference) if reference else None,
            Model.unpack(warm_start) if warm_start else None,
            data,
        )

    def listing(self, job: JobRecord) -> Listing:
        return Listing.model_validate_json(self._blobs.read(job.input, "source"))

    def table_part(self, job: JobRecord) -> StoredPart:
        return self._blobs.part(job.table, "table")

    def table(self, job: JobRecord) -> Table:
        return unpack(self._blobs.chunks(job.table, "table"))

    def _take_out_of_queue(self, op: str, owner: str, job_id: str) -> dict[str, Any]:
        reply: dict[str, Any] | None = self._connection.commit(op, id=job_id, owner=owner)
        if not reply:
            raise no_such_job()
        # An entry that is left behind does nothing when its turn comes.
        with suppress(RedisError):
            self._connection.queues.delete([reply.get("idle_entry")])
        return reply
