import csv
import datetime as dt
import io
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest

from driftmeans.errors import InvalidOption
from driftmeans.tables.writers.downloads import write_centroids
from tests.downloads import chunks_of
from tests.uploads import columns, npy, prepared, read, records, written

RISKY = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "{=1}", "<r><f>1</f></r>", "http://a.b"]


def labelled(source, format, **options):
    return b"".join(chunks_of(read(source), format, **options))


def csv_rows(chunks):
    return list(csv.reader(io.StringIO(b"".join(chunks).decode(), newline="")))


def test_centroids_in_each_format():
    arguments = ["cluster", "=b"], [0, 2], [[1.0, -2.0], [0.1, 4.0]]
    assert csv_rows(write_centroids(*arguments, format="csv")) == [
        ["cluster_2", "cluster", "'=b"],
        ["0", "1.0", "-2.0"],
        ["2", "0.1", "4.0"],
    ]
    assert b"".join(write_centroids(*arguments, format="npy")) == npy(np.array(arguments[2]))


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_the_table_comes_back_whole_and_clusters_the_same_again(format):
    text = ",id,cluster,v,distance,note\n0,007,a,1.5,3,NA\n1,12345678901234567890,b,,4,é\n"
    content = labelled(text, format)
    assert columns(content) == columns(text) | {"cluster_2": [0, 1], "distance_2": [0.5, 1.5]}
    assert prepared(content).encoder.features == prepared(text).encoder.features == ["distance"]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_large_table_is_streamed_with_one_type_for_each_column(format):
    values = np.arange(1_400_000.0)
    values[-1] = 0.5
    table = read(npy(values.reshape(-1, 2)))
    chunks = list(chunks_of(table, format))
    assert len(chunks) > 2
    assert np.array_equal(read(b"".join(chunks)).numbers[:, :2], table.numbers)


def test_parquet_keeps_the_types_that_it_was_sent():
    frame = pl.DataFrame(
        {
            "a": [1, None],
            "b": [1.0, 2.0],
            "c": [0.1, 2],
            "d": [True, False],
            "e": [dt.date.min] * 2,
        },
        schema_overrides={"a": pl.Int8, "c": pl.Float32},
        strict=False,
    )
    back = pl.read_parquet(labelled(written(frame.write_parquet), "parquet"))
    assert back.drop("cluster", "distance").schema == frame.schema
    assert back.drop("cluster", "distance").equals(frame)


def test_csv_guards_text_that_looks_like_a_formula_but_never_numbers():
    data = records(**{"=t": [*RISKY[:6], "-5", "a-b"], "v": [-1] * 8})
    header, *rows = csv_rows([labelled(data, "csv")])
    assert header[0] == "'=t"
    assert [row[0] for row in rows] == [*(f"'{text}" for text in RISKY[:6]), "-5", "a-b"]
    assert {row[1] for row in rows} == {"-1"}


@pytest.mark.parametrize("format", ["xlsx", "parquet"])
def test_text_is_exact_where_cells_have_types(format):
    content = labelled(records(**{"=t": RISKY, "v": range(len(RISKY))}), format)
    assert columns(content)["=t"] == RISKY
    if format == "xlsx":
        assert b"<f>" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")


def test_a_table_that_no_worksheet_can_hold_is_refused_before_the_first_byte():
    table = read([{"a": 1, "text": "x" * 40_000}])
    with pytest.raises(InvalidOption, match="format=csv"):
        chunks_of(table, "xlsx")


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_a_list_column_comes_back_as_one_column(format):
    frame = pl.DataFrame({"v": [[0.5, 1.0], [2.0, -3.0]], "n": [1, 2]})
    content = io.BytesIO(labelled(written(frame.write_parquet), format))
    back = {"csv": pl.read_csv, "xlsx": pl.read_excel, "parquet": pl.read_parquet}[format](content)
    assert back.columns == ["v", "n", "cluster", "distance"]
    lists = back["v"] if format == "parquet" else back["v"].str.json_decode(pl.List(pl.Float64))
    assert lists.equals(frame["v"])


def test_a_workbook_gives_each_cell_its_type():
    moment, text = dt.datetime(2024, 2, 29, 13, 30, 5), " a&b <c>\r\n_x0041_ é "
    frame = pl.DataFrame(
        {
            "number": [1e-11, None],
            "whole": [-3, 10**15 + 1],
            "flag": [True, None],
            "day": [moment.date(), dt.date(1850, 1, 2)],
            "moment": [moment, None],
            "text": [text, "\x01"],
        }
    )
    sheets = {"profile": [["<r>a</r>", "b"], ["=1+1", 2.5]]}
    names = {0: "=Loyal", 1: "New"}
    content = labelled(written(frame.write_ipc), "xlsx", cluster_names=names, more_sheets=sheets)
    workbook = openpyxl.load_workbook(io.BytesIO(content))
    header, first, second = workbook["clusters"].values
    assert header == (*frame.columns, "cluster", "distance", "cluster_name")
    assert first[:5] == (1e-11, -3, True, dt.datetime(2024, 2, 29), moment)
    assert second[:5] == (None, "1000000000000001", None, "1850-01-02", None)
    assert (first[6:], second[6:]) == ((0, 0.5, "=Loyal"), (1, 1.5, "New"))
    assert list(workbook["profile"].values) == [("<r>a</r>", "b"), ("=1+1", 2.5)]
    assert "f" not in {cell.data_type for sheet in workbook for row in sheet for cell in row}
    assert pl.read_excel(io.BytesIO(content))["text"].to_list() == [text, "\x01"]
