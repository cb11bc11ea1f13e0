"""Every error leaves as an RFC 9457 problem document."""

import errno
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis import RedisError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path

from driftmeans.errors import BadRequest, InvalidOption, Problem, ProblemDocument, StoreFull
from driftmeans.service.root_path import route_path
from driftmeans.worker.store.client import as_problem

PROBLEM_JSON = "application/problem+json"

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    415: {"Accept-Encoding": "gzip, deflate"},
    429: {"Retry-After": "2"},
    # uvicorn closes the connection after an unexpected error.
    500: {"Connection": "close"},
    503: {"Retry-After": "2"},
    507: {"Retry-After": "30"},
}
_MOST_FAULTS = 5

log = structlog.get_logger()


def problem_response(
    document: ProblemDocument, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(
        document.model_dump_json(),
        document.status,
        headers or _HEADERS.get(document.status),
        PROBLEM_JSON,
    )


def describe_faults(faults: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's errors in a sentence each. The input is left out: it may be huge, or NaN."""
    messages: dict[str, list[str]] = {}
    for fault in faults[: 2 * _MOST_FAULTS]:
        messages.setdefault(_place(fault["loc"]), []).append(
            fault["msg"].removeprefix("Value error, ")
        )
    sentences = [
        (f"{place}: " if place else "") + ", or ".join(alternatives).replace("or Input", "or it")
        for place, alternatives in messages.items()
    ]
    return ". ".join(sentences[:_MOST_FAULTS]) + "."


def _place(location: Sequence[str | int]) -> str:
    # Pydantic adds the name of each member of a union that it tried.
    members = ("constrained-", "literal[", "function-", "list[")
    steps = [
        f"[{step}]" if isinstance(step, int) else f".{step[:80]}"
        for step in location
        if step not in ("query", "path", "header", "str", "int", "float", "bool")
        and not str(step).startswith(members)
    ]
    return "".join(steps).removeprefix(".")


def add_error_handlers(app: FastAPI) -> None:
    kinds = (Problem, RedisError, RequestValidationError, ClientDisconnect, OSError, Exception)
    for kind in kinds:
        app.add_exception_handler(kind, _answer)
    app.exception_handler(HTTPException)(_answer_http_error)


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case Problem():
            problem = error
        case RedisError():
            log.warning("Redis refused a request", exc_info=error)
            problem = as_problem(error)
        case RequestValidationError():
            problem = InvalidOption(describe_faults(error.errors()))
        case ClientDisconnect():
            problem = BadRequest("The connection closed before the whole body had arrived.")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            log.warning("the temporary folder is full", exc_info=error)
            problem = StoreFull("The API's temporary folder is full. Try again shortly.")
        case _:
            # Starlette passes any other kind on to uvicorn, which logs it.
            if isinstance(error, OSError):
                log.error("request failed", exc_info=error)
            problem = Problem("The request met a fault in driftmeans, which the API has logged.")
    return problem_response(problem.document())


async def _answer_http_error(request: Request, error: HTTPException) -> Response:
    title = HTTPStatus(error.status_code).phrase
    path, docs = request.scope["path"], f"{request.scope['root_path']}/docs"
    document = ProblemDocument(
        type=f"urn:driftmeans:{title.lower().replace(' ', '-')}",
        title=title.capitalize(),
        status=error.status_code,
        detail=f"{error.detail}: {request.method} {path}. {docs} lists the routes.",
    )
    headers = dict(error.headers or {})
    if "Allow" in headers:
        # Starlette names the methods of the first route on this path only.
        for pattern, operations in request.app.openapi()["paths"].items():
            if compile_path(pattern)[0].match(route_path(request.scope)):
                headers["Allow"] = ", ".join(operations).upper()
    return problem_response(document, headers)
