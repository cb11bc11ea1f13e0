import pytest

from tests.pipeline import predict, run
from tests.uploads import prepared, records


@pytest.mark.parametrize(
    "days",
    [
        ["31-01-2024", "01-02-2024", "03-02-2024"],
        ["1/31/2024", "2/1/2024", "2/3/2024"],
        ["31 Jan 2024", "1 Feb 2024", "Feb 3, 2024"],
        [20240131, 20240201, 20240203],
    ],
)
def test_a_date_that_is_asked_for_works_in_any_spelling(days):
    iso = records(order_date=["2024-01-31", "2024-02-01", "2024-02-03"])
    found = prepared(records(order_date=days), features=["order_date"])
    assert found.rows.tolist() == prepared(iso, features=["order_date"]).rows.tolist()
    assert found.encoder.inputs[0].phrase(19_753) == "2024-01-31 00:00"


def test_the_training_datas_order_of_day_and_month_holds_in_predict_and_match():
    data = records(day=["31/01/2024", "01/02/2024", "20/11/2024", "01/12/2024"])
    outcome = run(data, k=2, features=["day"])
    later = records(day=["02/12/2024", "03/02/2024"])
    assert predict(outcome.model, later).labels.tolist() == outcome.labels[[3, 0]].tolist()
    matched = run(later, reference=outcome.model)
    assert sorted(matched.centroids.centroids) == [pytest.approx([d]) for d in (19_756, 20_059)]
