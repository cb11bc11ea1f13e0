"""Input past a limit is refused quickly, in a process that has little memory to spare."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from numpy.lib import format as npy_format

from driftmeans.errors import TooLarge
from driftmeans.limits import Limits
from tests.uploads import every_table_format, npy, read, written

MIB = 2**20
CAPPED_READER = """
import json, resource, sys
from pathlib import Path
import psutil
from tests.uploads import read
from driftmeans.limits import Limits
from driftmeans.errors import Problem

read("a,b\\n" + "1,2\\n" * 10_000)  # Starts the thread pools, whose stacks count as memory.
if sys.platform == "linux":
    cap = psutil.Process().memory_info().data + 400 * 2**20
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        read(path, limits=Limits(max_expanded_bytes=100 * 2**20))
    except Problem as problem:
        print(json.dumps([path.name, problem.slug]), flush=True)
"""


def workbook_with(part, change):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        book.add_worksheet().write_column(0, 0, ["a", 1])
    changed = io.BytesIO()
    with zipfile.ZipFile(buffer) as old, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, change(content) if part in name else content, compresslevel=1)
    return changed.getvalue()


def arrow(table, times=1):
    buffer = io.BytesIO()
    with pa.ipc.new_file(
        buffer, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
    ) as out:
        for _ in range(times):
            out.write_table(table)
    return buffer.getvalue()


def parquet(table, **options):
    return written(lambda file: pq.write_table(table, file, compression="zstd", **options))


def bombs():
    zeros = pa.table({"a": np.zeros(2**20)})
    long_text = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * MIB])
    huge = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**4)}
    return {
        "gzip": gzip.compress(b"1\n" * MIB, 1) * 1000,
        "gzip of one line": gzip.compress(b"1," * MIB, 1) * 40,
        "csv of short rows under a wide header": b"a," * 10_000 + b"b\n" + b"1,1\n" * 100_000,
        "csv with one wide row": b"a,b\n" + b"1,1\n" * 100_000 + b"," * 19_000 + b"\n",
        "json nesting": b"[" * MIB,
        "json of empty lists": b"[" + b"[]," * (2 * MIB) + b"[]]",
        "json with a new key in each row": json.dumps([{n: 1} for n in range(19_000)]).encode(),
        "npy": written(npy_format.write_array_header_1_0, huge),
        "npy of bytes": gzip.compress(npy(np.zeros((30_000, 1000), np.uint8)), 1),
        "xlsx padding": workbook_with("sheet1", lambda xml: xml + b" " * (101 * MIB)),
        "xlsx far corner": workbook_with(
            "sheet1", lambda xml: xml.replace(b'"A2"', b'"XFD1048576"')
        ),
        "xlsx far row": workbook_with("sheet1", lambda xml: xml.replace(b'"A2"', b'"CA1048576"')),
        "parquet delta-coded text": parquet(
            pa.table({"a": ["x" * MIB] * 300}),
            use_dictionary=False,
            column_encoding="DELTA_BYTE_ARRAY",
            write_statistics=False,
        ),
        "parquet zeros": parquet(pa.concat_tables([zeros] * 30)),
        "parquet repeated text": parquet(
            pa.table({"a": long_text}),
            store_schema=False,
            write_statistics=False,
            dictionary_pagesize_limit=2 * MIB,
        ),
        "arrow zeros": arrow(zeros, times=100),
        "arrow repeated text": arrow(pa.table({"a": long_text})),
        "arrow nulls": arrow(pa.table({"a": pa.nulls(2**30)})),
        "arrow runs": arrow(
            pa.table({"a": pa.RunEndEncodedArray.from_arrays([10**6], ["x" * MIB])})
        ),
    }


def test_bombs_are_refused_within_a_cap_on_memory_and_time(tmp_path, pytestconfig):
    files = bombs()
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    command = [sys.executable, "-c", CAPPED_READER, tmp_path]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, timeout=60)
    assert dict(map(json.loads, done.stdout.splitlines())) == dict.fromkeys(files, "too-large"), (
        done.stderr
    )


@pytest.mark.parametrize("setting", ["max_rows", "max_columns"])
def test_a_table_may_reach_a_limit_but_not_pass_it(setting):
    frame = pl.DataFrame(np.arange(9.0).reshape(3, 3) + 0.5)
    matrices = [npy(frame.to_numpy()), frame.to_numpy().tolist()]
    for content in [*every_table_format(frame).values(), *matrices]:
        assert read(content, limits=Limits(**{setting: 3})).rows == 3
        with pytest.raises(TooLarge, match=setting.upper()):
            read(content, limits=Limits(**{setting: 2}))


def test_a_gzip_bomb_is_refused_long_before_it_reaches_the_limit():
    # Reading on to the limit would come upon the damage first.
    member = gzip.compress(bytes(16 * MIB))
    with pytest.raises(TooLarge):
        read(member * 12 + b"damage" + member * 1000)


def test_json_size_and_nesting_are_bounded_but_brackets_in_text_do_not_count():
    text = json.dumps([{"a": 1, "b": '\\"[[[[{{{{\\'}] * 9)
    assert read(text, limits=Limits(max_json_depth=2, max_json_bytes=len(text))).rows == 9
    with pytest.raises(TooLarge, match="MAX_JSON_DEPTH"):
        read(text, limits=Limits(max_json_depth=1))
    with pytest.raises(TooLarge, match="MAX_JSON_BYTES"):
        read(gzip.compress(text.encode()), limits=Limits(max_json_bytes=len(text) - 1))
