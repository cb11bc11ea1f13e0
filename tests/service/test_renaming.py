"""Names and tags of jobs, and the names of their clusters."""

import io
import uuid
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from benchmarks.traffic import long_job, small_job, submit

CSV = b"a,b\n0,1\n0,2\n1,1\n9,9\n8,9\n"
LOYAL = '=Loyal <b>"ü"'


@pytest.fixture
def job(service):
    return service.run(files={"file": ("week 1.csv", CSV)}, params={"k": 2})


def ids(client, **params):
    return [job["id"] for job in client.get("/v1/jobs", params=params).json()["jobs"]]


def names_in_report(client, job):
    return [cluster["name"] for cluster in client.get(job["links"]["report"]).json()["clusters"]]


def test_jobs_are_found_by_name_and_by_all_of_several_tags(service, client, job):
    assert (job["name"], job["tags"]) == ("week 1.csv", [])
    name, red, big = (uuid.uuid4().hex for _ in range(3))
    first = service.run(**small_job(name=name, tags=[red]))["id"]
    second = service.run(**small_job(name=f"{name}2", tags=[big, red]))["id"]
    assert ids(client, name=name) == [first]
    assert ids(client, tag=red) == [second, first]
    assert ids(client, tag=[red, big]) == [second]
    assert ids(client, tag=red, status="failed") == []
    cursor = client.get("/v1/jobs", params={"tag": red, "limit": 1}).json()["next_cursor"]
    assert ids(client, tag=red, cursor=cursor) == [first]

    changed = client.patch(f"/v1/jobs/{second}", json={"name": name, "tags": []}).json()
    assert (changed["name"], changed["tags"]) == (name, [])
    assert (ids(client, name=name), ids(client, tag=red)) == ([second, first], [first])


def test_a_job_is_found_behind_many_others(service, client):
    wanted = service.run(**small_job(name=(name := uuid.uuid4().hex)))["id"]
    with service.redis() as redis:
        # Entries without a record are passed over like any other job.
        others = {f"other-{number}": 4e9 + number for number in range(1200)}
        redis.zadd("dm:jobs:all:default", others)
        found = ids(client, name=name)
        redis.zrem("dm:jobs:all:default", *others)
    assert found == [wanted]


def test_a_cluster_name_goes_wherever_the_cluster_does(service, client, job):
    links, automatic = job["links"], names_in_report(client, job)
    changed = client.patch(links["self"], json={"cluster_names": {"0": LOYAL}}).json()
    assert changed["cluster_names"] == {"0": LOYAL}
    expected = [LOYAL, automatic[1]]
    assert names_in_report(client, job) == expected

    workbook = client.get(links["table"], params={"format": "xlsx"}).content
    sheets = pl.read_excel(io.BytesIO(workbook), sheet_id=0)
    assert sheets["clusters"]["cluster_name"].to_list() == [LOYAL] * 3 + [automatic[1]] * 2
    assert sheets["profile"]["Name"].unique(maintain_order=True).to_list() == expected
    assert pl.read_csv(client.get(links["table"]).content)["cluster_name"][0] == f"'{LOYAL}"

    client.put("/v1/models/named", json={"job_id": job["id"]})
    assert client.get("/v1/models/named").json()["names"] == expected
    for path in (links["predict"], "/v1/models/named/predict"):
        assert list(client.post(path, content=CSV).json()["cluster_names"].values()) == expected
    for reference in (job["id"], "named"):
        later = service.run(content=CSV + b"9,8\n8,8\n", params={"match": reference})
        assert names_in_report(client, later)[0] == LOYAL

    client.patch(links["self"], json={"cluster_names": {"0": None}})
    assert names_in_report(client, job) == automatic


def test_clusters_that_are_renamed_at_the_same_time_all_keep_their_names(service, client):
    path = service.run(**small_job(k=8))["links"]["self"]
    names = {str(number): f"Name {number}" for number in range(8)}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: client.patch(path, json={"cluster_names": {n: names[n]}}), names))
    assert client.get(path).json()["cluster_names"] == names


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"cluster_names": {"2": "A"}}, "no cluster 2"),
        ({"cluster_names": {"0": "A", "1": "A"}}, "two clusters"),
        ({"cluster_names": {"0": " "}}, "at least 1 character"),
        ({"name": "a\nb"}, "name: must be one line"),
        ({"tag": ["a"]}, "Did you mean `tags`"),
        ([], "should be"),
    ],
)
def test_a_faulty_change_changes_nothing(client, job, change, said):
    reply = client.patch(job["links"]["self"], json=change)
    assert reply.status_code == 422
    assert said in reply.json()["detail"]
    assert client.get(job["links"]["self"]).json() == job


def test_an_unfinished_job_can_be_named_but_its_clusters_cannot(service, client):
    path = submit(service, long_job())
    assert client.patch(path, json={"name": "slow"}).json()["name"] == "slow"
    assert client.patch(path, json={"cluster_names": {"0": "A"}}).status_code == 409
    client.delete(path)
