"""From data as Python holds it, and options as keywords, to the body of a request."""

import io
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson

from driftmeans.client.session import Json, Session


@dataclass(frozen=True)
class Dataset:
    """Data that the service keeps. Pass it wherever data is expected."""

    _session: Session = field(repr=False)
    id: str
    name: str | None
    document: Json = field(repr=False)

    def delete(self) -> None:
        """Erase the dataset. The jobs that were made from it must be deleted first."""
        self._session.send("DELETE", f"v1/datasets/{self.id}")


@contextmanager
def request_body(data: Any, options: Mapping[str, Any]) -> Iterator[Json]:
    """httpx's arguments for a request that can be sent again. A file is read as it is sent."""
    options = {name: value for name, value in options.items() if value is not None}
    if _is_source(data):
        data, options = None, options | {"source": data}
    names_source = data is None and "source" in options
    if names_source or isinstance(data, Dataset | list | tuple | Mapping):
        rows = {"dataset_id": data.id} if isinstance(data, Dataset) else {"data": data}
        rows = {} if names_source else rows
        headers = {"Content-Type": "application/json"}
        yield {"content": _as_json(options | rows), "headers": headers}
        return
    with ExitStack() as opened:
        if isinstance(data, str | os.PathLike):
            data = opened.enter_context(Path(data).expanduser().open("rb"))
        fields = {
            name: value if isinstance(value, str) else _as_json(value).decode()
            for name, value in options.items()
        }
        # The job is named after the last part of the path. A form's file must have some path.
        path = getattr(data, "name", None) if isinstance(data, io.IOBase) else None
        file = (Path(path).name if isinstance(path, str) else "/", _as_file(data))
        yield {"files": {"file": file}, "data": fields, "headers": {}}


def _is_source(data: Any) -> bool:
    """Whether it is one or more URLs, which the service reads for itself."""
    urls = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(url, str) and url.startswith(("file://", "s3://")) for url in urls)


def _as_json(value: Any) -> bytes:
    def plain(value: Any) -> Any:
        if isinstance(value, set | frozenset | range):
            return sorted(value)
        if hasattr(value, "__array__"):
            return np.asarray(value).tolist()
        raise TypeError

    return orjson.dumps(value, plain, orjson.OPT_NON_STR_KEYS)


def _as_file(data: Any) -> IO[bytes]:
    """A file that httpx can rewind for each attempt."""
    if isinstance(data, io.BufferedIOBase) and data.seekable() and data.tell() == 0:
        return data  # type: ignore[return-value]
    if isinstance(data, io.IOBase | bytes):
        content = data if isinstance(data, bytes) else data.read()
        return io.BytesIO(content.encode() if isinstance(content, str) else content)
    file = io.BytesIO()
    if hasattr(data, "__arrow_c_stream__"):
        _write_frame(file, data.to_frame() if hasattr(data, "to_frame") else data)
    elif hasattr(data, "__array__"):
        np.save(file, _numbers(data), allow_pickle=False)
    else:
        raise TypeError(
            f"Data of the type {type(data).__name__} cannot be sent. Pass a dense array, a data "
            "frame, a path, an open file, or a list of rows."
        )
    return file


def _numbers(data: Any) -> np.ndarray[Any, Any]:
    array = np.asanyarray(data)
    if array.dtype == object or np.ma.is_masked(array):
        try:
            array = np.ma.filled(array.astype(np.float64), np.nan)
        except (TypeError, ValueError) as error:
            raise TypeError(f"An array must hold only numbers; use a data frame: {error}") from None
    return np.asarray(array)


def _write_frame(file: IO[bytes], frame: Any) -> None:
    # pyarrow is slow to load, and only data frames need it.
    import pyarrow as pa

    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame):
        frame = frame.copy(deep=False)
        # Arrow allows one type in a column, and pandas any mixture, such as 12 and "unknown".
        for place, (_, cells) in enumerate(frame.items()):
            if cells.dtype == object and _mixes_text_with_numbers(cells):
                frame.isetitem(place, cells.astype("string"))
    table = pa.table(frame)
    with pa.ipc.new_stream(pa.PythonFile(file), table.schema) as writer:
        writer.write_table(table)


def _mixes_text_with_numbers(cells: Any) -> bool:
    kinds = set(map(type, cells.dropna()))
    return str in kinds and len(kinds) > 1
