import shutil

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.harness import Service
from tests.service.report.visiting import KEY, OTHER_KEY, PREFIX

# The browser asks nothing of any host on its own account.
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture(scope="session")
def keyed(tmp_path_factory):
    """A service with two owners' keys, under a path prefix."""
    settings = {"api_keys": f"ann:{KEY},bob:{OTHER_KEY}", "root_path": PREFIX, "log_level": "debug"}
    with Service(tmp_path_factory.mktemp("keyed"), settings=settings) as running:
        running.client.headers["Authorization"] = f"Bearer {KEY}"
        yield running


@pytest.fixture
def tab(browser):
    """A tab that may ask nothing of other hosts, send no key in an address, and raise no error."""
    context, asked, errors = browser.new_context(), [], []
    context.set_default_timeout(30_000)
    context.on("request", lambda request: asked.append(request.url))
    context.on("weberror", lambda happening: errors.append(happening.error))
    context.on(
        "console", lambda said: "Content Security Policy" in said.text and errors.append(said)
    )
    tab = context.new_page()
    # Playwright takes a moment to start catching file choosers, and would miss a quick one.
    tab.on("filechooser", lambda chooser: None)
    yield tab
    context.close()
    assert not errors
    assert all(url.removeprefix("blob:").startswith("http://127.0.0.1:") for url in asked)
    assert not any(KEY in url for url in asked)
