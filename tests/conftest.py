import pytest

from benchmarks.harness import Service


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """The whole service under default settings, shared by the tests that do it no harm."""
    with Service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture(scope="session")
def client(service):
    return service.client
