import numpy as np
import pytest

from tests.pipeline import blobs, records, run


@pytest.fixture(scope="module")
def customers():
    rows = records(blobs([[90, 10], [20, 80]], [60, 40], spread=3), "income", "spending")
    for i, row in enumerate(rows):
        city = ("Oslo" if i % 4 else "Bergen") if i < 60 else "Turku"
        row.update(customer_id=f"{i:04}", city=city, label="rich" if i < 55 else "poor")
    return rows


def test_a_profile_agrees_with_the_clusters_rows(customers):
    outcome = run(customers, k=2, scale="standard")
    values = np.array([[row["income"], row["spending"]] for row in customers])
    profile, distances = outcome.report.clusters[0], outcome.distances[:60]
    assert (profile.cluster, profile.size, profile.share) == (0, 60, 0.6)
    assert profile.radius == distances.max()
    assert profile.mean_distance == pytest.approx(distances.mean())
    assert profile.inertia == pytest.approx((distances**2).sum())
    assert list(profile.centroid.values()) == pytest.approx(values[:60].mean(axis=0))
    contrast = (values[:60].mean(axis=0) - values.mean(axis=0)) / values.std(axis=0)
    assert {t.feature: (t.direction, t.strength) for t in profile.distinguishing_features} == {
        "income": ("high", pytest.approx(contrast[0])),
        "spending": ("low", pytest.approx(-contrast[1])),
    }
    assert sorted(profile.description.split(", ")) == ["high income", "low spending"]
    assert [(c.value, c.count) for c in profile.common_values["city"]] == [
        ("Oslo", 45),
        ("Bergen", 15),
    ]
    assert [(near.row, near.id) for near in profile.nearest_rows] == [
        (i, f"{i:04}") for i in np.argsort(distances)[:3]
    ]
    assert outcome.report.confusion.counts == [[5, 40], [55, 0]]


def test_categories_are_described_in_words(customers):
    outcome = run(customers, k=2, features=["income"], categorical=["city"])
    turku = outcome.report.clusters[outcome.labels[-1]]
    assert sorted(turku.description.split(", ")) == ["city Turku", "low income"]


def test_one_cluster_has_nothing_to_stand_out_from(customers):
    (profile,) = run(customers, k=1).report.clusters
    assert (profile.description, profile.distinguishing_features) == ("close to the average", [])


def test_a_constant_feature_sets_nothing_apart():
    rows = np.column_stack([blobs([[0], [9]], [70, 30]), np.full(100, 0.1)])
    for profile in run(rows, k=2).report.clusters:
        assert [trait.feature for trait in profile.distinguishing_features] == ["x1"]


def test_rows_keep_their_places_when_some_are_dropped():
    rows = [{"v": v, "name": name} for v, name in zip([None, 0, 1, 2, 50], "abbbc", strict=True)]
    profile = run(rows, k=2, missing="drop").report.clusters[0]
    assert profile.nearest_rows[0].row == 2
    assert [(c.value, c.count) for c in profile.common_values["name"]] == [("b", 3)]


def test_a_row_of_no_weight_counts_in_the_size_alone():
    outcome = run([[0], [1], [10], [11], [1000]], k=2, weights=[3, 3, 1, 1, 0])
    profile = outcome.report.clusters[0]
    assert (profile.size, profile.share, profile.radius) == (3, 0.25, 0.5)


@pytest.mark.parametrize("width", [3, 200])
def test_the_picture_shows_the_plane_in_which_the_clusters_lie(width):
    centres = np.random.default_rng(0).normal(size=(3, width)) * 1e100
    outcome = run(blobs(centres, spread=1e97), k=3)
    found, flat = np.array(outcome.centroids.centroids), np.array(outcome.picture.centres)
    assert np.linalg.norm(flat - flat[0], axis=1) == pytest.approx(
        np.linalg.norm(found - found[0], axis=1), rel=1e-3
    )
