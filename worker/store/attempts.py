"""Jobs as a worker sees them. Each call but `claim` says whether the attempt still counts."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from driftmeans.errors import Problem
from driftmeans.pipeline import Outcome
from driftmeans.tables.table import Table
from driftmeans.worker.store.blobs import Blobs
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.jobs import NOTICES
from driftmeans.worker.store.outputs import output_parts
from driftmeans.worker.store.records import JobRecord, Progress
from driftmeans.worker.store.upkeep import BUCKETS


@dataclass
class Attempt:
    job_id: str
    # Names the worker's place under its supervisor, which its replacement takes over.
    seat: str
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    progress: Progress = field(default_factory=lambda: Progress(stage="loading"))
    claimed: bool = False


class Attempts:
    def __init__(self, connection: Connection, blobs: Blobs) -> None:
        self._connection = connection
        self._blobs = blobs

    def claim(self, attempt: Attempt) -> JobRecord | None:
        """Start the attempt, unless the job is no longer there for the taking."""
        stored = self._lease("claim", attempt, seat=attempt.seat, buckets=BUCKETS)
        attempt.claimed = bool(stored)
        return JobRecord.model_validate(stored) if stored else None

    def renew(self, attempt: Attempt) -> bool:
        return bool(self._lease("renew", attempt))

    def hand_back(self, attempt: Attempt) -> bool:
        """Put the job at the front of its queue, as if this attempt had never been."""
        return bool(self._run("hand_back", attempt))

    def succeed(self, attempt: Attempt, outcome: Outcome, table: Table) -> bool:
        metrics = outcome.result.metrics
        best = metrics.xie_beni if outcome.options.objective == "xie_beni" else metrics.inertia
        with self._blobs.stage(output_parts(outcome, table), is_upload=False) as blob:
            fields = {
                "progress": Progress(
                    stage="done", fraction=1, best_objective=best
                ).model_dump_json(),
                "options": outcome.options.model_dump_json(),
                "warnings": NOTICES.dump_json(outcome.warnings).decode(),
                "result": outcome.result.model_dump_json(),
                "output": blob.id,
            }
            counted = self._finish(
                attempt, blob.tail, status="succeeded", fields=fields, blob=blob.ticket
            )
        if not counted:
            self._blobs.discard(blob)
        return counted

    def fail(self, attempt: Attempt, problem: Problem) -> bool:
        fields = {"error": problem.document().model_dump_json()}
        return self._finish(attempt, status="failed", fields=fields)

    def _finish(self, attempt: Attempt, *hashes: dict[str, bytes], **arguments: Any) -> bool:
        return bool(self._run("finish", attempt, *hashes, buckets=BUCKETS, **arguments))

    def _lease(self, op: str, attempt: Attempt, **arguments: Any) -> Any:
        lease = self._connection.settings.lease_seconds
        progress = attempt.progress.model_dump_json()
        return self._run(op, attempt, lease=lease, progress=progress, **arguments)

    def _run(self, op: str, attempt: Attempt, *hashes: dict[str, bytes], **arguments: Any) -> Any:
        return self._connection.run(
            op, *hashes, id=attempt.job_id, token=attempt.token, **arguments
        )
