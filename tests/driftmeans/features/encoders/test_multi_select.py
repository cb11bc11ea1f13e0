import pytest

from tests.pipeline import predict, run
from tests.uploads import prepared, records

TICKS = [["tea"], ["tea", "rice"], ["soap"], ["rice", "soap"], ["rice"], ["tea", "rice", "soap"]]


@pytest.mark.parametrize("separator", [";", "; ", ", ", "|"])
def test_each_choice_becomes_a_feature(separator):
    found = prepared(records(bought=[*map(separator.join, TICKS), None], v=[1, 2, 3, 4, 5, 6, 9]))
    assert found.encoder.features == ["v", "bought=rice", "bought=soap", "bought=tea"]
    expected = [[choice in row for choice in ("rice", "soap", "tea")] for row in TICKS]
    assert found.rows[:6, 1:].tolist() == expected
    assert found.rows[6, 1:] == pytest.approx([4 / 6, 3 / 6, 3 / 6])


def test_lists_of_words_are_choices_too():
    expected = ["bought=rice", "bought=soap", "bought=tea"]
    assert prepared(records(bought=TICKS)).encoder.features == expected
    assert prepared(records(bought=map(str, TICKS))).encoder.features == expected


@pytest.mark.parametrize(
    "values",
    [["Lyon, France", "Paris, France", "Bonn, Germany"], ["Yes", "Yes, often", "No", "No, never"]],
)
def test_a_comma_inside_a_value_does_not_split_it(values):
    assert prepared(records(a=values * 5)).encoder.inputs[0].kind == "category"


def test_the_order_of_choices_does_not_matter_and_an_unseen_one_is_passed_over():
    model = run(records(bought=map(";".join, TICKS)), k=3).model
    found = predict(model, records(bought=["tea;rice", "rice ; tea", "rice;jam;tea"]))
    assert len(set(found.distances)) == 1
    assert "1 of 3 rows" in found.warnings[0].message
