import numpy as np
import pytest

from driftmeans.service.report import render_page
from tests.pipeline import blobs, records, run

HOSTILE = "<img src=x onerror=alert(1)>$\\x$ 顧客"


def page_of(outcome):
    return render_page(
        job_id="abc",
        options=outcome.options,
        warnings=outcome.warnings,
        result=outcome.result,
        report=outcome.report,
        picture=outcome.picture,
        links={"Table (CSV)": "http://localhost/table?format=csv&x=1"},
    )


@pytest.fixture
def show(browser):
    """Opens a page, and fails if it asks for anything, complains, or is wider than the window."""
    tab, trouble = browser.new_page(viewport={"width": 1100, "height": 800}), []
    for event in ("request", "console", "pageerror"):
        tab.on(event, lambda happening: trouble.append(happening))

    def show(html):
        assert len(html.encode()) < 2_000_000
        tab.set_content(html)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 1100
        assert not trouble
        return tab

    yield show
    tab.close()


def test_every_section_shows_and_the_users_text_stays_text(show):
    rows = records(blobs([[0, 0], [9, 9], [0, 9]]), HOSTILE, "b")
    for i, row in enumerate(rows):
        row.update({"id": f"<i>{i}", "<b>note": "</td><script>", "label": f"<u>{i // 50}"})
    tab = show(page_of(run(rows, reference=run(rows, k=2).model)))
    for section in ("map", "sizes", "progress", "clusters", "profile", "k-curve", "drift"):
        assert tab.locator(f"#{section}").bounding_box()["height"] > 80
    assert tab.locator("img, script, i, u").count() == 0
    assert HOSTILE in tab.inner_text("#columns")
    assert "</td><script>" in tab.inner_text("#clusters")
    assert "<u>2" in tab.inner_text("#confusion")
    assert tab.locator("#map [id^=PathCollection] use").count() == 150
    assert tab.get_attribute("nav a", "href") == "http://localhost/table?format=csv&x=1"


@pytest.mark.parametrize(("k", "width"), [(2, 768), (100, 2), (100, 768), (400, 20)])
def test_many_clusters_and_columns_fit(show, k, width):
    rows = np.random.default_rng(0).normal(size=(500 if width > 100 else 6_000, width))
    tab = show(page_of(run(rows, k=k, effort="fast")))
    assert tab.locator("#clusters tbody tr").count() == min(k, 120)


def test_long_text_cannot_swell_the_page():
    names = [f"{j}" + '"' * 500 for j in range(300)]
    rows = records(np.random.default_rng(0).normal(size=(400, 300)), *names)
    for i, row in enumerate(rows):
        row.update({"id": f"{i}" + "<" * 500, "label": f"{i % 50}" + "&" * 500})
        row.update({f"note{j}": "😀" * 500 for j in range(5)})
    earlier = run(rows, k=130, effort="fast", seed=1).model
    assert len(page_of(run(rows, k=130, effort="fast", reference=earlier)).encode()) < 2_000_000


@pytest.mark.parametrize(
    ("rows", "k"),
    [
        ([[5]], 1),
        ([[0, 0, 0]] * 3, 1),
        ([[1e150, 0], [-1e150, 1], [0, 2]], 3),
        ([[1e-140], [2e-140], [9e-140]], 2),
        ([[1.7e15, 0], [1.7e15 + 1, 0], [1.7e15 + 9, 0]], 2),
    ],
)
def test_awkward_data_can_be_drawn(rows, k):
    assert page_of(run(rows, k=k)).count("<svg") == 3


def test_a_far_row_is_left_out_of_the_frame_and_counted():
    html = page_of(run(np.vstack([blobs([[0, 0], [9, 9]]), [[1e9, 0]]]), k=3))
    assert "Outside the frame: 1 far row." in html
