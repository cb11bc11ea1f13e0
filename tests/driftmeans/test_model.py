import json
import tracemalloc

import numpy as np
import pytest
from pydantic import ValidationError

from driftmeans.errors import InvalidData, InvalidModel
from driftmeans.model import Model
from tests.pipeline import blobs, predict, records, run, table


def exported(model):
    return Model.model_validate(json.loads(model.model_dump_json()))


@pytest.mark.parametrize("scale", ["auto", "none", "standard", "minmax", "robust"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_training_rows_get_the_jobs_labels_and_distances(scale, metric):
    rng = np.random.default_rng(0)
    rows = records(rng.integers(0, 4, (200, 2)) * 0.1, "a", "b")
    for row in rows:
        row.update(kind=rng.choice(["x", "y", None]), a=None if rng.random() < 0.1 else row["a"])
    outcome = run(rows, k=7, scale=scale, metric=metric, categorical=["kind"])
    predicted = predict(exported(outcome.model), rows)
    np.testing.assert_array_equal(predicted.labels, outcome.labels)
    np.testing.assert_array_equal(predicted.distances, outcome.distances)


@pytest.mark.parametrize("start", [[[0], [2]], [[2], [0]]])
def test_an_exact_tie_falls_the_same_way_after_renumbering(start):
    rows = [[0], [2], [2], [2], [1]]
    outcome = run(rows, weights=[1, 1, 1, 1, 0], init_centroids=start, algorithm="kmeans")
    assert predict(exported(outcome.model), rows).labels.tolist() == outcome.labels.tolist()


def test_columns_go_by_name_and_strangers_are_tolerated():
    rows = records(blobs([[0, 9], [9, 0]], [30, 20]), "a", "b")
    rows = [{"id": i, **row, "kind": "x" if i % 2 else "y"} for i, row in enumerate(rows)]
    model = run(rows, k=2, categorical=["kind"], scale="none").model
    predicted = predict(model, [{"note": "hi", "kind": "z", "b": 0, "a": 9, "id": "007"}])
    assert (predicted.labels.tolist(), predicted.ids.to_list()) == ([1], ["007"])
    with pytest.raises(InvalidData, match="'b'"):
        predict(model, [{"a": 1, "kind": "x"}])


def test_each_cluster_has_its_own_idea_of_far():
    rows = np.vstack([blobs([[0, 0]], 300, spread=0.1), blobs([[100, 0]], 200, spread=5)])
    model = run(rows, k=2).model
    assert predict(model, [[0, 0.2], [0, 3], [100, 3], [100, 60]]).outliers.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(("width", "size"), [(1, 500), (2, 15), (10, 5), (300, 20), (300, 3)])
def test_ordinary_new_rows_are_seldom_flagged(width, size):
    centres = np.arange(4)[:, None] * np.full(width, 50)
    model = run(blobs(centres, size), k=4).model
    assert predict(model, blobs(centres, 100, seed=1)).outliers.mean() < 0.03


def test_a_wild_training_row_does_not_hide_the_next():
    rows = np.vstack([blobs([[0, 0], [1000, 0]]), [[0, 40]]])
    assert predict(run(rows, k=2).model, rows).outliers.nonzero()[0].tolist() == [100]


def test_a_cluster_of_one_row_borrows_the_usual_limit():
    model = run(np.vstack([blobs([[0, 0]]), [[500, 0]]]), k=2).model
    assert predict(model, [[501, 0], [600, 0]]).outliers.tolist() == [False, True]


@pytest.mark.parametrize(
    "damage",
    [
        {"version": 0},
        {"clusters": [0, 0]},
        {"clusters": [0, -1]},
        {"next_cluster": 1},
        {"scaled_centroids": [[0]]},
        {"scaled_centroids": [[0], [1, 2]]},
        {"scaled_centroids": [[0], [float("nan")]]},
        {"scaled_centroids": [[0], [1e200]]},
        {"outlier_distances": [1]},
        {"shares": [0.5, 2]},
        {"surprise": 1},
    ],
)
def test_a_damaged_export_is_refused(damage):
    document = run([[0], [1], [9]], k=2).model.model_dump()
    with pytest.raises(ValidationError):
        Model.model_validate(document | damage)


@pytest.mark.parametrize("options", [{}, {"log": ["x1"]}])
def test_the_stored_form_and_the_export_open_as_the_same_model(options):
    model = run(blobs([[9, 0], [90, 9], [900, 0]]), k=3, **options).model
    assert (model.means is None) == (not options)
    assert Model.unpack(b"".join(model.packed())) == model
    assert Model.unpack(model.model_dump_json().encode()) == model
    assert model.renamed({0: "other"}) != model


def test_a_model_from_a_newer_version_is_refused_in_words():
    document = run([[0], [1], [9]], k=2).model.model_dump() | {"version": 3, "novelty": 1}
    with pytest.raises(InvalidModel, match=r"format 3.*newer"):
        Model.model_validate_json(json.dumps(document))


def test_top_gives_the_nearest_clusters_in_order():
    model = run([[0], [0], [0], [10], [10], [30]], k=3).model
    found = model.predict(table([[9], [None], [29]]), top=5)
    assert found.nearest.tolist() == [[1, 0, 2], [-1, -1, -1], [2, 1, 0]]
    assert found.nearest_distances[[0, 2]].tolist() == [[1, 9, 21], [1, 19, 29]]


def test_a_value_that_taming_holds_back_is_still_an_outlier():
    model = run(records(np.random.default_rng(0).exponential(size=(900, 1)), "a"), k=2).model
    assert predict(model, records([[2], [1e6]], "a")).outliers.tolist() == [False, True]


def test_predict_needs_no_memory_for_rows_times_categories():
    values = [{"city": f"c{row % 2_000}"} for row in range(40_000)]
    outcome = run(values[:2_000], k=2, categorical=["city"], scale="none", effort="fast")
    rows = table(values)
    tracemalloc.start()
    found = outcome.model.predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.2 * 40_000 * 2_000 * 8
    assert found.labels.tolist() == outcome.labels.tolist() * 20


def test_a_row_number_in_an_error_counts_the_rows_before_this_batch():
    model = run([[0], [1], [9]], k=2, missing="error").model
    with pytest.raises(InvalidData, match="Row 102,"):
        model.predict(table([[1], [None]]), first_row=100)


def test_prices_move_the_borders_and_weigh_less_on_a_heavy_row():
    model = run(
        records([[0, 1], [0, 1], [10, 1]], "a", "w"), k=2, scale="none", weight_column="w"
    ).model
    priced = Model.model_validate(model.model_dump() | {"prices": [40, 0], "mean_weight": 1})
    assert predict(priced, records([[2.9], [3.1]], "a")).labels.tolist() == [0, 1]
    found = priced.predict(table(records([[4, 1], [4, 4]], "a", "w")), top=2)
    assert (found.labels.tolist(), found.distances.tolist()) == ([1, 0], [6, 4])
    assert found.nearest.tolist() == [[1, 0], [0, 1]]
