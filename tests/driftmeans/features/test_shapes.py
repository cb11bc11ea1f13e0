import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from driftmeans.errors import InvalidOption
from tests.pipeline import predict, run
from tests.uploads import prepared, records


def fitted(values, **options):
    return prepared(records(v=np.asarray(values).tolist()), **options).encoder.inputs[0]


def table(*columns):
    return records(**{name: c.tolist() for name, c in zip("abcdefgh", columns, strict=False)})


@pytest.mark.parametrize("seed", range(5))
def test_a_bell_curve_is_only_standardised(seed):
    values = np.random.default_rng(seed).normal(50, 5, 2_000)
    column = fitted(values)
    assert column.linear_scaling() == [pytest.approx((values.mean(), values.std()))]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("tail", ["right", "left", "both", "mostly zero"])
def test_a_long_tail_takes_no_cluster_for_itself(seed, tail):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(3, 1.8, (2, 1_000))
    factor = {
        **{"right": 1, "left": -1, "both": rng.choice([-1, 1], values.shape)},
        "mostly zero": rng.random(values.shape) < 0.6,
    }
    outcome = run(table(*values * factor[tail]), k=2)
    assert min(outcome.result.sizes) > 50
    assert outcome.centroids.scaling.divisor == outcome.centroids.scaling.offset == [None, None]
    assert "logarithmic" in outcome.centroids.scaling.method[0]
    assert "logarithmic" in outcome.report.columns[0].encoding


@pytest.mark.parametrize("weighted", [False, True])
def test_the_centroid_of_a_tamed_column_is_the_mean_of_the_values_that_its_rows_have(weighted):
    rng = np.random.default_rng(0)
    values, weights = (
        rng.lognormal(3, 2, 500),
        rng.integers(0, 4, 500) if weighted else np.ones(500),
    )
    rows = table(values, rng.normal(size=500))
    values[::50] = np.nan
    rows[::50] = [row | {"a": None} for row in rows[::50]]
    rows[0]["b"] = None
    outcome = run(rows, k=3, weights=weights.tolist())
    for cluster, centroid in enumerate(outcome.centroids.centroids):
        mine = (outcome.labels == cluster) & ~np.isnan(values)
        assert centroid[0] == pytest.approx(np.average(values[mine], weights=weights[mine]))
    np.testing.assert_array_equal(predict(outcome.model, rows).labels, outcome.labels)


@pytest.mark.parametrize("flag", [(0, 1), (False, True), ("no", "yes"), (3, 70)])
def test_a_rare_flag_takes_no_cluster_for_itself(flag):
    rng = np.random.default_rng(0)
    raised = np.where(np.arange(1_000) < 10, flag[1], flag[0])
    assert min(run(table(*rng.normal(size=(3, 1_000)), raised), k=5).result.sizes) > 100


@pytest.mark.parametrize(("large", "small"), [(980, 20), (5_000, 15), (95, 5), (40, 2), (497, 3)])
@pytest.mark.parametrize("far_columns", [1, 3])
@pytest.mark.parametrize("distance", [25, 10_000])
def test_a_small_far_group_stays_a_group(large, small, far_columns, distance):
    values = np.random.default_rng(0).normal(100, 1, (3, large + small))
    values[:far_columns, large:] += distance * (1 if large < 5_000 else 3)
    outcome = run(table(*values), k=2)
    assert outcome.labels.tolist() == [0] * large + [1] * small
    assert None not in outcome.centroids.scaling.divisor[:far_columns]


def test_a_far_group_that_has_a_long_tail_of_its_own_stays_a_group():
    values = np.random.default_rng(0).lognormal(3, 0.5, (2, 1_000))
    values[:, 970:] *= 200
    assert run(table(*values), k=2).result.sizes == [970, 30]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("small", [10, 40])
def test_a_far_group_in_one_skewed_column_outweighs_columns_of_noise(seed, small):
    rng = np.random.default_rng(seed)
    spend = rng.lognormal(5, 0.5, 2_000)
    spend[-small:] *= 55
    outcome = run(table(spend, *rng.normal(size=(3, 2_000))))
    assert outcome.result.k == 2
    assert adjusted_rand_score(np.arange(2_000) < 2_000 - small, outcome.labels) > 0.85


def test_a_small_group_that_is_a_little_far_in_every_column_stays_a_group():
    values = np.random.default_rng(0).normal(size=(5, 1_000))
    values[:, 990:] += 7
    assert run(table(*values), k=2).result.sizes == [990, 10]


def test_a_far_group_does_not_shelter_a_stray_value_beyond_it():
    values = np.random.default_rng(0).normal(50, 1, 2_000)
    values[:20] += 12
    values[20] = 110
    assert 62 < fitted(values).ceiling < 70


def test_nor_does_a_group_beyond_a_gap_in_a_tail():
    values = np.random.default_rng(0).lognormal(5, 0.5, 2_000)
    values[:30] *= 55
    values[30] = 1e12
    assert values[:30].max() < fitted(values).ceiling < 1e5


def test_one_mistyped_value_does_not_silence_its_column():
    rng = np.random.default_rng(0)
    groups = np.repeat([0, 1], 150)
    values = 40 + 20 * groups + rng.normal(0, 2, 300)
    values[-1] = 4e9
    outcome = run(table(values, rng.normal(size=300)), k=2)
    assert adjusted_rand_score(groups, outcome.labels) == 1


def test_only_a_column_with_two_humps_counts_twice():
    rng = np.random.default_rng(0)
    assert fitted(rng.normal(size=400) + 5 * (np.arange(400) % 2)).emphasis == 2
    for plain in (rng.random(400), rng.normal(size=400), rng.integers(0, 20, 400), [1, 2, 9] * 99):
        assert fitted(plain).emphasis == 1


@pytest.mark.parametrize("unit", [1e-200, 1e-3, 1e200])
def test_the_unit_of_a_tamed_column_does_not_matter(unit):
    values = np.random.default_rng(0).lognormal(0, 2, (2, 300))
    expected = prepared(table(*values)).rows
    assert prepared(table(*values * unit)).rows == pytest.approx(expected, abs=1e-9)


def test_a_matrix_is_not_tamed():
    values = np.random.default_rng(0).lognormal(0, 2, (300, 2)).tolist()
    assert prepared(values).rows.tolist() == values


@pytest.mark.parametrize("scale", ["none", "standard", "auto"])
def test_log_holds_whatever_the_scale(scale):
    logs = np.log([1, 10, 100, 1000])
    expected = logs if scale == "none" else (logs - logs.mean()) / logs.std()
    found = prepared(records(v=[1, 10, 100, 1000]), log=["v"], scale=scale)
    assert found.rows.ravel() == pytest.approx(expected)


def test_log_allows_zeros_and_negative_values_in_training_and_later():
    outcome = run(records(v=[-900, -1000, 0, 1, 2, 900, 1000]), k=3, log=["v"])
    assert sorted(outcome.centroids.centroids) == [pytest.approx([m]) for m in (-950, 1, 950)]
    positive = run(records(v=[1, 2, 900, 1000, 1100]), k=2, log=["v"])
    assert predict(positive.model, records(v=[0, -5, 1e9])).labels.tolist() == [1, 1, 0]


@pytest.mark.parametrize("scale", ["auto", "standard", "none"])
def test_a_column_weight_multiplies_squared_distances(scale):
    data = records(a=[1, 2, 4, 9], b=[5, 1, 3, 3], c="xyxy")
    plain = prepared(data, scale=scale, categorical=["c"])
    weighted = prepared(data, scale=scale, categorical=["c"], column_weights={"a": 4, "c": 9})
    assert weighted.rows == pytest.approx(plain.rows * [2, 1, 3, 3])
    points = weighted.encoder.to_data_units(weighted.rows)
    scaling = weighted.encoder.scaling()
    assert (points - scaling.offset) / scaling.divisor == pytest.approx(weighted.rows)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"log": ["incme"]}, "Did you mean 'income'"),
        ({"log": ["city"]}, "kind `category`"),
        ({"log": ["id"]}, "does not steer"),
        ({"column_weights": {"income": 2}, "ignore": ["income"]}, "does not steer"),
    ],
)
def test_log_and_weights_must_name_a_column_that_they_can_apply_to(options, cause):
    with pytest.raises(InvalidOption, match=cause):
        prepared(records(id=[7, 8, 9, 10], income=[1, 2, 4, 8], city="abab"), **options)
