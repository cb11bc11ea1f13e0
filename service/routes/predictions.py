"""Label new rows at once, with a job's model or a named one."""

import asyncio
from collections.abc import Callable

from fastapi import APIRouter, Response

from service import openapi
from service.context import Call, CallDep
from service.documents import Predictions
from service.formats.writing import write_labels
from service.intake.options import PredictFields
from service.intake.reading import Intake, named_dataset, take_in
from service.routes.jobs import JobId
from service.routes.models import ModelName
from service.routes.replies import chunked_reply
from worker.model import Model, Prediction

router = APIRouter(prefix="/v1", tags=["predictions"], responses=openapi.problems(400, 404, 413))


@router.post(
    "/jobs/{job_id}/predict",
    response_model=Predictions,
    responses=openapi.also("csv", "npy") | openapi.problems(409),
    openapi_extra=openapi.PREDICT_REQUEST,
)
async def predict_with_job(call: CallDep, job_id: JobId) -> Response:
    """Assign new rows to a job's clusters. Columns are matched by name, in any order."""
    store = call.store
    return await _predict(call, lambda: store.models.load(store.outputs.find(call.owner, job_id)))


@router.post(
    "/models/{name}/predict",
    response_model=Predictions,
    responses=openapi.also("csv", "npy"),
    openapi_extra=openapi.PREDICT_REQUEST,
)
async def predict_with_model(call: CallDep, name: ModelName) -> Response:
    """Assign new rows to a model's clusters. Columns are matched by name, in any order."""
    return await _predict(call, lambda: call.store.models.get(call.owner, name))


async def _predict(call: Call, find_model: Callable[[], Model]) -> Response:
    def from_body(intake: Intake[PredictFields]) -> Response | PredictFields:
        if intake.fields.dataset_id is not None:
            return intake.fields
        model = find_model()
        return _reply(model.predict(intake.table(like=model.encoder.layout)), intake.fields)

    def from_dataset(fields: PredictFields) -> Response:
        model, dataset = find_model(), named_dataset(call, fields.dataset_id or "")
        return _reply(model.predict(call.store.datasets.table(dataset)), fields)

    answer = await take_in(call, PredictFields, from_body)
    if isinstance(answer, Response):
        return answer
    # The body was tiny, but the dataset may be huge.
    async with call.context.large_uploads:
        return await asyncio.to_thread(from_dataset, answer)


def _reply(found: Prediction, fields: PredictFields) -> Response:
    chunks = write_labels(
        found.labels, found.distances, found.ids, format=fields.format, outliers=found.outliers
    )
    return chunked_reply(chunks, format=fields.format, name="predictions")
