"""Named models, which are kept until they are deleted."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Response
from pydantic import ValidationError

from driftmeans.errors import InvalidModel
from driftmeans.model import Model
from driftmeans.service import openapi
from driftmeans.service.context import ContextDep, RequestContext
from driftmeans.service.documents import ModelEntry, ModelList, ModelOfJob
from driftmeans.service.errors import describe_faults
from driftmeans.service.intake.body import Body, receive
from driftmeans.service.intake.reading import turn_to_read
from driftmeans.service.replies import json_reply
from driftmeans.tables.readers import parse_json

router = APIRouter(prefix="/v1/models", tags=["models"])

ModelName = Annotated[
    str,
    Path(
        pattern=r"^\w[\w. -]*$",
        max_length=128,
        description="Letters, digits, spaces and `._-`.",
        examples=["customers"],
    ),
]


@router.put(
    "/{name}",
    response_description="The model has replaced another.",
    responses={201: {"model": ModelEntry, "description": "The name is new."}}
    | openapi.problems(400, 404, 409, 413, 415, 507),
    openapi_extra=openapi.MODEL_REQUEST,
)
async def put_model(context: ContextDep, name: ModelName, response: Response) -> ModelEntry:
    """Keep a job's model, or import an exported one. It serves at once on every replica."""
    limit = context.settings.max_json_bytes
    async with (
        receive(context.request, max_bytes=limit, setting="DRIFTMEANS_MAX_JSON_BYTES") as body,
        turn_to_read(context.shared, body),
    ):
        model = await asyncio.to_thread(_model_in, context, body)
    record, replaced = await asyncio.to_thread(context.store.models.put, context.owner, name, model)
    response.status_code = 200 if replaced else 201
    return ModelEntry.model_validate(record)


@router.get("")
def list_models(context: ContextDep) -> ModelList:
    """Your models."""
    records = context.store.models.all(context.owner)
    return ModelList(models=[ModelEntry.model_validate(record) for record in records])


@router.get("/{name}", response_model=Model, responses=openapi.problems(404, 409))
def export_model(context: ContextDep, name: ModelName) -> Response:
    """The model as versioned JSON, which any driftmeans can import."""
    return json_reply(context.store.models.get(context.owner, name).model_dump_json())


@router.delete("/{name}", status_code=204, responses=openapi.problems(404, 409))
def delete_model(context: ContextDep, name: ModelName) -> None:
    """Erase a model. Jobs that were submitted to `match` it are not affected."""
    context.store.models.delete(context.owner, name)


def _model_in(context: RequestContext, body: Body) -> Model:
    document = parse_json(body.rewound().read(), context.settings)
    try:
        if isinstance(document, dict) and "job_id" in document:
            job_id = ModelOfJob.model_validate(document).job_id
            return context.store.models.load(context.store.outputs.find(context.owner, job_id))
        return Model.model_validate(document)
    except ValidationError as error:
        raise InvalidModel(
            'The body must be {"job_id": "…"}, or a model as GET /v1/models/{name} exports it. '
            + describe_faults(error.errors(include_input=False))
        ) from None
