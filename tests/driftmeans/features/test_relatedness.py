import numpy as np

from tests.uploads import prepared, records


def emphases(**columns):
    data = records(**{name: values.tolist() for name, values in columns.items()})
    return {column.name: column.emphasis for column in prepared(data).encoder.inputs}


def test_only_a_category_that_is_unrelated_to_related_columns_counts_less():
    rng = np.random.default_rng(0)
    size, noise = rng.normal(size=(2, 1_000))
    coin = rng.choice(["heads", "tails"], 1_000)
    plan = np.where(size + noise > 0, "pro", "basic")
    assert emphases(size=size, plan=plan, coin=coin) == {"size": 1, "plan": 1, "coin": 0.5}
    assert emphases(size=size, noise=noise, coin=coin) == {"size": 1, "noise": 1, "coin": 1}
