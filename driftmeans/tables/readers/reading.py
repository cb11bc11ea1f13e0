"""The one way in: unzip an upload, tell its format from its content, and read it."""

import gzip
import io
import mmap
import re
import tempfile
import weakref
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Literal

from driftmeans.errors import InvalidData, UnreadableFile
from driftmeans.limits import Limits
from driftmeans.options import ReaderOptions
from driftmeans.tables.readers.columnar import read_arrow, read_parquet
from driftmeans.tables.readers.context import Reading, check_expanded, damaged
from driftmeans.tables.readers.delimited import read_delimited
from driftmeans.tables.readers.excel import read_excel
from driftmeans.tables.readers.json_data import table_from_json
from driftmeans.tables.readers.json_text import LongList, check_json_size, parse_rows
from driftmeans.tables.readers.npy import read_npy
from driftmeans.tables.readers.text import Content, decode
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Table

Source = bytes | IO[bytes] | Path
Kind = Literal["npy", "parquet", "arrow", "excel", "json", "text"]

_SIGNATURES: dict[bytes, Kind] = {
    b"\x93NUMPY": "npy",
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
}
_FOREIGN = {
    "a pickle": rb"\x80[\x02-\x05]",
    "a PDF": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "not compressed with gzip alone": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b",
    "HTML or XML": rb"(?i:\s*<(!doctype|html|\?xml|table))",
}
# Delimited text can start with a bracket too: [column],… or {a GUID},…
_JSON = re.compile(rb"\s*(\{(?![-\w]{36}\})|\[(?![^][{}\n,]*\][,;\t| ]))")
_PASTED = re.compile(rb"((```|// ).*\n)+")  # A code fence or comments above the data.
_NOT_TEXT = b"\0\xef\xbb\xbf\xff\xfe"  # Byte-order marks and the zeros of UTF-16.
_GZIP_STEP = 2**24


@dataclass(frozen=True)
class Upload:
    """Unzipped content of a known kind, and its JSON value if that has been parsed already."""

    content: Content
    kind: Kind
    file: IO[bytes] | None = None  # A file that holds `content`.
    charset: str | None = None  # As the sender declared it.
    document: Any = None


def read_body(
    source: Source, limits: Limits, *, charset: str | None = None
) -> dict[str, Any] | Upload:
    """A JSON object with `data` or `dataset_id` is a request. Any other body is data.

    An open file must stay open until its table is read. The `encoding` option wins over `charset`.
    A long `data` is not parsed yet, and comes as an Upload too.
    """
    upload = replace(_open(source, limits), charset=charset)
    if upload.kind != "json":
        return upload
    document = _parse(upload, limits, None)
    if isinstance(document, dict) and ("data" in document or "dataset_id" in document):
        if isinstance(rows := document.get("data"), LongList):
            document["data"] = Upload(b"", "json", document=rows)
        return document
    return Upload(b"", "json", document=document)


def read_table(
    source: Source | Upload,
    options: ReaderOptions,
    limits: Limits,
    *,
    training_layout: Layout | None = None,
) -> Table:
    """With `training_layout`, what the content leaves open is settled as it was in training."""
    upload = source if isinstance(source, Upload) else _open(source, limits)
    reading = Reading(options, limits, training_layout)
    match upload.kind:
        case "npy":
            table = read_npy(upload.content, reading)
        case "parquet":
            table = read_parquet(upload.content, reading)
        case "arrow":
            table = read_arrow(upload.content, reading)
        case "excel":
            table = read_excel(bytes(upload.content), reading)
        case "json":
            table = table_from_json(_parse(upload, limits, options.encoding), reading)
        case "text":
            usual = training_layout.encoding if training_layout else None
            text = decode(
                upload.content,
                upload.file,
                encoding=options.encoding or upload.charset,
                usual=usual,
            )
            table = read_delimited(text, reading)
    return table if training_layout else table.described()


def read_data(
    data: object, options: ReaderOptions, limits: Limits, *, training_layout: Layout | None = None
) -> Table:
    """Read the `data` field of a request."""
    table = table_from_json(data, Reading(options, limits, training_layout))
    return table if training_layout else table.described()


def _open(source: Source, limits: Limits) -> Upload:
    content, path = _map(source)
    if content[:2] == b"\x1f\x8b":
        content, path = _gunzip(content, limits)
    if isinstance(content, bytes) and (pasted := _PASTED.match(content)):
        content = content[pasted.end() :].rstrip().removesuffix(b"```")
    start = content[:4096]
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return Upload(content, kind)
    if _JSON.match(start.translate(None, _NOT_TEXT)):
        return Upload(content, "json")
    if not start:
        raise InvalidData("The data is empty.")
    for what, pattern in _FOREIGN.items():
        if re.match(pattern, start):
            raise UnreadableFile(
                f"The file is {what}. Send delimited text, Excel, Parquet, Arrow, JSON, JSON Lines "
                "or .npy, gzipped if you like."
            )
    return Upload(content, "text", path)


def _map(source: Source) -> tuple[Content, IO[bytes] | None]:
    if isinstance(source, bytes):
        return source, None
    if isinstance(source, io.BytesIO):
        return source.getvalue(), None
    file = source.open("rb") if isinstance(source, Path) else source
    size = file.seek(0, io.SEEK_END)
    content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size else None
    if isinstance(source, Path):
        weakref.finalize(content, file.close) if content else file.close()
    return (content, file) if content else (b"", None)


def _gunzip(content: Content, limits: Limits) -> tuple[Content, IO[bytes] | None]:
    """Large content goes to disk, so that a bomb costs no memory on its way to the limit."""
    packed = io.BytesIO(content) if isinstance(content, bytes) else content
    with damaged("gzip"), gzip.GzipFile(fileobj=packed, mode="rb") as stream:
        piece = stream.read(_GZIP_STEP)
        check_expanded(len(piece), limits)
        if len(piece) < _GZIP_STEP:
            return piece, None
        with ExitStack() as cleanup:
            file = cleanup.enter_context(tempfile.TemporaryFile())
            while piece:
                check_expanded(
                    _expected(file.tell() + len(piece), packed.tell(), len(content)), limits
                )
                file.write(piece)
                piece = stream.read(_GZIP_STEP)
            file.flush()
            unzipped, _ = _map(file)
            weakref.finalize(unzipped, cleanup.pop_all().close)
            return unzipped, file


def _expected(unzipped: int, read: int, size: int) -> int:
    """The size to judge a gzip file by. One that swells as only a bomb does is projected."""
    swells = unzipped > 8 * _GZIP_STEP and unzipped > 100 * read
    return unzipped * size // read if swells else unzipped


def _parse(upload: Upload, limits: Limits, encoding: str | None) -> Any:
    if upload.document is not None:
        return upload.document
    check_json_size(len(upload.content), limits)
    return parse_rows(
        bytes(decode(upload.content, None, encoding=encoding or upload.charset).content), limits
    )
