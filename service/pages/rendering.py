"""Fills these pages' templates, which build on the report's."""

from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader
from starlette.datastructures import Headers
from starlette.types import Scope

from driftmeans.service.report.templating import templates

# The report and the error pages may load nothing at all, and the others only from the service.
_BASE_POLICY = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'none'"
)
_SCRIPTED_POLICY = f"{_BASE_POLICY}; script-src 'self'; connect-src 'self'; frame-ancestors 'self'"

_templates = templates.overlay(
    loader=ChoiceLoader([PackageLoader(f"driftmeans.service.{p}") for p in ("pages", "report")])
)


def page_response(html: str, status: int = 200, *, scripted: bool = False) -> HTMLResponse:
    headers = {
        "Content-Security-Policy": _SCRIPTED_POLICY if scripted else _BASE_POLICY,
        "X-Content-Type-Options": "nosniff",
        # A share link's address is its secret, and a report is somebody's data.
        "Referrer-Policy": "same-origin" if scripted else "no-referrer",
        "Cache-Control": "no-store",
    }
    return HTMLResponse(html, status, headers)


def render(template: str, scope: Scope, **values: Any) -> str:
    """The template gets `root`, the path prefix under which the service is reached."""
    return _templates.get_template(template).render(root=scope.get("root_path", ""), **values)


def is_navigation(scope: Scope) -> bool:
    """Whether a person is opening this address in a browser, and no program is asking."""
    if scope["type"] != "http" or scope["method"] != "GET":
        return False
    return Headers(scope=scope).get("accept", "").startswith("text/html")
