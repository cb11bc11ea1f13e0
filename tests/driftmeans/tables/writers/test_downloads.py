import csv
import datetime as dt
import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest

from driftmeans.errors import InvalidOption
from driftmeans.tables.writers.downloads import write_centroids, write_labels, write_table
from tests.uploads import columns, npy, prepared, read, records, written

LABELS, DISTANCES = np.array([1, -1, 0], np.int32), np.array([0.5, np.nan, 1e-11])
RISKY = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "{=1}", "<r><f>1</f></r>", "http://a.b"]


def labelled(source, format):
    table = read(source)
    labels = np.arange(table.rows, dtype=np.int32) % 2
    return b"".join(write_table(table, labels, labels + 0.5, format=format))


def csv_rows(chunks):
    return list(csv.reader(io.StringIO(b"".join(chunks).decode(), newline="")))


def test_labels_in_each_format():
    ids = pl.Series("cluster", ["007", "=x", None])
    assert json.loads(b"".join(write_labels(LABELS, DISTANCES, ids, format="json"))) == {
        "labels": [1, None, 0],
        "distances": [0.5, None, 1e-11],
        "ids": ["007", "=x", None],
    }
    assert csv_rows(write_labels(LABELS, DISTANCES, ids, format="csv")) == [
        ["cluster_2", "cluster", "distance"],
        ["007", "1", "0.5"],
        ["'=x", "", ""],
        ["", "0", "1e-11"],
    ]
    assert b"".join(write_labels(LABELS, DISTANCES, ids, format="npy")) == npy(LABELS)


@pytest.mark.parametrize("rows", [0, 300_000])
def test_labels_of_any_length_are_valid_json(rows):
    labels = np.arange(rows, dtype=np.int32) % 12 - 1
    chunks = write_labels(labels, labels / 2, None, format="json", outliers=labels > 9)
    document = json.loads(b"".join(chunks))
    assert document["labels"] == [None if label < 0 else label for label in labels.tolist()]
    assert (document["outliers"], document["ids"]) == ((labels > 9).tolist(), None)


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
    values = np.arange(400_000.0)
    values[-1] = 0.5
    table = read(npy(values.reshape(-1, 2)))
    labels = np.zeros(table.rows, np.int32)
    chunks = list(write_table(table, labels, labels + 0.5, format=format))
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
        write_table(table, LABELS[:1], DISTANCES[:1], format="xlsx")
