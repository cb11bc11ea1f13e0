"""From a request for predictions to its reply, a batch of rows at a time.

Every row is labelled before the first byte is sent, so that a bad one is still a 422. Until then,
and while the caller reads, the results of a large table wait on disk.
"""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import polars as pl
from fastapi import Response
from starlette.requests import ClientDisconnect

from driftmeans.errors import InvalidOption, TooLarge
from driftmeans.features.checks import Checks
from driftmeans.model import Model, Prediction
from driftmeans.options import Options
from driftmeans.service.context import RequestContext
from driftmeans.service.intake.options import PredictFields
from driftmeans.service.intake.reading import Intake, named_dataset, read_request
from driftmeans.service.replies import download
from driftmeans.service.sources import open_listing
from driftmeans.sources.batches import common_type
from driftmeans.streaming.checking import examine
from driftmeans.tables.spool import Spool
from driftmeans.tables.table import Table
from driftmeans.tables.writers.labels import LabelledRows, write_labels
from driftmeans.worker.store.records import DatasetRecord

F = TypeVar("F", bound=PredictFields)

# Counted as one for each row, and one for each of its nearest clusters.
_SMALL_VALUES, _BATCH_VALUES = 2**15, 2**17
_NEAREST_BYTES = 12


async def predict(
    context: RequestContext, kind: type[F], find_model: Callable[[F], Model]
) -> Response:
    def from_body(intake: Intake[F]) -> Response | F:
        if intake.fields.dataset_id is not None:
            return intake.fields
        model = find_model(intake.fields)
        results = _Results(context, model, intake.fields)
        for batch in intake.batches(model.encoder.layout):
            results.add(batch)
        return results.reply()

    answer = await read_request(context, kind, from_body)
    if isinstance(answer, Response):
        return answer
    # The body was tiny, but the dataset may be huge.
    async with context.shared.large_uploads:
        return await _from_dataset(context, find_model, answer)


async def _from_dataset(
    context: RequestContext, find_model: Callable[[F], Model], fields: F
) -> Response:
    def steps() -> Iterator[Response | None]:
        model = find_model(fields)
        dataset = named_dataset(context, fields.dataset_id or "")
        if dataset.has_source:
            batches = iter([_small_source(context, dataset, model)])
        else:
            batches = context.store.datasets.table(dataset).batches()
        results = _Results(context, model, fields)
        for batch in batches:
            results.add(batch)
            yield None
        yield results.reply()

    remaining = steps()
    while (reply := await asyncio.to_thread(next, remaining, None)) is None:
        if await context.request.is_disconnected():
            raise ClientDisconnect
    return reply


class _Results:
    def __init__(self, context: RequestContext, model: Model, fields: PredictFields) -> None:
        self._context, self._model, self._format = context, model, fields.format
        self._top = min(fields.top or 0, len(model.clusters))
        if self._top and fields.format == "npy":
            raise InvalidOption(
                "An npy reply holds only the labels. With `top`, use another format."
            )
        self._rows = 0
        self._checks = Checks()
        # A small result is held here, and a larger one is moved to the spool.
        self._held: list[Prediction] = []
        self._spool: Spool[Prediction] | None = None
        self._id_types: dict[pl.DataType, None] = {}

    def __iter__(self) -> Iterator[Prediction]:
        """Ids may be numbers in one batch of a file, and text in the next."""
        kind = common_type(list(self._id_types)) if len(self._id_types) > 1 else None
        for found in self._held if self._spool is None else self._spool:
            if kind is not None and found.ids is not None:
                yield replace(found, ids=found.ids.cast(kind))
            else:
                yield found

    def add(self, table: Table) -> None:
        self._make_room(self._rows + table.rows)
        # Taken from all the table's rows, so that a column of ids has one type in every slice.
        ids, first = self._model.encoder.ids(table), self._rows
        if ids is not None:
            self._id_types[ids.dtype] = None
        for part in _slices(table, max(1, _BATCH_VALUES // (1 + self._top))):
            found = self._model.predict(part, top=self._top, first_row=self._rows)
            if ids is not None and part is not table:
                found = replace(found, ids=ids.slice(self._rows - first, part.rows))
            (self._held if self._spool is None else self._spool).append(found)
            self._checks += found.checks
            self._rows += part.rows

    def _make_room(self, rows: int) -> None:
        if rows * self._top * _NEAREST_BYTES > self._context.settings.max_expanded_bytes:
            raise TooLarge(
                f"The {self._top:,} nearest clusters of {rows:,} rows are over the limit that "
                "DRIFTMEANS_MAX_EXPANDED_BYTES sets. Lower `top`, or send fewer rows."
            )
        if self._spool is None and rows * (1 + self._top) > _SMALL_VALUES:
            self._spool = Spool()
            while self._held:
                self._spool.append(self._held.pop(0))

    def reply(self) -> Response:
        model, warnings = self._model, self._checks.warnings()
        names = dict(zip(model.clusters, model.names, strict=True)) if model.names else {}
        labelled = LabelledRows(
            rows=self._rows,
            batches=self,
            extras=["outliers", *(["nearest", "nearest_distances"] if self._top else [])],
            cluster_names=names,
            trailer={
                "cluster_names": {str(number): name for number, name in names.items()},
                "warnings": [warning.model_dump() for warning in warnings],
            },
        )
        codes = ", ".join(dict.fromkeys(warning.code for warning in warnings))
        return download(
            self._context,
            write_labels(labelled, format=self._format),
            format=self._format,
            name="predictions",
            is_small=self._spool is None,
            headers={"Driftmeans-Warnings": codes} if codes else {},
        )


def _slices(table: Table, step: int) -> Iterator[Table]:
    if table.rows <= step:
        yield table
        return
    for start in range(0, table.rows, step):
        yield table.take(slice(start, start + step))


def _small_source(context: RequestContext, dataset: DatasetRecord, model: Model) -> Table:
    listing = context.store.datasets.listing(dataset)
    source = open_listing(context, listing, Options(), layout=model.encoder.layout)
    if table := examine(source)[1]:
        return table
    raise TooLarge(
        "This dataset's source is too large to label within a request. Submit a job with its "
        "`dataset_id` and `model`."
    )
