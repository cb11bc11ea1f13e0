"""Jobs as a worker sees them. Only the attempt that holds a job's lease can change the job."""

import threading
import uuid
from dataclasses import dataclass, field
from typing import Any

import structlog

from driftmeans.errors import Problem
from driftmeans.worker.store.blobs import Blobs
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.jobs import NOTICES
from driftmeans.worker.store.outputs import Finished, output_parts
from driftmeans.worker.store.queues import Behind, Size
from driftmeans.worker.store.records import JobRecord, Progress
from driftmeans.worker.store.versions import KNOWN_OPTIONS, read_job

log = structlog.get_logger()


@dataclass(kw_only=True)
class Attempt:
    job_id: str
    entry_id: str
    queue: Size
    # Names the worker's place under its supervisor, which its replacement takes over.
    worker_slot: str
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    stage: str = "loading"
    fraction: float = 0
    best_objective: float | None = None
    claimed: bool = False
    # By the monotonic clock, once the worker is warmed up.
    started: float | None = None
    cancel: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)


class Attempts:
    def __init__(self, connection: Connection, blobs: Blobs) -> None:
        self._connection = connection
        self._blobs = blobs

    def claim(self, attempt: Attempt) -> JobRecord | None:
        """Start the attempt, unless the job is no longer queued or needs a newer version."""
        reply = dict(
            self._lease(
                "claim",
                attempt,
                entry=attempt.entry_id,
                queue=attempt.queue,
                worker_slot=attempt.worker_slot,
                known_options=KNOWN_OPTIONS,
            )
        )
        if reply.get("newly_postponed"):
            log.warning("job left in the queue: it needs a newer version of driftmeans")
        if "job" not in reply:
            return None
        attempt.claimed = True
        self._connection.queues.delete([reply.get("idle_entry")])
        return read_job(reply["job"])

    def renew(self, attempt: Attempt) -> Behind | None:
        """What waits behind this job, or None if the attempt no longer counts."""
        behind: Behind | None = self._lease("renew", attempt)
        return behind

    def hand_back(self, attempt: Attempt) -> bool:
        """Put the job at the front of its queue, as if this attempt had never been."""
        return self._queue_again("hand_back", attempt)

    def move(self, attempt: Attempt, queue: Size) -> bool:
        """Put the job in another queue, as if this attempt had never been."""
        return self._queue_again("move", attempt, queue=queue)

    def postpone(self, attempt: Attempt, *, is_outage: bool) -> None:
        """Let the job be tried again in a while, as if this attempt had never been.

        An outage of the storage stalls the queue, for as long as the next try may take."""
        timeout = self._connection.settings.storage_timeout_seconds
        self._run("postpone", attempt, stall_seconds=timeout if is_outage else None)

    def succeed(self, attempt: Attempt, finished: Finished) -> bool:
        """Store the result. Returns whether the attempt still counted."""
        outcome = finished.outcome
        metrics = outcome.result.metrics
        best = metrics.xie_beni if outcome.options.objective == "xie_beni" else metrics.inertia
        progress = Progress(stage="done", fraction=1, best_objective=best)
        self._blobs.check_room_for_result(finished.row_bytes)
        with self._blobs.stage(output_parts(finished), is_upload=False) as blob:
            fields = {
                "progress": progress.model_dump_json(),
                "options": outcome.options.model_dump_json(),
                "warnings": NOTICES.dump_json(outcome.warnings).decode(),
                "result": outcome.result.model_dump_json(),
                "output": blob.id,
            }
            counted = self._run(
                "finish", attempt, blob.tail, status="succeeded", fields=fields, blob=blob.ticket
            )
        # This does nothing to a blob that the job now has.
        self._blobs.discard(blob)
        return bool(counted)

    def fail(self, attempt: Attempt, problem: Problem) -> bool:
        fields = {"error": problem.document().model_dump_json()}
        return bool(self._run("finish", attempt, status="failed", fields=fields))

    def _queue_again(self, op: str, attempt: Attempt, **arguments: Any) -> bool:
        if entry := self._run(op, attempt, **arguments):
            self._connection.queues.enqueue(entry)
        return bool(entry)

    def _lease(self, op: str, attempt: Attempt, **arguments: Any) -> Any:
        lease = self._connection.settings.lease_seconds
        progress = Progress.model_validate(attempt, from_attributes=True).model_dump_json()
        return self._run(op, attempt, lease=lease, progress=progress, **arguments)

    def _run(
        self, op: str, attempt: Attempt, tail: dict[str, bytes] | None = None, **arguments: Any
    ) -> Any:
        return self._connection.run(op, tail, id=attempt.job_id, token=attempt.token, **arguments)
