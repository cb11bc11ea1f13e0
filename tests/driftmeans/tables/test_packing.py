import numpy as np
import polars as pl
import pytest

from driftmeans.tables.packing import CHUNK_BYTES, pack, unpack
from tests.uploads import read, written


@pytest.mark.parametrize("rows", [3, 600_000])
@pytest.mark.parametrize("step", [0.5, 0.1])
def test_a_table_comes_back_exactly(rows, step):
    numbers = np.arange(rows)
    frame = pl.DataFrame({"a": numbers * step, "b": numbers, "c": ["x", None, "é"] * (rows // 3)})
    table = read(written(frame.write_ipc))
    chunks = list(pack(table))
    assert max(map(len, chunks)) <= CHUNK_BYTES
    assert (len(chunks) == 1) == (rows == 3)
    back = unpack(chunks)
    assert back.summary == table.summary
    assert pl.DataFrame([back.cells(name) for name in back.names]).equals(frame)


def test_one_column_can_be_stored_alone():
    table = unpack(pack(read("id,v\n007,1\n8,2\n").only(["id"])))
    assert (table.names, table.cells("id").to_list()) == (["id"], ["007", "8"])


def test_an_incomplete_table_is_never_taken_for_a_whole_one():
    [chunk] = pack(read([[1.0, 2.0]]))
    with pytest.raises(EOFError):
        unpack([chunk[:-1]])
