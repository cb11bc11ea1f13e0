"""One run of a job in memory if its data fits there, and otherwise streamed."""

import time
from collections.abc import Callable
from contextlib import suppress

from driftmeans.errors import TooLarge
from driftmeans.kernels.control import Control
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
    threads = Threads(control.threads or request.memory.threads)
    model = request.model
    runner: Runner = threads
    if isinstance(data, OpenSource):
        # Only this machine is sure to have a model's sentence model.
        has_text = model and any(column.kind == "text" for column in model.encoder.inputs)
        if cluster_runner and not has_text and sizing.must_stream(data, request):
            runner = cluster_runner
        data = data.split(runner, control.check)
    if model:
        return score(data, model, request, runner, control, on_stage)
    table = data if isinstance(data, Table) else _loaded(data, request, threads, control)
    if table is None:
        assert isinstance(data, OpenSource)
        sizing.refuse_unstreamable(request.options, request.arrays, request.memory)
        return cluster_streamed(data, request, cluster_runner or threads, control, on_stage)
    control.started = time.monotonic()
    outcome = cluster(
        table,
        request.options,
        request.arrays,
        limits=request.limits if table is data else request.memory.limits(request.limits),
        reference=request.reference,
        warm_start=request.warm_start,
        control=control,
        on_stage=on_stage,
    )
    return outcome, table


def _loaded(source: OpenSource, request: Request, runner: Runner, control: Control) -> Table | None:
    """The source's table, if the job fits in memory with it."""
    if sizing.must_stream(source, request):
        return None
    with suppress(TooLarge):
        table = source.load(runner, control.check)
        sizing.release_memory()
        if table.nbytes + request.check(table.summary).memory_bytes <= request.memory.allowed:
            return table
    return None
