"""Installs the package with pip far from the checkout, and uses it as a newcomer would.

It does so from a wheel, and then from the repository's last commit as a git URL.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from benchmarks.harness import Service

ROOT = Path(__file__).resolve().parent.parent


USE_THE_LIBRARY = """
import sys
from importlib.metadata import files
from driftmeans import Client, KMeans

names = {file.parts[0] for file in files("driftmeans")} - {".."}
assert {name for name in names if not name.endswith(".dist-info")} == {"driftmeans"}, names
rows = [[0, 1], [0, 2], [9, 9]]
assert KMeans(2).fit_predict(rows).tolist() == [0, 0, 1]
assert Client(sys.argv[1]).cluster(rows, k=2).labels.tolist() == [0, 0, 1]
"""


def install(venv: Path, *arguments: object) -> None:
    subprocess.run([venv / "bin/pip", "install", "--quiet", *map(str, arguments)], check=True)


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


def snapshot(folder: Path) -> dict[Path, int]:
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def check(venv: Path, folder: Path) -> str:
    """Run a job and `KMeans` beside a user's own `worker.py` and `service.py`. Returns the log."""
    folder.mkdir()
    for name in ("worker", "service"):
        (folder / f"{name}.py").write_text("raise SystemExit('not a module of driftmeans')")
    before = snapshot(venv)
    with (
        mock.patch.dict(os.environ, PATH=str(venv / "bin")),
        Service(folder, command=[str(venv / "bin/driftmeans")]) as service,
    ):
        use(service)
        script = [venv / "bin/python", "-c", USE_THE_LIBRARY, service.url]
        subprocess.run(script, cwd=folder, check=True)
    assert snapshot(venv) == before, "driftmeans wrote into its installation"
    return service.log.read_text()


def main() -> None:
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as scratch:
        folder, venv = Path(scratch), Path(scratch, "venv")
        subprocess.run(["uv", "build", "--quiet", "--out-dir", folder, ROOT], check=True)
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        install(venv, *folder.glob("*.whl"))
        with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(folder / "cache")):
            assert "compiling" in check(venv, folder / "from a wheel").lower()
            install(venv, "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
            check(venv, folder / "from git")
    print("From a wheel and from git, the package runs a job and KMeans, and serves its pages.")


if __name__ == "__main__":
    main()
