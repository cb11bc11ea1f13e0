"""Upload once, cluster many times."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from driftmeans.options import Options, ReaderOptions
from driftmeans.service import openapi
from driftmeans.service.context import ContextDep
from driftmeans.service.documents import Dataset, DatasetEntry, DatasetPage
from driftmeans.service.intake.options import DatasetFields, part
from driftmeans.service.intake.reading import Intake, read_request
from driftmeans.service.routes.queries import PageQuery
from driftmeans.service.sources import list_source, name_of, open_listing, read_through
from driftmeans.sources.files import Listing
from driftmeans.tables.table import Table

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

DatasetId = Annotated[str, Path(description="The dataset's `id`.")]


@router.post(
    "",
    status_code=201,
    response_description="The dataset. `Location` is its address.",
    responses=openapi.problems(400, 413, 415, 507),
    openapi_extra=openapi.DATASET_REQUEST,
)
async def create_dataset(context: ContextDep, response: Response) -> Dataset:
    """Store data for jobs to name as `dataset_id`. It takes all the forms that a job does.

    A `source` is read through once, and only the list of its files is stored.
    """

    datasets, owner = context.store.datasets, context.owner

    def keep(intake: Intake[DatasetFields]) -> Dataset:
        idempotency = intake.idempotency(context.request)
        if idempotency and (earlier := datasets.replay(owner, idempotency)):
            return Dataset.of(earlier, datasets.summary(earlier))
        fields = intake.fields
        data: Table | Listing
        if fields.source is None:
            data = intake.table()
            summary, rows, name = data.summary, data.rows, intake.file_name
        else:
            data = list_source(context, fields, part(ReaderOptions, fields))
            found, notices = read_through(
                context, open_listing(context, data, Options()), Options()
            )
            summary, rows, name = found.table.summary, found.rows, name_of(fields)
            summary.notices += notices
        name = fields.name or name
        record = datasets.add(owner, data, summary, rows=rows, name=name, idempotency=idempotency)
        return Dataset.of(record, summary)

    dataset = await read_request(context, DatasetFields, keep)
    response.headers["Location"] = f"{context.root_path}{router.prefix}/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(context: ContextDep, query: Annotated[PageQuery, Query()]) -> DatasetPage:
    """Your datasets, newest first."""
    records, cursor = context.store.datasets.newest(context.owner, **query.model_dump())
    return DatasetPage(datasets=list(map(DatasetEntry.model_validate, records)), next_cursor=cursor)


@router.get("/{dataset_id}", responses=openapi.problems(404, 409))
def get_dataset(context: ContextDep, dataset_id: DatasetId) -> Dataset:
    """The dataset's size, its columns and when it expires."""
    record = context.store.datasets.get(context.owner, dataset_id)
    return Dataset.of(record, context.store.datasets.summary(record))


@router.delete("/{dataset_id}", status_code=204, responses=openapi.problems(404, 409))
def delete_dataset(context: ContextDep, dataset_id: DatasetId) -> None:
    """Erase a dataset. The jobs that were made from it must be deleted first."""
    context.store.datasets.delete(context.owner, dataset_id)
