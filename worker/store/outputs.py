"""What a job that succeeded leaves behind. It is written once and never changes."""

from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.errors import NoResult
from driftmeans.pipeline import Outcome
from driftmeans.tables.packing import pack, unpack
from driftmeans.tables.table import Table
from driftmeans.worker.store.blobs import Blobs, Parts, StoredPart
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.jobs import no_such_job
from driftmeans.worker.store.records import check_version

Document = Literal["report", "centroids", "picture", "model"]

_LABEL = np.dtype("<i4")
_DISTANCE = np.dtype("<f8")

_WHY_NO_RESULT = {
    "queued": "The job is still queued. Ask for it with ?wait=30 to be told when it is done.",
    "running": "The job is still running. Ask for it with ?wait=30 to be told when it is done.",
    "succeeded": "A newer version of driftmeans stored the result. Upgrade to read it.",
    "failed": "The job failed, and its `error` says why.",
    "canceled": "The job was canceled. Submit it again.",
}


def output_parts(outcome: Outcome, table: Table) -> Parts:
    id_column = outcome.options.id_column
    return {
        "report": [outcome.report.model_dump_json().encode()],
        "centroids": [outcome.centroids.model_dump_json().encode()],
        "picture": [outcome.picture.model_dump_json().encode()],
        "model": [outcome.model.model_dump_json().encode()],
        "labels": [np.ascontiguousarray(outcome.labels, _LABEL).data],
        "distances": [np.ascontiguousarray(outcome.distances, _DISTANCE).data],
        # A copy, so that labels can be served without loading the whole table.
        "ids": pack(table.only([id_column])) if id_column else [],
    }


def no_result(status: str) -> NoResult:
    return NoResult(_WHY_NO_RESULT[status])


class Outputs:
    def __init__(self, connection: Connection, blobs: Blobs) -> None:
        self._connection = connection
        self._blobs = blobs

    def find(self, owner: str, job_id: str) -> str:
        """The id of a job's output, without the cost of reading its whole record."""
        fields: list[Any] = self._connection.redis.hmget(
            f"dm:job:{job_id}", "owner", "status", "output", "version"
        )
        its_owner, status, output, version = (field.decode() if field else "" for field in fields)
        if its_owner != owner:
            raise no_such_job()
        check_version(int(version), "job")
        if not output:
            raise no_result(status)
        return output

    def document(self, output: str, name: Document) -> bytes:
        return self._blobs.read(output, name)

    def labels(self, output: str, rows: range) -> NDArray[np.int32]:
        return self._values(output, "labels", _LABEL, rows)

    def distances(self, output: str, rows: range) -> NDArray[np.float64]:
        return self._values(output, "distances", _DISTANCE, rows)

    def ids_part(self, output: str) -> StoredPart:
        """A packed table of the id column alone. It is empty if the job has none."""
        return self._blobs.part(output, "ids")

    def ids(self, output: str, rows: range) -> pl.Series:
        table = unpack(self._blobs.chunks(output, "ids"))
        return table.cells(table.names[0]).slice(rows.start, len(rows))

    def _values(self, output: str, part: str, dtype: np.dtype[Any], rows: range) -> NDArray[Any]:
        start, stop = rows.start * dtype.itemsize, rows.stop * dtype.itemsize
        return np.frombuffer(self._blobs.read_range(output, part, start, stop), dtype)
