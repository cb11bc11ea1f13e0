import numpy as np
import pytest

from driftmeans.options import Options
from tests.pipeline import codes, predict, run
from tests.uploads import prepared, records


def customers(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    group = np.arange(rows) % 3
    return records(
        customer_id=range(rows),
        plan=np.array(["basic", "pro", "team"])[group].tolist(),
        spend=rng.lognormal(3 + group, 1.2).tolist(),
        lon=rng.normal(10 * group, 1).tolist(),
        happy=rng.choice(["Disagree", "Neutral", "Agree"], rows).tolist(),
        lat=rng.normal(45, 1, rows).tolist(),
        uses=rng.choice(["web", "app", "web;app", "app;api", "api"], rows).tolist(),
        vector=rng.normal(size=(rows, 3)).tolist(),
        complained=(np.arange(rows) < 5).astype(int).tolist(),
    )


@pytest.mark.parametrize("scale", ["auto", "standard", "none"])
def test_features_and_centroids_go_in_the_callers_order(scale):
    data = records(lat=[10, 11, 50, 51], kind="aabb", v=[1, 2, 8, 9], lon=[70, 71, 0, 1])
    start = [[70, 1, 0, 1, 10], [0, 0, 1, 8, 50]]
    asked = {"features": ["lon", "kind", "v", "lat"], "categorical": ["kind"], "scale": scale}
    outcome = run(data, init_centroids=start, **asked)
    assert outcome.result.features == ["lon", "kind=a", "kind=b", "v", "lat"]
    first = outcome.centroids.centroids[outcome.labels[0]]
    assert first == pytest.approx([70.5, 1, 0, 1.5, 10.5], abs=0.01)
    found = prepared(data, init_centroids=start, **asked)
    assert found.start == pytest.approx(found.rows[[0, 2]])
    assert predict(outcome.model, [[0, "b", 8, 50]]).distances[0] == outcome.distances[2]


def test_a_file_without_names_still_predicts_itself():
    outcome = run([[0, 100], [1, 101], [100, 0], [101, 3], [99, 0]], k=2, features=["x2", "x1"])
    assert predict(outcome.model, [[0, 100]]).distances[0] == outcome.distances[0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"log": ["spend"], "column_weights": {"plan": 3, "lat": 2}},
        {"categorical": ["happy"], "ignore": ["vector"]},
        {"scale": "robust", "categorical": ["plan"]},
        {"metric": "cosine"},
    ],
)
def test_the_echoed_options_and_the_exported_model_reproduce_the_job(options):
    first = run(customers(), k=3, **options)
    again = run(customers(), **first.options.model_dump())
    assert again.centroids == first.centroids
    assert Options(**again.options.model_dump()) == Options(**first.options.model_dump())
    imported = type(first.model).model_validate_json(first.model.model_dump_json())
    found = predict(imported, customers())
    assert (found.distances.tolist(), found.warnings) == (first.distances.tolist(), [])


@pytest.mark.parametrize("options", [{}, {"scale": "robust", "categorical": ["plan"]}])
def test_match_keeps_the_space_whatever_the_new_rows_hold(options):
    first = run(customers(), k=3, **options)
    rows = [row | {"complained": 0, "extra": n % 7} for n, row in enumerate(customers(seed=1))]
    rows[0] |= {"plan": "brand new", "spend": 3_000}
    second = run(rows, reference=first.model)
    assert second.model.encoder.inputs == first.model.encoder.inputs
    assert "match-new-columns" in codes(second)
    echoed = second.options.model_dump(exclude={"match"})
    assert run(rows, reference=first.model, **echoed).centroids == second.centroids


def test_the_request_overrules_match_column_by_column():
    first = run(customers(), k=3)
    before = {column.name: column for column in first.model.encoder.inputs}
    asked = {"ignore": ["uses"], "categorical": ["happy"], "column_weights": {"spend": 2}}
    inputs = run(customers(seed=1), reference=first.model, **asked).model.encoder.inputs
    after = {column.name: column for column in inputs}
    assert set(before) - set(after) == {"uses"}
    assert after["happy"].kind == "category"
    assert after["spend"] == before["spend"].model_copy(update={"weight": 2})
    assert after["plan"] == before["plan"]


def test_an_explicit_scale_fits_the_matched_columns_anew():
    first = run(customers(), k=3, features=["spend", "plan"])
    second = run(customers(seed=1), reference=first.model, scale="minmax")
    assert second.result.features == first.result.features
    assert second.centroids.scaling.offset[0] == min(row["spend"] for row in customers(seed=1))


def test_match_brings_percentages_to_the_earlier_scale():
    first = run(records(rate=[0.1, 0.12, 0.8, 0.85, 0.9]), k=2)
    rows = records(rate=["11%", "13%", "81%", "86%", "88%"])
    second = run(rows, reference=first.model)
    assert second.labels.tolist() == predict(second.model, rows).labels.tolist() == [1, 1, 0, 0, 0]
    assert second.report.drift.new == []
