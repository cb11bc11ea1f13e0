import numpy as np
import pytest

from driftmeans.errors import InvalidData
from tests.pipeline import predict, run
from tests.uploads import prepared, records, roles

PEOPLE = records(
    age=[20, 22, 24, 60, 62, 66], plan=["basic"] * 3 + ["pro"] * 3, spend=range(3, 21, 3)
)


def test_a_table_of_nothing_but_categories_works():
    data = records(plan="aaaabbb", device="xxxxyyy")
    outcome = run(data, k=2)
    assert outcome.labels.tolist() == [0, 0, 0, 0, 1, 1, 1]
    assert outcome.centroids.features == ["plan=a", "plan=b", "device=x", "device=y"]
    assert outcome.centroids.centroids == [[1, 0, 1, 0], [0, 1, 0, 1]]
    with pytest.raises(InvalidData, match="needs 'plan', 'device'"):
        predict(outcome.model, records(other="a"))


@pytest.mark.parametrize(
    ("values", "role"),
    [
        ([f"Person {row}" for row in range(300)], "text"),
        ([f"B{row // 2}" for row in range(300)], "text"),
        ([f"the parcel came {row % 40} days too late" for row in range(300)], "text"),
        (["I mostly use it for my work", "I mostly use it for my studies"] * 150, "categorical"),
        ([f"State {row % 50}" for row in range(300)], "categorical"),
        (["Lima"] * 300, "text"),
    ],
)
def test_names_codes_and_sentences_are_no_categories(values, role):
    assert roles(records(v=np.arange(300) % 7 / 2, about=values), text=[])["about"] == role


@pytest.mark.parametrize("named", [None, ["city"]])
def test_rare_values_get_no_feature_and_are_not_taken_for_unseen(named):
    data = records(city=["Lima", "Oslo"] * 600 + [f"Town {row}" for row in range(800)])
    outcome = run(data, k=3, categorical=named)
    assert len(outcome.result.features) == (100 if named else 2)
    assert outcome.result.sizes == [800, 600, 600]
    assert predict(outcome.model, data).warnings == []
    assert predict(outcome.model, records(city=["Rome"])).warnings[0].code == "unseen-categories"


@pytest.mark.parametrize("missing", ["mean", "drop", "error"])
@pytest.mark.parametrize("rows", [[{"spend": 4, "age": 21}], [[21, 4]]])
def test_an_inferred_category_that_predict_lacks_counts_as_blank(missing, rows):
    outcome = run(PEOPLE, k=2, missing=missing)
    found = predict(outcome.model, rows)
    assert found.labels.tolist() == [outcome.labels[0]]
    assert [(w.code, "'plan'" in w.message) for w in found.warnings] == [("columns-absent", True)]


def test_a_category_that_was_named_is_needed():
    with pytest.raises(InvalidData, match="needs 'plan'"):
        predict(run(PEOPLE, k=2, categorical=["plan"]).model, [{"spend": 4, "age": 21}])


def test_centroids_for_the_numbers_alone_leave_inferred_categories_out():
    assert prepared(PEOPLE, init_centroids=[[20, 3], [60, 9]]).encoder.features == ["age", "spend"]
    assert prepared(PEOPLE, init_centroids=[[20, 3, 1, 0]]).start[0, 2:].tolist() == [1, 0]


def test_an_explicit_scale_infers_no_category():
    assert prepared(PEOPLE, scale="standard").encoder.features == ["age", "spend"]


@pytest.mark.parametrize("others", [0, 150], ids=["few-values", "many-values"])
@pytest.mark.parametrize("copies", [50, 900])
def test_values_that_differ_only_in_letter_case_are_one_category(others, copies):
    rest = [f"town {i}" for i in range(others)]
    clean = prepared(records(city=["Lima", "Lima", "Lima", "Oslo", "Oslo"] * copies + rest))
    typed = prepared(records(city=["Lima", "Lima", "LIMA", "Oslo", "ｏｓｌｏ."] * copies + rest))
    assert typed.encoder.features == clean.encoder.features == ["city=Lima", "city=Oslo"]
    assert typed.rows.tolist() == clean.rows.tolist()


def test_codes_of_one_letter_and_named_categories_keep_their_case():
    assert len(prepared(records(genes=["AA", "Aa", "aa"] * 4)).encoder.features) == 3
    named = prepared(records(city=["Lima", "LIMA"] * 4), categorical=["city"], scale="standard")
    assert len(named.encoder.features) == 2
