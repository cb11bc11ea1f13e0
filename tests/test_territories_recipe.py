import json
import re
import subprocess
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).parents[1]


def test_the_recipe_works_as_typed(service, tmp_path):
    (script,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/sizes.md").read_text(), re.DOTALL)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = script.replace("localhost:8000", f"localhost:{service.port}")
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, check=True)

    table = pl.read_csv(tmp_path / "territories.csv")
    loads = table.group_by("cluster").agg(pl.sum("demand")).sort("cluster")["demand"].to_list()
    assert loads == pytest.approx([table["demand"].sum() / 5] * 5, rel=0.05)
    depots = json.loads((tmp_path / "depots.json").read_text())["centroids"]
    assert depots[:2] == [[53.48, -2.24], [53.8, -1.55]]
    reported = json.loads((tmp_path / "report.json").read_text())["size_limits"]["clusters"]
    assert [cluster["load"] for cluster in reported] == loads
    leeds = table.filter(cluster=1)
    km = 111.2 * ((leeds["lat"] - 53.8) ** 2 + (0.59 * (leeds["lon"] + 1.55)) ** 2).sqrt()
    assert leeds["distance"].to_list() == pytest.approx(km.to_list(), rel=0.02)
