"""The page at `/` in a real browser, with no network but the service."""

import csv
import io
import re

import pytest
from playwright.sync_api import expect

from benchmarks.traffic import long_job
from tests.service.report.layout import assert_readable_everywhere
from tests.service.report.visiting import (
    CUSTOMERS,
    KEY,
    OTHER_KEY,
    PREFIX,
    customers_job,
    downloaded,
)

HOSTILE = "<img src=x onerror=alert(1)>\"'&"


@pytest.fixture(autouse=True)
def patient():
    expect.set_options(timeout=15_000)


@pytest.fixture(params=["no keys", "keys and a prefix"])
def site(request, tab):
    """The service whose start page is open in the tab."""
    if request.param == "no keys":
        service = request.getfixturevalue("service")
        tab.goto(service.url)
    else:
        service = request.getfixturevalue("keyed")
        tab.goto(f"{service.url}{PREFIX}/")
        enter_key(tab, KEY)
    return service


def enter_key(tab, key):
    expect(tab.get_by_label("API key")).to_be_focused()
    tab.keyboard.type(key)
    tab.keyboard.press("Enter")


def pick(tab, path):
    with tab.expect_file_chooser() as choosing:
        tab.locator("#file").click()
    choosing.value.set_files(path)


def drop(tab, name, text):
    files = tab.evaluate_handle(
        "([name, text]) => { const t = new DataTransfer(); t.items.add(new File([text], name));"
        " return t; }",
        [name, text],
    )
    tab.dispatch_event("#drop", "drop", {"dataTransfer": files})


def column(tab, name):
    return tab.locator("#column-rows tr").filter(has=tab.get_by_label(f"Use {name} as", exact=True))


def headline(tab):
    return expect(tab.locator("#report h1"))


def shown_job(tab, service):
    return service.client.get("/v1/jobs/" + tab.url.rpartition("/")[2]).json()


def tab_to(tab, control):
    """Presses Tab until the control has the focus."""
    expect(control).to_be_visible()
    for _ in range(80):
        if control.evaluate("control => control === document.activeElement"):
            return
        tab.keyboard.press("Tab")
    pytest.fail("The keyboard does not reach it.")


def test_from_a_dropped_file_to_renamed_clusters_another_k_and_downloads(tab, site):
    drop(tab, "shoppers.csv", CUSTOMERS.read_text())
    expect(column(tab, "customer_id")).to_contain_text("Not used")
    expect(column(tab, "visits")).to_contain_text("Used.")
    column(tab, "visits").locator("select").select_option("ignore")
    expect(column(tab, "visits")).to_contain_text("Not used")
    column(tab, "income").locator("select").select_option("log")
    expect(column(tab, "income").locator(".plan")).to_contain_text("logarithm")
    assert_readable_everywhere(tab)
    tab.get_by_label("Number of clusters", exact=True).fill("3")
    tab.get_by_role("button", name="Find clusters").click()
    headline(tab).to_have_text("3 clusters in 200 rows")
    assert_readable_everywhere(tab)

    tab.get_by_label("Rename cluster 1").click()
    tab.get_by_label("Name of cluster 1").fill(HOSTILE)
    tab.keyboard.press("Enter")
    expect(tab.locator("#profile thead")).to_contain_text(HOSTILE)
    assert tab.locator("img").count() == 0
    table = downloaded(tab, tab.get_by_role("button", name="CSV table")).decode("utf-8-sig")
    assert HOSTILE in {cell for row in csv.reader(io.StringIO(table)) for cell in row}
    assert downloaded(tab, tab.get_by_role("button", name="Excel table")).startswith(b"PK")
    assert b"<h1>" in downloaded(tab, tab.get_by_role("button", name="This report, to save"))

    tab.get_by_label("Try another number of clusters").fill("5")
    tab.keyboard.press("Enter")
    headline(tab).to_have_text("5 clusters in 200 rows")
    options = shown_job(tab, site)["options"]
    assert (options["ignore"], options["log"]) == (["visits"], ["income"])

    tab.get_by_role("link", name="Cluster a file").click()
    newest = tab.locator("#job-rows tr")
    expect(newest.nth(0)).to_contain_text("shoppers.csv5 clusters in 200 rows")
    newest.nth(1).get_by_role("link").click()
    expect(tab.locator("#clusters")).to_contain_text(HOSTILE)


def test_the_keyboard_alone_will_do(tab, site):
    tab_to(tab, tab.locator("#file"))
    with tab.expect_file_chooser() as choosing:
        tab.keyboard.press("Space")
    choosing.value.set_files(CUSTOMERS)
    tab_to(tab, tab.get_by_label("Number of clusters", exact=True))
    tab.keyboard.type("2\n")
    headline(tab).to_be_focused()
    tab_to(tab, tab.get_by_label("Rename cluster 0"))
    tab.keyboard.press("Enter")
    tab.keyboard.type("Loyal\n")
    expect(tab.locator(".card h3").first).to_contain_text("Loyal")
    expect(tab.get_by_label("Rename cluster 0")).to_be_focused()


def test_a_link_is_shared_and_revoked(tab, site):
    tab.evaluate("id => { location.hash = `#/jobs/${id}` }", customers_job(site, k=2)["id"])
    tab.get_by_role("button", name="Make a link to share").click()
    expect(tab.locator("#share-url")).to_have_value(re.compile("/shared/"))
    url = tab.input_value("#share-url")
    assert "2 clusters in 200 rows" in tab.request.get(url).text()
    tab.get_by_role("button", name="Revoke all links").click()
    expect(tab.locator("#share-status")).to_contain_text("No link")
    assert tab.request.get(url).status == 404


def test_a_file_that_cannot_be_read_says_why_and_can_be_mended(tab, service, tmp_path):
    tab.goto(service.url)
    (path := tmp_path / "rows.csv").touch()
    pick(tab, path)
    expect(tab.locator("#file-error")).to_contain_text("The file is empty")
    path.write_text(f"x,{HOSTILE[:-3]}\n1,2\n3,oops\n5,6\n7,9\n8,9\n9,12\n")
    pick(tab, path)
    expect(column(tab, HOSTILE[:-3]).locator(".error")).to_contain_text("holds 'oops'")
    expect(tab.locator("#file-error")).to_be_empty()
    assert tab.locator("img").count() == 0

    tab.get_by_text("How to read the file").click()
    tab.locator("[name=na_values]").fill("oops; none")
    tab.keyboard.press("Enter")
    expect(column(tab, HOSTILE[:-3])).to_contain_text("Used.")


def test_a_wrong_choice_is_refused_beside_its_field(tab, service):
    tab.goto(service.url)
    pick(tab, CUSTOMERS)
    region = column(tab, "region")
    region.locator("select").select_option("weight_column")
    expect(region.locator(".error")).to_contain_text("region")
    region.locator("select").select_option("")
    expect(region.locator(".error")).to_be_empty()
    k = tab.get_by_label("Number of clusters", exact=True)
    for typed, words in (("2.5", "whole number"), ("500", "200")):
        k.fill(typed)
        k.press("Enter")
        expect(tab.locator("#k-error")).to_contain_text(words)
        expect(k).to_have_attribute("aria-invalid", "true")


def test_a_column_that_was_set_aside_can_be_used(tab, service):
    tab.goto(service.url)
    rows = (f"{i},2024-0{1 + i % 9}-15,{i % 7},{'ab'[i % 2]},ask {i}" for i in range(40))
    drop(tab, "dated.csv", "\n".join(["id,joined,visits,plan,remark", *rows]))
    expect(column(tab, "joined")).to_contain_text("Not used")
    column(tab, "joined").locator("select").select_option("features")
    column(tab, "remark").locator("select").select_option("text")
    for name in ("remark", "joined", "visits", "plan"):
        expect(column(tab, name)).to_contain_text("Used.")


def test_a_job_shows_its_progress_and_can_be_canceled(tab, service):
    job = service.client.post("/v1/jobs", **long_job()).json()
    tab.goto(f"{service.url}/#/jobs/{job['id']}")
    expect(tab.locator("#stage")).to_contain_text("Searching")
    tab.get_by_role("button", name="Cancel").click()
    expect(tab.locator("#stage")).to_have_text("The job was canceled.")
    service.client.delete(job["links"]["self"])
    tab.reload()
    expect(tab.locator("#job-title")).to_have_text("There is no such job")


def test_a_runner_up_can_be_tried_on_data_that_came_with_its_job(tab, service):
    first = customers_job(service)
    tab.goto(f"{service.url}/#/jobs/{first['id']}")
    other = tab.locator("#alternatives li").first
    k = other.get_attribute("data-k")
    other.get_by_role("button").click()
    headline(tab).to_have_text(f"{k} clusters in 200 rows")
    direct = customers_job(service, k=k)["result"]
    again = shown_job(tab, service)["result"]
    assert (again["features"], again["sizes"]) == (direct["features"], direct["sizes"])


def test_with_keys_a_jobs_page_asks_for_the_key_and_then_opens(tab, keyed):
    tab.goto(keyed.url + customers_job(keyed, k=3)["links"]["page"])
    enter_key(tab, "a wrong kéy 鍵")
    expect(tab.locator("#key-error")).to_have_text("The service does not know this key.")
    enter_key(tab, KEY)
    headline(tab).to_have_text("3 clusters in 200 rows")
    assert tab.context.cookies() == []
    assert tab.evaluate("localStorage.length") == 0

    tab.get_by_role("button", name="Forget my key").click()
    enter_key(tab, OTHER_KEY)
    expect(tab.locator("#job-title")).to_have_text("There is no such job")
