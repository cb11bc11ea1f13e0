"""The service behind a real nginx, under a path prefix."""

import re
import subprocess
from urllib.parse import urljoin

import httpx
import pytest

from benchmarks.harness import Service, eventually, free_port
from benchmarks.traffic import small_job
from tests.programs import program
from tests.service.report.conftest import browser  # noqa: F401

PREFIX = "/ml/km"
KEY = {"Authorization": "Bearer secret"}
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port};
        location /ml/km/ {{
            proxy_pass {upstream};
            proxy_http_version 1.1;
            proxy_set_header Host $http_host;
        }}
        location / {{ return 418; }}
    }}
}}
"""


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    settings = {"root_path": f"{PREFIX}/", "api_keys": "secret"}
    with Service(tmp_path_factory.mktemp("prefixed"), settings=settings, workers=1) as running:
        yield running


@pytest.fixture(scope="module", params=["/", ""], ids=["prefix stripped", "prefix kept"])
def proxy(request, tmp_path_factory, upstream):
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    text = CONFIGURATION.format(port=port, upstream=upstream.url + request.param)
    (folder / "nginx.conf").write_text(text)
    with (
        subprocess.Popen(
            [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "log"]
        ) as nginx,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=KEY, trust_env=False) as client,
    ):
        try:
            eventually(lambda: client.get(f"{PREFIX}/healthz").is_success)
            yield client
        finally:
            nginx.terminate()


def test_every_link_leads_through_the_proxy(proxy):
    submitted = proxy.post(f"{PREFIX}/v1/jobs?wait=60", timeout=60, **small_job())
    links = submitted.json()["links"]
    assert submitted.headers["location"] == links["self"]
    assert proxy.post(links.pop("predict"), json={"data": [[1, 2, 3, 4]]}).is_success
    for link in links.values():
        assert proxy.get(link, timeout=60).is_success, link
    page = proxy.get(links["page"])
    for target in re.findall(r'href="([^"#]+)"', page.text):
        if not target.startswith("data:"):
            assert proxy.get(urljoin(str(page.url), target)).is_success, target
    dataset = proxy.post(f"{PREFIX}/v1/datasets", content=b"1,2\n3,4\n")
    assert proxy.get(dataset.headers["location"]).json()["rows"] == 2


def test_keys_and_errors_work_under_the_prefix(proxy):
    assert proxy.get(f"{PREFIX}/v1/jobs", headers={"Authorization": ""}).status_code == 401
    assert proxy.get(f"{PREFIX}/v1/jobs/", follow_redirects=True).is_success
    assert f"{PREFIX}/docs" in proxy.get(f"{PREFIX}/v2").json()["detail"]
    assert "DELETE" in proxy.post(f"{PREFIX}/v1/models/any").headers["allow"]


def test_a_share_link_has_the_prefix(proxy):
    job = proxy.post(f"{PREFIX}/v1/jobs?wait=60", timeout=60, **small_job()).json()
    url = proxy.post(f"{job['links']['self']}/share").json()["url"]
    assert httpx.get(f"{url}/table", trust_env=False).text.count("\n") == 151


@pytest.mark.parametrize(("path", "shown"), [("/docs", "/v1/models"), ("/", "driftmeans")])
def test_the_pages_load_all_that_they_need_under_the_prefix(proxy, browser, path, shown):  # noqa: F811
    with browser.new_page() as page:
        replies = []
        page.on("response", replies.append)
        page.goto(str(proxy.base_url.join(PREFIX + path)))
        page.get_by_text(shown).first.wait_for()
        assert len(replies) > 2
        assert not [reply.url for reply in replies if reply.status in (404, 418)]
    assert proxy.get(f"{PREFIX}/openapi.json").json()["servers"] == [{"url": PREFIX}]
