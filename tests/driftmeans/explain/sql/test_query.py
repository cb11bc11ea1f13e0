"""The query gives predict's label for every row, on real databases."""

import io
from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
import sqlglot

from driftmeans.errors import InvalidOption
from driftmeans.explain.sql import to_sql
from driftmeans.kernels.control import Control
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options, ReaderOptions
from driftmeans.pipeline import cluster
from driftmeans.tables.readers import read_table

AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
CHANNELS = ["email", "phone", "in person", "50% off_mail"]
AWKWARD = ["O'Brien", 'a "b"', "x'); DROP TABLE t; --", "back\\slash\\", "two\nlines", "%s ? $1 :a"]
AWKWARD += ["/* 東京 */", "{{ x }}", "_dm0"]


def read(frame, layout=None, **options):
    file = io.BytesIO()
    frame.write_parquet(file)
    return read_table(file.getvalue(), ReaderOptions(**options), Limits(), training_layout=layout)


def fit(frame, **options):
    settings = {"limits": Limits(), "reference": None, "control": Control()}
    table = read(frame, na_values=options.get("na_values"))
    options = Options(effort="fast", **options)
    return cluster(table, options, Arrays(), on_stage=lambda stage: None, **settings).model


def people(rows, seed, *, gaps):
    """Every kind of column. With `gaps`, also blanks, other spellings and unseen values."""
    rng = np.random.default_rng(seed)

    def pick(values, unseen=()):
        return rng.choice([*values, *(unseen if gaps else ())], rows).tolist()

    def ticks():
        chosen = rng.choice([*CHANNELS, *(["e", "fax"] * gaps)], rng.integers(1, 4), replace=False)
        return rng.choice([";", "; ", "  ;\t"] if gaps else [";"]).join(chosen)

    frame = pl.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "income": rng.lognormal(10, 2.5 if gaps else 1.5, rows),
            "balance": rng.standard_t(1.5, rows) * 100,
            "reading": np.where(rng.random(rows) < 0.1, -9999, rng.normal(5, 1, rows)),
            "member": rng.random(rows) < 0.3,
            "region": pick(["north", "south", "Zürich"], [" north ", "west", "NORTH", "N/A", ""]),
            "mood": pick(AGREEMENT, ["AGREE", "neutral ", "maybe"]),
            "channels": [ticks() for _ in range(rows)],
            "latitude": rng.uniform(-20, -15, rows),
            "longitude": (rng.uniform(175, 185, rows) + 180) % 360 - 180,
        }
    )
    if gaps:
        blank = [pl.when(pl.Series(rng.random(rows) > 0.15)).then(name) for name in frame.columns]
        frame = frame.select(blank).extend(frame.clear(1))
        frame[0, "income"] = np.nan
    return frame


def assert_agrees(database, model, frame, table="people"):
    database.store(frame, table)
    names, rows = database.query(to_sql(model, dialect=database.dialect, table=table))
    predicted = model.predict(read(frame, model.encoder.layout)).labels.tolist()
    assert names[:-1] == frame.columns
    assert [-1 if row[-1] is None else row[-1] for row in rows] == predicted
    assert len(set(predicted)) > 1
    return names[-1]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": "drop"},
        {"metric": "cosine", "features": ["age", "balance", "reading"]},
        {"scale": "robust", "categorical": ["region", "member"], "log": ["income"]},
        {"column_weights": {"region": 3, "age": 0.5, "channels": 2, "latitude": 4}},
        {"features": ["latitude", "longitude"]},
        {"features": ["region", "channels", "mood"]},
        {"balance": 0},
        {"balance": 0, "weight_column": "age"},
        {"na_values": ["-9999", "south"]},
    ],
    ids=" ".join,
)
def test_every_row_gets_predicts_label(database, options):
    model = fit(people(400, 0, gaps=False), k=9, **options)
    assert assert_agrees(database, model, people(600, 1, gaps=True)) == "cluster"


def test_the_sample_table_has_every_kind_of_column():
    inputs = fit(people(400, 0, gaps=False), k=2).encoder.inputs
    assert {"number", "category", "ordered", "multi_select", "place"} <= {i.kind for i in inputs}
    assert any(getattr(column, "curve", None) for column in inputs)
    assert any(getattr(column, "codes", None) == [-9999] for column in inputs)


@pytest.mark.parametrize(
    "moments",
    [
        pl.Series([date(2024, 1, 1) + timedelta(day) for day in range(60)]),
        pl.Series([datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(60)]),
        pl.Series([datetime(2024, 1, 1, hour) for hour in range(24)]).dt.replace_time_zone("UTC"),
        pl.Series([f"2024-03-01T{hour:02}:00:00-05:00" for hour in range(24)]),
        pl.Series([time(hour, 30) for hour in range(24)]),
    ],
    ids=lambda moments: str(moments.dtype),
)
def test_dates_count_the_same_in_any_time_zone(database, moments):
    frame = pl.DataFrame({"seen": moments})
    model = fit(frame.gather_every(5), k=2, features=["seen"])
    assert_agrees(database, model, frame.extend(frame.clear(1)))


def test_a_list_column_is_an_array(database):
    frame = pl.DataFrame({"embedding": np.random.default_rng(0).normal(size=(200, 70)).tolist()})
    assert_agrees(database, fit(frame, k=130, metric="cosine"), frame)


def test_choices_may_be_written_as_a_list(database):
    ticks = people(200, 0, gaps=False)["channels"].str.replace("in person", "a friend's word")
    frame = pl.DataFrame({"heard": [repr(cell.split(";")) for cell in ticks] + ["[]", None]})
    model = fit(frame, k=6)
    assert model.encoder.inputs[0].bracketed
    assert_agrees(database, model, frame)


def test_free_text_is_refused():
    frame = pl.DataFrame({"note": ["the parcel came late", "my card was declined"] * 5})
    with pytest.raises(InvalidOption, match="uses 'note' as text"):
        to_sql(fit(frame, k=2, text=["note"]), dialect="duckdb", table="t")


def test_a_category_has_its_other_spellings(database):
    frame = pl.DataFrame({"city": ["Lima", "Lima", "Oslo", "Oslo", "Pune", "LIMA", "oslo"] * 5})
    assert_agrees(database, fit(frame, k=3), frame)


def test_a_number_is_the_same_category_with_more_zeros(database):
    model = fit(pl.DataFrame({"floor": [1, 2, 10, 100] * 5}), k=4, categorical=["floor"])
    assert_agrees(database, model, pl.DataFrame({"floor": [100.0, 10, 2, 1, None]}))


@pytest.mark.parametrize("text", AWKWARD)
def test_names_and_values_stay_text(database, text):
    frame = pl.DataFrame({text: AWKWARD * 3, "Cluster": [1.5] * 27})
    model = fit(frame, k=len(AWKWARD), categorical=[text], ignore=["Cluster"])
    assert assert_agrees(database, model, frame, table=f"my.{text}") == "cluster_2"
    for dialect in ("bigquery", "snowflake"):
        if dialect == "bigquery" and set(text) & set("\\\n"):
            with pytest.raises(InvalidOption, match="name of a table or column in bigquery"):
                to_sql(model, dialect=dialect, table="t")
            continue
        [query] = sqlglot.parse(to_sql(model, dialect=dialect, table="t"), dialect=dialect)
        assert set(AWKWARD) <= {node.this for node in query.find_all(sqlglot.exp.Literal)}
        assert text in {node.name for node in query.find_all(sqlglot.exp.Column)}


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_the_warehouses_queries_parse(dialect):
    frame = people(400, 0, gaps=False).with_columns(seen=date(2024, 1, 1) + pl.duration(days="age"))
    model = fit(frame, k=3, features=frame.columns)
    sql = to_sql(model, dialect=dialect, table="people", schema="sales")
    [query] = sqlglot.parse(sql, dialect=dialect)
    assert [(table.db, table.name) for table in query.find_all(sqlglot.exp.Table)] == [
        ("sales", "people")
    ]
    assert query.named_selects == ["*", "cluster"]


@pytest.mark.parametrize(
    ("training", "cell"), [([1, 9], "1,5"), (["2024-01-01", "2024-09-01"], "1/2/2024")]
)
def test_a_cell_that_would_be_misread_stops_the_query(database, training, cell):
    model = fit(pl.DataFrame({"x": training}), k=2, features=["x"])
    database.store(pl.DataFrame({"x": [cell]}), "t")
    with pytest.raises(Exception, match=cell):
        database.query(to_sql(model, dialect=database.dialect, table="t"))


def test_a_missing_column_stops_the_query(database):
    model = fit(pl.DataFrame({"region": ["a", "b"] * 5}), k=2)
    database.store(pl.DataFrame({"other": [1]}), "t")
    with pytest.raises(Exception, match="region"):
        database.query(to_sql(model, dialect=database.dialect, table="t"))


def test_a_model_that_is_too_large_is_refused():
    frame = pl.DataFrame({"embedding": np.random.default_rng(0).normal(size=(60, 400)).tolist()})
    with pytest.raises(InvalidOption, match="50 clusters in 400 dimensions"):
        to_sql(fit(frame, k=50), dialect="duckdb", table="t")
