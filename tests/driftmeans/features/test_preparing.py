import tracemalloc

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from driftmeans.errors import InvalidData
from driftmeans.features.planning import plan_columns
from driftmeans.features.preparing import prepare
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options
from driftmeans.tables.packing import pack, unpack
from tests.uploads import npy, planned, prepared, read, records, warnings

SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler, "robust": RobustScaler}


@pytest.fixture
def gappy():
    matrix = np.random.default_rng(0).lognormal(size=(200, 4))
    matrix[::7, 1] = np.nan
    return matrix


@pytest.mark.parametrize("scale", SCALERS)
def test_filling_and_scaling_agree_with_scikit_learn(gappy, scale):
    found, filled = prepared(npy(gappy), scale=scale), SimpleImputer().fit_transform(gappy)
    assert found.rows == pytest.approx(SCALERS[scale]().fit_transform(filled), abs=1e-12)
    assert found.encoder.to_data_units(found.rows) == pytest.approx(filled)
    assert [column.filled for column in found.columns] == [0, 29, 0, 0]


@pytest.mark.parametrize("scale", [*SCALERS, "auto"])
def test_a_weight_is_that_many_copies_of_its_row(gappy, scale):
    weights = np.arange(len(gappy)) % 4
    gappy[0] = 1e100
    weighted = prepared(npy(gappy), scale=scale, weights=weights.tolist()).encoder
    repeated = prepared(npy(gappy.repeat(weights, axis=0)), scale=scale).encoder
    for ours, theirs in zip(weighted.inputs, repeated.inputs, strict=True):
        assert (ours.floor, ours.ceiling) == pytest.approx((theirs.floor, theirs.ceiling))
        for part in ("fill", "offset", "divisor"):
            assert getattr(ours, part) == pytest.approx(getattr(theirs, part))


@pytest.mark.parametrize(
    "options", [*({"scale": scale} for scale in SCALERS), {"metric": "cosine"}]
)
@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_the_size_of_the_unit_does_not_matter(gappy, options, unit):
    expected = prepared(npy(gappy), **options).rows
    assert prepared(npy(gappy * unit), **options).rows == pytest.approx(expected, abs=1e-12)


def test_values_far_from_zero_keep_their_differences():
    rows = prepared(records(t=[1.7e15 + step for step in (0, 1, 2)])).rows
    assert rows.ravel() == pytest.approx([-(1.5**0.5), 0, 1.5**0.5])


def test_values_too_small_to_square_are_rescaled_exactly():
    data = [[1e-200, 0], [3e-200, 0]]
    found = prepared(data)
    assert 0.1 < np.ptp(found.rows) < 10
    assert found.encoder.to_data_units(found.rows).tolist() == data
    assert "rescaled" in warnings(data)


@pytest.mark.parametrize("scale", SCALERS)
def test_a_constant_in_a_matrix_is_not_scaled_up(scale):
    assert (
        prepared([[0, 0.3], [1, 0.1 + 0.2], [5, 0.3]], scale=scale).encoder.inputs[1].divisor == 1
    )


def test_rows_without_a_label_keep_their_place():
    data = records(id="abcd", x=[1, None, None, 4], y=[1, 2, None, 8], label="pqqp")
    filled, dropped = (
        prepared(data, scale="none"),
        prepared(data, missing="drop", weights=[1, 2, 3, 4]),
    )
    assert (filled.kept.tolist(), filled.rows.tolist()) == ([0, 1, 3], [[1, 1], [2.5, 2], [4, 8]])
    assert [column.filled for column in filled.columns] == [0, 1, 0, 0]
    assert (dropped.kept.tolist(), dropped.weights.tolist()) == ([0, 3], [1, 4])
    assert (dropped.classes.codes.tolist(), dropped.ids.to_list()) == ([0, 0], list("abcd"))
    assert "row 3" in warnings(data)["rows-unlabelled"]


def test_no_rows_left_is_an_error():
    with pytest.raises(InvalidData, match="No row is left"):
        prepared([[1, None], [None, 2]], missing="drop")


def test_cosine_rows_have_unit_length_and_a_row_of_zeros_has_no_label():
    found = prepared([[3, 4], [0, 0], [0, 1e-300]], metric="cosine", init_centroids=[[0, 5]])
    assert (found.rows.tolist(), found.kept.tolist()) == ([[0.6, 0.8], [0, 1]], [0, 2])
    assert found.start.tolist() == [[0, 1]]


def test_categories_are_one_hot_and_a_missing_one_gets_the_shares():
    found = prepared(
        "c,n,v\nb,10,1\na,9,1\n b,10,3\nNA,9,3\n", categorical=["c", "n"], scale="standard"
    )
    assert found.encoder.features == ["v", "c=a", "c=b", "n=9", "n=10"]
    assert found.rows[[0, 3]].tolist() == [[-1, 0, 1, 0, 1], [1, 1 / 3, 2 / 3, 1, 0]]


def test_dates_count_as_days_when_asked_for():
    text = "day,v\n1970-01-02,1\n1970-01-03 12:00:00,2\n,3\n"
    rows = prepared(text, features=["day", "v"], scale="none").rows
    assert rows.tolist() == [[1, 1], [2.5, 2], [1.75, 3]]


def test_true_labels_may_be_of_any_type():
    classes = prepared([[1], [2], [3], [4]], true_labels=[1, 1.0, "a", None]).classes
    assert (classes.codes.tolist(), classes.names) == ([0, 0, 1, -1], ["1", "a"])


def test_an_outlier_that_overflows_after_scaling_is_refused():
    with pytest.raises(InvalidData, match=r"Row 6, column 'x1'.*overflow"):
        prepared([[0], [1], [2], [3], [4], [1e200]], scale="robust")


def test_the_table_is_not_changed_and_a_cancel_is_noticed(gappy):
    table, plan, arrays = planned(npy(gappy), scale="standard", metric="cosine")
    prepare(table, plan, arrays, Limits())
    assert np.array_equal(table.numbers, gappy, equal_nan=True)
    with pytest.raises(ZeroDivisionError):
        prepare(table, plan, arrays, Limits(), check=lambda: 1 / 0)


def test_a_big_float32_matrix_goes_from_chunks_to_unit_rows_in_one_copy():
    matrix = np.random.default_rng(0).random((70_000, 256), np.float32)
    matrix[5] = 0
    options, sent = Options(metric="cosine"), read(npy(matrix))
    tracemalloc.start()
    table = unpack(pack(sent))
    plan = plan_columns(table.summary, options, Arrays(), Limits())
    found = prepare(table, plan, Arrays(), Limits(), overwrite=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * matrix.nbytes
    assert found.rows.dtype == np.float32
    assert np.array_equal(found.rows, found.encoder.transform(sent).rows)


def test_sizes_are_no_feature_and_fixed_centroids_come_back_as_given():
    data = records(lat=[10, None, 11, 50], lon=[5, 5, 6, 7], demand=[1, 2, 3, 4])
    found = prepared(data, size_column="demand", fixed_centroids=[[50, 7]])
    assert (found.encoder.features, found.sizes.tolist()) == (["lat", "lon"], [1, 3, 4])
    assert found.fixed.tolist() == found.rows[2:].tolist()
    assert found.cluster_means(np.array([1, 1, 0]), found.rows[[2, 0]])[0].tolist() == [50, 7]
