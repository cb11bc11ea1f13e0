"""The one way in: unzip an upload, tell its format from its content, and read it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from driftmeans.errors import Notice
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options, ReaderOptions
from driftmeans.tables.readers.columnar import read_arrow, read_parquet
from driftmeans.tables.readers.content import Content, Source, load
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.readers.decoding import decode
from driftmeans.tables.readers.delimited import read_delimited
from driftmeans.tables.readers.excel import read_excel
from driftmeans.tables.readers.formats import START_BYTES, Format, detect_format
from driftmeans.tables.readers.json_data import table_from_json
from driftmeans.tables.readers.json_objects import is_split
from driftmeans.tables.readers.json_text import LongList, check_json_size, parse_rows
from driftmeans.tables.readers.npy import read_npy
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Table

_PASTED = re.compile(rb"((```|// ).*\n)+")  # A code fence or comments above the data.
_LOCATION = re.compile(r"\w+://|/")


@dataclass(frozen=True)
class Upload:
    """Unzipped content of a known format, and its JSON value if that has been parsed already."""

    content: Content
    format: Format
    charset: str | None = None  # As the sender declared it.
    document: Any = None
    notices: list[Notice] = field(default_factory=list)  # From decoding the document.


def read_body(
    source: Source, limits: Limits, *, charset: str | None = None, is_file: bool = False
) -> dict[str, Any] | Upload:
    """A JSON object with `data`, `dataset_id` or `source` is a request. All else is data.

    A long `data` is not parsed yet, and comes as an Upload too. The `encoding` option, which is
    not known until the body is read, wins over `charset`.
    """
    upload = _open(source, limits, charset)
    if upload.format != "json":
        return upload
    reading = Reading(ReaderOptions(), limits, charset=charset)
    document = _parse_json(upload.content, reading)
    if not (isinstance(document, dict) and _is_request(document, is_file)):
        return Upload(upload.content, "json", charset, document, reading.notices)
    if isinstance(rows := document.get("data"), LongList):
        document["data"] = Upload(Content(b""), "json", document=rows)
    return document


def _is_request(document: dict[str, Any], is_file: bool) -> bool:
    """A table may have a column called `source` too, which then stands beside other columns.

    A form's file may be a web API's reply, whose `data` stands beside keys that are no options.
    """
    others = document.keys() - Options.model_fields.keys() - Arrays.model_fields.keys()
    if document.keys() & {"data", "dataset_id"}:
        is_reply = is_file and others - {"data", "dataset_id", "wait", "dry_run", "top"}
        return not (is_reply or is_split(document))
    source = document.get("source")
    first = source[0] if isinstance(source, list) and source else source
    if not (isinstance(first, str) and _LOCATION.match(first)):
        return False
    return isinstance(source, str) or not any(isinstance(document[n], list) for n in others)


def read_table(
    source: Source | Upload,
    options: ReaderOptions,
    limits: Limits,
    *,
    training_layout: Layout | None = None,
) -> Table:
    """With `training_layout`, what the content leaves open is settled as it was in training."""
    upload = source if isinstance(source, Upload) else _open(source, limits, None)
    reading = Reading(options, limits, training_layout, upload.charset)
    if upload.document is None or (options.encoding and upload.content.data):
        table = _READERS[upload.format](upload.content, reading)
    else:
        reading.notices += upload.notices
        table = table_from_json(upload.document, reading)
    return table if training_layout else table.described()


def read_data(
    data: object, options: ReaderOptions, limits: Limits, *, training_layout: Layout | None = None
) -> Table:
    """Read the `data` field of a request."""
    table = table_from_json(data, Reading(options, limits, training_layout))
    return table if training_layout else table.described()


def _open(source: Source, limits: Limits, charset: str | None) -> Upload:
    content = load(source, limits)
    if pasted := _PASTED.match(content.data):
        content = Content(content.data[pasted.end() :].rstrip().removesuffix(b"```"))
    return Upload(content, detect_format(content.data[:START_BYTES]), charset)


def _parse_json(content: Content, reading: Reading) -> Any:
    check_json_size(len(content.data), reading.limits)
    return parse_rows(bytes(decode(content, reading).data), reading.limits)


_READERS: dict[Format, Callable[[Content, Reading], Table]] = {
    "npy": read_npy,
    "parquet": read_parquet,
    "arrow": read_arrow,
    "excel": read_excel,
    "json": lambda content, reading: table_from_json(_parse_json(content, reading), reading),
    "text": lambda content, reading: read_delimited(decode(content, reading), reading),
}
