import numpy as np
import polars as pl
import pytest

from driftmeans.errors import InvalidData, InvalidOption
from tests.sources import PLENTY, run_on, sorted_blobs, write_parts
from tests.uploads import read

BLOBS = sorted_blobs(30_000).with_columns(city=pl.format("city {}", pl.col("label") % 3))


def fitted(folder, **options):
    few = write_parts(folder / "few", BLOBS.gather_every(20), 1)
    return run_on(few, memory=PLENTY, k=5, **options).outcome.model


@pytest.mark.parametrize("ending", ["parquet", "csv"])
@pytest.mark.parametrize("options", [{}, {"balance": 0}, {"metric": "cosine"}])
def test_rows_get_the_labels_and_the_warnings_of_predict(tmp_path, ending, options):
    model = fitted(tmp_path, **options)
    new = BLOBS.reverse().select("city", "d", "c", "b", "a", "id", extra=1.5)
    new = new.with_columns(new["city"].scatter([7, 29_000], "Atlantis"), new["b"].scatter(9, None))
    ran = run_on(write_parts(tmp_path / "new", new, 3, ending), model=model)
    expected = model.predict(read(new.write_csv(), training_layout=model.encoder.layout))
    assert np.array_equal(ran.labels, expected.labels)
    assert np.allclose(ran.distances, expected.distances)
    assert ran.ids.equals(new["id"])
    assert [w for w in ran.outcome.warnings if w.code != "streamed"] == expected.warnings
    assert ran.outcome.result.sizes == np.bincount(ran.labels).tolist()
    assert ran.outcome.result.metrics.inertia == pytest.approx(np.square(ran.distances).sum())
    assert ran.outcome.model == model
    names = {profile.cluster: profile.name for profile in ran.outcome.report.clusters}
    assert names == dict(zip(model.clusters, model.names, strict=True))


@pytest.mark.parametrize("rows", [1, 2, 2_000])
def test_clusters_may_get_no_rows(tmp_path, rows):
    ran = run_on(write_parts(tmp_path / "new", BLOBS.head(rows), 1), model=fitted(tmp_path))
    assert sorted(ran.outcome.result.sizes) == [0, 0, 0, 0, rows]


def test_what_cannot_be_scored_says_why(tmp_path):
    model, folder = fitted(tmp_path), write_parts(tmp_path / "new", BLOBS.drop("a"))
    with pytest.raises(InvalidOption, match="leave `k` out"):
        run_on(folder, model=model, k=3)
    with pytest.raises(InvalidData, match="The model needs 'a'"):
        run_on(folder, model=model)
    cells = BLOBS["a"].cast(pl.String).scatter(20_004, "oops")
    with pytest.raises(InvalidData, match=r"part-02\.csv: Row 5.* 'oops'"):
        run_on(write_parts(tmp_path / "bad", BLOBS.with_columns(cells), 3, "csv"), model=model)
