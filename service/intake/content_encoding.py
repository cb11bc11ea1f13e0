"""Undoes a request's `Content-Encoding` as its body arrives."""

import asyncio
import zlib
from collections.abc import AsyncGenerator, AsyncIterable

from starlette.datastructures import Headers

from driftmeans.errors import BadRequest, Problem
from driftmeans.limits import MIB

_WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}
_PIECE_BYTES = 4 * MIB


class UnsupportedEncoding(Problem):
    status, slug, title = 415, "unsupported-encoding", "The content encoding is not supported"


def content_encoding(headers: Headers) -> str | None:
    name = ",".join(headers.getlist("content-encoding")).strip().lower().removeprefix("x-")
    # Some callers put the character set here. The body is then as they sent it.
    if name in ("", "identity", "utf-8", "utf8"):
        return None
    if name not in _WINDOW_BITS:
        raise UnsupportedEncoding(
            f"Content-Encoding: {name[:80]} is not supported. Use gzip, deflate or none."
        )
    return name


async def decompress(pieces: AsyncIterable[bytes], encoding: str) -> AsyncGenerator[bytes]:
    stream = zlib.decompressobj(_WINDOW_BITS[encoding])
    try:
        async for piece in pieces:
            while piece:
                if stream.eof:  # One gzip stream may follow another.
                    stream = zlib.decompressobj(_WINDOW_BITS[encoding])
                yield await asyncio.to_thread(stream.decompress, piece, _PIECE_BYTES)
                piece = stream.unused_data if stream.eof else stream.unconsumed_tail
        yield stream.flush()
    except zlib.error:
        form = "the zlib format" if encoding == "deflate" else "the gzip format"
        raise BadRequest(
            f"Content-Encoding says {encoding}, but the body is damaged or not in {form}."
        ) from None
    if not stream.eof:
        raise BadRequest(f"The body ends before its {encoding} stream does, so it is cut short.")
