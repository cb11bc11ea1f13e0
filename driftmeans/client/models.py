"""Labelling new rows, with a job's model or a saved one."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import quote

import httpx
import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

from driftmeans.client.session import Json, Session
from driftmeans.client.uploads import request_body


class PredictionWarning(UserWarning):
    """The rows were labelled, but they differ from the training data in a way that counts."""


@dataclass(frozen=True)
class Predictions:
    """One entry for each row. A row that has no label has the label -1 and the distance NaN."""

    labels: NDArray[np.int32]
    distances: NDArray[np.float64]
    outliers: NDArray[np.bool_]
    ids: list[Any] | None
    warnings: list[Json]
    cluster_names: dict[int, str]
    # With `top=N`, each row's N nearest clusters and their distances. Otherwise None.
    nearest: NDArray[np.int32] | None
    nearest_distances: NDArray[np.float64] | None

    @classmethod
    def of(cls, document: Json) -> Self:
        nearest = document.get("nearest")
        return cls(
            labels=labels_of(document["labels"]),
            distances=np.array(document["distances"], np.float64),
            outliers=np.array(document["outliers"], np.bool_),
            ids=document["ids"],
            warnings=document["warnings"],
            cluster_names=by_number(document["cluster_names"]),
            nearest=labels_of(_per_row(nearest)) if nearest else None,
            nearest_distances=_per_row(document["nearest_distances"]) if nearest else None,
        )


def by_number(names: dict[str, str] | None) -> dict[int, str]:
    return {int(number): name for number, name in (names or {}).items()}


def _per_row(rows: list[Any]) -> NDArray[np.float64]:
    """A list of lists as a matrix, in which a row that has no label is all NaN."""
    width = max(len(row or ()) for row in rows)
    return np.array([row or [None] * width for row in rows], np.float64)


def labels_of(values: ArrayLike) -> NDArray[np.int32]:
    return np.nan_to_num(np.array(values, np.float64), nan=-1).astype(np.int32)


class Predictor(ABC):
    """What a job and a saved model can both do."""

    @abstractmethod
    def _send_rows(self, body: Json) -> httpx.Response:
        """Send a request's body to the predict route."""

    def predict(self, rows: Any, **options: Any) -> NDArray[np.int32]:
        """Each row's cluster, or -1 for a row that has no values. Columns are matched by name."""
        predictions = self.predict_details(rows, **options)
        for warning in predictions.warnings:
            warnings.warn(warning["message"], PredictionWarning, stacklevel=2)
        return predictions.labels

    def predict_details(self, rows: Any, **options: Any) -> Predictions:
        """Like `predict`, with distances, outlier flags, names and warnings. It takes `top`."""
        with request_body(rows, options) as body:
            reply = self._send_rows(body)
        return Predictions.of(orjson.loads(reply.content))


@dataclass(frozen=True)
class SavedModel(Predictor):
    """A model that the service keeps under a name until it is deleted.

    With no `revision` it always stands for the latest one.
    """

    _session: Session = field(repr=False)
    name: str
    revision: int | None = None

    def revisions(self) -> list[Json]:
        """Each revision's number, job and time, oldest first."""
        return list(self._session.json("GET", f"{self._path}/revisions")["revisions"])

    def roll_back(self, revision: int) -> Self:
        """Make an earlier revision the latest again."""
        return self.load({"revision": revision})

    def export(self) -> Json:
        """The model as a document that `load` takes, on this service or another."""
        return self._session.json("GET", self._path, params=self._params)

    def load(self, document: Json) -> Self:
        """Put an exported model under this name, as its latest revision."""
        self._session.send("PUT", self._path, json=document)
        return replace(self, revision=None)

    def sql(self, table: str, *, dialect: str = "duckdb", schema: str | None = None) -> str:
        """One query that returns the table's rows with `cluster` added."""
        asked = {"format": "sql", "dialect": dialect, "table": table}
        asked |= {} if schema is None else {"schema": schema}
        return self._session.send("GET", self._path, params=asked | self._params).text

    def delete(self) -> None:
        """Erase the model, or only this revision if it has one."""
        self._session.send("DELETE", self._path, params=self._params)

    @property
    def _path(self) -> str:
        return f"v1/models/{quote(self.name, safe='')}"

    @property
    def _params(self) -> Json:
        return {} if self.revision is None else {"revision": self.revision}

    def _send_rows(self, body: Json) -> httpx.Response:
        return self._session.send("POST", f"{self._path}/predict", params=self._params, **body)
