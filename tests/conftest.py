import shutil
import signal

import pytest

from benchmarks.harness import Service
from benchmarks.servers import CannotMount, S3Server, small_disk


def pytest_configure():
    # A run that a shell started in the background would ignore the Ctrl-C that some tests send.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """The whole service under default settings, shared by the tests that do it no harm."""
    with Service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture(scope="session")
def client(service):
    return service.client


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's weed on PATH")
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    """A file system of 40 MB."""
    try:
        with small_disk(tmp_path_factory.mktemp("disk"), 40) as folder:
            yield folder
    except CannotMount:
        pytest.skip("needs the right to mount a tmpfs")
