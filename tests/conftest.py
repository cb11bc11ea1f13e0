import shutil

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.harness import Service


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """The whole service under default settings, shared by the tests that do it no harm."""
    with Service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture(scope="session")
def client(service):
    return service.client


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
