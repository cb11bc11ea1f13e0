"""Builds the wheel, installs it with pip far from the checkout, and uses it as a newcomer would.

An argument names something else to install, such as git+file:///path/to/the/repository.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Service

ROOT = Path(__file__).resolve().parent.parent


def install(folder: Path) -> Path:
    if not (sources := sys.argv[1:]):
        subprocess.run(["uv", "build", "--quiet", "--out-dir", folder, ROOT], check=True)
        sources = [str(wheel) for wheel in folder.glob("*.whl")]
    venv = folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", *sources], check=True)
    return venv


def use(service: Service) -> None:
    job = service.run(content=(ROOT / "examples/customers.csv").read_bytes())
    assert job["status"] == "succeeded", job
    docs = service.client.get("/docs").raise_for_status().text
    for path in [
        *re.findall(r'(?:src|href)="([^"]+)"', docs),
        "/openapi.json",
        job["links"]["page"],
    ]:
        service.client.get(path).raise_for_status()
    assert "compiling" in service.log.read_text()


def snapshot(folder: Path) -> dict[Path, int]:
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        venv = install(folder)
        # Root can write anywhere, so the check is that nothing was written.
        subprocess.run(["chmod", "-R", "a-w", venv], check=True)
        before = snapshot(venv)
        os.environ.pop("PYTHONPATH", None)
        os.environ.update(PATH=str(venv / "bin"), XDG_CACHE_HOME=str(folder / "cache"))
        with Service(folder / "run", command=[str(venv / "bin/driftmeans")]) as service:
            use(service)
        assert snapshot(venv) == before, "the service wrote into its installation"
    print("The installed package starts, runs a job, and serves the docs and the report.")


if __name__ == "__main__":
    main()
