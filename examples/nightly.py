"""Cluster tonight's export with last night's cluster numbers, and replace the model.

python examples/nightly.py examples/customers.csv clustered.csv
"""

import os
import sys
from pathlib import Path

import httpx

MODEL = "customers"


def checked(reply: httpx.Response) -> httpx.Response:
    if reply.is_error:
        sys.exit(reply.json()["detail"])
    return reply


def main(source: Path, target: Path) -> None:
    url, key = os.getenv("DRIFTMEANS_URL", "http://localhost:8000"), os.getenv("DRIFTMEANS_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    with httpx.Client(base_url=url, headers=headers, timeout=90) as api:
        known = [model["name"] for model in checked(api.get("/v1/models")).json()["models"]]
        options = {"k": "4", "match": MODEL} if MODEL in known else {"k": "4"}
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

        target.write_bytes(checked(api.get(job["links"]["table"])).content)
        checked(api.put(f"/v1/models/{MODEL}", json={"job_id": job["id"]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
