"""Labelling new rows, with a job's model or a saved one."""

import warnings
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import quote

import numpy as np
import orjson
from numpy.typing import NDArray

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

    @classmethod
    def of(cls, document: Json) -> Self:
        return cls(
            labels=labels_of(document["labels"]),
            distances=np.array(document["distances"], np.float64),
            outliers=np.array(document["outliers"], np.bool_),
            ids=document["ids"],
            warnings=document.get("warnings", []),
        )


def labels_of(values: list[Any]) -> NDArray[np.int32]:
    return np.nan_to_num(np.array(values, np.float64), nan=-1).astype(np.int32)


class Predictor:
    """What a job and a saved model can both do."""

    _session: Session

    @property
    def _path(self) -> str:
        raise NotImplementedError

    def predict(self, rows: Any, **options: Any) -> NDArray[np.int32]:
        """Each row's cluster, or -1 for a row that has no values. Columns are matched by name."""
        predictions = self.predict_details(rows, **options)
        for warning in predictions.warnings:
            warnings.warn(warning["message"], PredictionWarning, stacklevel=2)
        return predictions.labels

    def predict_details(self, rows: Any, **options: Any) -> Predictions:
        """Like `predict`, with each row's distance, whether it is an outlier, and any warnings."""
        with request_body(rows, options) as body:
            reply = self._session.send("POST", f"{self._path}/predict", **body)
        return Predictions.of(orjson.loads(reply.content))


@dataclass(frozen=True)
class SavedModel(Predictor):
    """A model that the service keeps under a name until it is deleted."""

    _session: Session = field(repr=False)
    name: str

    @property
    def _path(self) -> str:
        return f"v1/models/{quote(self.name, safe='')}"

    def export(self) -> Json:
        """The model as a document that `load` takes, on this service or another."""
        return self._session.json("GET", self._path)

    def load(self, document: Json) -> Self:
        """Put an exported model under this name."""
        self._session.send("PUT", self._path, json=document)
        return self

    def delete(self) -> None:
        self._session.send("DELETE", self._path)
