"""From a request for predictions to its reply, a batch of rows at a time.

Every row is labelled before the first byte is sent, so that a bad one is still a 422. Until then,
and while the caller reads, the results of a large table wait on disk.
"""

import asyncio
from collections.abc import Callable, Iterator

from fastapi import Response
from starlette.requests import ClientDisconnect

from driftmeans.model import Model, Prediction
from driftmeans.service.context import RequestContext
from driftmeans.service.intake.options import PredictFields
from driftmeans.service.intake.reading import Intake, named_dataset, read_request
from driftmeans.service.replies import download
from driftmeans.service.spool import Spool
from driftmeans.tables.table import Table
from driftmeans.tables.writers.labels import LabelledRows, write_labels

_SMALL_ROWS = 2**15


async def predict(context: RequestContext, find_model: Callable[[], Model]) -> Response:
    def from_body(intake: Intake[PredictFields]) -> Response | PredictFields:
        if intake.fields.dataset_id is not None:
            return intake.fields
        model = find_model()
        table = intake.table(training_layout=model.encoder.layout)
        results = _Results(model, intake.fields, table.rows)
        results.add(table)
        return results.reply(context)

    answer = await read_request(context, PredictFields, from_body)
    if isinstance(answer, Response):
        return answer
    # The body was tiny, but the dataset may be huge.
    async with context.shared.large_uploads:
        return await _from_dataset(context, find_model, answer)


async def _from_dataset(
    context: RequestContext, find_model: Callable[[], Model], fields: PredictFields
) -> Response:
    def steps() -> Iterator[Response | None]:
        model = find_model()
        table = context.store.datasets.table(named_dataset(context, fields.dataset_id or ""))
        results = _Results(model, fields, table.summary.rows)
        for batch in table.batches():
            results.add(batch)
            yield None
        yield results.reply(context)

    remaining = steps()
    while (reply := await asyncio.to_thread(next, remaining, None)) is None:
        if await context.request.is_disconnected():
            raise ClientDisconnect
    return reply


class _Results:
    def __init__(self, model: Model, fields: PredictFields, rows: int) -> None:
        self._model, self._fields, self._rows = model, fields, rows
        self._is_small = rows <= _SMALL_ROWS
        self._batches: list[Prediction] | Spool[Prediction] = [] if self._is_small else Spool()

    def add(self, table: Table) -> None:
        self._batches.append(self._model.predict(table))

    def reply(self, context: RequestContext) -> Response:
        labelled = LabelledRows(rows=self._rows, batches=self._batches, extras=["outliers"])
        format = self._fields.format
        chunks = write_labels(labelled, format=format)
        return download(context, chunks, format=format, name="predictions", is_small=self._is_small)
