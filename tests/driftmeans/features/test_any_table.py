"""Seeded tables of odd columns: each is refused in words, or encodes the same way every time."""

import numpy as np
import pytest

from driftmeans.errors import Problem
from driftmeans.features.encoder import Encoder
from tests.uploads import prepared, read, records

WORDS = [
    "Agree",
    "Disagree",
    "a;b",
    "b",
    "a",
    "b;c",
    "18-24",
    "25-34",
    "65+",
    "1 - x",
    "[]",
    "é",
    "",
]


def odd_column(rng, rows):
    unit = 10.0 ** rng.choice([-300, -5, 0, 0, 0, 9, 290])
    values = [
        rng.lognormal(0, 3, rows) * unit,
        (rng.standard_cauchy(rows) * (rng.random(rows) < 0.2) + 1e9) * unit,
        rng.normal(size=rows) + unit * (np.arange(rows) < rng.integers(6)),
        rng.integers(0, rng.integers(1, 6), rows),
        rng.uniform(-90, 90, rows).round(),
        rng.choice(rng.choice(WORDS, rng.integers(1, 6)), rows),
    ][rng.integers(6)]
    gaps = rng.random(rows) < rng.choice([0, 0, 0.1, 0.9])
    return [None if gap else value for value, gap in zip(values.tolist(), gaps, strict=True)]


@pytest.mark.parametrize("seed", range(150))
def test_predict_encodes_the_training_rows_to_the_same_bits(seed):
    rng = np.random.default_rng(seed)
    rows, names = rng.choice([3, 12, 150]), rng.permutation(["lat", "lon", "a", "b", "c"])[:4]
    data = records(**{str(name): odd_column(rng, rows) for name in names})
    options = [{}, {}, {"log": [str(names[0])]}, {"weights": rng.integers(0, 3, rows).tolist()}]
    try:
        found = prepared(data, k=1, **options[seed % 4])
    except Problem:
        return
    encoder = Encoder.model_validate_json(found.encoder.model_dump_json())
    again = encoder.transform(read(data, training_layout=encoder.layout))
    assert again.rows.tobytes() == found.rows.tobytes()
    centroid = np.average(found.rows, axis=0, weights=found.weights)[None]
    assert np.isfinite(found.cluster_means(np.zeros(len(found.rows), int), centroid)).all()
