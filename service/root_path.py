"""The path prefix under which a proxy serves the API."""

from starlette.types import ASGIApp, Receive, Scope, Send


class RootPathMiddleware:
    """Serves the routes under a path prefix, whether the proxy passes it on or strips it."""

    def __init__(self, app: ASGIApp, root_path: str) -> None:
        self._app, self._root = app, root_path
        # Such a prefix could not be told from the start of a route, so the proxy must strip it.
        self._is_ambiguous = root_path in ("/v1", "/docs", "/assets", "/shared")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scope["root_path"] = self._root
            if self._is_ambiguous or not f"{scope['path']}/".startswith(f"{self._root}/"):
                scope["path"] = self._root + scope["path"]
                scope["raw_path"] = self._root.encode() + scope["raw_path"]
        await self._app(scope, receive, send)


def route_path(scope: Scope) -> str:
    """The request's path without the prefix."""
    path: str = scope["path"]
    return path.removeprefix(scope["root_path"])
