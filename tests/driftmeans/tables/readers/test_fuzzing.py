"""Damaged files and random text give a result or a Problem, and nothing else."""

import datetime as dt
import io
import json
import os
import random
import zipfile
from contextlib import suppress

import numpy as np
import polars as pl
import pytest

from driftmeans.errors import Problem
from driftmeans.features.preparing import prepare
from driftmeans.limits import Limits
from tests.downloads import chunks_of
from tests.uploads import every_table_format, npy, planned, prepared, read, written

SEEDS = range(int(os.environ.get("FUZZ_FROM", 0)), int(os.environ.get("FUZZ_TO", 60)))
FRAME = pl.DataFrame(
    {
        "id": ["01", "02", "03", "04"],
        "a": [1.5, None, -999, 4],
        "b": [1, 2, 3, 5],
        "c": ["x", "y,z", "=1", None],
        "d": [dt.date(2024, 1, day) for day in (1, 2, 3, 4)],
    }
).with_columns(e=pl.Series([0.1, 0.25, None, 1]))
FILES = {**every_table_format(FRAME), "npy": npy(np.eye(4)), "matrix": b"[[1, 2.5], [null, 4]]"}
FILES |= {
    "xlsx": written(FRAME.write_excel, column_formats={"e": "0%", "a": "h:mm", "b": "000"}),
    "report": b',Sales,,Staff,\nshop,2022,2023,2022,2023\nA,$1K,5 p,1:30,"[1, 2]"\n'
    b'B,$2K,:,2:30,"[3, 4]"\nC,$4K,7,0:10,\nTotal,$7K,12,4:10,\nSource: us\n',
    "nested": b'[{"a": 1, "s": {"b": 2, "v": [1, 2]}}, {"a": 3, "s": {"b": 5, "v": null}}]',
}
PIECES = [
    *',,,;;\t|  \n\n\n\r"""#.-+$%()[]{}:\\\0é²٣',
    *("1", "0", "07", "2.5", "1,234", "1.234", "-999", "1e308", "-1e308", "1e-320", "9" * 400),
    *("a", "b", "id", "NA", "inf", "nan", "null", "true", "Total", "2024", "2024-01-02", "sep="),
    *("€1.5M", "5 kg", "3 g", "7 p", "2:10:00", "1h 5m", "[1, 2]", "1,3,4", "５", "Source: x"),
    *("01/02/24", "13/13/2024", "3 May 2024", "North Total", "Response", "How was it?", "2023"),
    *(
        "$-",
        "▲5",
        "5 DR",
        "9[1]",
        "(1)",
        "NULL",
        "Unit",
        "TIME",
        "c",
        "0.1 0.2 0.3",
        "+---+",
        "\x1a",
    ),
]
OPTIONS = {
    "header": [True, False],
    "day_first": [True, False],
    "encoding": ["utf-8", "utf-16", "cp932"],
    "decimal": [".", ","],
    "delimiter": [";", "whitespace", ".", "\0"],
    "na_values": [[], ["1", "inf"]],
    "scale": ["none", "robust", "minmax"],
    "missing": ["drop", "error"],
    "metric": ["cosine"],
    "categorical": [["a"], ["x1"]],
    "features": [["d"], ["x2"]],
    "weight_column": ["b", "x1"],
    "label_column": ["a", "x2"],
}
ENCODER = prepared(FILES["csv"], categorical=["c"]).encoder


def exercise(content, chance):
    """Send the content through training, predict and every table writer."""
    options = {
        name: chance.choice(values) for name, values in OPTIONS.items() if chance.random() < 0.1
    }
    with suppress(Problem):
        assert np.isfinite(
            ENCODER.transform(read(content, training_layout=ENCODER.layout)).rows
        ).all()
    with suppress(Problem):
        table, plan, arrays = planned(content, **options)
        assert np.isfinite(prepare(table, plan, arrays, Limits()).rows).all()
        format = chance.choice(["csv", "parquet", "xlsx"])
        assert b"".join(chunks_of(table, format))


def damage(content, chance):
    content = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        place, piece = chance.randrange(len(content) + 1), chance.choice(PIECES).encode()
        new = chance.choice([piece, chance.randbytes(1), chance.randbytes(1), b"\xff\xff\xff\x7f"])
        content[place : place + chance.choice([len(new), len(new), 0, 9])] = new
    return bytes(content)


def damage_inside(package, chance):
    """Get past the checksums of a zip archive, to the parser behind them."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(package)) as old, zipfile.ZipFile(buffer, "w") as new:
        target = chance.choice(
            ["sheet1.xml", "sheet1.xml", "sharedStrings.xml", "workbook.xml", "styles.xml"]
        )
        for name in old.namelist():
            new.writestr(
                name, damage(old.read(name), chance) if name.endswith(target) else old.read(name)
            )
    return buffer.getvalue()


@pytest.mark.parametrize("format", FILES)
def test_damaged_files(format):
    for chance in map(random.Random, SEEDS[:: 6 if format == "xlsx" else 1]):
        inside = format == "xlsx" and chance.random() < 0.8
        exercise((damage_inside if inside else damage)(FILES[format], chance), chance)


def test_random_text():
    for chance in map(random.Random, SEEDS):
        exercise("".join(chance.choices(PIECES, k=chance.randint(1, 40))), chance)


@pytest.mark.parametrize("copies", [1, 600])
def test_random_cells_in_a_regular_table(copies):
    for chance in map(random.Random, SEEDS):
        delimiter, pool = chance.choice(",;\t "), ["1", "2.5", *chance.choices(PIECES, k=3)]
        rows = "".join(delimiter.join(chance.choices(pool, k=3)) + "\n" for _ in range(6))
        exercise(chance.choice(["", delimiter.join("abc") + "\n"]) + rows * copies, chance)


def test_random_cells_in_one_column():
    for chance in map(random.Random, SEEDS):
        pool = ["".join(chance.choices(PIECES, k=chance.randint(1, 2))) for _ in range(3)]
        cells = [*chance.choices(pool, k=5), chance.choice(PIECES)]
        frame = pl.DataFrame({"c": cells[::-1], "a": [1.5, 2, 3, 4, 5, 15.5], "d": cells})
        exercise(chance.choice([frame.write_csv, frame.write_json])().encode(), chance)


def test_random_sheets_with_ragged_tops_and_ends():
    for chance in map(random.Random, SEEDS):
        pool = [
            "",
            "",
            "a",
            "b c",
            "1",
            "2",
            "3",
            "2022",
            "2023",
            "Total",
            *chance.sample(PIECES, 2),
        ]
        odd = [",".join(chance.choices(pool, k=chance.randint(0, 4))) for _ in range(6)]
        body = [f"r{row},{row * 10},{row % 3},7.5" for row in range(chance.randint(0, 7))]
        exercise("\n".join([*odd[: chance.randint(0, 4)], *body, *odd[4:]]), chance)


def json_value(chance, depth):
    if not depth or chance.random() < 0.15:
        return chance.choice([None, 1, 2.5, "a", "7", True])
    values = [json_value(chance, depth - 1) for _ in range(chance.randint(0, 3))]
    keys = chance.sample(["a", "b", "0", "1", "data", "columns", "a.b"], len(values))
    return chance.choice([values, dict(zip(keys, values, strict=True))])


def test_random_json():
    for chance in map(random.Random, SEEDS):
        exercise(json.dumps(json_value(chance, chance.randint(2, 4))), chance)
