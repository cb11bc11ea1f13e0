import datetime as dt
import json

import numpy as np
import polars as pl
import pytest

from driftmeans.tables.packing import open_table, pack, unpack
from tests.uploads import npy, read, written


def packed(table):
    return b"".join(pack(table))


def packed_as_version_1(table):
    order = "F" if table.numbers.flags.f_contiguous else "C"
    head = {
        "version": 1,
        "summary": table.summary.model_dump(),
        "numeric": list(table.numeric),
        "dtype": table.numbers.dtype.str,
        "order": order,
        "originals": list(table.originals),
        "types": table.types,
        "strays": {},
    }
    text = json.dumps(head).encode()
    frame = pl.DataFrame([cells.alias(str(i)) for i, cells in enumerate(table.originals.values())])
    arrow = written(frame.write_ipc_stream) if table.originals else b""
    return len(text).to_bytes(8, "little") + text + table.numbers.tobytes(order) + arrow


def opened(content, reads=None):
    def read_range(start, stop):
        if reads is not None:
            reads.append(len(content[start:stop]))
        return content[start:stop]

    return open_table(read_range)


def frame_of(table):
    return pl.DataFrame([table.cells(name) for name in table.names])


def sample(rows):
    numbers = np.arange(rows)
    text = ["x", None, "é" * 20] * (rows // 3)
    return pl.DataFrame({"a": numbers * 0.1, "b": numbers, "c": text, "d": dt.date(2020, 1, 2)})


@pytest.mark.parametrize("packer", [packed, packed_as_version_1])
@pytest.mark.parametrize("rows", [3, 300_000])
def test_a_table_comes_back_exactly_whole_or_in_any_range(packer, rows):
    frame = sample(rows)
    table = read(written(frame.write_ipc))
    content = packer(table)
    back = unpack(content[start : start + 99_999] for start in range(0, len(content), 99_999))
    assert back.summary == table.summary
    assert frame_of(back).equals(frame)

    stored = opened(content)
    assert stored.text_size.longest == 20
    assert pl.concat(map(frame_of, stored.batches())).equals(frame)
    assert not list(stored.batches(range(2, 2)))
    for start, stop in np.sort(np.random.default_rng(0).choice(rows, (3, 2)), axis=1).tolist():
        batches = stored.batches(range(start, stop + 1))
        assert pl.concat(map(frame_of, batches)).equals(frame[start : stop + 1])


@pytest.mark.parametrize("packer", [packed, packed_as_version_1])
def test_every_batch_gives_a_column_the_same_type(packer):
    matrix = np.arange(1_200_000.0).reshape(-1, 2)
    matrix[-1, 1] = 0.5
    frames = list(map(frame_of, opened(packer(read(npy(matrix)))).batches()))
    assert len(frames) > 1
    assert {tuple(frame.dtypes) for frame in frames} == {(pl.Int64, pl.Float64)}
    assert np.array_equal(pl.concat(frames).to_numpy(), matrix)


def test_no_read_is_large_where_the_text_is_in_a_few_rows():
    text = ["x"] * 5000 + ["long " * 20_000] * 200
    content = packed(read(written(pl.DataFrame({"v": range(5200), "t": text}).write_ipc)))
    reads = []
    stored = opened(content, reads)
    next(stored.batches(range(5199, 5200)))
    assert sum(reads) < 2.5e6 < len(content) / 5
    assert sum(batch.rows for batch in stored.batches()) == 5200
    assert max(reads) < 2.5e6


def test_one_column_can_be_stored_alone():
    table = unpack(pack(read("id,v\n007,1\n8,2\n").only(["id"])))
    assert (table.names, table.cells("id").to_list()) == (["id"], ["007", "8"])


def test_an_incomplete_table_is_never_taken_for_a_whole_one():
    with pytest.raises(EOFError):
        unpack([packed(read([[1.0, 2.0]]))[:-1]])
