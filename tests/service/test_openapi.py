import re
import subprocess
import sys
from pathlib import Path

import pytest
from openapi_spec_validator import validate

from benchmarks.harness import Service
from benchmarks.traffic import small_job
from driftmeans.options import Options


@pytest.fixture(scope="module")
def document(client):
    return client.get("/openapi.json").json()


def test_a_validator_accepts_the_document(document):
    validate(document)


def test_no_route_ignores_an_unknown_query_parameter(service, client, document):
    job = service.run(**small_job())["id"]
    for pattern, operations in document["paths"].items():
        path = re.sub(r"{\w+}", job, pattern)
        for method in operations if path.startswith("/v1") else ():
            reply = client.request(method, path, params={"bogus": 1})
            assert "`bogus` is not an option here" in reply.text, (method, pattern)


def test_every_option_is_a_described_parameter_and_field(document):
    parameters = {
        entry["name"]: entry for entry in document["paths"]["/v1/jobs"]["post"]["parameters"]
    }
    fields = document["components"]["schemas"]["JobRequest"]["properties"]
    for name in [*Options.model_fields, "wait", "dataset_id"]:
        assert parameters[name]["description"]
        assert fields[name]["description"]


def test_every_error_is_a_problem_document(document):
    for operations in document["paths"].values():
        for operation in operations.values():
            assert operation["description"]
            for status, reply in operation["responses"].items():
                assert status < "400" or list(reply["content"]) == ["application/problem+json"]


@pytest.mark.parametrize("kind", ["matrix", "table"])
def test_the_examples_run_as_they_stand(service, client, document, kind):
    def example(path):
        content = document["paths"][path]["post"]["requestBody"]["content"]
        return content["application/json"]["examples"][kind]["value"]

    job = service.run(json=example("/v1/jobs"))
    assert job["status"] == "succeeded"
    assert client.post("/v1/datasets", json=example("/v1/datasets")).is_success
    assert client.post(
        job["links"]["predict"], json=example("/v1/jobs/{job_id}/predict")
    ).is_success


@pytest.mark.parametrize(
    ("method", "path", "status"), [("GET", "/v2", 404), ("PUT", "/v1/jobs", 405)]
)
def test_a_wrong_route_is_a_problem_too(client, method, path, status):
    assert client.request(method, path).json()["status"] == status


def test_generated_requests_get_documented_replies(tmp_path):
    conforming = ("status_code", "content_type", "response_schema")
    checks = ",".join(["not_a_server_error", *(f"{name}_conformance" for name in conforming)])
    with Service(tmp_path) as service:
        job = service.run(**small_job())
        service.client.put("/v1/models/customers", json={"job_id": job["id"]})
        # A generated job may search for as long as it likes, so no request may wait for one.
        (tmp_path / "schemathesis.toml").write_text(
            f'[parameters]\njob_id = "{job["id"]}"\n"query.wait" = 0\n"header.prefer" = "wait=0"\n'
        )
        ran = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"),
                *("run", f"{service.url}/openapi.json", "--checks", checks, "--seed", "1"),
                *(
                    "--max-examples",
                    "15",
                    "--phases",
                    "examples,fuzzing",
                    "--request-timeout",
                    "30",
                ),
                *("--exclude-operation-id", "delete_job"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert ran.returncode == 0, ran.stdout


def test_a_wrong_method_lists_the_right_ones(client):
    assert client.post("/v1/models/any").headers["allow"] == "PUT, GET, DELETE"
