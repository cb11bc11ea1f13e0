"""Opens a received body: which options it carries, and how to get its table."""

import asyncio
import hashlib
import json
import re
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic_core import to_json

from service.context import Call, Context
from service.formats import Upload, read_body, read_data, read_table
from service.intake.body import Body, receive
from service.intake.options import JobFields, Pairs, gather
from worker.features.schema import Layout
from worker.features.table import Table
from worker.limits import Limits
from worker.options import ReaderOptions
from worker.problems import InvalidData, InvalidOption, NotFound, UnreadableFile
from worker.store.records import DatasetRecord

F = TypeVar("F", bound=ReaderOptions)
T = TypeVar("T")

# gzip, xlsx, Parquet and Arrow: small as they come, but they may grow a thousandfold.
_PACKED = (b"\x1f\x8b", b"PK", b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")


@dataclass(frozen=True)
class Intake(Generic[F]):
    fields: F
    _body: Body
    # An upload, a JSON request's `data`, or None if the request names a dataset.
    _data: Upload | Any
    _limits: Limits

    def table(self, *, like: Layout | None = None) -> Table:
        read = read_table if isinstance(self._data, Upload) else read_data
        return read(self._data, self.fields, self._limits, like=like)

    def fingerprint(self) -> str:
        """Of the options as understood, and the data as sent. A form's boundary plays no part."""
        digest = hashlib.sha256(self.fields.model_dump_json(exclude={"wait"}).encode())
        if isinstance(self._data, Upload):
            with self._body.open() as file:
                hashlib.file_digest(file, lambda: digest)
        else:
            digest.update(to_json(self._data))
        return digest.hexdigest()


async def take_in(call: Call, fields: type[F], use: Callable[[Intake[F]], T]) -> T:
    """Receive the request, then open it and `use` it in a thread."""
    limit = call.settings.max_upload_bytes
    async with (
        receive(call.request, max_bytes=limit, setting="DRIFTMEANS_MAX_UPLOAD_BYTES") as body,
        turn_to_read(call.context, body),
    ):
        try:
            return await asyncio.to_thread(lambda: use(_open(call, body, fields)))
        except (UnreadableFile, InvalidData, InvalidOption) as problem:
            raise type(problem)(f"{problem}{_curl_slip(call, body)}") from None


def named_dataset(call: Call, dataset_id: str) -> DatasetRecord:
    try:
        return call.store.datasets.get(call.owner, dataset_id)
    except NotFound as problem:
        raise InvalidOption(f"dataset_id: {problem}") from None


def turn_to_read(context: Context, body: Body) -> AbstractAsyncContextManager[None]:
    if not isinstance(body.source, bytes):
        return context.large_uploads
    return context.packed_uploads if body.source.startswith(_PACKED) else nullcontext()


def _open(call: Call, body: Body, model: type[F]) -> Intake[F]:
    content = read_body(body.source, call.settings) if body.source else {}
    given, data = (
        (content, content.pop("data", None)) if isinstance(content, dict) else ({}, content)
    )
    query = call.request.query_params.multi_items()
    fields = gather(model, texts=[query, body.fields], json=_json_fields(given, body))

    if getattr(fields, "dataset_id", None) is None:
        if data is None:
            raise InvalidData(
                "The request holds no data. Send a file (curl -F file=@data.csv), or JSON with "
                "`data` or `dataset_id`."
            )
    elif data is not None:
        raise InvalidOption("The request has both data and a `dataset_id`. Send one of them.")
    elif reading := sorted(fields.model_fields_set & ReaderOptions.model_fields.keys()):
        raise InvalidOption(
            f"`{reading[0]}` belongs to the upload, and cannot go with `dataset_id`. "
            "Upload the file again with it."
        )
    return Intake(fields, body, data, call.settings)


def _json_fields(parsed: dict[str, Any], body: Body) -> Pairs:
    """A parser keeps only the last of two fields with one name, so look again if there may be."""
    text, names = body.source, parsed.keys() & JobFields.model_fields.keys()
    if isinstance(text, bytes) and any(text.count(f'"{name}"'.encode()) > 1 for name in names):
        with suppress(ValueError):
            fields = json.loads(text, object_pairs_hook=tuple)
            return [field for field in fields if field[0] != "data"]
    return parsed.items()


def _curl_slip(call: Call, body: Body) -> str:
    """curl labels any body as a form, so a single line under that label is most likely a slip."""
    if not call.request.headers.get("content-type", "").endswith("x-www-form-urlencoded"):
        return ""
    with body.open() as file:
        start = file.read(2**20).lstrip()
    if not start or start.startswith((b"{", b"[", *_PACKED)) or re.search(rb"[\r\n\0]", start):
        return ""
    if re.match(rb"\w+=", start):
        return " The body looks like a URL-encoded form. A form must be multipart: use curl -F."
    if re.fullmatch(rb"[\w./~ -]+\.[a-z]{2,7}", start):
        return " The body looks like a file's name. Put @ before it: curl --data-binary @data.csv"
    return " The body is one line: curl -d strips newlines, so use --data-binary @FILE instead."
