"""The replies that the API puts together itself."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, GetPydanticSchema

from driftmeans.errors import Notice, ProblemDocument
from driftmeans.options import Options
from driftmeans.results.summary import Result
from driftmeans.tables.schema import Column, TableSummary
from driftmeans.worker.store.records import DatasetRecord, JobRecord, Progress, Status

# Shown as they were stored, by whichever version, and described as today's.
_StoredOptions = Annotated[
    dict[str, Any],
    GetPydanticSchema(
        get_pydantic_json_schema=lambda _, describe: describe(Options.__pydantic_core_schema__)
    ),
]


class Links(BaseModel):
    """Paths on this service. All but `self` and `events` answer once the job has succeeded."""

    self: str
    events: str
    labels: str
    centroids: str
    table: str
    report: str
    page: str = Field(description="The report as a page with plots.")
    predict: str


class Job(BaseModel):
    id: str
    status: Status = Field(description="`succeeded`, `failed` and `canceled` are final.")
    done: bool = Field(description="Whether the status is final.")
    attempts: int = Field(description="How often a worker has started on it.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime = Field(
        description="When the job and its data are erased. It moves on when the job ends, "
        "and nothing is erased before that."
    )
    dataset_id: str | None = Field(description="The dataset, if the job was made from one.")
    progress: Progress
    options: _StoredOptions = Field(description="Every option, as resolved so far.")
    warnings: list[Notice]
    error: ProblemDocument | None = Field(description="Why the job failed.")
    result: Result | None
    links: Links

    @classmethod
    def of(cls, record: JobRecord, root_path: str) -> Self:
        path = f"{root_path}/v1/jobs/{record.id}"
        below = ("events", "labels", "centroids", "table", "report", "predict")
        links = {name: f"{path}/{name}" for name in below}
        links |= {"self": path, "page": f"{path}/report?format=html"}
        shown = {"done": record.done, "options": record.stored_options, "links": links}
        return cls.model_validate(vars(record) | shown)


class JobPage(BaseModel):
    jobs: list[Job] = Field(description="Newest first.")
    next_cursor: str | None = Field(description="Send it as `cursor` for the next page.")


class Dataset(BaseModel):
    id: str = Field(description="Send it as `dataset_id` to submit a job.")
    rows: int
    columns: list[Column]
    warnings: list[Notice] = Field(description="What was noticed while reading the file.")
    created_at: datetime
    expires_at: datetime = Field(description="Moves on with each job that is made from it.")

    @classmethod
    def of(cls, record: DatasetRecord, summary: TableSummary) -> Self:
        return cls(
            id=record.id,
            rows=summary.rows,
            columns=summary.columns,
            warnings=summary.notices,
            created_at=record.created_at,
            expires_at=record.expires_at,
        )


class ModelOfJob(BaseModel, extra="forbid"):
    job_id: str = Field(description="A job that has succeeded.")


class ModelEntry(BaseModel, from_attributes=True):
    name: str
    saved_at: datetime
    k: int
    feature_count: int


class ModelList(BaseModel):
    models: list[ModelEntry] = Field(description="In order of name.")


class Labels(BaseModel):
    """One entry for each input row, in input order. A row with no feature values has nulls."""

    labels: list[int | None] = Field(description="The number of the nearest cluster.")
    distances: list[float | None] = Field(description="To its centroid, in the scaled space.")
    ids: list[str | int | float | None] | None = Field(description="The id column, if any.")


class Predictions(Labels):
    outliers: list[bool | None] = Field(description="Whether the row is unusually far out.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
