"""Each row's cluster, from a job or a prediction, as a stream of bytes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray

from driftmeans.tables.names import free_name
from driftmeans.tables.writers.formats import write_csv, write_npy, write_parquet

LabelFormat = Literal["json", "csv", "npy", "parquet"]


class LabelBatch(Protocol):
    """Consecutive rows. One with no label has the label -1 and the distance NaN."""

    @property
    def labels(self) -> NDArray[np.int32]: ...
    @property
    def distances(self) -> NDArray[np.float64]: ...
    @property
    def ids(self) -> pl.Series | None: ...


@dataclass(frozen=True, kw_only=True)
class LabelledRows:
    rows: int
    # At least one, even if it is empty. JSON goes through them once for each of its arrays.
    batches: Iterable[LabelBatch]
    # Which of `outliers`, `nearest` and `nearest_distances` the batches have as well.
    extras: Sequence[str] = ()
    cluster_names: Mapping[int, str] = field(default_factory=dict)
    # What JSON says after the arrays.
    trailer: Mapping[str, Any] = field(default_factory=dict)


def write_labels(labelled: LabelledRows, *, format: LabelFormat) -> Iterator[bytes]:
    if format == "npy":
        return write_npy(labelled.rows, (batch.labels for batch in labelled.batches))
    if format == "json":
        return _write_json(labelled)
    frames = (_frame(batch, labelled) for batch in labelled.batches)
    return write_csv(frames) if format == "csv" else write_parquet(frames)


def cluster_column(name: str, labels: NDArray[np.int32]) -> pl.Series:
    return pl.Series(name, labels).scatter(np.flatnonzero(labels < 0), None)


def distance_column(name: str, distances: NDArray[np.float64]) -> pl.Series:
    return pl.Series(name, distances, nan_to_null=True)


def name_column(name: str, clusters: pl.Series, cluster_names: Mapping[int, str]) -> pl.Series:
    return clusters.replace_strict(cluster_names, default=None, return_dtype=pl.String).alias(name)


def _frame(batch: Any, labelled: LabelledRows) -> pl.DataFrame:
    clusters = cluster_column("cluster", batch.labels)
    columns = [clusters, distance_column("distance", batch.distances)]
    if "outliers" in labelled.extras:
        columns.append(pl.Series("outlier", batch.outliers))
    if labelled.cluster_names:
        columns.append(name_column("cluster_name", clusters, labelled.cluster_names))
    if "nearest" in labelled.extras:
        pairs = zip(batch.nearest.T, batch.nearest_distances.T, strict=True)
        for rank, (labels, distances) in enumerate(pairs, 1):
            columns.append(cluster_column(f"nearest_{rank}", labels))
            columns.append(distance_column(f"nearest_{rank}_distance", distances))
    if (ids := batch.ids) is not None:
        columns.insert(0, ids.alias(free_name(ids.name, [cells.name for cells in columns])))
    return pl.DataFrame(columns)


def _write_json(labelled: LabelledRows) -> Iterator[bytes]:
    for place, name in enumerate(("labels", "distances", *labelled.extras, "ids")):
        yield b'%b"%b":' % (b"," if place else b"{", name.encode())
        yield from _json_array(name, labelled.batches)
    yield b"," + orjson.dumps(labelled.trailer)[1:] if labelled.trailer else b"}"


def _json_array(name: str, batches: Iterable[LabelBatch]) -> Iterator[bytes]:
    for place, batch in enumerate(batches):
        if (values := getattr(batch, name)) is None:
            yield b"null"
            return
        items = values.to_list() if isinstance(values, pl.Series) else np.ascontiguousarray(values)
        text = orjson.dumps(items, default=str, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
        if name in ("labels", "nearest"):
            text = text.replace(b"-1", b"null")
        yield (b"," if place else b"[") + text
    yield b"]"
