import json
import re
import subprocess
from pathlib import Path

import polars as pl
import pytest

from tests.programs import program

ROOT = Path(__file__).parents[1]


def test_the_recipe_works_as_typed(service, tmp_path):
    program("jq")
    page = (ROOT / "docs/sizes.md").read_text()
    script, shown = re.findall(r"```(?:sh|text)\n(.*?)```", page, re.DOTALL)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = script.replace("localhost:8000", f"localhost:{service.port}")
    printed = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, text=True)

    table = pl.read_csv(tmp_path / "territories.csv")
    loads = table.group_by("cluster").agg(pl.sum("demand")).sort("cluster")["demand"].to_list()
    assert loads == pytest.approx([table["demand"].sum() / 5] * 5, rel=0.05)
    depots = json.loads((tmp_path / "depots.json").read_text())["centroids"]
    assert depots[:2] == [[53.48, -2.24], [53.8, -1.55]]
    assert [int(line.split()[1]) for line in printed.splitlines()] == loads
    # Another CPU may find other territories, so the docs' loads need only add up.
    assert sum(int(line.split()[1]) for line in shown.splitlines()) == sum(loads)
    leeds = table.filter(cluster=1)
    km = 111.2 * ((leeds["lat"] - 53.8) ** 2 + (0.59 * (leeds["lon"] + 1.55)) ** 2).sqrt()
    assert leeds["distance"].to_list() == pytest.approx(km.to_list(), rel=0.02)
