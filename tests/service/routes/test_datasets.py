from concurrent.futures import ThreadPoolExecutor

import pytest

CSV = b"a;b\n0;1\n0;2\n9;9\n"


@pytest.fixture
def dataset(client):
    reply = client.post("/v1/datasets", files={"file": CSV})
    assert reply.status_code == 201
    assert client.get(reply.headers["location"]).json() == reply.json()
    return reply.json()


def test_a_dataset_gives_what_its_file_gives(service, client, dataset):
    assert (dataset["rows"], [column["name"] for column in dataset["columns"]]) == (3, ["a", "b"])
    direct = client.get(service.run(content=CSV, params={"k": 2})["links"]["table"]).text
    for request in ({"json": {"k": 2}}, {"params": {"k": 2}}):
        next(iter(request.values()))["dataset_id"] = dataset["id"]
        assert client.get(service.run(**request)["links"]["table"]).text == direct


def test_a_dataset_lives_as_long_as_its_jobs_and_outlives_them(service, client, dataset):
    path = f"/v1/datasets/{dataset['id']}"
    job = service.run(json={"dataset_id": dataset["id"], "k": 2})
    assert client.get(path).json()["expires_at"] == job["expires_at"]
    assert client.delete(path).status_code == 409
    client.delete(job["links"]["self"])
    assert client.get(path).status_code == 200
    assert client.delete(path).status_code == 204
    assert client.get(path).status_code == 404
    assert client.post("/v1/jobs", json={"dataset_id": dataset["id"]}).status_code == 422


@pytest.mark.parametrize("extra", [{"delimiter": ","}, {"na_values": ["x"]}, {"data": [[1]]}])
def test_what_belongs_to_an_upload_cannot_go_with_a_dataset(client, dataset, extra):
    reply = client.post("/v1/jobs", json={"dataset_id": dataset["id"], "k": 1, **extra})
    assert reply.status_code == 422
    assert next(iter(extra)) in reply.json()["detail"]


def test_the_options_that_a_job_echoes_can_be_sent_again(service, dataset):
    job = service.run(json={"dataset_id": dataset["id"], "k": 2})
    again = service.run(json={"dataset_id": dataset["id"], **job["options"]})
    assert again["result"]["metrics"] == job["result"]["metrics"]


def test_a_dataset_takes_no_job_options(client):
    assert "/v1/jobs" in client.post("/v1/datasets?k=2", content=CSV).json()["detail"]


def test_an_idempotency_key_makes_one_dataset_until_that_is_deleted(client):
    def send(content=CSV):
        return client.post("/v1/datasets", content=content, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: send().json(), range(4))
    assert others == [first] * 3
    assert send(CSV + b"1;1\n").json()["type"] == "urn:driftmeans:idempotency-mismatch"
    client.delete(f"/v1/datasets/{first['id']}")
    assert send().json()["id"] != first["id"]


def test_datasets_are_listed_newest_first_under_their_names(service, client):
    first = client.post("/v1/datasets", files={"file": ("shops/März.csv", CSV)}).json()
    second = client.post("/v1/datasets?name=April", content=CSV).json()
    page = client.get("/v1/datasets?limit=1").json()
    following = client.get(
        "/v1/datasets", params={"limit": 1, "cursor": page["next_cursor"]}
    ).json()
    listed = [(e["id"], e["name"], e["rows"]) for e in page["datasets"] + following["datasets"]]
    assert listed == [(second["id"], "April", 3), (first["id"], "März.csv", 3)]
    assert service.run(json={"dataset_id": first["id"], "k": 2})["name"] == "März.csv"
