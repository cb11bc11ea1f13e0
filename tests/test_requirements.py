import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_the_images_pins_meet_every_requirement_and_name_no_address():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    text = (ROOT / "requirements.txt").read_text()
    pins = dict(line.split("==") for line in text.splitlines() if not line.startswith("#"))
    for wanted in map(Requirement, [*project["dependencies"], *extras["text"], *extras["dask"]]):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier
    assert "://" not in text
