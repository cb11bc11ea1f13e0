"""A client that a generator makes from /openapi.json can do a user's work."""

import json
import subprocess
from pathlib import Path

from tests.programs import program

USE = """
import io, sys
from generated import Client, models
from generated.api.datasets import create_dataset, list_datasets
from generated.api.jobs import list_jobs, rename_job, submit_job
from generated.api.models import export_model, put_model
from generated.api.predictions import predict_with_model
from generated.api.results import get_centroids, get_labels, get_report
from generated.types import File

client = Client(sys.argv[1], raise_on_unexpected_status=True)
csv = lambda: File(io.BytesIO(b"a,b\\n0,1\\n0,2\\n9,9\\n"), "rows.csv")
form = models.SubmitJobFilesBody(file=csv())
job = submit_job.sync(client=client, body=form, k=2, wait=60, features=["b", "a"])
assert (job.name, job.result.sizes, job.options.k) == ("rows.csv", [2, 1], 2), job
assert submit_job.sync(client=client, body=csv(), k=2, dry_run=True).rows == 3
request = models.JobRequest(data=[[0.0], [1.0], [9.0]], k=2)
assert submit_job.sync(client=client, body=request, wait=60).result.sizes == [2, 1]
assert submit_job.sync(client=client, body=csv(), k=5).status == 422

assert get_labels.sync(job.id, client=client).labels == [0, 0, 1]
assert get_centroids.sync(job.id, client=client).centroids == [[1.5, 0], [9, 9]]
assert len(get_report.sync(job.id, client=client).clusters) == 2
rename_job.sync(job.id, client=client, body=models.JobChanges(tags=["generated"]))
assert list_jobs.sync(client=client, tag=["generated"]).jobs[0].id == job.id
dataset = create_dataset.sync(client=client, body=csv())
assert list_datasets.sync(client=client).datasets[0].id == dataset.id

put_model.sync("generated", client=client, body=models.ModelOfJob(job.id))
exported = export_model.sync("generated", client=client)
assert put_model.sync("generated", client=client, body=exported).revision == 2
found = predict_with_model.sync("generated", client=client, body=csv(), top=2)
assert found.nearest == [[0, 1], [0, 1], [1, 0]], found
"""


def test_a_generated_client_runs_jobs_and_predicts(service, client, tmp_path):
    generator = Path(program("openapi-python-client")).resolve()
    (tmp_path / "openapi.json").write_bytes(client.get("/openapi.json").content)
    (tmp_path / "config.json").write_text(json.dumps({"post_hooks": []}))
    options = "--path openapi.json --config config.json --meta none --output-path generated"
    for command in (
        [generator, "generate", *options.split(), "--fail-on-warning"],
        # The generator's own Python has the libraries that its clients need.
        [generator.with_name("python"), "-c", USE, service.url],
    ):
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert ran.returncode == 0, ran.stdout + ran.stderr
