"""One job: waiting for it, and fetching its results."""

import io
import math
import os
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import httpx
import numpy as np
import orjson
from numpy.typing import NDArray

from driftmeans.client.models import Predictor, SavedModel
from driftmeans.client.progress import progress_bar
from driftmeans.client.session import Json, Session, exception_for
from driftmeans.errors import NoResult, ProblemDocument

# How long the service may hold each request for the job's state.
_POLL_SECONDS, _POLL_SECONDS_WITH_BAR = 20, 0.25


class Job(Predictor):
    """A job, as it stood when it was last read. Each result is fetched on first use."""

    def __init__(self, session: Session, document: Json, *, progress: bool) -> None:
        self._session, self._shows_progress = session, progress
        self.id: str = document["id"]
        self.document = document

    def __repr__(self) -> str:
        found = f", k={result['k']}" if (result := self.document["result"]) else ""
        return f"Job(id={self.id!r}, status={self.status!r}{found})"

    @property
    def _path(self) -> str:
        return f"v1/jobs/{self.id}"

    @property
    def status(self) -> str:
        return str(self.document["status"])

    @property
    def name(self) -> str | None:
        name: str | None = self.document["name"]
        return name

    @property
    def tags(self) -> list[str]:
        return list(self.document["tags"])

    @property
    def done(self) -> bool:
        return bool(self.document["done"])

    @property
    def options(self) -> Json:
        """Every option, as the service resolved it."""
        return dict(self.document["options"])

    @property
    def warnings(self) -> list[Json]:
        return list(self.document["warnings"])

    def refresh(self, *, wait: float = 0) -> Self:
        """Read the job's state again, once it is done or `wait` seconds have passed."""
        self.document = self._session.json("GET", self._path, params={"wait": wait})
        return self

    def wait(self, timeout: float | None = None) -> Self:
        """Wait until the job has succeeded, and raise its error if it ends in another way.

        After `timeout` seconds this raises TimeoutError, and the job goes on.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        longest = _POLL_SECONDS_WITH_BAR if self._shows_progress else _POLL_SECONDS
        with progress_bar(shown=self._shows_progress and not self.done) as show:
            while not self.done:
                self.refresh(wait=max(0, min(longest, deadline - time.monotonic())))
                show(self.document["progress"])
                if not self.done and time.monotonic() >= deadline:
                    raise TimeoutError(f"Job {self.id} is still {self.status} after {timeout} s.")
        if error := self.document["error"]:
            raise exception_for(ProblemDocument.model_validate(error))
        if self.status != "succeeded":
            raise NoResult(f"Job {self.id} was {self.status}.")
        return self

    @property
    def result(self) -> Json:
        """k, the features, the clusters' sizes and the metrics."""
        return dict(self.wait().document["result"])

    @cached_property
    def labels(self) -> NDArray[np.int32]:
        """Each row's cluster, in the data's order. A row that has none has -1."""
        labels: NDArray[np.int32] = np.load(io.BytesIO(self._fetch("labels", format="npy")))
        return labels

    @property
    def distances(self) -> NDArray[np.float64]:
        """From each row to its centroid, in the scaled space. A row without a label has NaN."""
        return np.array(self._rows["distances"], np.float64)

    @property
    def ids(self) -> list[Any] | None:
        """The values of the id column, if there is one."""
        ids: list[Any] | None = self._rows["ids"]
        return ids

    @cached_property
    def centroids(self) -> NDArray[np.float64]:
        """In the data's units: a row for each of `clusters`, a column for each of `features`."""
        return np.array(self._centroids["centroids"], np.float64)

    @property
    def clusters(self) -> list[int]:
        """The clusters' numbers. They count from 0, unless `match` has retired some."""
        return list(self._centroids["clusters"])

    @property
    def features(self) -> list[str]:
        return list(self._centroids["features"])

    @cached_property
    def report(self) -> Json:
        return dict(orjson.loads(self._fetch("report")))

    def download_labels(self, path: str | os.PathLike[str]) -> Path:
        """Save each row's id, cluster and distance as a .parquet or .csv file, piece by piece."""
        format = Path(path).suffix.removeprefix(".").lower()
        return self._session.download(f"{self.wait()._path}/labels", path, format=format)

    def download_table(self, path: str | os.PathLike[str]) -> Path:
        """Save the data with each row's cluster added, as a .csv, .xlsx or .parquet file."""
        format = Path(path).suffix.removeprefix(".").lower()
        return self._session.download(f"{self.wait()._path}/table", path, format=format)

    def download_report(self, path: str | os.PathLike[str]) -> Path:
        """Save the report as one HTML page."""
        return self._session.download(f"{self.wait()._path}/report", path, format="html")

    def save(self, name: str) -> SavedModel:
        """Keep the job's model under a name, as that name's latest revision."""
        return SavedModel(self._session, name).load({"job_id": self.wait().id})

    @property
    def cluster_names(self) -> dict[int, str]:
        """Each cluster's name by its number: the one that you gave it, or else the service's."""
        return {cluster["cluster"]: cluster["name"] for cluster in self.report["clusters"]}

    def update(
        self,
        *,
        name: str | None = None,
        tags: Sequence[str] | None = None,
        cluster_names: Mapping[int, str | None] | None = None,
    ) -> Self:
        """Change what is given. A cluster name of None brings back the service's own."""
        changes: Json = {"name": name, "tags": tags}
        if cluster_names is not None:
            self.wait()
            changes["cluster_names"] = {str(number): text for number, text in cluster_names.items()}
        given = {field: value for field, value in changes.items() if value is not None}
        self.document = self._session.json("PATCH", self._path, json=given)
        self.__dict__.pop("report", None)
        return self

    def share(self, *, expires_in: float | None = None) -> str:
        """A link to the job's page that needs no key. It lasts `expires_in` seconds, or a week."""
        body = {} if expires_in is None else {"expires_in": expires_in}
        return str(self._session.json("POST", f"{self.wait()._path}/share", json=body)["url"])

    def unshare(self) -> None:
        """Revoke the job's share links."""
        self._session.send("DELETE", f"{self._path}/share")

    def cancel(self) -> Self:
        self.document = self._session.json("POST", f"{self._path}/cancel")
        return self

    def delete(self) -> None:
        """Stop the job, and erase it with its data and results."""
        self._session.send("DELETE", self._path)

    @cached_property
    def _rows(self) -> Json:
        return dict(orjson.loads(self._fetch("labels")))

    @cached_property
    def _centroids(self) -> Json:
        return dict(orjson.loads(self._fetch("centroids")))

    def _send_rows(self, body: Json) -> httpx.Response:
        return self._session.send("POST", f"{self.wait()._path}/predict", **body)

    def _fetch(self, result: str, **params: str) -> bytes:
        return self._session.send("GET", f"{self.wait()._path}/{result}", params=params).content
