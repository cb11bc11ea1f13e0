import numpy as np
import pytest

from driftmeans.errors import InvalidData
from tests.pipeline import predict, run
from tests.uploads import planned, prepared, records

VECTORS = np.random.default_rng(0).lognormal(size=(50, 4)) * [1, 30, 0, 2]
DATA = records(id=range(50), embedding=VECTORS.tolist(), age=[20, 30, 45, 60, 33] * 10)


def test_a_list_column_on_its_own_is_taken_as_a_matrix_is():
    found = prepared(DATA, features=["embedding"])
    assert found.rows.tolist() == VECTORS.tolist()
    assert [(c.name, c.kind) for c in found.columns][1:] == [("embedding", "vector"), ("age", None)]


def test_beside_other_columns_it_keeps_its_shape_and_counts_as_one():
    centred = VECTORS - VECTORS.mean(axis=0)
    expected = centred / np.sqrt(VECTORS.var(axis=0).sum())
    assert prepared(DATA).rows[:, :4] == pytest.approx(expected)
    weighted = prepared(DATA, column_weights={"embedding": 4})
    assert weighted.rows[:, :4] == pytest.approx(2 * expected)
    assert planned(DATA)[1].options.features == ["embedding", "age"]


def test_an_explicit_scale_applies_to_each_entry():
    assert prepared(DATA, scale="standard", ignore=["age"]).rows.std(axis=0) == pytest.approx(1)


def test_lists_of_another_length_are_refused():
    with pytest.raises(InvalidData, match="hold 5 numbers, but the model needs 4"):
        predict(run(DATA, k=2).model, records(embedding=[[1, 2, 3, 4, 5]], age=[1]))
