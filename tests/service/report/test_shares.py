from datetime import datetime

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.harness import eventually
from benchmarks.traffic import long_job
from driftmeans.worker.store.shares import MOST_LINKS
from tests.service.report.visiting import OTHER_KEY, PREFIX, customers_job, downloaded


@pytest.fixture
def stranger():
    with httpx.Client(trust_env=False) as client:
        yield client


@pytest.fixture
def job(keyed):
    return customers_job(keyed, k=3)


def share(service, job, **request):
    reply = service.client.post(f"{job['links']['self']}/share", **request)
    assert reply.status_code == 201, reply.text
    return reply.json()


def test_a_link_opens_the_page_and_its_downloads_with_no_key(tab, keyed, job):
    url = share(keyed, job)["url"]
    assert url.startswith(f"{keyed.url}{PREFIX}/shared/")
    reply = tab.goto(f"{url}?utm_source=mail")
    assert reply.headers["referrer-policy"] == "no-referrer"
    expect(tab.locator("h1")).to_have_text("3 clusters in 200 rows")
    table = downloaded(tab, tab.get_by_role("link", name="CSV table"))
    assert table == keyed.client.get(job["links"]["table"]).content
    for link in tab.locator("nav a").all():
        assert tab.request.get(link.get_attribute("href")).ok
    saved = downloaded(tab, tab.get_by_role("link", name="This report, to save"))
    assert url.rpartition("/")[2].encode() not in saved

    assert keyed.client.delete(f"{job['links']['self']}/share").status_code == 204
    assert tab.reload().status == 404
    expect(tab.locator("h1")).to_have_text("This link no longer works")


def test_a_link_opens_nothing_else(keyed, job, stranger):
    url, other = share(keyed, job)["url"], customers_job(keyed, k=2)
    secret = url.rpartition("/")[2]
    assert stranger.get(url.replace(job["id"], other["id"])).status_code == 404
    assert stranger.get(url.replace(secret, "0" * len(secret))).status_code == 404
    assert stranger.get(f"{url}/events").status_code == 404
    for action in ("predict", "cancel", "share"):
        assert stranger.post(f"{url}/{action}").status_code == 404
    assert stranger.delete(url).status_code == stranger.patch(url).status_code == 405
    as_key = {"Authorization": f"Bearer {secret}"}
    assert keyed.client.get(job["links"]["self"], headers=as_key).status_code == 401


def test_only_the_owner_shares_or_revokes(keyed, job, stranger):
    url, path = share(keyed, job)["url"], f"{job['links']['self']}/share"
    for method in ("POST", "DELETE"):
        assert stranger.request(method, keyed.url + path).status_code == 401
        as_bob = {"Authorization": f"Bearer {OTHER_KEY}"}
        assert keyed.client.request(method, path, headers=as_bob).status_code == 404
    assert stranger.get(url).is_success


def test_a_link_ends_at_its_time_or_with_its_job(keyed, job, stranger):
    brief = share(keyed, job, json={"expires_in": 1})
    lasting = share(keyed, job, params={"expires_in": 365 * 86_400})
    ends = [datetime.fromisoformat(each["expires_at"]) for each in (brief, lasting, job)]
    assert ends[0] < ends[1] <= ends[2]
    eventually(lambda: stranger.get(f"{brief['url']}/labels").status_code == 404)
    assert stranger.get(f"{lasting['url']}/labels").is_success
    keyed.client.delete(job["links"]["self"])
    assert stranger.get(lasting["url"]).status_code == 404


def test_the_secret_is_in_no_log_and_not_in_the_store(keyed, job, stranger):
    url = share(keyed, job)["url"]
    statuses = [stranger.get(url + end).status_code for end in ("", "/table?format=x", "/other")]
    assert statuses == [200, 422, 404]
    secret = url.rpartition("/")[2].encode()
    assert secret not in stranger.get(f"{keyed.url}/metrics").content
    stored = [path.read_bytes() for path in keyed.folder.rglob("*") if path.is_file()]
    assert any(job["id"].encode() in content for content in stored)
    assert not any(secret in content for content in stored)


def test_what_cannot_be_shared_is_refused(service, client):
    running = client.post("/v1/jobs", **long_job()).json()["links"]["self"]
    assert client.post(f"{running}/share").status_code == 409
    client.delete(running)
    path = f"{customers_job(service, k=2)['links']['self']}/share"
    assert "expires_in" in client.post(path, json={"expires_in": 0}).json()["detail"]
    # A body counts whatever its Content-Type, so that a short life is never dropped unseen.
    assert "expires_in" in client.post(path, content='{"expires_in": 0}').json()["detail"]
    assert "expires" in client.post(path, json={"expires": 60}).json()["detail"]
    assert client.post(path, content=b"\xff").status_code == 422
    assert len({client.post(path).json()["url"] for _ in range(MOST_LINKS)}) == MOST_LINKS
    assert "Revoke them first" in client.post(path).json()["detail"]
