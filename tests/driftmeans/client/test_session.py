"""Retries, through a proxy that spoils the real service's replies."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from benchmarks.harness import Service, free_port
from driftmeans import Client, errors

CUSTOMERS = Path(__file__).parents[3] / "examples/customers.csv"


class FaultyProxy(BaseHTTPRequestHandler):
    """Passes each request on, and then applies the next of the server's `faults` to its reply."""

    def forward(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.removeprefix("/prefix")
        reply = self.server.upstream.request(
            self.command, path, content=body, headers=dict(self.headers)
        )
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "lost":
            return
        status, content = reply.status_code, reply.content
        if isinstance(fault, int):
            status, content = fault, b"<html>An error page</html>"
        self.send_response(status)
        self.send_header("content-length", len(content))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "cut short" else content)

    do_GET = do_POST = do_DELETE = forward  # noqa: N815

    def log_message(self, *_):
        """Keeps the tests' output clean."""


@pytest.fixture
def proxy(client):
    with ThreadingHTTPServer(("127.0.0.1", 0), FaultyProxy) as server:
        server.upstream, server.faults = client, []
        server.url = f"http://127.0.0.1:{server.server_port}/prefix"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("data", [CUSTOMERS, CUSTOMERS.read_bytes(), [[0], [1], [9]]], ids=type)
def test_a_submission_whose_replies_are_lost_makes_one_job(proxy, data):
    api = Client(proxy.url)
    before = {job.id for job in api.jobs(limit=1000)}
    proxy.faults += ["lost", 502, "cut short"]
    job = api.cluster(data, k=2)
    assert not proxy.faults
    assert {found.id for found in api.jobs(limit=1000)} - before == {job.id}


def test_a_download_that_breaks_off_is_fetched_again_or_not_saved(proxy, client, tmp_path):
    job, target = Client(proxy.url, retries=1).cluster(CUSTOMERS, k=2), tmp_path / "out.csv"
    whole = client.get(job.document["links"]["table"]).content
    proxy.faults += ["cut short"]
    assert job.download_table(target).read_bytes() == whole
    proxy.faults += ["cut short"] * 2
    with pytest.raises(errors.Unavailable):
        job.download_table(target)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [whole]


def test_a_deletion_whose_reply_is_lost_is_no_error(proxy):
    job = Client(proxy.url).cluster([[0], [1]], k=1)
    proxy.faults += ["lost"]
    job.delete()
    with pytest.raises(errors.NotFound):
        job.delete()


def test_a_foreign_error_page_is_in_the_tree_too(proxy):
    proxy.faults += [413]
    with pytest.raises(errors.Problem, match="not from driftmeans") as raised:
        Client(proxy.url).models()
    assert raised.value.status == 413


def test_no_service_is_named_without_the_password():
    port = free_port()
    with pytest.raises(errors.Unavailable, match=f"at 127.0.0.1:{port} does not answer"):
        Client(f"http://me:secret@127.0.0.1:{port}", retries=1).models()
    with pytest.raises(ValueError, match="http://"):
        Client("localhost:8000")


def test_the_key_is_sent(tmp_path):
    with Service(tmp_path, settings={"api_keys": "me:right"}, workers=0) as service:
        assert Client(service.url, api_key="right").models() == []
        with pytest.raises(errors.Unauthorized):
            Client(service.url, api_key="wrong").models()
