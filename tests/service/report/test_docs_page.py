"""The docs page in a real browser, with no network but the service."""

import json
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.service.report.visiting import CUSTOMERS, KEY, PREFIX, downloaded


def operation(tab, name):
    form = tab.locator(f"[id^=operations-][id$=-{name}]")
    form.locator(".opblock-summary").click()
    return form


@pytest.fixture
def form(tab, service):
    """The opened form that submits a job."""
    tab.goto(f"{service.url}/docs")
    return operation(tab, "submit_job")


def pick(form, path):
    with form.page.expect_file_chooser() as choosing:
        form.locator("input[type=file]").click()
    choosing.value.set_files(path)


def execute(form):
    with form.page.expect_response(lambda reply: "/v1/" in reply.url) as answered:
        form.locator("button.execute").click()
    status = form.locator(".live-responses-table tbody .response-col_status")
    expect(status).to_contain_text(str(answered.value.status))
    expect(status).to_be_in_viewport()
    return json.loads(form.locator(".live-responses-table .highlight-code pre").inner_text())


@pytest.mark.parametrize(("typed", "k"), [("3", 3), ("auto", 4), ("", 4)])
def test_a_picked_file_is_clustered(form, typed, k):
    pick(form, CUSTOMERS)
    form.get_by_placeholder("k", exact=True).fill(typed)
    assert execute(form)["result"]["k"] == k


def test_an_empty_file_is_called_empty_and_can_be_picked_again_once_mended(form, tmp_path):
    path = tmp_path / "rows.csv"
    path.touch()
    pick(form, path)
    assert "empty" in execute(form)["detail"]
    path.write_bytes(CUSTOMERS.read_bytes())
    pick(form, path)
    assert execute(form)["result"]["rows"] == 200


def test_reset_clears_the_picker_too(form):
    pick(form, CUSTOMERS)
    form.get_by_role("button", name="Reset").click()
    expect(form.locator("input[type=file]")).to_have_value("")
    pick(form, CUSTOMERS)
    assert execute(form)["result"]["rows"] == 200


@pytest.mark.parametrize("picked", [False, True])
def test_the_json_example_runs_as_it_stands(form, picked):
    if picked:
        pick(form, CUSTOMERS)
    body_type = form.locator(".body-param-content-type select")
    body_type.select_option("application/json")
    assert execute(form)["result"]["sizes"] == [3, 3]
    body_type.select_option("multipart/form-data")
    expect(form.locator("input[type=file]")).to_have_value("")


def test_the_file_comes_first_and_no_option_hides_in_a_scrolling_box(form):
    picker = form.locator("input[type=file]").bounding_box()
    ignore = form.locator("tr[data-param-name=ignore]").bounding_box()
    assert 0 < ignore["y"] - picker["y"] < 600
    box = form.locator(".parameters-container")
    assert box.evaluate("box => box.scrollHeight - box.clientHeight") == 0


def test_a_long_reply_is_offered_as_a_file(tab, service, tmp_path):
    np.save(path := tmp_path / "rows.npy", np.random.default_rng(0).normal(size=(245_000, 1)))
    job = service.run(content=Path(path).read_bytes(), params={"k": 2, "effort": "fast"})
    tab.goto(f"{service.url}/docs")
    form = operation(tab, "get_labels")
    form.get_by_placeholder("job_id").fill(job["id"])
    form.locator("button.execute").click()
    labels = json.loads(downloaded(tab, form.get_by_role("link", name="Download file")))["labels"]
    assert len(labels) == 245_000
    assert len(form.inner_text()) < 20_000


def test_it_works_with_a_key_and_under_a_prefix(tab, keyed):
    tab.goto(f"{keyed.url}{PREFIX}/docs")
    tab.get_by_role("button", name="Authorize", exact=True).click()
    tab.locator(".modal-ux input").fill(KEY)
    tab.locator(".modal-ux button.authorize").click()
    tab.locator(".modal-ux button.btn-done").click()
    form = operation(tab, "submit_job")
    pick(form, CUSTOMERS)
    assert execute(form)["links"]["page"].startswith(f"{PREFIX}/v1/jobs/")
