import pytest

from driftmeans.errors import InvalidData, InvalidOption, TooLarge
from driftmeans.features.planning import plan_columns
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options
from tests.uploads import planned, read, records

ROWS = [[0, 1], [2, 3], [4, 5]]


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ("a\n1\n-inf\n", {}, "Row 2, column 'a'.*infinity"),
        ([[1e160], [2e160]], {}, "'x1'.*overflow"),
        ([[-1.7e308], [1.7e308]], {"scale": "standard"}, "overflow"),
        ([[1e120], [2e120]], {"weights": [1e90, 1]}, "overflow"),
        ([[1, 1], [2, None]], {"missing": "error"}, "Row 2, column 'x2' is missing"),
        ([[1, None], [2, None]], {}, "'x2' has no values"),
        (ROWS, {"k": 4}, "only 3 rows"),
        ([[3], [3], [3], [8], [8]], {"k": 3}, "2 distinct rows"),
        (ROWS, {"weights": [0, 0, 0]}, "Every weight is 0"),
        (ROWS, {"weights": [1, 0, 0], "k": 2}, "only 1 rows have a weight"),
        ("v,w\n1,1\n2,-1\n", {"weight_column": "w"}, "not negative"),
        ("v,w\n1,1\n2,-1\n", {"size_column": "w"}, "sizes in 'w'.*not negative"),
        ("v,w\n1,1\n2,\n", {"size_column": "w"}, "Row 2, column 'w' has no size"),
        ("v,w\n1,1\n2,\n", {"weight_column": "w"}, "Row 2, column 'w' has no weight"),
        ("v,day\n1,03/01/2024\n2,01/02/2024\n", {"features": ["day"]}, "ambiguous"),
    ],
)
def test_data_that_cannot_work_is_refused_at_submission(data, options, cause):
    with pytest.raises(InvalidData, match=cause):
        planned(data, **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": [1, 1]}, "2 entries, but the data has 3 rows"),
        ({"true_labels": []}, "0 entries"),
        ({"weights": [1, 1, 1], "weight_column": "x1"}, "not both"),
        ({"init_centroids": [[0, 1]], "k": 2}, "1 centroids, but k is 2"),
        ({"init_centroids": [[0], [1]]}, "needs 2 values"),
        ({"fixed_centroids": [[0]]}, "`fixed_centroids` needs 2 values.*'x1', 'x2'"),
        ({"fixed_centroids": ROWS, "k": 2}, "3 centroids, but k is 2"),
        ({"k_max": 900_000}, "above the limit"),
    ],
)
def test_options_that_do_not_fit_the_data_are_refused(options, cause):
    with pytest.raises(InvalidOption, match=cause):
        planned(ROWS, **options)


@pytest.mark.parametrize("limits", [Limits(max_columns=50), Limits(max_expanded_bytes=50_000)])
def test_one_hot_columns_past_a_limit_are_refused_before_they_are_built(limits):
    data = records(name=[f"n{row}" for row in range(100)], v=range(100))
    with pytest.raises(TooLarge, match="'name' makes 101 columns"):
        planned(data, categorical=["name"], scale="standard", limits=limits)


def test_the_categories_of_a_long_table_give_up_their_rarest_values_and_are_not_refused():
    data = records(
        state=[f"s{row % 50}" for row in range(500)] + ["s7"] * 9, plan=["a", "b"] * 254 + ["c"]
    )
    summary = read(data).summary
    for column in summary.columns:
        column.common = [(value, count * 40_000) for value, count in column.common]
    summary.rows *= 40_000
    plan = plan_columns(summary, Options(), Arrays(), Limits())
    assert plan.width == 7
    assert [column.categories[:2] for column in plan.selection.inputs] == [["s7", "s0"], ["a", "b"]]
