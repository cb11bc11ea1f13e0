"""Takes an upload as far as the training matrix, in this process, and saves tables as files."""

import gzip
import io
import json
from pathlib import Path

import numpy as np

from driftmeans.features.planning import plan_columns
from driftmeans.features.preparing import prepare
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options
from driftmeans.tables.packing import pack, unpack
from driftmeans.tables.readers import read_data, read_table


def read(source, *, training_layout=None, limits=None, **options):
    """Text, bytes and paths are files; lists and dicts are a request's `data`."""
    source = source.encode() if isinstance(source, str) else source
    reader = read_table if isinstance(source, bytes | Path) else read_data
    return reader(source, Options(**options), limits or Limits(), training_layout=training_layout)


def columns(source, **options):
    table = read(source, **options)
    return {name: table.cells(name).to_list() for name in table.names}


def planned(source, *, limits=None, **options):
    arrays = Arrays(**{name: options.pop(name) for name in Arrays.model_fields if name in options})
    table = unpack(pack(read(source, limits=limits, **options)))
    return (
        table,
        plan_columns(table.summary, Options(**options), arrays, limits or Limits()),
        arrays,
    )


def prepared(source, **options):
    return prepare(*planned(source, **options), Limits())


def roles(source, **options):
    return {column.name: column.role for column in planned(source, **options)[1].columns}


def warnings(source, **options):
    return {warning.code: warning.message for warning in prepared(source, **options).warnings}


def records(**values):
    rows = zip(*map(list, values.values()), strict=True)
    return [dict(zip(values, row, strict=True)) for row in rows]


def written(write, *arguments, **options):
    buffer = io.BytesIO()
    write(buffer, *arguments, **options)
    return buffer.getvalue()


def npy(array):
    return written(np.save, array)


def every_table_format(frame):
    return {
        "csv": frame.write_csv().encode(),
        "gzip": gzip.compress(frame.write_csv().encode(), mtime=0),
        "json": json.dumps(frame.to_dicts(), default=str).encode(),
        "jsonl": frame.write_ndjson().encode(),
        "parquet": written(frame.write_parquet),
        "arrow": written(frame.write_ipc, compression="zstd"),
        "arrow stream": written(frame.write_ipc_stream),
        "xlsx": written(frame.write_excel),
    }
