import re

import numpy as np
import pytest

from driftmeans.service.report import render_page
from tests.pipeline import blobs, records, run
from tests.service.report.layout import assert_readable_everywhere

HOSTILE = "<img src=x onerror=alert(1)>$\\x$ 顧客"


def page_of(outcome):
    return render_page(
        job_id="abc",
        job_name=HOSTILE,
        options=outcome.options,
        warnings=outcome.warnings,
        result=outcome.result,
        report=outcome.report,
        picture=outcome.picture,
        links={},
    )


@pytest.fixture
def show(browser):
    """Opens a page, and fails if it asks for anything, complains, or cannot be read whole."""
    tab, trouble = browser.new_page(), []
    for event in ("request", "console", "pageerror"):
        tab.on(event, lambda happening: trouble.append(happening))

    def show(outcome):
        html = page_of(outcome)
        assert len(html.encode()) < 2_000_000
        tab.set_content(html)
        assert_readable_everywhere(tab)
        assert not trouble
        return tab

    yield show
    tab.close()


def badges(tab, section):
    """The middle of each cluster's number in a plot."""
    texts = tab.locator(f"#{section} .badges:visible text").all()
    boxes = {int(text.text_content()): text.bounding_box() for text in texts}
    return {n: (b["x"] + b["width"] / 2, b["y"] + b["height"] / 2) for n, b in boxes.items()}


def test_findings_come_first_metrics_last_and_the_users_text_stays_text(show):
    rows = records(blobs([[0, 0], [9, 9], [0, 9]]), HOSTILE, "b")
    for i, row in enumerate(rows):
        note = "</td><script>" if i < 50 else "plain"
        row.update({"id": f"<i>{i}", "<b>note": note, "label": f"<u>{i // 50}"})
    tab = show(run(rows, features=[HOSTILE, "b"], k=3, reference=run(rows, k=2).model))
    sections = [section.get_attribute("id") for section in tab.locator("section").all()]
    assert sections == [
        *("findings", "clusters", "scatter", "profile"),
        *("drift", "columns", "confusion", "metrics"),
    ]
    assert tab.locator("img, script, i, u, a").count() == 0
    assert HOSTILE in tab.inner_text("#columns")
    assert HOSTILE in tab.inner_text("#clusters")
    assert "</td><script>" in tab.inner_text("#profile")
    assert "<u>2" in tab.inner_text("#confusion")
    paths = tab.locator("#scatter .dots").all()
    assert [path.get_attribute("d").count("M") for path in paths] == [50] * 3


def test_paper_and_phones_hold_every_column_class_and_cluster_number(show):
    rng = np.random.default_rng(0)
    rows = records(rng.normal(size=(1_500, 16)) * 1e5, *(f"measure_{j}" for j in range(16)))
    tab = show(run(rows, k=26, effort="fast", true_labels=rng.integers(26, size=1_500).tolist()))
    assert tab.locator("#profile tbody td:not([data-label=All])").count() == 26 * 16
    assert len({chip.text_content() for chip in tab.locator("#confusion .chip bdi").all()}) == 26
    for width in (1100, 390):
        tab.set_viewport_size({"width": width, "height": 800})
        places = np.array(list(badges(tab, "scatter").values()))
        assert len(places) == 26
        assert np.sort(np.linalg.norm(places[:, None] - places, axis=2))[:, 1].min() > 20


@pytest.mark.parametrize(("k", "width"), [(2, 768), (100, 2), (400, 20)])
def test_many_clusters_and_columns_fit(show, k, width):
    rows = np.random.default_rng(0).normal(size=(500 if width > 100 else 6_000, width))
    assert show(run(rows, k=k, effort="fast")).locator(".card").count() == min(k, 120)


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
def test_awkward_data_can_be_drawn(show, rows, k):
    tab = show(run(rows, k=k))
    assert len(badges(tab, "scatter")) == k
    assert not re.search(r"\b(nan|inf|None)\b|\de[-+−]\d", tab.inner_text("body"))


def test_a_far_row_is_left_out_of_the_frame_and_counted():
    html = page_of(run(np.vstack([blobs([[0, 0], [9, 9]]), [[1e9, 0]]]), k=3))
    assert "Outside the frame: 1 far row." in html


def test_values_read_as_people_write_them(show):
    long = ["How satisfied are you with " * 4 + end for end in ("price", "staff", "speed")]
    centres = [[0, 999.7, 40.68, 1, 1, 1], [1.5, 5, 40.74, 9, 9, 9]]
    rows = records(np.repeat(centres, [30, 20], axis=0), "balance", "spend", "reading", *long)
    tab = show(run(rows, k=2))
    lines = {
        line.locator("th").inner_text(): line.locator("td > bdi").all_inner_texts()[:2]
        for line in tab.locator("#profile tbody tr").all()
    }
    assert len(lines) == 6
    assert [lines[name] for name in ("balance", "spend", "reading")] == [
        ["0", "1.5"],
        ["1,000", "5"],
        ["40.68", "40.74"],
    ]
    assert tab.inner_text("#columns tbody td:last-child") == "none"


def test_joined_words_and_dates_are_not_broken_at_random(show):
    rows = records(blobs([[0, 0], [9, 9], [0, 9], [9, 0], [20, 4]]), "NumDealsPurchases", "b")
    for i, row in enumerate(rows):
        row.update(customer_id=f"c{i}", joined=f"{2010 + i % 9}-03-{10 + i % 7}")
    tab = show(run(rows, k=5))
    assert "Num<wbr>Deals<wbr>Purchases" in tab.inner_html("#profile thead")
    dates = tab.locator("#profile small span")
    assert set(dates.evaluate_all("all => all.map(date => date.getClientRects().length)")) == {1}
    assert "Typical customer_id: c" in tab.inner_text("#clusters")


def test_the_page_says_which_clusters_not_to_rely_on(show):
    outcome = run(blobs([[0], [9], [20]], [50, 40, 30]), k=3)
    for cluster, stability in zip(outcome.report.clusters, (0.95, 0.4, 0.8), strict=True):
        cluster.stability = stability
    tab = show(outcome)
    assert "Do not rely on cluster 1." in tab.inner_text("#findings")
    said = tab.locator(".stability").all_inner_texts()
    assert said == ["Very stable", "Do not rely on it", "Stable"]


def test_the_page_says_what_was_done_and_offers_other_numbers_of_clusters(show):
    rows = records(blobs([[0, 0], [9, 9], [0, 9]]), "a", "b")
    outcome = run(
        [row | {"tier": ["low", "medium", "high"][i // 50]} for i, row in enumerate(rows)]
    )
    tab = show(outcome)
    for column in outcome.report.columns:
        assert column.encoding.replace("`", "") in tab.inner_text("#columns")
    offered = [f"{other.k} clusters." for other in outcome.report.k_alternatives]
    assert offered
    assert tab.locator("#alternatives b").all_inner_texts() == offered


@pytest.mark.parametrize("scale", ["auto", "standard"])
def test_a_map_has_north_up_and_one_scale_both_ways(show, scale):
    # At 60°N, two degrees of longitude are as long as one of latitude.
    places = blobs([[60, 10], [60, 12], [61, 10]], [50, 40, 30], spread=0.02)
    tab = show(run(records(places, "latitude", "longitude"), k=3, scale=scale))
    corner, east, north = np.array(list(badges(tab, "map").values()))
    length = east[0] - corner[0]
    assert length > 100
    assert east - corner == pytest.approx([length, 0], abs=0.03 * length)
    assert north - corner == pytest.approx([0, -length], abs=0.03 * length)
    assert {"60°N", "12°E"} <= set(tab.locator("#map text").all_text_contents())
    assert tab.locator("#scatter").count() == 0


def test_a_map_is_not_torn_at_the_180th_meridian_or_at_a_pole(show):
    pacific = blobs([[0, 172], [0, 178], [0, -176]], [50, 40, 30], spread=0.3)
    tab = show(run(records(pacific, "lat", "lon"), k=3))
    west, middle, east = (x for x, _ in badges(tab, "map").values())
    assert east - middle == pytest.approx(middle - west, rel=0.1)

    arctic = blobs([[85, 0], [85, 120], [85, -120]], [50, 40, 30], spread=0.3)
    tab = show(run(records(arctic, "lat", "lon"), k=3))
    corners = np.array(list(badges(tab, "map").values()))
    sides = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1)
    assert sides == pytest.approx([sides[0]] * 3, rel=0.05)
    assert "North Pole" in tab.inner_text("#map")


def test_size_limits_are_shown_with_their_cost(show):
    tab = show(run(blobs([[0, 0], [9, 9]], [70, 30]), k=2, min_size=10, max_size=60))
    lines = [line.split()[-3:] for line in tab.locator("#sizes tbody tr").all_inner_texts()]
    assert lines == [["60", "10", "60"], ["40", "10", "60"]]
    assert "less tight" in tab.inner_text("#sizes")


def test_a_fixed_centroid_that_takes_no_rows_is_called_empty(show):
    tab = show(run(blobs([[0, 0], [9, 9]]), k=3, fixed_centroids=[[900, 900]]))
    assert tab.locator(".card h3").first.inner_text() == "0 Empty"
