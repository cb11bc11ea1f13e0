"""Who may call. Checked before any route runs or any body is read."""

import hashlib
import ipaddress
import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from driftmeans.errors import Forbidden, Problem, Unauthorized
from driftmeans.service.errors import problem_response
from driftmeans.service.root_path import route_path
from driftmeans.worker.settings import Settings

_KEYLESS_OWNER = "default"


class AccessMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._owners = dict(map(_digest_and_owner, settings.api_keys))
        self._hosts = set(map(_host_name, ["localhost", settings.host, *settings.allowed_hosts]))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            try:
                if not self._owners:
                    self._refuse_foreign_pages(headers)
                    scope["state"]["owner"] = _KEYLESS_OWNER
                elif route_path(scope).startswith("/v1"):
                    scope["state"]["owner"] = self._owner(headers)
            except Problem as problem:
                app = problem_response(problem.document())
        await app(scope, receive, send)

    def _owner(self, headers: Headers) -> str:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        # Digests are compared, so the time taken says nothing about a key.
        owner = self._owners.get(_digest(key.strip().encode("latin-1")))
        if owner is None or scheme.lower() != "bearer":
            raise Unauthorized("Send a valid key as the header `Authorization: Bearer KEY`.")
        return owner

    def _refuse_foreign_pages(self, headers: Headers) -> None:
        """With no keys, any page open in a browser on this machine could reach the service."""
        host = headers.get("host", "localhost").lower()
        name = _host_name(host)
        # A page can point its own name at us, but it cannot do so with a bare address.
        if not (name in self._hosts or "*" in self._hosts or _is_address(name)):
            raise Forbidden("This host name is not allowed. Add it to DRIFTMEANS_ALLOWED_HOSTS.")
        origin = headers.get("origin")
        is_foreign = origin is not None and origin.lower().partition("://")[2] != host
        # An image or a script is fetched with no Origin. Following a link is harmless.
        is_embedded = (
            headers.get("sec-fetch-site") in ("cross-site", "same-site")
            and headers.get("sec-fetch-mode") != "navigate"
        )
        if is_foreign or is_embedded:
            raise Forbidden("A page from another origin may not call a service that has no keys.")


def _digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def _digest_and_owner(entry: str) -> tuple[str, str]:
    """A bare key is its own owner, by its digest, so that no key is ever stored."""
    owner, key = entry.split(":", 1) if ":" in entry else (None, entry)
    digest = _digest(key.encode())
    return digest, owner or f"key-{digest}"


def _host_name(host: str) -> str:
    return re.sub(r":\d+$", "", host.lower()).strip("[]")


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
