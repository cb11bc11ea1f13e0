"""Cluster tonight's export with last night's clusters, and replace the model if they held.

python examples/nightly.py examples/customers.csv clustered.csv [--accept]

If a cluster is new, gone or far from where it was, nothing is written or replaced, and the exit
status is 1. Read the report, and run it again with --accept to take the new clusters.
"""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

import httpx

MODEL = "customers"


def checked(reply: httpx.Response) -> httpx.Response:
    if reply.is_error:
        sys.exit(reply.json()["detail"])
    return reply


def surprises(report: dict[str, Any]) -> list[str]:
    """The changes since the last model that a person should see before they are published."""
    if not (drift := report["drift"]):
        return []
    spreads = {cluster["cluster"]: cluster["mean_distance"] for cluster in report["clusters"]}
    far = [c["cluster"] for c in drift["clusters"] if c["shift"] > spreads[c["cluster"]] + 1e-9]
    changes = {"is gone": drift["gone"], "is new": drift["new"], "has moved far": far}
    return [f"Cluster {n} {change}." for change, numbers in changes.items() for n in numbers]


def main(source: Path, target: Path, *, accept: bool) -> None:
    url, key = os.getenv("DRIFTMEANS_URL", "http://localhost:8000"), os.getenv("DRIFTMEANS_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    with httpx.Client(base_url=url, headers=headers, timeout=90) as api:
        known = [model["name"] for model in checked(api.get("/v1/models")).json()["models"]]
        # `match` brings the model's k, columns and encoding with it.
        options = {"match": MODEL} if MODEL in known else {"k": "4"}
        with source.open("rb") as file:
            job = checked(api.post("/v1/jobs", files={"file": file}, data=options)).json()
        while not job["done"]:
            job = checked(api.get(job["links"]["self"], params={"wait": 60})).json()
        if job["status"] != "succeeded":
            sys.exit(job["error"]["detail"] if job["error"] else "The job was canceled.")

        report = checked(api.get(job["links"]["report"])).json()
        for cluster in report["clusters"]:
            print(f"{cluster['cluster']}: {cluster['size']} rows, {cluster['description']}")
        for drift in report["drift"]["clusters"] if report["drift"] else []:
            print(f"{drift['cluster']}: moved {drift['shift']:.2f}, {drift['share_change']:+.1%}")
        if (found := surprises(report)) and not accept:
            sys.exit(f"{' '.join(found)} The model was kept. See {url}{job['links']['page']}")

        target.write_bytes(checked(api.get(job["links"]["table"])).content)
        checked(api.put(f"/v1/models/{MODEL}", json={"job_id": job["id"]}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--accept", action="store_true", help="publish whatever has changed")
    main(**vars(parser.parse_args()))
