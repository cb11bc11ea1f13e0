import numpy as np
import pytest

from driftmeans.errors import InvalidData, InvalidOption
from tests.uploads import planned, prepared, records, roles, warnings

N = 24
VARIED = [(row * 7) % 5 + 0.5 for row in range(N)]
UNIQUE = [(row * 7919) % 1009 for row in range(N)]


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        *((name, UNIQUE, "identifier") for name in ("ID", "CustomerID", "CUSTOMERID", "order_no")),
        *(
            (name, UNIQUE, "identifier")
            for name in ("Unnamed: 0", "", "Account Number", "id_cliente")
        ),
        *((name, range(1, N + 1), "identifier") for name in ("No", "#", "index", "customer", "x1")),
        ("store_id", [1, 2] * 12, "identifier"),
        ("zip", [10115, 20095] * 12, "identifier"),
        ("place", ["01067", "20095"] * 12, "identifier"),
        ("invoice", [*map(str, range(N - 1)), "C9"], "identifier"),
        *((name, sorted(UNIQUE), "feature") for name in ("income", "amount_paid", "acid", "grid")),
        *((name, UNIQUE, "feature") for name in ("%", "price index", "number of visits", "体重")),
        *((name, UNIQUE, "feature") for name in ("lines_of_code", "distance", "days to date")),
        ("age", range(20, 20 + N), "feature"),
        ("dose", range(N), "feature"),
        ("id_ratio", VARIED, "feature"),
        ("month", ["01", "12"] * 12, "feature"),
        ("far", [1e15 + value for value in VARIED], "feature"),
        ("tiny", [1e-200 * value for value in VARIED], "feature"),
        *((name, [0, 1] * 12, "label") for name in ("Class", "label", "TARGET")),
        ("day", ["2024-01-31", "2024-02-01"] * 12, "date"),
        ("day", ["31.01.2024", "1 Feb 2024"] * 12, "date"),
        ("order_date", [20240131, 20240201] * 12, "date"),
        ("created_at", [1_700_000_000 + value for value in UNIQUE], "date"),
        ("city", ["Lima", "Oslo"] * 12, "categorical"),
        ("nothing", [None, "NA"] * 12, "empty"),
        ("same", [7, None] * 12, "constant"),
        ("rounded", [0.3, 0.1 + 0.2] * 12, "constant"),
        ("rounded", [1.0, 0.999999999999999] * 12, "constant"),
        ("rounded", [1.0, float(np.nextafter(np.float32(1), 0))] * 12, "constant"),
        ("cluster", [0, 1] * 12, "result"),
    ],
)
def test_the_role_of_a_column(name, values, role):
    assert list(roles(records(**{name: values, "v": VARIED})).values()) == [role, "feature"]


def test_only_scale_auto_sets_aside_the_clusters_of_another_tool():
    data = records(v=VARIED, Cluster=[0, 1] * 12)
    assert roles(data)["Cluster"] == "result"
    assert roles(data, scale="standard")["Cluster"] == "feature"


def test_a_doubtful_name_makes_an_identifier_only_of_the_first_column_or_a_counter():
    assert roles(records(v=VARIED, NO=UNIQUE, index=range(N))) == {
        **{"v": "feature", "NO": "feature", "index": "identifier"}
    }


def test_a_matrix_is_taken_as_it_is():
    matrix = [[row, 7, -999 if row < 3 else value] for row, value in enumerate(VARIED)]
    found = prepared(matrix)
    assert found.rows.tolist() == matrix
    assert found.warnings == []


def test_the_caller_overrides_every_inference():
    data = records(id=[1, 2], label=[0, 1], a=[1, 2], b=[3, 5], c=["x", "y"], w=[1, 2], t=[8, 9])
    asked = {"categorical": ["c"], "id_column": "a", "label_column": "t", "weight_column": "w"}
    assert roles(data, features=["id", "label"], **asked) == {
        **{"id": "feature", "label": "feature", "a": "identifier", "b": "ignored"},
        **{"c": "categorical", "w": "weight", "t": "label"},
    }
    options = planned(data, ignore=["id", "label"])[1].options
    assert (options.id_column, options.label_column) == (None, None)


def test_the_resolved_options_say_what_was_inferred():
    options = planned(";Customer Id;v;Class\n0;7;1,5;a\n1;9;2,5;b\n")[1].options
    assert (options.id_column, options.label_column, options.features) == (
        "Customer Id",
        "Class",
        ["v"],
    )
    assert (options.scale, options.delimiter, options.decimal) == ("auto", ";", ",")


def test_the_warnings_sum_up_what_was_set_aside_or_is_in_doubt():
    said = warnings(records(id=UNIQUE, step=range(N), v=VARIED, city=["Lima"] * N))
    assert "'id' (identifier), 'city' (text)" in said["columns-set-aside"]
    assert "'step'" in said["possible-identifier"]
    assert "scale=none" in said["standardised"]


def test_constant_columns_are_used_when_there_is_nothing_else():
    assert prepared("a,b\n1,2\n", k=1).encoder.scaling().offset == [1, 2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"features": ["Incme"]}, "Did you mean 'income'"),
        ({"ignore": ["income,city"]}, "repeat `ignore`"),
        ({"features": ["income"], "ignore": ["income"]}, "both `features` and `ignore`"),
        ({"features": ["city"]}, "`categorical`"),
        ({"features": []}, "No column of numbers"),
        ({"ignore": ["income"]}, "No column of numbers"),
    ],
)
def test_impossible_choices_of_columns_are_refused(options, cause):
    with pytest.raises((InvalidOption, InvalidData), match=cause):
        planned(records(income=[1, 2], city=["a", "b"]), **options)
