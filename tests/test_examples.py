import os
import subprocess
import sys
from pathlib import Path

import polars as pl

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_nightly_script_keeps_the_numbers_of_the_night_before(service, tmp_path):
    def night(source):
        command = [sys.executable, EXAMPLES / "nightly.py", source, tmp_path / "out.csv"]
        subprocess.run(command, env=os.environ | {"DRIFTMEANS_URL": service.url}, check=True)
        return pl.read_csv(tmp_path / "out.csv")

    first = night(EXAMPLES / "customers.csv")
    # Most of the largest cluster leaves, so that numbers by size would change.
    fewer = first.filter((pl.col("cluster") != 0) | (pl.int_range(pl.len()) % 3 == 0))
    fewer.drop("cluster", "distance").write_csv(tmp_path / "fewer.csv")
    assert night(tmp_path / "fewer.csv")["cluster"].equals(fewer["cluster"])
    service.client.delete("/v1/models/customers").raise_for_status()
