"""Named models, which are kept until they are deleted."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Response
from pydantic import ValidationError

from service import openapi
from service.context import Call, CallDep
from service.documents import ModelEntry, ModelList, ModelOfJob
from service.errors import describe_faults
from service.formats import parse_json
from service.intake.body import Body, receive
from service.intake.reading import turn_to_read
from service.routes.replies import json_reply
from worker.model import Model
from worker.problems import InvalidModel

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
    | openapi.problems(400, 404, 409, 413, 507),
    openapi_extra=openapi.MODEL_REQUEST,
)
async def put_model(call: CallDep, name: ModelName, response: Response) -> ModelEntry:
    """Keep a job's model, or import an exported one. It serves at once on every replica."""
    limit = call.settings.max_json_bytes
    async with (
        receive(call.request, max_bytes=limit, setting="DRIFTMEANS_MAX_JSON_BYTES") as body,
        turn_to_read(call.context, body),
    ):
        model = await asyncio.to_thread(_model_in, call, body)
    record, replaced = await asyncio.to_thread(call.store.models.put, call.owner, name, model)
    response.status_code = 200 if replaced else 201
    return ModelEntry.model_validate(record)


@router.get("")
def list_models(call: CallDep) -> ModelList:
    """Your models."""
    records = call.store.models.all(call.owner)
    return ModelList(models=[ModelEntry.model_validate(record) for record in records])


@router.get("/{name}", response_model=Model, responses=openapi.problems(404))
def export_model(call: CallDep, name: ModelName) -> Response:
    """The model as versioned JSON, which any driftmeans can import."""
    return json_reply(call.store.models.get(call.owner, name).model_dump_json())


@router.delete("/{name}", status_code=204, responses=openapi.problems(404))
def delete_model(call: CallDep, name: ModelName) -> None:
    """Erase a model. Jobs that were submitted to `match` it are not affected."""
    call.store.models.delete(call.owner, name)


def _model_in(call: Call, body: Body) -> Model:
    with body.open() as file:
        document = parse_json(file.read(), call.settings)
    try:
        if isinstance(document, dict) and "job_id" in document:
            job_id = ModelOfJob.model_validate(document).job_id
            return call.store.models.load(call.store.outputs.find(call.owner, job_id))
        return Model.model_validate(document)
    except ValidationError as error:
        raise InvalidModel(
            'The body must be {"job_id": "…"}, or a model as GET /v1/models/{name} exports it. '
            + describe_faults(error.errors(include_input=False))
        ) from None
