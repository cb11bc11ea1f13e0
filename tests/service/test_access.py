import pytest

from benchmarks.harness import Service
from benchmarks.traffic import small_job

ANNA, ROTATED, BARE = ({"Authorization": f"Bearer {key}"} for key in ("k-one", "k-two", "k-three"))


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    settings = {"api_keys": "anna:k-one, anna:k-two,k-three"}
    with Service(tmp_path_factory.mktemp("keyed"), settings=settings) as running:
        yield running


def test_every_v1_route_needs_a_key(keyed):
    document = keyed.client.get("/openapi.json").json()
    assert document["components"]["securitySchemes"]["apiKey"]["scheme"] == "bearer"
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            for header in ("", "Bearer wrong", "Basic k-one", "Bearer anna:k-one", "Bearer anna"):
                reply = keyed.client.request(method, path, headers={"Authorization": header})
                assert (
                    (reply.status_code == 401)
                    == path.startswith("/v1")
                    == ("security" in operation)
                )


def test_each_owner_sees_only_their_own(keyed):
    client, same_key = keyed.client, {"Idempotency-Key": "same"}
    job = keyed.run(**small_job(), headers=ANNA | same_key)
    dataset = client.post("/v1/datasets", content=b"a\n1\n2\n", headers=ANNA).json()["id"]
    client.put("/v1/models/mine", json={"job_id": job["id"]}, headers=ANNA).raise_for_status()
    path, row = job["links"]["self"], {"json": {"data": [[1, 2, 3, 4]]}}
    requests = [
        *[("GET", link, {}) for name, link in job["links"].items() if name != "predict"],
        ("POST", f"{path}/predict", row),
        ("POST", f"{path}/cancel", {}),
        ("POST", "/v1/jobs", small_job(match=job["id"])),
        ("POST", "/v1/jobs", small_job(match="mine")),
        ("POST", "/v1/jobs", {"json": {"dataset_id": dataset, "k": 1}}),
        ("PUT", "/v1/models/theirs", {"json": {"job_id": job["id"]}}),
        ("POST", "/v1/models/mine/predict", row),
        ("GET", "/v1/models/mine", {}),
        ("GET", f"/v1/datasets/{dataset}", {}),
    ]
    for method, url, request in requests:
        assert client.request(method, url, headers=BARE, **request).status_code in (404, 422)
        assert client.request(method, url, headers=ROTATED, **request).is_success
    for url in (path, "/v1/models/mine", f"/v1/datasets/{dataset}"):
        assert client.delete(url, headers=BARE).status_code == 404
    assert client.get("/v1/jobs", headers=BARE).json()["jobs"] == []
    assert client.get("/v1/models", headers=BARE).json()["models"] == []
    assert keyed.run(**small_job(), headers=BARE | same_key)["id"] != job["id"]


def test_no_key_or_cell_is_logged_and_no_key_is_stored(keyed):
    keyed.run(**small_job(), headers=BARE)
    keyed.client.post("/v1/jobs?na_values=s3cret", content=b"a\n1\n2\n3\ns3cr3t\n", headers=BARE)
    stored = b"".join(path.read_bytes() for path in keyed.folder.rglob("*.aof"))
    assert b"dm:job:" in stored
    assert b"k-three" not in stored
    assert not any(word in keyed.log.read_text() for word in ("k-one", "k-three", "s3cr"))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "rebound.example:8000", "Origin": "http://rebound.example:8000"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, 200),
    ],
)
def test_without_keys_a_foreign_page_is_refused(client, headers, status):
    assert client.get("/v1/jobs", headers=headers).status_code == status
