"""A person who opens an address in a browser gets an error as a page, and not as JSON."""

import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from driftmeans.errors import ProblemDocument
from driftmeans.service.errors import PROBLEM_JSON
from driftmeans.service.pages.rendering import is_navigation, page_response, render
from driftmeans.service.root_path import route_path

_JOB_PATH = re.compile(r"/v1/jobs/([\w-]+)", re.ASCII)


class ProblemPageMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not is_navigation(scope):
            await self._app(scope, receive, send)
            return
        held: Headers | None = None

        async def send_as_page(message: Message) -> None:
            nonlocal held
            if message["type"] == "http.response.start":
                headers = Headers(raw=message["headers"])
                held = headers if headers.get("content-type") == PROBLEM_JSON else None
            if held is None:
                await send(message)
            elif message["type"] == "http.response.body":
                problem = ProblemDocument.model_validate_json(message["body"])
                page = page_response(_problem_page(problem, scope), problem.status)
                for name in set(held) - {"content-type", "content-length"}:
                    page.headers[name] = held[name]
                await page(scope, receive, send)

        await self._app(scope, receive, send_as_page)


def _problem_page(problem: ProblemDocument, scope: Scope) -> str:
    job = _JOB_PATH.match(route_path(scope))
    return render(
        "problem.html",
        scope,
        problem=problem,
        job_id=job and job[1],
        is_shared=route_path(scope).startswith("/shared/"),
    )
