"""What a job that succeeded leaves behind. It is written once and never changes."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray
from pydantic import TypeAdapter

from driftmeans.errors import NoResult, NotFound
from driftmeans.limits import MIB
from driftmeans.pipeline import Outcome
from driftmeans.streaming.labelling import Labelled
from driftmeans.streaming.rereading import HowRead
from driftmeans.tables.packing import StoredTable, open_table, pack
from driftmeans.tables.table import Table
from driftmeans.worker.store.blobs import Blobs, Parts, StoredPart
from driftmeans.worker.store.connection import Connection
from driftmeans.worker.store.jobs import no_such_job
from driftmeans.worker.store.records import check_version

Document = Literal["report", "centroids", "picture", "how_read"]

_LABEL = np.dtype("<i4")
_DISTANCE = np.dtype("<f8")
_GIVEN_NAMES = TypeAdapter(dict[int, str])
_AUTOMATIC_NAMES = TypeAdapter(dict[int, str | None])
_BATCH_ROWS = 2**17
_BATCH_ID_BYTES = 4 * MIB

_WHY_NO_RESULT = {
    "queued": "The job is still queued. Wait for it with GET /v1/jobs/{id}?wait=30.",
    "running": "The job is still running. Wait for it with GET /v1/jobs/{id}?wait=30.",
    "succeeded": "A newer version of driftmeans stored the result. Upgrade to read it.",
    "failed": "The job failed, and its `error` says why.",
    "canceled": "The job was canceled. Submit it again.",
}


@dataclass(frozen=True)
class Finished:
    outcome: Outcome
    rows: Table | Labelled  # The job's table, or the results of a job that went through passes.
    how_read: HowRead | None = None  # Only of a source.

    @property
    def row_bytes(self) -> int:
        """Of the labels and the distances."""
        return self.outcome.result.rows * (_LABEL.itemsize + _DISTANCE.itemsize)


def output_parts(finished: Finished) -> Parts:
    outcome, rows, how_read = finished.outcome, finished.rows, finished.how_read
    id_column = outcome.options.id_column
    if isinstance(rows, Table):
        labels, distances = iter([outcome.labels]), iter([outcome.distances])
        ids = pack(rows.only([id_column])) if id_column else iter(())
    else:
        labels, distances = rows.labels(), rows.distances()
        ids = rows.packed_ids(id_column) if id_column else iter(())
    names = {profile.cluster: profile.name for profile in outcome.report.clusters}
    return {
        "report": [outcome.report.model_dump_json().encode()],
        "centroids": [outcome.centroids.model_dump_json().encode()],
        "picture": [outcome.picture.model_dump_json().encode()],
        "model": outcome.model.packed(),
        "labels": (np.ascontiguousarray(piece, _LABEL).data for piece in labels),
        "distances": (np.ascontiguousarray(piece, _DISTANCE).data for piece in distances),
        # Copies, so that a download need not read the whole report or the whole table.
        "names": [_AUTOMATIC_NAMES.dump_json(names)],
        "ids": ids,
        **({"how_read": [how_read.model_dump_json().encode()]} if how_read else {}),
    }


def no_result(status: str) -> NoResult:
    return NoResult(_WHY_NO_RESULT[status])


class Outputs:
    def __init__(self, connection: Connection, blobs: Blobs) -> None:
        self._connection = connection
        self._blobs = blobs

    def find(self, owner: str, job_id: str) -> tuple[str, dict[int, str]]:
        """A job's output and its `cluster_names`, without the cost of reading its whole record."""
        fields: list[Any] = self._connection.redis.hmget(
            f"dm:job:{job_id}", "owner", "status", "output", "version", "cluster_names"
        )
        its_owner, status, output, version, names = ((field or b"").decode() for field in fields)
        if its_owner != owner:
            raise no_such_job()
        check_version(int(version), "job")
        if not output:
            raise no_result(status)
        return output, _GIVEN_NAMES.validate_json(names) if names else {}

    def automatic_names(self, output: str) -> dict[int, str | None]:
        """The name that the job gave each cluster, by its number. Format 1 gave none."""
        try:
            return _AUTOMATIC_NAMES.validate_json(self._blobs.read(output, "names"))
        except NotFound:
            return dict.fromkeys(orjson.loads(self.document(output, "centroids"))["clusters"])

    def document(self, output: str, name: Document) -> bytes:
        return self._blobs.read(output, name)

    def document_part(self, output: str, name: Document) -> StoredPart:
        return self._blobs.part(output, name)

    def rows(self, output: str, rows: range) -> "StoredRows":
        return StoredRows(self._blobs, output, rows)

    def batches(self, output: str, rows: range, *, with_ids: bool) -> list["StoredRows"]:
        """The rows in batches of a few megabytes. There is one even if there are no rows."""
        step, ids = _BATCH_ROWS, None
        if with_ids:
            part = self._blobs.part(output, "ids")
            ids = open_table(part.read)
            step = max(1, min(step, _BATCH_ID_BYTES * ids.summary.rows // part.size))
        starts = range(0, max(len(rows), 1), step)
        return [StoredRows(self._blobs, output, rows[at : at + step], ids) for at in starts]


@dataclass(frozen=True)
class StoredRows:
    """The results of consecutive rows. Each property is a read from the store."""

    _blobs: Blobs
    _output: str
    _rows: range
    _ids: StoredTable | None = None

    @property
    def labels(self) -> NDArray[np.int32]:
        return self._values("labels", _LABEL)

    @property
    def distances(self) -> NDArray[np.float64]:
        return self._values("distances", _DISTANCE)

    @property
    def ids(self) -> pl.Series | None:
        if self._ids is None:
            return None
        # With no rows, the first one shows the column's name and type.
        batches = self._ids.batches(self._rows or range(1))
        return pl.concat(batch.cells(batch.names[0]) for batch in batches).head(len(self._rows))

    def _values(self, part: str, dtype: np.dtype[Any]) -> NDArray[Any]:
        start, stop = self._rows.start * dtype.itemsize, self._rows.stop * dtype.itemsize
        return np.frombuffer(self._blobs.read_range(self._output, part, start, stop), dtype)
