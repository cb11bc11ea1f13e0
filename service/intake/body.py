"""Receives a request's body, raw or multipart, holding only a little of it in memory."""

import asyncio
import errno
import io
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from driftmeans.errors import BadRequest, InvalidOption, StoreFull, TooLarge
from driftmeans.limits import MIB

_SMALL_BYTES = MultiPartParser.spool_max_size
# Each write to disk is a hop to a thread, so writes are few and large.
_WRITE_BYTES = 4 * MIB
_MOST_FIELDS = 25_000
_FIELD_BYTES = 4 * MIB
# A form's boundaries and options do not count against the limit on its file.
_FORM_ALLOWANCE = 2**16


@dataclass(frozen=True)
class Body:
    # A large one is a temporary file with no name, so not even a crash leaves it behind.
    source: bytes | Path
    fields: list[tuple[str, str]]

    def open(self) -> io.BufferedIOBase:
        if isinstance(self.source, bytes):
            return io.BytesIO(self.source)
        return self.source.open("rb")


class _FormParser(MultiPartParser):
    complete = False

    def on_end(self) -> None:
        self.complete = True


@asynccontextmanager
async def receive(request: Request, *, max_bytes: int, setting: str) -> AsyncIterator[Body]:
    """`setting` names the limit in the refusal."""
    too_large = TooLarge(f"The body is over the limit of {max_bytes:,} bytes that {setting} sets.")
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    pieces = _pieces(request, max_bytes + is_form * _FORM_ALLOWANCE, too_large)
    with ExitStack() as files:
        try:
            file, fields = await (_form(request, pieces, files) if is_form else _raw(pieces, files))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            raise StoreFull("The API's temporary folder has no room for this upload.") from None
        if file.seek(0, 2) > max_bytes:
            raise too_large
        yield Body(_source(file), fields)


async def _pieces(request: Request, max_bytes: int, too_large: TooLarge) -> AsyncGenerator[bytes]:
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    held: list[bytes] = []
    received = passed_on = 0
    async for piece in request.stream():
        held.append(piece)
        received += len(piece)
        if received > max_bytes:
            raise too_large
        if received - passed_on >= _WRITE_BYTES:
            yield b"".join(held)
            held, passed_on = [], received
    yield b"".join(held)


async def _raw(
    pieces: AsyncGenerator[bytes], files: ExitStack
) -> tuple[IO[bytes], list[tuple[str, str]]]:
    file = None
    async for piece in pieces:
        # Only the last piece can be small.
        if file or len(piece) > _SMALL_BYTES:
            file = file or files.enter_context(TemporaryFile())  # noqa: SIM115
            await asyncio.to_thread(file.write, piece)
    return file or io.BytesIO(piece), []


async def _form(
    request: Request, pieces: AsyncGenerator[bytes], files: ExitStack
) -> tuple[IO[bytes], list[tuple[str, str]]]:
    parser = _FormParser(
        request.headers, pieces, max_files=1, max_fields=_MOST_FIELDS, max_part_size=_FIELD_BYTES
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
    sent: list[IO[bytes]] = []
    fields = []
    for name, value in form.multi_items():
        if isinstance(value, UploadFile):
            sent.append(files.enter_context(value.file))
        elif name not in ("file", "data"):
            fields.append((name, value))
        elif "\n" in value or value.startswith(("[", "{")):
            sent.append(io.BytesIO(value.encode()))
        elif value:
            raise InvalidOption(
                f"The field `{name}` holds a word, not a file. With curl, put @ before the "
                "file's name: -F file=@data.csv"
            )
    if len(sent) > 1:
        raise InvalidOption("The form holds data twice. Send one file.")
    return sent[0] if sent else io.BytesIO(), fields


def _source(file: IO[bytes]) -> bytes | Path:
    is_small = file.tell() <= _SMALL_BYTES or isinstance(file, io.BytesIO)
    file.seek(0)
    return file.read() if is_small else Path(f"/dev/fd/{file.fileno()}")
