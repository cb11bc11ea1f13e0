"""The docs page in a real browser, with no network but the service."""

import json
from pathlib import Path

import pytest

CUSTOMERS = Path(__file__).parents[3] / "examples/customers.csv"


@pytest.fixture
def form(browser, service):
    """The opened form that submits a job."""
    tab, asked = browser.new_page(), []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(service.url)
    form = tab.locator("#operations-jobs-submit_job")
    form.locator(".opblock-summary").click()
    yield form
    tab.close()
    assert all(url.startswith(service.url) for url in asked)


def execute(form):
    form.locator("button.execute").click()
    return json.loads(form.locator(".live-responses-table .highlight-code pre").inner_text())


@pytest.mark.parametrize(("typed", "k"), [("3", 3), ("auto", 4), ("", 4)])
def test_a_picked_file_is_clustered(form, typed, k):
    form.locator("input[type=file]").set_input_files(CUSTOMERS)
    form.get_by_placeholder("k", exact=True).fill(typed)
    assert execute(form)["result"]["k"] == k


def test_the_json_example_runs_as_it_stands(form):
    form.locator(".body-param-content-type select").select_option("application/json")
    assert execute(form)["result"]["sizes"] == [3, 3]
