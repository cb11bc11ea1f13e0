import io
import json
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from driftmeans.tables.writers.labels import LabelledRows, write_labels
from tests.uploads import npy

LABELS, DISTANCES = np.array([1, -1, 0], np.int32), np.array([0.5, np.nan, 1e-11])


def written(format, *, step, fields, **options):
    batches = [
        SimpleNamespace(
            **{"ids": None}
            | {name: values[start : start + step] for name, values in fields.items()}
        )
        for start in range(0, 3, step)
    ]
    return b"".join(write_labels(LabelledRows(rows=3, batches=batches, **options), format=format))


@pytest.mark.parametrize("step", [1, 2, 3])
def test_labels_in_each_format_however_they_are_batched(step):
    ids = pl.Series("cluster", ["007", "=x", None])
    fields = {"labels": LABELS, "distances": DISTANCES, "ids": ids}
    assert json.loads(written("json", step=step, fields=fields)) == {
        "labels": [1, None, 0],
        "distances": [0.5, None, 1e-11],
        "ids": ["007", "=x", None],
    }
    assert written("csv", step=step, fields=fields).decode().splitlines() == [
        "cluster_2,cluster,distance",
        "007,1,0.5",
        "'=x,,",
        ",0,1e-11",
    ]
    assert written("npy", step=step, fields=fields) == npy(LABELS)
    parquet = pl.read_parquet(io.BytesIO(written("parquet", step=step, fields=fields)))
    assert parquet.rows() == [("007", 1, 0.5), ("=x", None, None), (None, 0, 1e-11)]


def test_a_prediction_adds_its_own_fields():
    fields = {
        "labels": LABELS,
        "distances": DISTANCES,
        "outliers": LABELS > 0,
        "nearest": np.array([[1, 0], [-1, -1], [0, 1]], np.int32),
        "nearest_distances": np.column_stack([DISTANCES, DISTANCES * 0 + 2]),
    }
    options = {
        "step": 2,
        "fields": fields,
        "extras": list(fields)[2:],
        "cluster_names": {0: "Low", 1: "High"},
        "trailer": {"warnings": []},
    }
    document = json.loads(written("json", **options))
    assert document["nearest"] == [[1, 0], [None, None], [0, 1]]
    assert document["nearest_distances"] == [[0.5, 2], [None, None], [1e-11, 2]]
    assert (document["outliers"], document["ids"]) == ([True, False, False], None)
    assert document["warnings"] == []
    assert written("csv", **options).decode().splitlines()[:2] == [
        "cluster,distance,outlier,cluster_name,"
        "nearest_1,nearest_1_distance,nearest_2,nearest_2_distance",
        "1,0.5,true,High,1,0.5,0,2.0",
    ]
