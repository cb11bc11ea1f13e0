"""One run of a job in memory if its data fits there, and otherwise streamed."""

import time
from collections.abc import Callable
from contextlib import suppress

from driftmeans.errors import TooLarge
from driftmeans.kernels.control import Control
from driftmeans.limits import Limits
from driftmeans.pipeline import Outcome, cluster
from driftmeans.streaming import sizing
from driftmeans.streaming.fitting import cluster_streamed
from driftmeans.streaming.labelling import Labelled
from driftmeans.streaming.memory import Memory
from driftmeans.streaming.opening import OpenSource
from driftmeans.streaming.request import Request
from driftmeans.streaming.rereading import HowRead
from driftmeans.streaming.runners import Runner, Threads
from driftmeans.streaming.scoring import score
from driftmeans.tables.table import Table


def how_read(rows: Table | Labelled, memory: Memory) -> HowRead:
    assert rows.layout
    return HowRead.of(memory.allowed, rows.layout, rows.column_types())


def run(
    data: OpenSource | Table,
    request: Request,
    *,
    cluster_runner: Runner | None = None,
    control: Control,
    on_stage: Callable[[str], None],
) -> tuple[Outcome, Table | Labelled]:
    """The outcome, with what holds its rows. `cluster_runner` takes the passes of large data."""
    if isinstance(data, Table):
        if request.model:
            return score(data, request.model, request, Threads(1), control, on_stage)
        return _cluster(data, request, request.limits, control, on_stage), data
    # Only this machine is sure to have a model's sentence model.
    if request.model and any(column.kind == "text" for column in request.model.encoder.inputs):
        cluster_runner = None
    is_large = sizing.must_stream(data, request)
    shared = cluster_runner if is_large else None
    source = data.split(shared or Threads(request.memory.threads()), control.check)
    threads = Threads(request.memory.threads(source.buffer_bytes))
    if request.model:
        return score(source, request.model, request, shared or threads, control, on_stage)
    if table := _loaded(source, request, threads, control):
        control.started = time.monotonic()
        return _cluster(
            table, request, request.memory.limits(request.limits), control, on_stage
        ), table
    sizing.refuse_unstreamable(request.options, request.arrays, request.memory)
    return cluster_streamed(source, request, cluster_runner or threads, control, on_stage)


def _cluster(
    table: Table,
    request: Request,
    limits: Limits,
    control: Control,
    on_stage: Callable[[str], None],
) -> Outcome:
    return cluster(
        table,
        request.options,
        request.arrays,
        limits=limits,
        reference=request.reference,
        warm_start=request.warm_start,
        control=control,
        on_stage=on_stage,
    )


def _loaded(source: OpenSource, request: Request, runner: Runner, control: Control) -> Table | None:
    """The source's table, if the job fits in memory with it."""
    if sizing.must_stream(source, request):
        return None
    with suppress(TooLarge):
        table = source.load(runner, control.check)
        if table.nbytes + request.check(table.summary).memory_bytes <= request.memory.allowed:
            return table
    return None
