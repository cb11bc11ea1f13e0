"""Opens a received body: which options it carries, and how to get its table."""

import asyncio
import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from fastapi import Request
from pydantic_core import to_json

from driftmeans.errors import InvalidData, InvalidOption, NotFound, UnreadableFile
from driftmeans.limits import MIB, Limits
from driftmeans.options import ReaderOptions
from driftmeans.options.job import as_name
from driftmeans.service.context import RequestContext, SharedState
from driftmeans.service.intake.body import Body, receive
from driftmeans.service.intake.fingerprint import canonical_options
from driftmeans.service.intake.options import JobFields, Pairs, gather
from driftmeans.sources.uploads import read_in_batches
from driftmeans.tables.echo import echoed_options
from driftmeans.tables.readers import Upload, read_body, read_data, read_table
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Table
from driftmeans.worker.store.jobs import Idempotency
from driftmeans.worker.store.records import DatasetRecord

F = TypeVar("F", bound=ReaderOptions)
T = TypeVar("T")

# gzip, xlsx, Parquet and Arrow: small as they come, but they may grow a thousandfold.
_COMPRESSED = (b"\x1f\x8b", b"PK", b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")


@dataclass(frozen=True)
class Intake(Generic[F]):
    fields: F
    _body: Body
    # An upload, a JSON request's `data`, or None if the request names a dataset or a source.
    _data: Upload | Any
    _limits: Limits

    def table(self, *, training_layout: Layout | None = None) -> Table:
        read = read_table if isinstance(self._data, Upload) else read_data
        return read(self._data, self.fields, self._limits, training_layout=training_layout)

    def batches(self, training_layout: Layout) -> Iterator[Table]:
        """New rows for a model. A large file comes in several tables."""
        if isinstance(self._data, Upload):
            return read_in_batches(self._data, self.fields, self._limits, training_layout)
        return iter([self.table(training_layout=training_layout)])

    @property
    def file_name(self) -> str | None:
        """As the sender gave it, without its folder, and fit to be a job's name."""
        return as_name(re.split(r"[/\\]", self._body.filename or "")[-1])

    def idempotency(self, request: Request) -> Idempotency | None:
        key = request.headers.get("idempotency-key")
        return Idempotency(key=key, fingerprint=self.fingerprint()) if key else None

    def fingerprint(self) -> str:
        """Of the options as understood, and the data as sent. A form's boundary plays no part."""
        digest = hashlib.sha256(canonical_options(self.fields))
        if isinstance(self._data, Upload):
            file = self._body.rewound()
            while piece := file.read(MIB):
                digest.update(piece)
        else:
            digest.update(to_json(self._data))
        return digest.hexdigest()


async def read_request(
    context: RequestContext, fields: type[F], use: Callable[[Intake[F]], T]
) -> T:
    """Receive the request, then open it and `use` it in a thread."""
    limit, setting = context.settings.max_upload_bytes, "DRIFTMEANS_MAX_UPLOAD_BYTES"
    async with (
        receive(context, max_bytes=limit, setting=setting, keep_gzip=True) as body,
        turn_to_read(context.shared, body),
    ):
        try:
            return await asyncio.to_thread(lambda: use(_open(context, body, fields)))
        except (UnreadableFile, InvalidData, InvalidOption) as problem:
            raise type(problem)(f"{problem}{_curl_advice(context, body)}") from None


def named_dataset(context: RequestContext, dataset_id: str) -> DatasetRecord:
    try:
        return context.store.datasets.get(context.owner, dataset_id)
    except NotFound as problem:
        raise InvalidOption(f"dataset_id: {problem}") from None


def turn_to_read(shared: SharedState, body: Body) -> AbstractAsyncContextManager[None]:
    if not isinstance(body.source, bytes):
        return shared.large_uploads
    return shared.compressed_uploads if body.source.startswith(_COMPRESSED) else nullcontext()


def _open(context: RequestContext, body: Body, model: type[F]) -> Intake[F]:
    content: dict[str, Any] | Upload = {}
    if body.source:
        is_file = body.filename is not None
        content = read_body(body.source, context.settings, charset=body.charset, is_file=is_file)
    given, data = (
        (content, content.pop("data", None)) if isinstance(content, dict) else ({}, content)
    )
    query = context.request.query_params.multi_items()
    fields = gather(model, texts=[query, body.fields], json=_json_fields(given, body))

    dataset_id = getattr(fields, "dataset_id", None)
    if getattr(fields, "source", None) is not None:
        if data is not None or dataset_id is not None:
            other = "data" if dataset_id is None else "a `dataset_id`"
            raise InvalidOption(f"The request has both {other} and a `source`. Send one of them.")
    elif dataset_id is None:
        if data is None and body.filename and not body.source:
            raise InvalidData(f"The file {body.filename[:200]!r} is empty.")
        if data is None:
            raise InvalidData(
                "The request holds no data. Send a file (curl -F file=@data.csv), or JSON with "
                "`data`, `dataset_id` or `source`."
            )
    elif data is not None:
        raise InvalidOption("The request has both data and a `dataset_id`. Send one of them.")
    else:
        _refuse_other_reading(context, dataset_id, fields)
    return Intake(fields, body, data, context.settings)


def _refuse_other_reading(context: RequestContext, dataset_id: str, fields: ReaderOptions) -> None:
    """A dataset has been read already. Only the reader options that its jobs echo may come back."""
    if names := sorted(fields.model_fields_set & ReaderOptions.model_fields.keys()):
        echoed = echoed_options(context.store.datasets.summary(named_dataset(context, dataset_id)))
        for name in names:
            if getattr(fields, name) != echoed.get(name):
                raise InvalidOption(
                    f"`{name}` belongs to the upload, and cannot go with `dataset_id`. "
                    "Upload the file again with it."
                )


def _json_fields(parsed: dict[str, Any], body: Body) -> Pairs:
    """A parser keeps only the last of two fields with one name, so look again if there may be."""
    text, names = body.source, parsed.keys() & JobFields.model_fields.keys()
    if isinstance(text, bytes) and any(text.count(f'"{name}"'.encode()) > 1 for name in names):
        with suppress(ValueError):
            fields = json.loads(text, object_pairs_hook=tuple)
            return [field for field in fields if field[0] != "data"]
    return parsed.items()


def _curl_advice(context: RequestContext, body: Body) -> str:
    """curl labels any body as a form, so one line under that label is most likely a mistake."""
    if not context.request.headers.get("content-type", "").endswith("x-www-form-urlencoded"):
        return ""
    start = body.rewound().read(MIB).lstrip()
    if not start or start.startswith((b"{", b"[", *_COMPRESSED)) or re.search(rb"[\r\n\0]", start):
        return ""
    if re.match(rb"\w+=", start):
        return " The body looks like a URL-encoded form. A form must be multipart: use curl -F."
    if re.fullmatch(rb"[\w./~ -]+\.[a-z]{2,7}", start):
        return " The body looks like a file's name. Put @ before it: curl --data-binary @data.csv"
    return " The body is one line: curl -d strips newlines, so use --data-binary @FILE instead."
