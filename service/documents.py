"""The replies that the API puts together itself."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, GetPydanticSchema

from driftmeans.errors import Notice, ProblemDocument
from driftmeans.options import Options
from driftmeans.options.job import Name, Tags
from driftmeans.results.columns import ColumnReport
from driftmeans.results.summary import Result
from driftmeans.service.intake.options import Revision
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
    name: str | None = Field(description="As given, or else that of the file or the dataset.")
    tags: list[str]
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
    cluster_names: dict[int, str] = Field(
        description="The names that PATCH has given. The report has every cluster's name."
    )
    links: Links

    @classmethod
    def of(cls, record: JobRecord, root_path: str) -> Self:
        path = f"{root_path}/v1/jobs/{record.id}"
        below = ("events", "labels", "centroids", "table", "report", "predict")
        links = {name: f"{path}/{name}" for name in below}
        links |= {"self": path, "page": f"{path}/report?format=html"}
        options = record.stored_options
        shown = {
            "name": record.name or options.get("name"),
            "tags": (options.get("tags") or []) if record.tags is None else record.tags,
            "done": record.done,
            "options": options,
            "links": links,
        }
        return cls.model_validate(vars(record) | shown)


class ShareRequest(BaseModel, extra="forbid"):
    expires_in: int | None = Field(
        None,
        ge=1,
        le=365 * 86_400,
        description="Seconds until the link expires: a week by default. It never outlives the job.",
    )


class JobChanges(BaseModel, extra="forbid"):
    """Whatever is left out stays as it is."""

    name: Name | None = Field(None, description="The job's new name.")
    tags: Tags | None = Field(None, description="These replace the job's tags.")
    cluster_names: dict[int, Name | None] | None = Field(
        None, description="New names by cluster number. Null brings back the automatic name."
    )


class JobPreview(BaseModel):
    """The reply to `dry_run`: what a job would do with the data."""

    rows: int
    columns: list[ColumnReport] = Field(description="As in the report.")
    options: Options = Field(description="Every option, as far as it is resolved before the fit.")
    warnings: list[Notice]


class JobPage(BaseModel):
    jobs: list[Job] = Field(description="Newest first.")
    next_cursor: str | None = Field(description="Send it as `cursor` for the next page.")


class DatasetEntry(BaseModel, from_attributes=True):
    id: str = Field(description="Send it as `dataset_id` to submit a job.")
    name: str | None = Field(description="As given, or else the file's.")
    rows: int
    created_at: datetime
    expires_at: datetime = Field(description="Moves on with each job that is made from it.")


class DatasetPage(BaseModel):
    datasets: list[DatasetEntry] = Field(description="Newest first.")
    next_cursor: str | None = Field(description="Send it as `cursor` for the next page.")


class Dataset(DatasetEntry):
    columns: list[Column]
    warnings: list[Notice] = Field(description="What was noticed while reading the file.")

    @classmethod
    def of(cls, record: DatasetRecord, summary: TableSummary) -> Self:
        return cls(
            id=record.id,
            name=record.name,
            rows=record.rows or summary.rows,
            columns=summary.columns,
            warnings=summary.notices,
            created_at=record.created_at,
            expires_at=record.expires_at,
        )


class ModelOfJob(BaseModel, extra="forbid"):
    job_id: str = Field(description="A job that has succeeded.")


class ModelOfRevision(BaseModel, extra="forbid"):
    revision: Revision = Field(description="An earlier revision to go back to.")


class ModelEntry(BaseModel, from_attributes=True):
    name: str
    revision: int = Field(description="Counts the PUTs under this name, from 1.")
    saved_at: datetime
    job_id: str | None = Field(description="The job that fitted it. Null if it was imported.")
    restored_from: int | None = Field(description="The revision that this one went back to.")
    k: int
    feature_count: int


class ModelList(BaseModel):
    models: list[ModelEntry] = Field(description="The latest revisions, in order of name.")


class RevisionList(BaseModel):
    revisions: list[ModelEntry] = Field(description="Oldest first. The last is the one in use.")


class Labels(BaseModel):
    """One entry for each input row, in input order. A row with no feature values has nulls."""

    labels: list[int | None] = Field(description="The number of the nearest cluster.")
    distances: list[float | None] = Field(description="To its centroid, in the scaled space.")
    ids: list[str | int | float | None] | None = Field(description="The id column, if any.")


class Predictions(Labels):
    outliers: list[bool | None] = Field(description="Whether the row is unusually far out.")
    nearest: list[list[int | None]] | None = Field(
        None, description="With `top`: each row's nearest clusters, its own first."
    )
    nearest_distances: list[list[float | None]] | None = Field(
        None, description="With `top`: the distances to them."
    )
    cluster_names: dict[int, str] = Field(description="By cluster number.")
    warnings: list[Notice] = Field(description="How these rows differ from the training data.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
