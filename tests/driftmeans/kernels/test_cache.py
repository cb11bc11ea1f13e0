import os
import subprocess
import sys

import pytest

SCRIPT = """
import numba
before = {name: value for name, value in vars(numba.config).items() if name.isupper()}
from driftmeans.kernels.compiler import lean_kernel

@lean_kernel
def double(value):
    return 2 * value

assert double(21) == 42
assert all(getattr(numba.config, name) == value for name, value in before.items())
"""


@pytest.fixture
def run(tmp_path):
    """Runs a kernel in a new process, and returns what that logged."""
    (tmp_path / "script.py").write_text(SCRIPT)

    def run(**settings):
        environment = os.environ | {"DRIFTMEANS_CACHE_DIR": str(tmp_path / "cache")} | settings
        command = [sys.executable, tmp_path / "script.py"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return done.stderr

    return run


def test_compiling_is_announced_and_repeated_only_when_the_machine_code_would_differ(run, tmp_path):
    assert f"compiling its kernels into {tmp_path}" in run()
    assert run(NUMBA_CACHE_DIR="/nowhere", NUMBA_CACHE_LOCATOR_CLASSES="InTreeCacheLocator") == ""
    assert "compiling" in run(NUMBA_OPT="1")
    (tmp_path / "script.py").write_text(SCRIPT.replace("2 * value", "value + 21"))
    assert "compiling" in run()


@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:500] + bytes(9) + old[509:]])
def test_damaged_files_are_named_and_replaced(run, tmp_path, damage):
    run()
    (file,) = (tmp_path / "cache").glob("*/*double*")
    file.write_bytes(damage(file.read_bytes()))
    assert f"{file.parent} has damaged files" in run()
    assert run() == ""


def test_a_cache_that_cannot_be_written_is_named_and_done_without(run, tmp_path):
    (tmp_path / "cache").touch()  # This stops root too, unlike a folder's permissions.
    log = run()
    assert "cannot be written" in log
    assert str(tmp_path / "cache") in log
