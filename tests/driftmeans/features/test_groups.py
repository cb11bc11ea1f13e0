import numpy as np
import pytest

from tests.uploads import prepared, records


def divisors(**columns):
    data = records(**{name: np.asarray(values).tolist() for name, values in columns.items()})
    return prepared(data).encoder.scaling().divisor


def test_ratings_with_the_same_ends_share_a_divisor():
    seldom = [1, 5] + [3] * 98
    *ratings, age = divisors(
        a=[1, 2, 5, 4] * 25, b=[5, 1, 3, 5] * 25, c=seldom, age=[20, 31, 45, 50] * 25
    )
    assert len(set(ratings)) == 1
    assert age == pytest.approx(np.std([20, 31, 45, 50]))


@pytest.mark.parametrize(("stem", "width"), [("emb_", 4), ("d", 40)])
def test_the_parts_of_an_embedding_are_neither_tamed_nor_scaled_apart(stem, width):
    values = (
        np.random.default_rng(0).standard_t(4, (width, 300)) * np.linspace(1, 2, width)[:, None]
    )
    found = divisors(**{f"{stem}{j}": column for j, column in enumerate(values)})
    assert found == [pytest.approx(np.sqrt(values.var(axis=1).mean()))] * width


def test_numbered_columns_in_different_units_are_scaled_one_by_one():
    values = np.random.default_rng(0).normal(size=(40, 300)) * np.geomspace(1, 1e4, 40)[:, None]
    found = divisors(**{f"x{j}": column for j, column in enumerate(values)})
    assert found[-1] > 1_000 * found[0]
