"""Check that files as people save them, and jobs that other tools get wrong, come out right.

python -m benchmarks.inputs FOLDER [--only WORD] [--url URL]

FOLDER holds inputs.jsonl, cases.jsonl and files/expected.json. Each upload is also sent again with
the options that its job echoed, and to the job's predict, and must get the same labels.
"""

import argparse
import base64
import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.cases import print_header, print_row
from benchmarks.harness import Service

Json = dict[str, Any]
Faults = Iterator[str]
Check = tuple[str, str, Callable[[httpx.Client], Faults]]


class Refused(Exception):
    """A 422 or a failed job. The message is its detail."""


class Job:
    def __init__(self, client: httpx.Client, **request: Any) -> None:
        reply = client.post("/v1/jobs", headers={"Prefer": "wait=120"}, **request)
        if reply.status_code == 422:
            raise Refused(reply.json()["detail"])
        self.client, self.document = client, reply.raise_for_status().json()
        if self.document["status"] != "succeeded":
            raise Refused(self.document["error"]["detail"])
        self.result = self.document["result"]
        self.labels = self.get("labels").json()["labels"]
        centroids = self.get("centroids").json()
        self.features, self.centroids = centroids["features"], centroids["centroids"]

    def get(self, link: str) -> httpx.Response:
        return self.client.get(self.document["links"][link]).raise_for_status()


def upload(client: httpx.Client, content: bytes, options: Json) -> Job:
    fields = {
        name: json.dumps(value) if isinstance(value, dict) else value
        for name, value in options.items()
        if value is not None
    }
    return Job(client, files={"file": content}, data=fields)


def close(found: Any, expected: Any) -> bool:
    if found is None or expected is None:
        return found is expected
    return bool(np.allclose(found, expected, rtol=1e-6, atol=1e-9))


def column_faults(job: Job, expect: Json) -> Faults:
    for part in expect.get("features", []):
        if not any(part in name for name in job.features):
            yield f"no feature has {part!r} in its name"
    for column in expect.get("not_features", []) + expect.get("never_features", []):
        if any(name == column or name.startswith(f"{column}=") for name in job.features):
            yield f"{column!r} steers"
    for mean in expect.get("means", []):
        if not any(close(value, mean) for value in job.centroids[0]):
            yield f"no mean is {mean}"
    means = dict(zip(job.features, job.centroids[0], strict=True))
    for name, mean in expect.get("feature_means", {}).items():
        if not close(means.get(name), mean):
            yield f"the mean of {name!r} is {means.get(name)}, not {mean}"


def row_faults(job: Job, expect: Json) -> Faults:
    if expect.get("rows", len(job.labels)) != len(job.labels):
        yield f"{len(job.labels)} rows, not {expect['rows']}"
    if expect.get("labels", job.labels) != job.labels:
        yield f"the labels are {job.labels}"
    if groups := expect.get("groups"):
        agreement = adjusted_rand_score(list(map(str, groups)), list(map(str, job.labels)))
        nulls_agree = [g is None for g in groups] == [label is None for label in job.labels]
        if agreement < expect.get("agreement", 1) or not nulls_agree:
            yield f"the groups agree to {agreement:.2f}"
    for text in expect.get("table_has", []):
        if text not in job.get("table").text:
            yield f"the table lacks {text!r}"


def result_faults(job: Job, expect: Json) -> Faults:
    found = job.result["metrics"] | {"centroids": job.centroids}
    for name in expect.keys() & {"inertia", "silhouette", "centroids"}:
        if not close(found[name], expect[name]):
            yield f"{name} is {found[name]}, not {expect[name]}"


def repeat_faults(job: Job, content: bytes) -> Faults:
    predicted = job.client.post(job.document["links"]["predict"], files={"file": content})
    if predicted.json().get("labels") != job.labels:
        yield f"predict gives other labels: {predicted.text[:150]}"
    again = upload(job.client, content, job.document["options"])
    if (again.labels, again.features, again.centroids) != (job.labels, job.features, job.centroids):
        yield "the echoed options give another result"


def check_upload(content: bytes, options: Json, expect: Json, client: httpx.Client) -> Faults:
    job = None
    try:
        job = upload(client, content, options)
        yield from column_faults(job, expect)
        yield from row_faults(job, expect)
        yield from repeat_faults(job, content)
    except Refused as refusal:
        if job or "or_refused" not in expect or not re.search(expect["or_refused"], str(refusal)):
            yield f"{'the echoed options are ' if job else ''}refused: {refusal}"


def check_request(request: Json, expect: Json, client: httpx.Client) -> Faults:
    try:
        job = Job(client, json=request)
    except Refused as refusal:
        if not expect.get("refused"):
            yield f"refused: {refusal}"
        return
    if expect.get("refused"):
        yield "it was not refused"
    for faults in (column_faults, row_faults, result_faults):
        yield from faults(job, expect)


def checks(folder: Path) -> Iterator[Check]:
    for entry in map(json.loads, (folder / "inputs.jsonl").read_bytes().splitlines()):
        content = entry["text"].encode() if "text" in entry else base64.b64decode(entry["base64"])
        check = partial(check_upload, content, entry["options"], entry["expect"])
        yield "inputs", entry["name"], check
    for name, expect in json.loads((folder / "files/expected.json").read_bytes()).items():
        content = (folder / "files" / name).read_bytes()
        yield "files", name, partial(check_upload, content, {"k": 1}, expect)
    for entry in map(json.loads, (folder / "cases.jsonl").read_bytes().splitlines()):
        yield "cases", entry["name"], partial(check_request, entry["request"], entry["expect"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="check only sets or names with this in them")
    parser.add_argument("--url", help="use a service that is running")
    arguments = parser.parse_args()
    outcomes: dict[str, list[bool]] = {}
    with ExitStack() as stack:
        if arguments.url:
            client = stack.enter_context(httpx.Client(base_url=arguments.url, timeout=150))
        else:
            data = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            client = stack.enter_context(Service(data)).client
        print_header("Wrong", "What came out", left=2)
        for group, name, check in checks(arguments.folder):
            if arguments.only in f"{group} {name}":
                if faults := list(check(client)):
                    print_row(name, "; ".join(faults)[:300])
                outcomes.setdefault(group, []).append(not faults)
    print_header("Set", "Right", "Of")
    for group, right in outcomes.items():
        print_row(group, sum(right), len(right))
    sys.exit(not all(map(all, outcomes.values())))


if __name__ == "__main__":
    main()
