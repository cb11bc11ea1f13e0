import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.pipeline import blobs

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def night(service, tmp_path):
    """Run the nightly script on a frame. Gives the finished process and the table it wrote."""

    def run(frame, *flags):
        source, target = tmp_path / "in.csv", tmp_path / "out.csv"
        frame.write_csv(source)
        target.unlink(missing_ok=True)
        done = subprocess.run(
            [sys.executable, EXAMPLES / "nightly.py", source, target, *flags],
            env=os.environ | {"DRIFTMEANS_URL": service.url},
            capture_output=True,
            text=True,
        )
        return done, pl.read_csv(target) if done.returncode == 0 else None

    yield run
    service.client.delete("/v1/models/customers").raise_for_status()


def test_the_nightly_script_keeps_the_numbers_of_the_night_before(night):
    customers = pl.read_csv(EXAMPLES / "customers.csv")
    _, first = night(customers)
    # Most of the largest cluster leaves, so that numbers by size would change.
    fewer = first.filter((pl.col("cluster") != 0) | (pl.int_range(pl.len()) % 3 == 0))
    assert night(fewer.select(customers.columns))[1]["cluster"].equals(fewer["cluster"])


def test_the_nightly_script_publishes_a_replaced_cluster_only_when_told_to(night, service):
    def frame(last):
        return pl.DataFrame(blobs([[0, 0], [20, 0], [0, 20], last]), schema=["a", "b"])

    def model():
        return service.client.get("/v1/models/customers").json()

    night(frame([20, 20]))
    before = model()
    done, _ = night(frame([-20, -20]))
    assert done.returncode == 1
    assert "is gone. Cluster 4 is new. The model was kept." in done.stderr
    assert model() == before
    assert 4 in night(frame([-20, -20]), "--accept")[1]["cluster"]
    assert model() != before
