"""Label new rows at once, with a job's model or a named one."""

from functools import partial

from fastapi import APIRouter, Response

from driftmeans.service import openapi
from driftmeans.service.context import ContextDep
from driftmeans.service.documents import Predictions
from driftmeans.service.intake.options import ModelPredictFields, PredictFields
from driftmeans.service.predicting import predict
from driftmeans.service.routes.jobs import JobId
from driftmeans.service.routes.models import ModelName

router = APIRouter(
    prefix="/v1", tags=["predictions"], responses=openapi.problems(400, 404, 409, 413, 415)
)


@router.post(
    "/jobs/{job_id}/predict",
    response_model=Predictions,
    responses=openapi.also("csv", "npy", "parquet"),
    openapi_extra=openapi.PREDICT_REQUEST,
)
async def predict_with_job(context: ContextDep, job_id: JobId) -> Response:
    """Assign new rows to a job's clusters. Columns are matched by name, in any order."""
    models = context.store.models
    return await predict(context, PredictFields, lambda _: models.of_job(context.owner, job_id))


@router.post(
    "/models/{name}/predict",
    response_model=Predictions,
    responses=openapi.also("csv", "npy", "parquet"),
    openapi_extra=openapi.MODEL_PREDICT_REQUEST,
)
async def predict_with_model(context: ContextDep, name: ModelName) -> Response:
    """Assign new rows to a model's clusters. Columns are matched by name, in any order."""
    find = partial(context.store.models.get, context.owner, name)
    return await predict(context, ModelPredictFields, lambda fields: find(fields.revision))
