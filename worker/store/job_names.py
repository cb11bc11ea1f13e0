"""Naming jobs and their clusters, and finding jobs by name and tag."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import orjson

from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.jobs import no_such_job
from driftmeans.worker.store.records import JobRecord, Status
from driftmeans.worker.store.versions import read_job


class JobNames:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def find(
        self,
        owner: str,
        *,
        name: str | None,
        tags: Sequence[str],
        status: Status | None,
        cursor: str | None,
        limit: int,
    ) -> tuple[list[JobRecord], str | None]:
        """A page of the jobs with this name and all these tags, and the next page's cursor."""
        found: list[dict[str, Any]] = []
        while len(found) <= limit:
            reply = self._connection.run(
                "find_jobs",
                owner=owner,
                name=name,
                tags=tags,
                status=status,
                before=cursor,
                limit=limit + 1 - len(found),
            )
            found += reply["jobs"]
            if (cursor := reply.get("before")) is None:
                break
        following = found[limit - 1]["created_at"] if len(found) > limit else None
        return [read_job(stored) for stored in found[:limit]], following

    def change(
        self,
        job: JobRecord,
        *,
        name: str | None,
        tags: Sequence[str] | None,
        rename_clusters: Callable[[Mapping[int, str]], Mapping[int, str]] | None,
    ) -> JobRecord:
        """None changes nothing. `rename_clusters` goes from the stored names to the new ones."""
        fields = {"name": name, "tags": None if tags is None else _as_json(tags)}
        while True:
            if rename_clusters:
                fields["cluster_names"] = _as_json(rename_clusters(job.cluster_names))
            reply = self._connection.commit(
                "rename_job",
                id=job.id,
                owner=job.owner,
                fields={field: value for field, value in fields.items() if value is not None},
                earlier_cluster_names=_as_json(job.cluster_names),
            )
            if not reply:
                raise no_such_job()
            job = read_job(reply["job"])
            if "is_stale" not in reply:
                return job


def _as_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SORT_KEYS).decode()
