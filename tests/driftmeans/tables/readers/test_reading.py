import datetime as dt
import gzip
import json
import pickle
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from driftmeans.errors import InvalidData, UnreadableFile
from driftmeans.limits import Limits
from driftmeans.options import ReaderOptions
from driftmeans.tables.readers import Upload, read_body, read_table
from tests.uploads import columns, every_table_format, npy, prepared, read, roles, written


@pytest.mark.parametrize("rows", [30, 1500])
def test_every_table_format_gives_the_same_matrix(rows):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "id": [f"{row:06}" for row in range(rows)],
            "tiny": [float(f"{value:.14e}") for value in random.normal(0, 1e-12, rows)],
            "count": [None, *random.integers(0, 99, rows - 1).tolist()],
            "member": random.random(rows) < 0.5,
            "colour": random.choice(["red", "blue"], rows),
            "joined": [dt.date(2024, 1, 1) + dt.timedelta(row) for row in range(rows)],
        }
    )
    expected = prepared(frame.drop("joined").to_dicts(), categorical=["colour"])
    assert expected.encoder.features == ["tiny", "count", "member", "colour=blue", "colour=red"]
    for name, content in every_table_format(frame).items():
        found = prepared(content, categorical=["colour"])
        assert found.rows.tobytes() == expected.rows.tobytes(), name
        assert found.ids.to_list() == frame["id"].to_list(), name
        assert found.columns[-1].role == "date", name


def test_a_stray_word_is_an_error_in_every_format():
    frame = pl.DataFrame({"a": range(1500), "b": ["1.5"] * 1499 + ["oops"]})
    for content in every_table_format(frame).values():
        with pytest.raises(InvalidData, match=r"Row 1500.*'b'.*'oops'"):
            prepared(content)


def test_files_on_disk_and_gzipped_files_read_the_same(tmp_path):
    frame = pl.DataFrame({"a": np.arange(9000) / 8, "b": ["é", "x", "y"] * 3000})
    ascii_csv = frame.write_csv().replace("é", "e").encode()
    for content in [*every_table_format(frame).values(), ascii_csv, npy(np.eye(3))]:
        packed = content if content.startswith(b"\x1f") else gzip.compress(content, 1)
        for saved in (content, packed):
            (tmp_path / "[upload]").write_bytes(saved)
            assert columns(tmp_path / "[upload]") == columns(content)


def test_a_gzipped_file_larger_than_one_step_is_whole():
    matrix = np.arange(2**22 + 6, dtype=np.float32).reshape(-1, 2)
    assert np.array_equal(read(gzip.compress(npy(matrix), 1)).numbers, matrix)


@pytest.mark.parametrize("body", [b'{"data": [[1]], "k": 1}', b'\xef\xbb\xbf {"dataset_id": "x"}'])
def test_an_object_with_data_or_a_dataset_is_a_request(body):
    assert read_body(body, Limits()) == read_body(gzip.compress(body), Limits()) == json.loads(body)


@pytest.mark.parametrize(
    "body",
    [
        b'[{"data": 1}, {"data": 2}]',
        b'{"data": 1}\n\n{"data": 2}\n',
        b'{"rows": [{"data": 1}, {"data": 2}]}',
        '[{"data": 1}, {"data": 2}]'.encode("utf-16"),
        b"data\n1\n2\n",
    ],
)
def test_any_other_body_is_data(body):
    upload = read_body(body, Limits())
    assert isinstance(upload, Upload)
    assert read_table(upload, ReaderOptions(), Limits()).cells("data").to_list() == [1, 2]


@pytest.mark.parametrize(
    "data", [{"a": [1, 2], "b": [3, 4]}, {"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}]
)
def test_json_by_columns(data):
    assert columns(data) == {"a": [1, 2], "b": [3, 4]}


def test_json_records_may_differ_in_their_keys_and_hold_anything():
    rows = [{"a": 1, "id": 2**60 + 1}, {"id": 7, "b": {"c": [1, "x"]}}, {"a": "2.5", "id": None}]
    assert columns(rows) == {
        "a": ["1", None, "2.5"],
        "id": [2**60 + 1, 7, None],
        "b.c": [None, '[1, "x"]', None],
    }
    assert prepared(rows, scale="none").rows.tolist() == [[1], [2.5]]


@pytest.mark.parametrize("wrap", ["%s", '{"k": 2, "data": %s, "weights": [1, 2]}', "lines"])
@pytest.mark.parametrize("as_lists", [False, True])
def test_long_json_is_read_in_batches_to_the_same_table(wrap, as_lists):
    rows = [{"a": row / 4, "text": 'a "],[\\', "late": None, "mixed": 1} for row in range(20_000)]
    rows[-5] |= {"late": "x", "mixed": "oops"} | ({} if as_lists else {"new": 1})
    rows = [list(row.values()) for row in rows] if as_lists else rows
    text = (
        "\n".join(map(json.dumps, rows))
        if wrap == "lines"
        else wrap.replace("%s", json.dumps(rows))
    )
    body = read_body(text.encode(), Limits())
    upload = body if isinstance(body, Upload) else body["data"]
    table, expected = read_table(upload, ReaderOptions(), Limits()), read(rows)
    assert table.summary == expected.summary
    assert all(table.cells(name).equals(expected.cells(name)) for name in table.names)


def test_a_fault_in_the_middle_of_long_json_is_found():
    rows = b"[1.5, 2]," * 50_000
    with pytest.raises(UnreadableFile, match="not valid"):
        read(b"[" + rows + b"[1 2]," + rows + b"[1, 2]]")
    with pytest.raises(InvalidData, match="Row 50001 has 1 values"):
        read(b"[" + rows + b"[1]," + rows + b"[1, 2]]")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"[[1, 2], [3]]", "Row 2 has 1 values"),
        (b'[[1, 2], {"a": 1}]', "Row 2 is"),
        (b"[1, 2, 3]", "must all be lists"),
        (b"[]", "empty"),
        (b"[[]]", "empty"),
        (b"{}", "empty"),
        (b'[[1], [2], ["two"]]', "Row 3, column 'x1' holds 'two'"),
        (b'[["a", 1], ["b", 2]]', "'x1' holds 'a'"),
        (b"[[1], [Infinity]]", "Row 2.*infinity"),
        (b"[[1], [1e999]]", "Row 2.*infinity"),
        (b'{"dat": [[1], [2]], "k": 2}', "Options need `data` or `dataset_id`"),
    ],
)
def test_json_of_the_wrong_shape_is_refused_with_the_cause(body, cause):
    with pytest.raises(InvalidData, match=cause):
        prepared(body)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"data": [[1, 2],]}', "not valid: trailing comma at line 1"),
        (b"{'data': [[1]]}", "not valid"),
        (b'{"a": 1}\n{"a": 2}\n{"a"\n', "Line 3"),
        (pickle.dumps([[1.0]]), "pickle"),
        (npy(np.array([[{}]])), "pickled objects are never loaded"),
        (npy(np.zeros((2, 2, 2))), "shape"),
        (npy(np.zeros((2, 2), complex)), "complex"),
        (npy(np.zeros((9, 9)))[:-8], "cut short"),
        (gzip.compress(b"a\n1\n")[:-6], "cut short"),
        (written(np.savez, np.eye(2)), "zip archive"),
        (b"<html><table>", "HTML"),
        (bytes(range(256)), "no format"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(content, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read(content)


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "f2", "i8", "u1", "?"])
@pytest.mark.parametrize("order", "CF")
def test_npy_of_any_real_type_and_order(dtype, order):
    matrix = np.array([[0, 1, 1], [1, 0, 1]], dtype, order=order)
    rows = prepared(npy(matrix)).rows
    assert np.array_equal(rows, matrix)
    assert rows.flags.c_contiguous
    assert rows.dtype == (np.float32 if dtype in ("<f4", "f2") else np.float64)


def test_arrow_types_of_every_kind_are_read():
    table = pa.table(
        {
            "price": [Decimal("1.50"), Decimal("2.25")],
            "half": pa.array(np.array([1, 2], np.float16)),
            "kind": pa.array(["a", "b"]).dictionary_encode(),
            "tags": [["x"], []],
            "raw": [b"\xff", None],
            "nothing": [None, None],
            "at": pa.array([0, 1], pa.timestamp("s", "Europe/Paris")),
            "took": [dt.timedelta(1), dt.timedelta(2)],
            "__index_level_0__": [7, 3],
        }
    )
    content = written(lambda file: pq.write_table(table, file))
    assert list(roles(content).values()) == [
        *("feature", "feature", "text", "text", "text", "empty", "date", "feature", "identifier")
    ]
    assert prepared(content, scale="none").rows.tolist() == [[1.5, 1, 86400], [2.25, 2, 172800]]


def test_what_pandas_saved_as_its_index_is_an_identifier():
    table = pa.table({"a": [1, 2], "b": [5, 3]}, metadata={"pandas": '{"index_columns": ["b"]}'})
    assert roles(written(lambda file: pq.write_table(table, file)))["b"] == "identifier"


def test_a_date_outside_the_calendar_is_refused():
    with pytest.raises(UnreadableFile):
        read(written(pl.DataFrame({"day": [2**31 - 1]}).cast(pl.Date).write_ipc))


def test_a_column_of_vectors_becomes_one_feature_for_each_entry():
    frame = pl.DataFrame({"id": [1, 2], "vector": [[0.5, 1.0], [2.0, 3.0]]})
    for content in (frame.to_dicts(), written(frame.write_parquet), written(frame.write_ipc)):
        assert columns(content) == {"id": [1, 2], "vector_1": [0.5, 2], "vector_2": [1, 3]}


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_text_in_any_encoding_and_times_in_any_zone(encoding):
    table = pa.table({"t": ["ab", "ac"], "at": pa.array([0, 86_400], pa.timestamp("s", "+05:30"))})
    options = {"use_dictionary": False, "column_encoding": {"t": encoding}}
    found = read(written(lambda file: pq.write_table(table, file, **options)))
    assert (found.cells("t").to_list(), found.days("at").tolist()) == (["ab", "ac"], [0, 1])


def test_an_open_file_is_read_whole_wherever_its_offset_stands(tmp_path):
    text = "a,b\n" + '1.5,"two\nlines"\n' * 90_000
    with (tmp_path / "upload").open("w+b") as file:
        file.write(text.encode())
        for offset in (len(text), 500_000):
            file.seek(offset)
            assert read_table(file, ReaderOptions(), Limits()).rows == 90_000


@pytest.mark.parametrize("late", ["0042", "9" * 17])
def test_a_late_code_keeps_its_spelling(late):
    assert columns("x,branch\n" + "0.5,1000\n" * 9000 + f"1.5,{late}\n")["branch"][-1] == late


def test_a_category_keeps_its_spelling_in_predict():
    table = read("n,v\n1,3.1\n2,3.10\n", categorical=["v"])
    new = read("n,v\n1,3.10\n", training_layout=table.layout)
    assert new.category_codes("v", table.categories("v").names).tolist() == [1]


@pytest.mark.parametrize(
    ("name", "others", "is_value"),
    [("zone", "EU", True), ("country", "DE", True), ("state", "CA", False), ("region", "a", False)],
)
def test_na_is_a_value_only_among_codes_of_places(name, others, is_value):
    assert ("NA" in read(f"n,{name}\n1,NA\n2,{others}\n").categories(name).names) == is_value
