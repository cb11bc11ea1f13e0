"""What the OpenAPI document needs beyond what FastAPI can see.

The routes that take data read their own bodies, so those are described here, from the same
models that validate them.
"""

from typing import Annotated, Any

from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import models_json_schema

from driftmeans.errors import ProblemDocument
from driftmeans.model import Model
from driftmeans.service.documents import JobChanges, ModelOfJob, ModelOfRevision, ShareRequest
from driftmeans.service.errors import PROBLEM_JSON
from driftmeans.service.intake.options import (
    DatasetFields,
    JobFields,
    ModelPredictFields,
    PredictFields,
)
from driftmeans.service.intake.shapes import Shape, shapes_of
from driftmeans.tables.writers.formats import MEDIA_TYPES

Json = dict[str, Any]
Responses = dict[int | str, Json]

_REFERENCE = "#/components/schemas/{model}"
_BINARY = {"type": "string", "format": "binary"}
# The options that callers set most, at the top of the docs page's form.
_FIRST = ("k", "wait", "effort", "scale", "features", "ignore", "categorical", "match", "metric")
_MEANINGS = {
    400: "The body is not the form that it claims to be.",
    401: "The service has API keys, and the request has none of them.",
    403: "The service has no API keys, and the request names a foreign host or origin.",
    404: "No such job, dataset or model is yours.",
    409: "Not now: the job has no result, the dataset has jobs, or a newer version stored it.",
    413: "The input is past a limit.",
    415: "The body has a `Content-Encoding` other than gzip or deflate.",
    422: "An option or the data is not valid. `detail` says what to change.",
    429: "The queue is full. See `Retry-After`.",
    503: "Redis or the workers are not there. See `Retry-After`.",
    507: "The store or the temporary folder is full. See `Retry-After`.",
}

_Data = Annotated[
    list[list[float | None]] | list[dict[str, Any]] | None,
    Field(description="A matrix as a list of lists, or a table as a list of objects."),
]
_JobRequest = create_model("JobRequest", __base__=JobFields, data=(_Data, None))
_PredictRequest = create_model("PredictRequest", __base__=PredictFields, data=(_Data, None))
_ModelPredictRequest = create_model(
    "ModelPredictRequest", __base__=ModelPredictFields, data=(_Data, None)
)
_DatasetRequest = create_model("DatasetRequest", __base__=DatasetFields, data=(_Data, None))

_MATRIX = [[1, 2], [1.5, 1.8], [1, 0.6], [8, 8], [9, 11], [8, 9.5]]
_TABLE = [
    {"customer_id": f"C{number:03}", "income": income, "spending": spending}
    for number, (income, spending) in enumerate(
        [(21, 78), (24, 81), (19, 74), (88, 15), (93, 12), (85, 19), (55, 49), (58, 52), (52, 47)]
    )
]


def problems(*statuses: int) -> Responses:
    content = {PROBLEM_JSON: {"schema": _reference(ProblemDocument)}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def also(*formats: str) -> Responses:
    """The other forms that `?format=` can give a reply."""
    types = [
        (MEDIA_TYPES | {"html": "text/html", "sql": "text/plain"})[name].partition(";")[0]
        for name in formats
    ]
    text = {"type": "string"}
    content = {kind: {"schema": text if kind.startswith("text/") else _BINARY} for kind in types}
    return {200: {"content": content}}


def complete(document: Json, *, keyed: bool) -> None:
    """Add the schemas that only this module refers to, and the need for a key."""
    models: list[type[BaseModel]] = [
        _JobRequest,
        _PredictRequest,
        _DatasetRequest,
        _ModelPredictRequest,
        JobChanges,
        ModelOfJob,
        ModelOfRevision,
        ProblemDocument,
        ShareRequest,
    ]
    _, found = models_json_schema([(m, "validation") for m in models], ref_template=_REFERENCE)
    for operations in document["paths"].values():
        for operation in operations.values():
            # FastAPI describes events with `itemSchema`, which OpenAPI 3.1 does not have.
            content = operation["responses"].get("200", {}).get("content", {})
            if "text/event-stream" in content:
                content["text/event-stream"] = {}
    components = document["components"]
    components["schemas"] = dict(sorted((found["$defs"] | components["schemas"]).items()))
    _spell_constants_as_enums(components["schemas"])
    if keyed:
        components["securitySchemes"] = {"apiKey": {"type": "http", "scheme": "bearer"}}
        for path, operations in document["paths"].items():
            for operation in operations.values() if path.startswith("/v1") else ():
                operation["security"] = [{"apiKey": []}]


def _spell_constants_as_enums(schema: Any) -> None:
    """Client generators mishandle `const`."""
    if isinstance(schema, dict):
        if "const" in schema:
            schema["enum"] = [schema.pop("const")]
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        _spell_constants_as_enums(part)


def _reference(model: type[BaseModel]) -> Json:
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def _query_parameters(model: type[BaseModel]) -> list[Json]:
    properties = model.model_json_schema()["properties"]
    del properties["data"]
    names = dict.fromkeys([*(name for name in _FIRST if name in properties), *properties])
    return [_query_parameter(name, properties[name], shapes_of(model)[name]) for name in names]


def _query_parameter(name: str, schema: Json, shape: Shape) -> Json:
    # A default goes in the text: the docs page would send it, against the body's own value.
    description, default = schema.pop("description"), schema.pop("default", None)
    if default is not None:
        description += f" Default: `{str(default).lower()}`."
    if shape.takes_json_text and not shape.is_list_of_text:
        description += " As JSON text."
        schema = {"type": "string"}
    else:
        choices = [choice for choice in schema.pop("anyOf", [{}]) if choice.get("type") != "null"]
        schema |= choices[0] if len(choices) == 1 else {"anyOf": choices}
    parameter = {"name": name, "in": "query", "description": description, "schema": schema}
    return parameter | ({"example": 30} if name == "wait" else {})


def _header(name: str, description: str) -> Json:
    return {"name": name, "in": "header", "description": description, "schema": {"type": "string"}}


def _data_request(model: type[BaseModel], *headers: Json, **examples: Json) -> Json:
    # Without the empty example, the docs page takes the form for edited, and keeps the JSON
    # examples back when the caller switches to them.
    file = _BINARY | {"description": "The data, in any format.", "example": ""}
    form = {"type": "object", "properties": {"file": file}}
    named = {name: {"summary": f"A {name}", "value": value} for name, value in examples.items()}
    content = {
        "multipart/form-data": {"schema": form},
        "application/json": {"schema": _reference(model), "examples": named},
        "application/octet-stream": {"schema": _BINARY},
    }
    return {
        "parameters": [*_query_parameters(model), *headers],
        "requestBody": {"content": content},
    }


def _json_request(schema: Json, example: Json, *, required: bool = True) -> Json:
    content = {"application/json": {"schema": schema, "example": example}}
    return {"requestBody": {"required": required, "content": content}}


PREFER = _header("Prefer", "`wait=SECONDS` does the same as `wait`.")
_IDEMPOTENCY = _header("Idempotency-Key", "The same request with the same key has effect once.")
JOB_REQUEST = _data_request(
    _JobRequest,
    PREFER,
    _IDEMPOTENCY,
    matrix={"data": _MATRIX, "k": 2},
    table={"data": _TABLE, "k": 3},
)
DATASET_REQUEST = _data_request(
    _DatasetRequest, _IDEMPOTENCY, matrix={"data": _MATRIX}, table={"data": _TABLE}
)
PREDICT_REQUEST, MODEL_PREDICT_REQUEST = (
    _data_request(model, matrix={"data": _MATRIX[:1]}, table={"data": _TABLE[:1]})
    for model in (_PredictRequest, _ModelPredictRequest)
)
JOB_CHANGES_REQUEST = _json_request(_reference(JobChanges), {"cluster_names": {"0": "Loyal"}})
SHARE_REQUEST = _json_request(_reference(ShareRequest), {"expires_in": 86_400}, required=False)
MODEL_REQUEST = _json_request(
    {"oneOf": [_reference(ModelOfJob), _reference(ModelOfRevision), _reference(Model)]},
    {"job_id": "the id of a job that has succeeded"},
)
