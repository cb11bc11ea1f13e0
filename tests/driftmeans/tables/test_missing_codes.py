import numpy as np
import pytest

from tests.uploads import columns, prepared, read, records, warnings

READINGS = np.linspace(0.5, 12, 30).tolist()
BALANCES = np.linspace(0, 5000, 30).tolist()


def filled(data, **options):
    return [column.filled for column in prepared(data, **options).columns]


def table(*values):
    return records(v=values, other=[row % 3 for row in range(len(values))])


@pytest.mark.parametrize(
    ("rest", "code"),
    [
        *((READINGS, code) for code in (-200, -99.9, 9999, 999.9)),
        *((BALANCES, code) for code in (-999, -666666666)),
        ([-20, -3.5, 4, 31], -9999),
    ],
)
def test_an_unmistakable_code_counts_as_missing_but_stays_in_the_table(rest, code):
    data = table(*rest, code, code)
    assert prepared(data, scale="standard").encoder.scaling().offset[0] == pytest.approx(
        np.mean(rest)
    )
    assert filled(data) == [2, 0]
    assert str(code) in warnings(data)["missing-code"]
    assert columns(data)["v"][-1] == code
    assert filled(data, na_values=["NA"]) == [0, 0]


def test_a_code_that_is_plain_in_one_column_counts_in_its_neighbours():
    assert filled(records(a=[*READINGS, -200, -200, 1], b=[*BALANCES, 1, 1, -200])) == [2, 1]


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ([*BALANCES, -200, -200], -200),
        ([*READINGS, -999], -999),
        ([*READINGS, -1, -1], -1),
        ([*BALANCES, 99999, 99999], 99999),
    ],
)
def test_a_doubtful_code_stays_a_number_and_the_warning_says_what_to_send(values, code):
    assert filled(table(*values)) == [0, 0]
    assert f"na_values={code}" in warnings(table(*values))["possible-missing-code"]
    assert filled(table(*values), na_values=[str(code)]) == [values.count(code), 0]


@pytest.mark.parametrize(
    "values", [[-200, -200, -180, 50], [-100, -100, 0, 100], [-1, -1, 0, 1], [-217, -217, 1, 2]]
)
def test_ordinary_negative_numbers_stay(values):
    assert filled(table(*values)) == [0, 0]


SCALE = [1, 2, 3, 4, 5] * 4
AGES = list(range(18, 80, 3))


def codes(**values):
    return [column.codes for column in read(records(**values)).summary.columns]


@pytest.mark.parametrize(
    ("answers", "added"),
    [
        *((SCALE, added) for added in ([99], [98, 99], [-9, -8], [999], [-1], [-2, -1])),
        (AGES, [999, 999]),
        (SCALE[:5], [99]),
    ],
)
def test_a_surveys_codes_lie_outside_its_answers(answers, added):
    assert codes(v=answers + added) == [sorted(set(added))]


@pytest.mark.parametrize(
    "values", [[*AGES, 99, 99], [*SCALE, 9], [1, 2, 98, 99], [*SCALE, 99, 100]]
)
def test_nines_among_ordinary_values_stay(values):
    assert codes(v=values) == [[]]


def test_nine_is_a_code_where_several_short_scales_have_it():
    assert codes(a=[*SCALE, 9], b=[9, *SCALE], c=[*SCALE, 9]) == [[9]] * 3


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("quantity", [*SCALE, 99]),
        ("goal_diff", [*SCALE, 0, -7]),
        ("amount", [*AGES, -500, -500]),
        ("price", [*READINGS, 9999, 9999]),
        ("mood", [-3, -2, -1, 1, 2, 3] * 3),
    ],
)
def test_a_value_that_is_ordinary_for_its_column_stays(name, values):
    assert codes(**{name: values}) == [[]]


def test_a_sensors_code_counts_under_any_name():
    assert codes(temp=[*READINGS, -999, -999]) == [[-999]]
