"""Receives a request's body, raw or multipart, holding only a little of it in memory."""

import asyncio
import io
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from tempfile import TemporaryFile
from typing import IO

from python_multipart.multipart import parse_options_header
from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from driftmeans.errors import BadRequest, InvalidOption, TooLarge
from driftmeans.limits import MIB
from driftmeans.service.context import RequestContext
from driftmeans.service.intake.content_encoding import content_encoding, decompress

_SMALL_BYTES = MultiPartParser.spool_max_size
# Each write to disk is a hop to a thread, so writes are few and large.
_WRITE_BYTES = 4 * MIB
_MOST_FIELDS = 25_000
# A form's boundaries and options do not count against the limit on its file.
_FORM_ALLOWANCE = 2**16


@dataclass(frozen=True)
class Body:
    # A large one is a temporary file with no name, so not even a crash leaves it behind.
    source: bytes | IO[bytes]
    charset: str | None = None
    filename: str | None = None
    fields: tuple[tuple[str, str], ...] = ()

    def rewound(self) -> IO[bytes]:
        if isinstance(self.source, bytes):
            return io.BytesIO(self.source)
        self.source.seek(0)
        return self.source


class _FormParser(MultiPartParser):
    complete = False

    def on_end(self) -> None:
        self.complete = True


@asynccontextmanager
async def receive(
    context: RequestContext, *, max_bytes: int, setting: str, keep_gzip: bool = False
) -> AsyncIterator[Body]:
    """`setting` names the limit in the refusal. `keep_gzip` is for a caller that reads gzip."""
    request = context.request
    too_large = TooLarge(f"The body is over the limit of {max_bytes:,} bytes that {setting} sets.")
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    most = max_bytes + is_form * _FORM_ALLOWANCE
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    encoding = content_encoding(request.headers)
    pieces = _large_pieces(request.stream(), most, too_large)
    if encoding and not (encoding == "gzip" and keep_gzip and not is_form):
        pieces = _large_pieces(decompress(pieces, encoding), most, too_large)
    with ExitStack() as files:
        if is_form:
            body = await _form(request.headers, pieces, files, context.settings.max_json_bytes)
        else:
            body = await _raw(request.headers, pieces, files)
        size = body.rewound().seek(0, io.SEEK_END)
        if size > max_bytes:
            raise too_large
        yield replace(body, source=body.rewound().read()) if size <= _SMALL_BYTES else body


async def _large_pieces(
    stream: AsyncIterable[bytes], max_bytes: int, too_large: TooLarge
) -> AsyncGenerator[bytes]:
    held: list[bytes] = []
    received = passed_on = 0
    async for piece in stream:
        held.append(piece)
        received += len(piece)
        if received > max_bytes:
            raise too_large
        if received - passed_on >= _WRITE_BYTES:
            yield b"".join(held)
            held, passed_on = [], received
    yield b"".join(held)


async def _raw(headers: Headers, pieces: AsyncGenerator[bytes], files: ExitStack) -> Body:
    file = None
    async for piece in pieces:
        # Only the last piece can be small.
        if file or len(piece) > _SMALL_BYTES:
            file = file or files.enter_context(TemporaryFile())  # noqa: SIM115
            await asyncio.to_thread(file.write, piece)
    filename = _parameter(headers, "content-disposition", b"filename")
    return Body(file or piece, _charset(headers), filename)


async def _form(
    headers: Headers, pieces: AsyncGenerator[bytes], files: ExitStack, field_bytes: int
) -> Body:
    parser = _FormParser(
        headers, pieces, max_files=1, max_fields=_MOST_FIELDS, max_part_size=field_bytes
    )
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise BadRequest(
            f"The form cannot be read. {error.message} Send one file, and options as plain fields."
        ) from None
    if not parser.complete:
        await form.close()
        raise BadRequest("The form ends before its last boundary, so its file may be cut short.")
    sent: list[Body] = []
    fields = []
    for name, value in form.multi_items():
        if isinstance(value, UploadFile):
            file = files.enter_context(value.file)
            sent.append(Body(file, _charset(value.headers), value.filename))
        elif name not in ("file", "data"):
            fields.append((name, value))
        elif "\n" in value or value.startswith(("[", "{")):
            sent.append(Body(io.BytesIO(value.encode())))
        elif value:
            raise InvalidOption(
                f"The field `{name}` holds a word, not a file. With curl, put @ before the "
                "file's name: -F file=@data.csv"
            )
    if len(sent) > 1:
        raise InvalidOption("The form holds data twice. Send one file.")
    return replace(sent[0] if sent else Body(b""), fields=tuple(fields))


def _charset(headers: Headers) -> str | None:
    charset = _parameter(headers, "content-type", b"charset")
    # These two are how `file --mime` says that it does not know.
    return None if charset in ("binary", "unknown-8bit") else charset


def _parameter(headers: Headers, header: str, name: bytes) -> str | None:
    value = parse_options_header(headers.get(header))[1].get(name)
    return value.decode(errors="replace") if value else None
