"""A job's `links.page` in a real browser, whatever state the job is in."""

import re
import shutil

from playwright.sync_api import expect

from benchmarks.harness import Service
from benchmarks.traffic import long_job
from tests.released.test_released_stores import FOLDER, SAID
from tests.service.report.layout import assert_readable_everywhere
from tests.service.report.visiting import customers_job, downloaded


def test_the_live_page_has_downloads_and_the_saved_page_has_no_links(tab, service):
    page = customers_job(service)["links"]["page"]
    tab.goto(service.url + page)
    expect(tab.locator("header")).to_contain_text("customers.csv")
    for link in tab.locator("nav a").all():
        assert service.client.get(link.get_attribute("href")).is_success
    saved = downloaded(tab, tab.get_by_role("link", name="This report, to save"))
    assert saved == service.client.get(page).content
    assert re.findall(rb'(?:href|src|action)="([^"]*)"', saved) == [b"data:,"]
    assert not re.search(rb"<script|localhost|127\.0\.0\.1|url\(", saved)


def test_a_running_canceled_or_deleted_job_gets_a_page_in_words(tab, service):
    links = service.client.post("/v1/jobs", **long_job()).json()["links"]
    assert tab.goto(service.url + links["page"]).status == 409
    expect(tab.locator("h1")).to_have_text(re.compile("still running|waiting for its turn"))
    assert service.client.get(links["page"]).json()["status"] == 409
    service.client.post(f"{links['self']}/cancel")
    expect(tab.locator("h1")).to_have_text("The job was canceled", timeout=30_000)
    service.client.delete(links["self"])
    assert tab.reload().status == 404
    expect(tab.locator("h1")).to_have_text("There is no such job")


def test_the_report_can_be_waited_for(client):
    links = client.post("/v1/jobs", **long_job(0.5)).json()["links"]
    assert "<h1>" in client.get(f"{links['page']}&wait=120").text


def test_a_wrong_address_is_shown_as_text(tab, service):
    assert tab.goto(f"{service.url}/<b>nowhere").status == 404
    assert "/<b>nowhere" in tab.inner_text("body")


def test_a_report_of_format_1_can_be_read_renamed_and_shared(tab, tmp_path):
    with Service(shutil.copytree(FOLDER / "data", tmp_path / "data")) as old:
        for entry in SAID["finished"].values():
            links = entry["job"]["links"]
            first = entry["report"]["clusters"][0]["cluster"]
            old.client.patch(links["self"], json={"cluster_names": {first: "Loyal"}})
            assert old.client.get(links["report"]).json()["clusters"][0]["name"] == "Loyal"
            tab.goto(old.client.post(f"{links['self']}/share").json()["url"])
            assert "Loyal" in tab.inner_text("#profile")
            assert tab.locator("#scatter .dots").count() == entry["job"]["result"]["k"]
            assert_readable_everywhere(tab)
