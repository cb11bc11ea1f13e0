"""Named models, which are kept until they are deleted."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import PlainTextResponse
from pydantic import ValidationError

from driftmeans.errors import InvalidModel
from driftmeans.model import Model
from driftmeans.service import openapi
from driftmeans.service.context import ContextDep, RequestContext
from driftmeans.service.documents import (
    ModelEntry,
    ModelList,
    ModelOfJob,
    ModelOfRevision,
    RevisionList,
)
from driftmeans.service.errors import describe_faults
from driftmeans.service.intake.json_body import read_json
from driftmeans.service.replies import json_reply
from driftmeans.service.routes.queries import ExportQuery, RevisionQuery
from driftmeans.worker.store.models import ModelRecord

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
    response_description="The new revision of a model that was there before.",
    responses={201: {"model": ModelEntry, "description": "The name is new."}}
    | openapi.problems(400, 404, 409, 413, 415, 507),
    openapi_extra=openapi.MODEL_REQUEST,
)
async def put_model(context: ContextDep, name: ModelName, response: Response) -> ModelEntry:
    """Keep a job's model, import an exported one, or go back to an earlier revision.

    Each makes a new revision, which serves at once on every replica.
    """
    record = await read_json(context, partial(_put, context, name))
    response.status_code = 201 if record.revision == 1 else 200
    return ModelEntry.model_validate(record)


@router.get("")
def list_models(context: ContextDep) -> ModelList:
    """Your models."""
    records = context.store.models.all(context.owner)
    return ModelList(models=[ModelEntry.model_validate(record) for record in records])


@router.get(
    "/{name}", response_model=Model, responses=openapi.also("sql") | openapi.problems(404, 409)
)
def export_model(
    context: ContextDep, name: ModelName, query: Annotated[ExportQuery, Query()]
) -> Response:
    """The model as versioned JSON, which any driftmeans can import, or as an SQL query."""
    model = context.store.models.get(context.owner, name, query.revision)
    if query.format == "json":
        return json_reply(model.model_dump_json())
    # Imported late, since sqlglot would slow every start.
    from driftmeans.explain.sql import to_sql

    dialect = "postgres" if query.dialect == "postgresql" else query.dialect or "duckdb"
    text = to_sql(model, dialect=dialect, table=query.table or "", schema=query.table_schema)
    return PlainTextResponse(text, headers={"X-Content-Type-Options": "nosniff"})


@router.get("/{name}/revisions", responses=openapi.problems(404))
def list_revisions(context: ContextDep, name: ModelName) -> RevisionList:
    """Every revision of the model, with its job and its time."""
    records = context.store.models.revisions(context.owner, name)
    return RevisionList(revisions=[ModelEntry.model_validate(record) for record in records])


@router.delete("/{name}", status_code=204, responses=openapi.problems(404, 409))
def delete_model(
    context: ContextDep, name: ModelName, query: Annotated[RevisionQuery, Query()]
) -> None:
    """Erase a model with all its revisions, or one earlier `revision`.

    Jobs that were submitted to `match` it are not affected.
    """
    context.store.models.delete(context.owner, name, query.revision)


def _put(context: RequestContext, name: str, document: Any) -> ModelRecord:
    models, owner = context.store.models, context.owner
    fields = document if isinstance(document, dict) else ()
    try:
        if "job_id" in fields:
            job_id = ModelOfJob.model_validate(document).job_id
            return models.put(owner, name, models.of_job(owner, job_id), job_id=job_id)
        if "revision" in fields:
            return models.restore(owner, name, ModelOfRevision.model_validate(document).revision)
        return models.put(owner, name, Model.model_validate(document))
    except ValidationError as error:
        raise InvalidModel(
            'The body must be {"job_id": "…"}, {"revision": N}, or a model as '
            "GET /v1/models/{name} exports it. "
            + describe_faults(error.errors(include_input=False))
        ) from None
