"""Text through the running service, which offers one sentence model."""

import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import polars as pl
import pytest

from benchmarks.harness import Service
from driftmeans import Client
from tests.texts import same_groups, tickets, tiny_model

ROOT = Path(__file__).parents[2]
TEXTS, TRUTH = tickets()
FILE = {"file": ("tickets.csv", pl.DataFrame({"body": TEXTS}).write_csv().encode())}


@pytest.fixture(scope="module")
def hub():
    """A model hub that has nothing, and remembers what it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

        do_HEAD = do_GET  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    tiny_model(folder)
    return folder


@pytest.fixture(scope="module")
def offering(tmp_path_factory, folder, hub):
    home = tmp_path_factory.mktemp("offering")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_ENDPOINT", hub[0])
        patch.setenv("HF_HUB_CACHE", str(home / "hub"))
        patch.setenv("HF_HUB_OFFLINE", "0")
        patch.setenv("no_proxy", "127.0.0.1")
        with Service(home, settings={"text_models": f"{folder},offered/absent"}) as running:
            yield running


@pytest.fixture(scope="module")
def job(offering):
    return offering.run(files=FILE, data={"k": "3"})


def labels(service, job):
    return service.client.get(f"/v1/jobs/{job['id']}/labels").json()["labels"]


def predict(service, job, texts):
    return service.client.post(
        f"/v1/jobs/{job['id']}/predict", json={"data": [{"body": text} for text in texts]}
    )


def test_the_first_offered_model_is_the_default(offering, job, folder):
    assert job["options"]["text_model"] == str(folder)
    assert same_groups(labels(offering, job), TRUTH)
    assert predict(offering, job, TEXTS[:9]).json()["labels"] == labels(offering, job)[:9]


def test_the_client_clusters_text_by_its_words(offering):
    frame = pl.DataFrame({"body": TEXTS})
    found = Client(offering.url).cluster(frame, text_model="words")
    assert same_groups(found.labels, TRUTH)
    assert list(found.predict(frame[:9])) == list(found.labels[:9])


def test_a_caller_cannot_have_another_model_loaded(offering, job, hub, tmp_path):
    client, asked = offering.client, hub[1]
    tiny_model(tmp_path)
    client.put("/v1/models/ours", json={"job_id": job["id"]}).raise_for_status()
    model = client.get("/v1/models/ours").json()
    for name in ("someone/else", str(tmp_path)):
        reply = client.post("/v1/jobs", files=FILE, data={"text_model": name})
        assert (reply.status_code, "does not offer" in reply.text) == (422, True)
        [text] = model["encoder"]["inputs"]
        text["text_model"] = text["vectoriser"]["model"] = name
        client.put("/v1/models/theirs", json=model).raise_for_status()
        for reply in (
            client.post("/v1/models/theirs/predict", files=FILE),
            client.post("/v1/jobs", files=FILE, data={"match": "theirs"}),
        ):
            assert reply.status_code == 422
            assert f"needs the sentence model '{name}'" in reply.json()["detail"]
    assert not asked
    # The same hub is asked for a model that is on offer.
    failed = offering.run(files=FILE, data={"text_model": "offered/absent"})
    assert "'offered/absent' could not be loaded" in failed["error"]["detail"]
    assert any("offered/absent" in path for path in asked)


def test_a_changed_model_is_refused(offering, job, folder):
    tiny_model(folder, seed=1)
    reply = predict(offering, job, TEXTS[:1])
    tiny_model(folder)
    assert (reply.status_code, "has changed" in reply.text) == (422, True)
    assert predict(offering, job, TEXTS[:1]).is_success


def test_the_page_shows_keywords_and_typical_texts_as_text(service):
    texts = pl.DataFrame({"body": [f'{text} 1 < 2 & "3"' for text in TEXTS]})
    job = service.run(files={"file": ("t.csv", texts.write_csv().encode())}, data={"k": "3"})
    address = f"/v1/jobs/{job['id']}/report"
    page = service.client.get(address, params={"format": "html"}).text
    for cluster in service.client.get(address).json()["clusters"]:
        assert cluster["keywords"][0] in page
        assert TEXTS[cluster["typical_texts"][0]["row"]] + " 1 &lt; 2 &amp;" in page
    assert not re.search(r"body\[\d", page)


def test_the_recipe_gives_the_output_that_the_docs_show(service):
    job = service.run(files={"file": (ROOT / "examples/tickets.csv").read_bytes()}, data={"k": "4"})
    report = service.client.get(f"/v1/jobs/{job['id']}/report").json()
    docs = (ROOT / "docs/text.md").read_text()
    for cluster in report["clusters"]:
        assert f"{cluster['size']}\t{cluster['name']}\n" in docs
