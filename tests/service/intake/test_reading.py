import gzip
import json
import zlib

import pytest

from benchmarks.traffic import blobs

CSV = b"a,b\n0,1\n0,2\n9,9\n"
REQUEST = json.dumps({"data": [[0, 1], [0, 2], [9, 9]], "k": 2}).encode()
FORM = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n' + CSV
AS_FORM = {"content-type": "multipart/form-data; boundary=x"}
AS_CURL_SENDS = {"content-type": "application/x-www-form-urlencoded"}


@pytest.mark.parametrize(
    "request_",
    [
        {"content": CSV, "params": {"k": 2}, "headers": AS_CURL_SENDS},
        {"content": iter([CSV[:5], CSV[5:]]), "params": {"k": 2}},
        {"files": {"file": CSV}, "data": {"k": 2}},
        {"files": {"upload": CSV}, "params": {"k": 2}},
        {"files": {"file": (None, CSV), "k": (None, "2")}},
        {"content": REQUEST, "headers": AS_CURL_SENDS},
        {"content": gzip.compress(REQUEST)},
        {"content": gzip.compress(REQUEST), "headers": {"content-encoding": "gzip"}},
        {"content": zlib.compress(REQUEST), "headers": {"content-encoding": "deflate"}},
        {
            "content": gzip.compress(FORM[:70]) + gzip.compress(FORM[70:] + b"\r\n--x--\r\n"),
            "params": {"k": 2},
            "headers": AS_FORM | {"content-encoding": "GZIP"},
        },
        {"json": [[0, 1], [0, 2], [9, 9]], "params": {"k": 2}},
    ],
)
def test_the_body_tells_what_it_is(service, request_):
    assert service.run(**request_)["result"]["sizes"] == [2, 1]


def test_a_large_body_reads_the_same_raw_or_in_a_form(service):
    rows = "\n".join(f"{a},{b}" for a, b in blobs(300_000, 2, 3).tolist()).encode()
    raw = service.run(content=rows, params={"k": 3, "effort": "fast"})["result"]
    form = service.run(files={"file": rows}, data={"k": 3, "effort": "fast"})["result"]
    assert raw["rows"] == 300_000
    assert raw["metrics"] == form["metrics"]


@pytest.mark.parametrize(
    ("request_", "said"),
    [
        ({"content": CSV.replace(b"\n", b""), "headers": AS_CURL_SENDS}, "--data-binary"),
        ({"content": b"customers.csv", "headers": AS_CURL_SENDS}, "@"),
        ({"data": {"data": "1,2", "seed": "1"}}, "multipart"),
        ({"files": {"file": (None, "customers.csv")}}, "@"),
        ({"files": {"seed": (None, "2")}}, "no data"),
        ({"content": b""}, "no data"),
        ({"content": b'{"data": [[1], [2]], "seed": 1, "seed": 2}'}, "`seed` is given twice"),
        ({"files": [("file", CSV), ("file", CSV)]}, "one file"),
        ({"content": CSV, "headers": {"content-type": "multipart/form-data"}}, "boundary"),
        ({"content": CSV, "headers": {"content-encoding": "br"}}, "Use gzip, deflate"),
        ({"content": CSV, "headers": {"content-encoding": "deflate"}}, "not in the zlib format"),
        ({"content": zlib.compress(CSV)[:-6], "headers": {"content-encoding": "deflate"}}, "short"),
    ],
)
def test_a_mistake_is_named(client, request_, said):
    reply = client.post("/v1/jobs?k=2", **request_)
    assert reply.is_client_error
    assert reply.headers["content-type"] == "application/problem+json"
    assert said in reply.json()["detail"]


def test_a_form_that_is_cut_short_makes_no_job(client):
    assert client.post("/v1/jobs?k=2", content=FORM, headers=AS_FORM).status_code == 400


def test_a_deflated_body_of_many_pieces_is_whole(client):
    content = zlib.compress(b"a,b\n" + b"1.5,2.5\n" * 1_500_000)
    reply = client.post("/v1/datasets", content=content, headers={"content-encoding": "deflate"})
    assert reply.json()["rows"] == 1_500_000


@pytest.mark.parametrize("in_form", [False, True])
def test_a_declared_charset_is_used_unless_an_option_names_another(client, in_form):
    content, kind = "доход,b\n1,2\n".encode("cp1251"), 'text/csv; charset="windows-1251"'
    request = {"content": content, "headers": {"content-type": kind}}
    request = {"files": {"file": ("a.csv", content, kind)}} if in_form else request

    def first_name(**params):
        return client.post("/v1/datasets", params=params, **request).json()["columns"][0]["name"]

    assert first_name() == "доход"
    assert first_name(encoding="cp1252") == "äîõîä"


def test_a_form_carries_an_array_of_megabytes(client):
    form = {"k": 2, "dry_run": True, "weights": json.dumps([1 / 3] * 300_000)}
    reply = client.post("/v1/jobs", files={"file": b"1,2\n3,5\n" * 150_000}, data=form)
    assert reply.json()["rows"] == 300_000
