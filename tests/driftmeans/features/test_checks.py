import pytest

from tests.pipeline import predict, run
from tests.uploads import records

TRAINING = records(age=[20, 22, 24, 60, 62, 66], plan="aaabbb")
NEW = records(age=[None, 30, 900, None, -500], plan=["a", "z", "b", "y", "a"])


@pytest.fixture(scope="module")
def model():
    return run(TRAINING, k=2).model


def test_predict_names_blanks_unseen_categories_and_far_values(model):
    said = {warning.code: warning.message for warning in predict(model, NEW).warnings}
    assert "'age' in 2 of 5 rows" in said.pop("blank-features")
    assert "'plan' in 2 of 5 rows (such as 'z')" in said.pop("unseen-categories")
    assert "'age' in 2 of 5 rows (such as 900)" in said.pop("far-outside-range")
    assert said == {}
    assert "'age' in every row" in predict(model, NEW[:1]).warnings[0].message


def test_ordinary_rows_get_no_warning(model):
    assert predict(model, records(age=[10, 80], plan="ab")).warnings == []


@pytest.mark.parametrize("cut", [1, 2, 3, 4])
def test_the_warnings_of_two_batches_merge_to_those_of_all_rows(model, cut):
    merged = predict(model, NEW[:cut]).checks + predict(model, NEW[cut:]).checks
    assert merged.warnings() == predict(model, NEW).warnings
