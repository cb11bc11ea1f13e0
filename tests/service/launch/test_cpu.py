import platform
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.programs import program

CHECK = "from driftmeans.service.launch.cpu import check_cpu; check_cpu()"

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def check_on(cpu, folder):
    command = [program("qemu-x86_64"), "-cpu", cpu, sys.executable, "-c", CHECK]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


def test_a_cpu_without_avx2_is_told_what_to_install(tmp_path):
    if not find_spec("_polars_runtime_compat"):
        assert "polars[rtcompat]" in check_on("IvyBridge", tmp_path).stderr
    assert check_on("Haswell", tmp_path).returncode == 0
    (tmp_path / "_polars_runtime_compat.py").touch()
    assert check_on("IvyBridge", tmp_path).returncode == 0
