"""What using the library does to the caller's process."""

import subprocess
import sys

import pytest

from benchmarks.harness import Service


def run(script, folder):
    ran = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.split()


@pytest.fixture
def folder(tmp_path):
    """A user's folder, with modules of their own under the names of ours."""
    for name in ("worker", "service"):
        (tmp_path / f"{name}.py").write_text(f"raise SystemExit('the user has a {name}.py')")
    return tmp_path


@pytest.mark.parametrize(
    ("use", "unwanted"),
    [
        ("pass", {"numpy", "pydantic"}),
        ("driftmeans.Client()", {"numba", "sklearn", "polars"}),
        ("driftmeans.KMeans(2).fit([[0], [1], [9]])", {"httpx"}),
    ],
)
def test_the_library_loads_no_server_and_only_what_is_used(folder, use, unwanted):
    loaded = set(run(f"import sys, driftmeans; {use}; print(*sys.modules)", folder))
    assert "driftmeans" in loaded
    assert not loaded & {"redis", "rq", "fastapi", "starlette", "uvicorn", *unwanted}


def test_a_fit_changes_none_of_numbas_settings(folder):
    script = """
import os, numba
def settings():
    return {name: value for name, value in vars(numba.config).items() if name.isupper()}
import sklearn  # It sets variables of its own.
before = settings(), dict(os.environ)
from driftmeans import KMeans
KMeans(2).fit([[0], [1], [9]])
print(before == (settings(), dict(os.environ)))
"""
    assert run(script, folder) == ["True"]


def test_the_command_runs_a_job_beside_the_users_own_modules(folder):
    with Service(folder) as service:
        assert service.run(json={"data": [[0], [1], [9]], "k": 2})["result"]["sizes"] == [2, 1]
