import base64
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from benchmarks.harness import Service, eventually
from benchmarks.traffic import long_job, small_job, start
from driftmeans.errors import InvalidOption
from driftmeans.service.webhooks import check_url
from driftmeans.worker.settings import Settings

SECRET = "whsec_" + base64.b64encode(b"a secret for the tests only").decode()


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.send_header("Location", "/moved")
        self.end_headers()
        event = Webhook(SECRET).verify(body, dict(self.headers))
        self.server.calls.put((self.path, self.headers["webhook-id"], event))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.calls, server.statuses = queue.Queue(), []
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def sender(tmp_path_factory, receiver):
    host = f"127.0.0.1:{receiver.server_port}"
    secrets = f"whsec_{'A' * 32},{host}={SECRET},other.example=whsec_{'B' * 32}"
    settings = {"webhook_hosts": f"{host},other.example", "webhook_secret": secrets}
    with Service(tmp_path_factory.mktemp("webhooks"), settings=settings) as running:
        yield running


def test_a_signed_call_follows_every_kind_of_end(sender, receiver):
    job = sender.run(**small_job(webhook_url=receiver.url))
    event = receiver.calls.get(timeout=30)[2]
    assert (event["type"], event["data"]) == ("job.succeeded", job)
    sender.client.post(start(sender, long_job(webhook_url=receiver.url)) + "/cancel")
    assert receiver.calls.get(timeout=30)[2]["type"] == "job.canceled"


def test_a_redirect_is_not_followed_and_retries_survive_a_kill(sender, receiver):
    receiver.statuses += [307, 500]
    sender.run(**small_job(webhook_url=receiver.url))
    eventually(lambda: 'outcome="retried"} 2' in sender.client.get("/metrics").text)
    sender.kill()
    sender.start()
    calls = [receiver.calls.get(timeout=30) for _ in range(3)]
    assert calls[0][0] == "/hook"
    assert calls[0] == calls[1] == calls[2]


def test_no_host_is_allowed_by_default(client, receiver):
    reply = client.post("/v1/jobs", **small_job(webhook_url=receiver.url))
    assert "DRIFTMEANS_WEBHOOK_HOSTS" in reply.json()["detail"]


ALLOWING = Settings(webhook_hosts="Hooks.example,other.example:8443", webhook_secret=SECRET)


@pytest.mark.parametrize("url", ["https://HOOKS.example:9/a?b", "https://other.example:8443/"])
def test_a_listed_host_is_allowed(url):
    assert check_url(url, ALLOWING) == SECRET


@pytest.mark.parametrize(
    "url",
    [
        "https://other.example/",
        "https://hooks.example.unlisted.example/",
        "https://hooks.example@unlisted.example/",
        "https://unlisted.example#@hooks.example",
        "ftp://hooks.example/",
        "https://hooks.example:99999/",
        "http://[",
        "",
    ],
)
def test_any_other_url_is_refused(url):
    with pytest.raises(InvalidOption, match="webhook_url"):
        check_url(url, ALLOWING)
