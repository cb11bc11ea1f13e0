import json

import pytest

from driftmeans.errors import InvalidData
from driftmeans.limits import Limits
from driftmeans.options import ReaderOptions
from driftmeans.tables.readers import read_body, read_table
from tests.uploads import columns, read

ROWS = [{"a": 1, "b": 2.5}, {"a": 2, "b": 3.5}, {"a": 6, "b": 9.5}]
LISTS = [list(row.values()) for row in ROWS]


@pytest.mark.parametrize(
    "document",
    [
        {"count": 3, "next": None, "name": "Shops", "results": ROWS},
        {"took": 3, "hits": {"total": {"value": 3}, "hits": ROWS}},
        {"object": "list", "data": ROWS, "model": "m"},
        {"type": "FeatureCollection", "features": ROWS},
        {"columns": ["a", "b"], "index": [0, 1, 2], "data": LISTS},
        {"range": "A1:B4", "values": [["a", "b"], *LISTS]},
        dict(zip("xyz", ROWS, strict=True)),
        {name: dict(zip("xyz", (row[name] for row in ROWS), strict=True)) for name in "ab"},
    ],
)
def test_rows_are_found_however_a_file_wraps_them(document):
    upload = read_body(json.dumps(document).encode(), Limits(), is_file=True)
    table = read_table(upload, ReaderOptions(), Limits())
    again = read_table(upload, ReaderOptions(), Limits(), training_layout=table.layout)
    assert (table.numeric, table.numbers.tolist()) == (["a", "b"], LISTS)
    assert again.numbers.tolist() == LISTS


def test_a_file_that_holds_a_request_is_still_one():
    request = {"data": LISTS, "k": 2}
    assert read_body(json.dumps(request).encode(), Limits(), is_file=True) == request


def test_several_lists_of_rows_are_named():
    with pytest.raises(InvalidData, match="'shops', 'staff'"):
        read({"shops": ROWS, "staff": ROWS[:2]})


def test_empty_objects_are_text_and_no_empty_vectors():
    assert columns([{"a": 1, "b": "{}"}]) == {"a": [1], "b": ["{}"]}


def test_a_key_with_a_dot_does_not_hide_a_nested_field():
    assert columns([{"s.x": 1, "s": {"x": 2}}]) == {"s.x": [1], "s.x_2": [2]}
