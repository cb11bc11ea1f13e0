"""Requests to the service: repeated while it is away, with its errors raised as exceptions."""

import os
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import httpx
from pydantic import ValidationError

from driftmeans.errors import Problem, ProblemDocument, Unavailable

Json = dict[str, Any]

# A full queue, or a service that is restarting, perhaps behind a proxy.
_TRY_AGAIN = (429, 502, 503, 504)
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 5


class Session:
    def __init__(self, url: str, *, api_key: str | None, timeout: float, retries: int) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError(f"url must start with http:// or https://, but it is {url!r}.")
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
        )
        self._retries = retries

    def json(self, method: str, path: str, **request: Any) -> Json:
        document: Json = self.send(method, path, **request).json()
        return document

    def download(self, path: str, target: str | os.PathLike[str], **params: Any) -> Path:
        """Save a reply of any size. A download that breaks off leaves `target` as it was."""
        target = Path(target)
        partial = target.with_name(f"{target.name}.partial")
        try:
            self.send("GET", path, params=params, save_to=partial)
            return partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def send(
        self, method: str, path: str, *, save_to: Path | None = None, **request: Any
    ) -> httpx.Response:
        """The request must be safe to repeat, as one with an `Idempotency-Key` is."""
        for attempt in count():
            pause = min(_FIRST_PAUSE_SECONDS * 2**attempt, _LONGEST_PAUSE_SECONDS)
            try:
                reply = self._send_once(method, path, save_to, request)
            except httpx.TransportError as error:
                if attempt >= self._retries:
                    host = self.http.base_url.netloc.decode()
                    raise Unavailable(f"The service at {host} does not answer: {error}") from error
            else:
                # An earlier attempt may have done the deletion, and lost only its reply.
                was_deleted = attempt and method == "DELETE" and reply.status_code == 404
                if reply.is_success or was_deleted:
                    break
                if reply.status_code not in _TRY_AGAIN or attempt >= self._retries:
                    raise _error_in(reply)
                asked = reply.headers.get("retry-after", "")
                pause = max(pause, int(asked) if asked.isdecimal() else 0)
            time.sleep(pause)
        return reply

    def _send_once(
        self, method: str, path: str, save_to: Path | None, request: Json
    ) -> httpx.Response:
        with self.http.stream(method, path, **request) as reply:
            if save_to and reply.is_success:
                with save_to.open("wb") as file:
                    file.writelines(reply.iter_bytes())
            else:
                reply.read()
        return reply


def exception_for(document: ProblemDocument) -> Problem:
    """The exception that the service raised, or the root of the tree for a kind that is unknown."""
    slug = document.type.rpartition(":")[2]
    kind = next((kind for kind in _kinds(Problem) if kind.slug == slug), Problem)
    error = kind(document.detail)
    vars(error).update(status=document.status, slug=slug, title=document.title)
    return error


def _kinds(root: type[Problem]) -> Iterator[type[Problem]]:
    yield root
    for kind in root.__subclasses__():
        yield from _kinds(kind)


def _error_in(reply: httpx.Response) -> Problem:
    try:
        document = ProblemDocument.model_validate_json(reply.content)
    except ValidationError:
        document = ProblemDocument(
            type=Unavailable.slug if reply.status_code in _TRY_AGAIN else "foreign-reply",
            title=reply.reason_phrase,
            status=reply.status_code,
            detail=f"The reply, {reply.status_code} {reply.reason_phrase}, is not from driftmeans. "
            "Check the URL, and any proxy in between.",
        )
    return exception_for(document)
