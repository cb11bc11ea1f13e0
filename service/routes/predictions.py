"""Label new rows at once, with a job's model or a named one."""

import asyncio
from collections.abc import Callable

from fastapi import APIRouter, Response

from driftmeans.model import Model, Prediction
from driftmeans.service import openapi
from driftmeans.service.context import ContextDep, RequestContext
from driftmeans.service.documents import Predictions
from driftmeans.service.intake.options import PredictFields
from driftmeans.service.intake.reading import Intake, named_dataset, read_request
from driftmeans.service.routes.jobs import JobId
from driftmeans.service.routes.models import ModelName
from driftmeans.service.routes.replies import chunked_reply
from driftmeans.tables.writers.downloads import write_labels

router = APIRouter(prefix="/v1", tags=["predictions"], responses=openapi.problems(400, 404, 413))


@router.post(
    "/jobs/{job_id}/predict",
    response_model=Predictions,
    responses=openapi.also("csv", "npy") | openapi.problems(409),
    openapi_extra=openapi.PREDICT_REQUEST,
)
async def predict_with_job(context: ContextDep, job_id: JobId) -> Response:
    """Assign new rows to a job's clusters. Columns are matched by name, in any order."""
    store = context.store
    return await _predict(
        context, lambda: store.models.load(store.outputs.find(context.owner, job_id))
    )


@router.post(
    "/models/{name}/predict",
    response_model=Predictions,
    responses=openapi.also("csv", "npy"),
    openapi_extra=openapi.PREDICT_REQUEST,
)
async def predict_with_model(context: ContextDep, name: ModelName) -> Response:
    """Assign new rows to a model's clusters. Columns are matched by name, in any order."""
    return await _predict(context, lambda: context.store.models.get(context.owner, name))


async def _predict(context: RequestContext, find_model: Callable[[], Model]) -> Response:
    def from_body(intake: Intake[PredictFields]) -> Response | PredictFields:
        if intake.fields.dataset_id is not None:
            return intake.fields
        model = find_model()
        return _reply(
            model.predict(intake.table(training_layout=model.encoder.layout)), intake.fields
        )

    def from_dataset(fields: PredictFields) -> Response:
        model, dataset = find_model(), named_dataset(context, fields.dataset_id or "")
        return _reply(model.predict(context.store.datasets.table(dataset)), fields)

    answer = await read_request(context, PredictFields, from_body)
    if isinstance(answer, Response):
        return answer
    # The body was tiny, but the dataset may be huge.
    async with context.shared.large_uploads:
        return await asyncio.to_thread(from_dataset, answer)


def _reply(found: Prediction, fields: PredictFields) -> Response:
    chunks = write_labels(
        found.labels, found.distances, found.ids, format=fields.format, outliers=found.outliers
    )
    return chunked_reply(chunks, format=fields.format, name="predictions")
