"""The stored records. Redis holds each as a hash of strings, so nested values are JSON."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, Json

from driftmeans.errors import NewerVersion, Notice, ProblemDocument
from driftmeans.results.summary import Result
from driftmeans.worker.store.queues import Size

# Format 2 may keep bulk data in files, and gives `scale=auto` and `k_max` a wider meaning.
VERSION = 2

Status = Literal["queued", "running", "succeeded", "failed", "canceled"]
FINAL: tuple[Status, ...] = ("succeeded", "failed", "canceled")


def check_version(version: int, what: str) -> None:
    if version > VERSION:
        raise NewerVersion(
            f"This {what} is stored in format {version}, and this driftmeans reads formats up to "
            f"{VERSION}. It is left as it is. Upgrade driftmeans to use it."
        )


class Progress(BaseModel):
    stage: str = Field(
        description="`queued`, `loading`, `preparing`, `choosing_k`, `searching`, `scoring`, "
        "`saving` or `done`."
    )
    fraction: float = Field(0, description="How far the job has come, from 0 to 1.")
    best_objective: float | None = Field(None, description="The best objective found so far.")


class JobRecord(BaseModel):
    version: int
    id: str
    owner: str
    status: Status
    queue: Size
    attempts: int
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    expires_at: datetime
    progress: Json[Progress] = Progress(stage="queued")
    # As they were written, by whichever version: the resolved options so far.
    stored_options: Json[dict[str, Any]] = Field(validation_alias="options")
    warnings: Json[list[Notice]]
    error: Json[ProblemDocument] | None = None
    result: Json[Result] | None = None
    dataset_id: str | None = None
    # Blobs: the request, the table (the dataset's, or else the same as `input`), the results.
    input: str
    table: str
    output: str | None = None
    # Whether `input` lists the files of a source, in place of a table.
    has_source: bool = False
    webhook_tries: int = 0
    # What the owner has set since the job was submitted.
    name: str | None = None
    tags: Json[list[str]] | None = None
    cluster_names: Json[dict[int, str]] = {}

    @property
    def done(self) -> bool:
        return self.status in FINAL


class DatasetRecord(BaseModel):
    version: int
    id: str
    name: str | None = None
    rows: int | None = None  # Format 1 has it only in the summary.
    created_at: datetime
    expires_at: datetime
    blob: str
    has_source: bool = False
