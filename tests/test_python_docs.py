import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = ("README.md", "docs/python.md", "docs/recipes.md")


def test_the_examples_work_as_typed(service, tmp_path, monkeypatch, capsys):
    pages = "".join((ROOT / page).read_text() for page in PAGES)
    blocks = re.findall(r"```python\n(.*?)```", pages, re.DOTALL)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    for block in blocks:
        exec(block.replace("http://localhost:8000", service.url), {})

    printed = capsys.readouterr().out
    assert "(8, 13)" in printed
    assert "(2000,) (20, 384)" in printed
    assert "422 `features` names 'incme', which is not a column. Did you mean 'income'?" in printed
    assert {"clustered.xlsx", "report.html"} <= {path.name for path in tmp_path.iterdir()}
