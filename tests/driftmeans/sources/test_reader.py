import gzip
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from driftmeans.errors import InvalidData, SourceChanged, UnreadableFile
from driftmeans.streaming.runners import Threads
from tests.sources import frame_of, loaded, opened, write_parts
from tests.uploads import read

RNG = np.random.default_rng(0)
ROWS = 30_000
MIXED = pl.DataFrame(
    {
        "code": [f"{n:05}" if n > 29_000 else str(n) for n in range(ROWS)],
        "spend": RNG.normal(size=ROWS).round(3),
        "visits": [None if n % 9_000 == 8_999 else n % 7 for n in range(ROWS)],
        "note": RNG.choice(['say "hi"', "two\nlines, and a comma", "plain", "Müller"], ROWS),
        "late": [None] * 20_000 + ["word"] * 10_000,
        "day": [date(2024, 1, 1 + n % 28) for n in range(ROWS)],
    }
)


@pytest.mark.parametrize("files", [1, 5])
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_source_gives_the_table_of_one_upload(tmp_path, ending, files):
    whole = write_parts(tmp_path / "whole", MIXED, 1, ending) / f"part-00.{ending}"
    table, expected = loaded(write_parts(tmp_path / "parts", MIXED, files, ending)), read(whole)
    assert_frame_equal(frame_of(table), frame_of(expected))
    assert table.summary.columns == expected.summary.columns


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.decode().encode("cp1252"),
        lambda text: text.replace(b",", b";").replace(b".", b","),
        lambda text: b"Sales report\n\n" + text + b"\nSource: the shop\n",
        lambda text: text.replace(b"plain", b'5" nails').rstrip(),
    ],
)
def test_text_in_many_chunks_reads_as_it_does_whole(tmp_path, saved):
    frame = pl.DataFrame(
        {
            "spend": RNG.normal(size=160_000).round(4),
            "weight": RNG.random(160_000).round(2),
            "name": RNG.choice(["plain", "Müller"], 160_000),
        }
    )
    (tmp_path / "data").write_bytes(content := saved(frame.write_csv().encode()))
    assert_frame_equal(frame_of(loaded(tmp_path)), frame_of(read(content)))


def test_a_line_feed_in_quotes_ends_no_chunk(tmp_path):
    frame = pl.DataFrame({"x": np.arange(40_000) / 4, "note": ['1,"a"\n2,b\n' * 9 + "."] * 40_000})
    frame.write_csv(tmp_path / "notes.csv")
    assert len(opened(tmp_path).split(Threads(1), lambda: None).chunks) > 1
    assert_frame_equal(frame_of(loaded(tmp_path)), frame)


@pytest.mark.parametrize("kind", ["<f4", ">f8", "<i2", "<f2", "?"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_matrices_of_any_type_and_order(tmp_path, kind, order):
    matrix = RNG.integers(0, 9, (70_000, 3)).astype(kind)
    np.save(tmp_path / "0.npy", np.asarray(matrix[:60_000], order=order))
    np.save(tmp_path / "1.npy", np.asarray(matrix[60_000:], order=order))
    table = loaded(tmp_path)
    assert table.layout.is_matrix
    assert np.array_equal(table.numbers, matrix)


def test_columns_are_matched_by_name_across_types_and_formats(tmp_path):
    pl.DataFrame({"a": [1, 2], "b": ["x", "y"]}).write_parquet(tmp_path / "0.parquet")
    pl.DataFrame({"b": ["z"], "a": [2.5]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame(schema={"a": pl.Int8}).write_parquet(tmp_path / "2.parquet")
    (tmp_path / "3.csv").write_text("b,a\nv,4\nw,5\n")
    expected = {"a": [1, 2, 2.5, 4, 5], "b": list("xyzvw")}
    assert frame_of(loaded(tmp_path)).to_dict(as_series=False) == expected


def test_lists_stay_vectors_where_a_file_has_none(tmp_path):
    for name, cells in enumerate([[[1.0, 2.0], None], [None], [[3.0, 4.0]]]):
        frame = pl.DataFrame({"v": pl.Series(cells, dtype=pl.List(pl.Float32)), "n": name})
        frame.write_parquet(tmp_path / f"{name}.parquet")
    assert loaded(tmp_path).cells("v").to_list() == [[1, 2], None, None, [3, 4]]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"a": [1.0]}, "lacks 'b'"),
        ({"a": [1.0], "b": [1.0], "c": [1.0]}, "adds 'c'"),
        ({"a": [1.0], "b": ["x"]}, "'b' holds text"),
    ],
)
def test_a_file_with_other_columns_is_named(tmp_path, other, message):
    pl.DataFrame({"a": [1.0], "b": [2.0]}).write_parquet(tmp_path / "0.parquet")
    pl.DataFrame(other).write_parquet(tmp_path / "odd.parquet")
    with pytest.raises(InvalidData, match=rf"In file://\S+/odd.parquet: .*{message}"):
        loaded(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:4] + bytes(900) + b[904:], bytes.hex],
)
def test_a_corrupt_file_is_named(tmp_path, damage):
    path = write_parts(tmp_path, MIXED) / "part-02.parquet"
    content = damage(path.read_bytes())
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(UnreadableFile, match=r"part-02\.parquet"):
        loaded(tmp_path)


@pytest.mark.parametrize("name", ["cut.npy", "cut.csv.gz"])
def test_a_file_that_is_cut_short_is_named(tmp_path, name):
    np.save(tmp_path / "cut.npy", np.ones((99, 2)))
    content = (tmp_path / "cut.npy").read_bytes()
    (tmp_path / "cut.npy").unlink()
    content = content if name == "cut.npy" else gzip.compress(MIXED.write_csv().encode())
    (tmp_path / name).write_bytes(content[:-200])
    with pytest.raises(UnreadableFile, match=name):
        loaded(tmp_path)


def test_a_change_while_a_chunk_is_read_is_noticed(tmp_path):
    source = opened(write_parts(tmp_path, MIXED, 1, "csv")).split(Threads(1), lambda: None)

    def read_and_change():
        with source.reader.open(source.chunks[0]) as batches:
            next(batches)
            with (tmp_path / "part-00.csv").open("a") as file:
                file.write("1,2,3,plain,word,2024-01-01\n")

    with pytest.raises(SourceChanged, match=r"part-00\.csv has changed"):
        read_and_change()
