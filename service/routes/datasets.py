"""Upload once, cluster many times."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from service import openapi
from service.context import CallDep
from service.documents import Dataset
from service.intake.reading import Intake, take_in
from worker.options import ReaderOptions

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

DatasetId = Annotated[str, Path(description="The dataset's `id`.")]


@router.post(
    "",
    status_code=201,
    response_description="The dataset. `Location` is its address.",
    responses=openapi.problems(400, 413, 507),
    openapi_extra=openapi.DATASET_REQUEST,
)
async def create_dataset(call: CallDep, response: Response) -> Dataset:
    """Store data for jobs to name as `dataset_id`. It takes all the forms that a job does."""

    def keep(intake: Intake[ReaderOptions]) -> Dataset:
        table = intake.table()
        return Dataset.of(call.store.datasets.add(call.owner, table), table.summary)

    dataset = await take_in(call, ReaderOptions, keep)
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.get("/{dataset_id}", responses=openapi.problems(404))
def get_dataset(call: CallDep, dataset_id: DatasetId) -> Dataset:
    """The dataset's size, its columns and when it expires."""
    record = call.store.datasets.get(call.owner, dataset_id)
    return Dataset.of(record, call.store.datasets.summary(record))


@router.delete("/{dataset_id}", status_code=204, responses=openapi.problems(404, 409))
def delete_dataset(call: CallDep, dataset_id: DatasetId) -> None:
    """Erase a dataset. The jobs that were made from it must be deleted first."""
    call.store.datasets.delete(call.owner, dataset_id)
