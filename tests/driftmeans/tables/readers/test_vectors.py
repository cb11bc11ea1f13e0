import numpy as np
import polars as pl
import pytest

from driftmeans.errors import InvalidData
from tests.uploads import every_table_format, prepared, read, written

VECTORS = [[0.5, -1.0, 2e-7], None, [2.0, 3.0, 4.0]]


def assert_holds_the_vectors(table):
    assert table.layout.sent_names == ["n", "v"]
    assert table.layout.expand(["v"]) == ["v_1", "v_2", "v_3"]
    assert table.cells("v").to_list() == VECTORS


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda vector: str(tuple(vector)),
        lambda vector: str(np.array(vector)).replace(" ", "\n ", 1),
        lambda vector: repr(np.array(vector)),
        lambda vector: str(list(np.array(vector))),
        lambda vector: "{" + ",".join(map(str, vector)) + "}",
    ],
)
def test_lists_saved_as_text_are_one_list_column(spell):
    frame = pl.DataFrame({"n": [1, 2, 3], "v": [one and spell(one) for one in VECTORS]})
    assert_holds_the_vectors(read(frame.write_csv()))


def test_a_list_column_is_the_same_in_every_format():
    frame = pl.DataFrame({"n": [1, 2, 3], "v": VECTORS})
    as_text = frame.with_columns(v=pl.Series([one and str(one) for one in VECTORS]))
    typed = [frame.to_dicts(), written(frame.write_parquet), written(frame.write_ipc)]
    for content in [*typed, *every_table_format(as_text).values()]:
        assert_holds_the_vectors(read(content))


@pytest.mark.parametrize("cells", [["[1, 2]", "[3]"], ["['a', 'b']", "['c', 'd']"], ["[]", "[]"]])
def test_other_lists_stay_text(cells):
    assert read(pl.DataFrame({"n": [1, 2], "v": cells}).write_csv()).layout.text == ["v"]


def test_lists_that_numpy_cut_short_are_named():
    frame = pl.DataFrame({"n": [1, 2], "v": [str(np.arange(2000))] * 2})
    assert [notice.code for notice in read(frame.write_csv()).notices] == ["list-cut-short"]


def test_nested_objects_become_columns_in_json_and_parquet():
    rows = [{"a": 1, "s": None}, {"a": 2, "s": {"b": 3, "t": {"c": 4}}}]
    for content in (rows, written(pl.DataFrame(rows).write_parquet)):
        table = read(content)
        assert table.names == ["a", "s.b", "s.t.c"]
        np.testing.assert_array_equal(table.numbers, [[1, np.nan, np.nan], [2, 3, 4]])


@pytest.mark.parametrize(
    "cell", ["tensor([{}])", "array([{}], dtype=float32)", "{}"], ids=["torch", "numpy", "bare"]
)
def test_a_list_is_read_in_whatever_it_was_printed(cell):
    first, second = (cell.format(entries) for entries in ("0.5, 1.5, 2.5", "3.5, -4.5, 0.25"))
    table = read(f',doc,v\n0,a b,"{first}"\n1,c d,"{second}"\n')
    assert table.vectors("v").tolist() == [[0.5, 1.5, 2.5], [3.5, -4.5, 0.25]]


@pytest.mark.parametrize(
    ("second", "cause"), [("[1.5 ... 2.5]", "middle was saved"), ("[1.5]", "differ in length")]
)
def test_a_refusal_says_why_the_lists_were_not_read(second, cause):
    with pytest.raises(InvalidData, match=cause):
        prepared(f"doc,v\na,[0.5 1.5 2.5]\nb,{second}\n")
