"""The start page and the docs page, served from files that are installed with the service."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from driftmeans.options import ReaderOptions
from driftmeans.options.columns import ColumnOptions
from driftmeans.options.sizes import SizeOptions
from driftmeans.service.pages.downloads import DOWNLOADS
from driftmeans.service.pages.rendering import page_response, render

router = APIRouter(include_in_schema=False)

SWAGGER_FILES = "/docs/assets"
# The options that the start page takes along when it runs a job again with another k.
_CARRIED_OPTIONS = (
    *ColumnOptions.model_fields,
    *SizeOptions.model_fields,
    *("metric", "objective", "effort", "seed"),
)
_files = StaticFiles(packages=[("driftmeans.service.pages", "static")])


@router.get("/")
def show_start_page(request: Request) -> Response:
    properties = ReaderOptions.model_json_schema()["properties"]
    html = render(
        "start.html",
        request.scope,
        reader_options={name: _form_field(schema) for name, schema in properties.items()},
        carried_options=_CARRIED_OPTIONS,
        downloads=DOWNLOADS,
    )
    return page_response(html, scripted=True)


@router.get("/docs")
def show_docs(request: Request) -> Response:
    return page_response(render("docs.html", request.scope, swagger=SWAGGER_FILES), scripted=True)


@router.get("/assets/{name}")
async def get_asset(request: Request, name: str) -> Response:
    reply = await _files.get_response(name, request.scope)
    # After an upgrade, a browser must not mix the modules that it has kept with new ones.
    reply.headers["Cache-Control"] = "no-cache"
    return reply


def _form_field(schema: dict[str, Any]) -> dict[str, Any]:
    value = schema.get("anyOf", [schema])[0]
    return {
        "description": schema["description"],
        "choices": ["true", "false"] if value.get("type") == "boolean" else value.get("enum"),
        "is_list": value.get("type") == "array",
    }
