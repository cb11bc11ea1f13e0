"""Turns a writer's chunks into a reply."""

import itertools
from collections.abc import Iterator

from fastapi import Response
from fastapi.responses import StreamingResponse

from driftmeans.limits import MIB
from driftmeans.tables.writers.downloads import MEDIA_TYPES


def chunked_reply(chunks: Iterator[bytes], *, format: str, name: str) -> Response:
    """Whole if it is small, which is quicker, and streamed if not. Blocks while it finds out."""
    headers = {"X-Content-Type-Options": "nosniff"}
    if format != "json":
        headers["Content-Disposition"] = f'attachment; filename="{name}.{format}"'
    head: list[bytes] = []
    size = 0
    for chunk in chunks:
        head.append(chunk)
        size += len(chunk)
        if size > MIB:
            return StreamingResponse(
                itertools.chain(head, chunks), 200, headers, MEDIA_TYPES[format]
            )
    return Response(b"".join(head), 200, headers, MEDIA_TYPES[format])


def json_reply(document: str | bytes) -> Response:
    return Response(document, media_type="application/json")
