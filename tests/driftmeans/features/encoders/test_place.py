import numpy as np
import pytest

from driftmeans.errors import InvalidData, InvalidOption
from tests.pipeline import predict, run
from tests.uploads import prepared, records


def test_places_on_their_own_give_distances_in_km():
    rows = prepared(records(lat=[51.5074, 48.8566], lon=[-0.1278, 2.3522])).rows
    assert np.linalg.norm(rows[0] - rows[1]) == pytest.approx(343.5, abs=0.2)


@pytest.mark.parametrize("across", [[179.8, -179.9, 179.9, -179.8], [179.8, 180.1, 179.9, 180.2]])
def test_a_cluster_may_lie_across_the_180th_meridian(across):
    data = records(Latitude=[-17] * 7, Longitude=[*across, 150, 150.1, 150.2])
    outcome = run(data, k=2)
    assert outcome.labels.tolist() == [0, 0, 0, 0, 1, 1, 1]
    assert np.abs(outcome.centroids.centroids[0]) == pytest.approx([17, 180], abs=0.001)
    assert outcome.centroids.scaling.divisor == [None, None]
    assert outcome.options.latitude_column == "Latitude"


def test_a_cluster_may_lie_around_a_pole():
    outcome = run(records(lat=[89.9] * 4 + [80, 80.1], lng=[0, 90, 180, -90, 10, 10]), k=2)
    assert outcome.labels.tolist() == [0, 0, 0, 0, 1, 1]
    assert outcome.centroids.centroids[0][0] == pytest.approx(90)


def test_beside_other_columns_a_place_counts_as_two():
    values = np.random.default_rng(0).normal(size=(3, 200)).tolist()
    found = prepared(records(home_lon=values[0], v=values[1], home_lat=values[2]))
    assert found.encoder.features == ["home_lon", "v", "home_lat"]
    assert found.rows[:, found.encoder.spans[0]].var(axis=0).sum() == pytest.approx(2)
    assert found.encoder.to_data_units(found.rows) == pytest.approx(np.transpose(values))
    assert found.encoder.to_scaled(np.transpose(values)) == pytest.approx(found.rows)


@pytest.mark.parametrize(
    ("columns", "options", "kinds"),
    [
        ({"lat": [1, 2, 4], "long": [1, 2, 400]}, {}, ["number", "number"]),
        ({"lat": [1, 2, 4], "long_jump": [1, 2, 4]}, {}, ["number", "number"]),
        ({"lat": [1, 2, 4], "lon": [1, 2, 4]}, {"scale": "standard"}, ["number", "number"]),
        ({"緯度": [1, 2, 4], "経度": [1, 2, 4]}, {}, ["place"]),
        (dict.fromkeys(["a_lat", "a_lon", "bLat", "bLng"], (1, 2, 4)), {}, ["place", "place"]),
        (
            {"y": [1, 2, 4], "x": [1, 2, 4]},
            {"scale": "none", "latitude_column": "y", "longitude_column": "x"},
            ["place"],
        ),
    ],
)
def test_a_place_is_inferred_from_names_and_ranges_or_named(columns, options, kinds):
    assert [c.kind for c in prepared(records(**columns), **options).encoder.inputs] == kinds


def test_half_a_place_is_a_gap_and_a_wrong_one_is_refused():
    data = records(lat=[10, 11, 50, 51], lon=[5, 5, 120, 121])
    model = run(data, k=2).model
    assert predict(model, records(lat=[10, 10], lon=[5, None])).labels[1] == -1
    with pytest.raises(InvalidData, match="'lat' holds 120"):
        predict(model, records(lat=[120], lon=[50]))
    with pytest.raises(InvalidData, match="swapped"):
        prepared(data, latitude_column="lon", longitude_column="lat")
    with pytest.raises(InvalidOption, match="needs both"):
        prepared(data, latitude_column="lat", ignore=["lon"])
