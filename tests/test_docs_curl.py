"""Every curl line in the docs, on the oldest curl in wide use: that of Ubuntu 22.04."""

import re
import subprocess
from pathlib import Path

import pytest

from benchmarks.harness import Service
from tests.programs import program

ROOT = Path(__file__).parents[1]


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    return "".join(block for block in blocks if "curl" in block and "localhost:8000" in block)


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if commands(page)]


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    """The docs use fixed names, so they get a service of their own."""
    with Service(tmp_path_factory.mktemp("docs"), workers=1) as service:
        yield service.port


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_line_succeeds_as_typed(port, page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    program("jq")
    strict = f'curl() {{ {program("curl-7.81")} --fail-with-body "$@"; }}\n'
    script = strict + commands(page).replace("localhost:8000", f"localhost:{port}")
    ran = subprocess.run(
        ["bash", "-eo", "pipefail", "-xc", script], cwd=tmp_path, capture_output=True, timeout=300
    )
    assert ran.returncode == 0, (ran.stderr[-1000:], ran.stdout[-1000:])
    for shown in re.findall(r"```sh\n[^`]*curl[^`]*```\n\n```text\n([^`]*)```", page.read_text()):
        assert shown in ran.stdout.decode()
