import json
import re
import subprocess
from pathlib import Path

import polars as pl

ROOT = Path(__file__).parents[1]


def test_the_curl_lines_work_as_typed(service, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    script = "".join(block for block in blocks if "curl" in block)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    printed = subprocess.run(
        ["bash", "-ec", script.replace("localhost:8000", f"localhost:{service.port}")],
        cwd=tmp_path,
        capture_output=True,
        check=True,
    ).stdout

    assert json.JSONDecoder().raw_decode(printed.decode())[0]["result"]["k"] == 4
    table = pl.read_csv(tmp_path / "clustered.csv")
    sent = table.drop("cluster", "distance", "cluster_name")
    assert sent.equals(pl.read_csv(ROOT / "examples/customers.csv"))
    assert (tmp_path / "report.html").read_text().lower().startswith("<!doctype html")
