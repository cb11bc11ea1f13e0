"""The way in: submit data, and find jobs, datasets and models again."""

import uuid
import weakref
from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import quote

from driftmeans.client.jobs import Job
from driftmeans.client.models import SavedModel
from driftmeans.client.progress import is_watched
from driftmeans.client.session import Json, Session
from driftmeans.client.uploads import Dataset, request_body

# A job that ends within this time comes back with the reply to its submission.
_FIRST_WAIT_SECONDS = 0.5


class Client:
    """A connection to a driftmeans service. Its errors are those of `driftmeans.errors`.

    A request that meets a full queue or no service is sent again up to `retries` times, over about
    twenty seconds by default. `timeout` bounds each silence of the service, not a whole job.
    `progress` shows a bar while a job runs; by default only in a terminal or a notebook.
    """

    def __init__(
        self,
        url: str = "http://localhost:8000",
        api_key: str | None = None,
        *,
        timeout: float = 600,
        retries: int = 9,
        progress: bool | None = None,
    ) -> None:
        self._session = Session(url, api_key=api_key, timeout=timeout, retries=retries)
        self._shows_progress = is_watched() if progress is None else progress
        # Jobs share the session, and may outlive the client that made them.
        self._close = weakref.finalize(self._session, self._session.http.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._close()

    def cluster(self, data: Any = None, **options: Any) -> Job:
        """Submit a job and wait until it has succeeded. Ctrl-C while waiting cancels it.

        `data` is an array, a data frame, a path, an open file, a list of rows or a Dataset. A
        `file://` or `s3://` URL, or a list of them, is a `source`, which the service reads itself.
        `options` are those of `POST /v1/jobs`, such as `k=8`.
        """
        options.setdefault("wait", _FIRST_WAIT_SECONDS)
        job = self.submit(data, **options)
        try:
            return job.wait()
        except KeyboardInterrupt:
            job.cancel()
            raise
        except Exception as error:
            error.add_note(f"The job's id is {job.id}.")
            raise

    def submit(
        self, data: Any = None, *, idempotency_key: str | None = None, **options: Any
    ) -> Job:
        """Like `cluster`, but returns as soon as the service has stored the job.

        Retries never make a second job. To extend that to a rerun of your program, pass a key.
        """
        if options.get("dry_run"):
            raise TypeError("A dry run makes no job. Call `dry_run` in place of this.")
        return self._job(self._create("v1/jobs", data, options, idempotency_key))

    def dry_run(self, data: Any = None, **options: Any) -> Json:
        """What a job would do with each column, its resolved options and its warnings."""
        with request_body(data, options | {"dry_run": True}) as body:
            return self._session.json("POST", "v1/jobs", **body)

    def job(self, job_id: str) -> Job:
        return self._job(self._session.json("GET", f"v1/jobs/{quote(job_id, safe='')}"))

    def jobs(self, **filters: Any) -> Iterator[Job]:
        """Your jobs, newest first. The filters are `status`, `name` and `tag`."""
        return map(self._job, self._pages("jobs", filters))

    def upload(
        self, data: Any = None, *, idempotency_key: str | None = None, **options: Any
    ) -> Dataset:
        """Store data once, to cluster it many times. `options` say how to read it."""
        return self._dataset(self._create("v1/datasets", data, options, idempotency_key))

    def datasets(self) -> Iterator[Dataset]:
        """Your datasets, newest first."""
        return map(self._dataset, self._pages("datasets", {}))

    def model(self, name: str, revision: int | None = None) -> SavedModel:
        """The model of this name. The service is not asked until the model is used."""
        return SavedModel(self._session, name, revision)

    def models(self) -> list[SavedModel]:
        return [self.model(entry["name"]) for entry in self._pages("models", {})]

    def _job(self, document: Json) -> Job:
        return Job(self._session, document, progress=self._shows_progress)

    def _dataset(self, document: Json) -> Dataset:
        return Dataset(self._session, document["id"], document["name"], document)

    def _create(self, path: str, data: Any, options: Json, key: str | None) -> Json:
        with request_body(data, options) as body:
            body["headers"]["Idempotency-Key"] = key or uuid.uuid4().hex
            return self._session.json("POST", path, **body)

    def _pages(self, kind: str, params: Json) -> Iterator[Json]:
        while True:
            page = self._session.json("GET", f"v1/{kind}", params=params)
            yield from page[kind]
            if not page.get("next_cursor"):
                return
            params = params | {"cursor": page["next_cursor"]}
