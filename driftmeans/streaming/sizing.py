"""Whether a source must be streamed, whether it can be, and how large its samples then are."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from driftmeans.errors import InvalidOption, Problem, TooLarge
from driftmeans.features.encoder import Encoder
from driftmeans.features.encoders.base import Values
from driftmeans.kernels.costs import CYCLES_PER_SECOND, full_pass
from driftmeans.limits import MIB
from driftmeans.options import Arrays, Options
from driftmeans.pipeline.cost import cluster_bytes, memory_bytes
from driftmeans.streaming.describing import REPORT_ROWS, ROWS_PER_CLUSTER
from driftmeans.streaming.encoding import encoded_bytes
from driftmeans.streaming.labelling import RESULT_ROW_BYTES
from driftmeans.streaming.memory import Memory
from driftmeans.streaming.opening import OpenSource
from driftmeans.streaming.request import Request
from driftmeans.streaming.survey import SAMPLE_COPIES, SAMPLE_ROWS

# While a source is loaded, it is held as it was read and as a table.
_LOADING_COPIES = 2.5
_CORESET_ROWS, _CORESET_ROWS_PER_CLUSTER = 500_000, 256
# A sample with fewer rows for each cluster is too small to search on.
_FEWEST_ROWS_PER_CLUSTER = 2
# What the search holds for a row of the coreset, and the report for one of its sample.
_SEARCH_ROW_BYTES, _REPORT_ROW_BYTES = 100, 200
# Reading and encoding a byte of a table, on one core.
_BYTE_SECONDS = 1.5e-9
_SIZE_OPTIONS = ("balance", "min_size", "max_size", "size_column")


def must_stream(source: OpenSource, request: Request) -> bool:
    """Judged by the first rows, so a source that passes is measured again once it is loaded."""
    table_bytes = source.rows * source.row_bytes
    needed = _LOADING_COPIES * table_bytes
    # Nothing but the features matters here, and the first rows may well be too few for the rest.
    options = request.options.model_copy(update={"k": 1} | dict.fromkeys(_SIZE_OPTIONS))
    with suppress(Problem):
        summary = source.head.table().summary
        plan = replace(request, options=options, arrays=Arrays()).plan(summary)
        whole = summary.model_copy(update={"rows": source.rows})
        job_bytes = memory_bytes(plan, whole, k=request.largest_k, particles=0)
        needed = max(needed, table_bytes + job_bytes)
    return needed > request.memory.allowed or source.rows > request.limits.max_rows


def refuse_unstreamable(options: Options, arrays: Arrays, memory: Memory) -> None:
    refused = {
        **{
            f"`{n}`": "Size limits need all rows at once."
            for n in _SIZE_OPTIONS
            if getattr(options, n) is not None
        },
        **{
            f"`{n}`": "Put the values in a column."
            for n in ("weights", "true_labels")
            if getattr(arrays, n)
        },
    }
    if options.text:
        refused["Free text"] = "Fit a part of the files, then label them all with `model`."
    if options.objective != "inertia":
        refused[f"objective={options.objective}"] = "The passes over all rows minimise inertia."
    if options.refine_fraction == 0:
        refused["refine_fraction=0"] = "The passes over all rows are K-Means steps."
    for what, why in refused.items():
        raise InvalidOption(
            f"{what} cannot be streamed, and this source is too large for the "
            f"{memory.allowed / MIB:,.0f} MiB that a job may use (DRIFTMEANS_MAX_WORKER_BYTES). "
            f"{why}"
        )


def survey_rows(source: OpenSource, request: Request) -> int:
    """Raises TooLarge if there is too little memory for so many clusters."""
    k, memory = request.largest_k, request.memory
    affordable = memory.fitting(SAMPLE_COPIES * source.row_bytes + _SEARCH_ROW_BYTES)
    _check_room(affordable, memory, k=k, width=1)
    return min(max(SAMPLE_ROWS, 2 * _FEWEST_ROWS_PER_CLUSTER * k), affordable)


def coreset_rows(encoder: Encoder, memory: Memory, *, k: int) -> int:
    affordable = memory.fitting(2 * encoded_bytes(encoder) + _SEARCH_ROW_BYTES)
    _check_room(affordable, memory, k=k, width=len(encoder.dimensions))
    return min(max(_CORESET_ROWS, _CORESET_ROWS_PER_CLUSTER * k), affordable)


def _check_room(affordable_rows: int, memory: Memory, *, k: int, width: int) -> None:
    for_rows = memory.allowed * _FEWEST_ROWS_PER_CLUSTER * k / affordable_rows
    needed = max(for_rows, 2 * k * cluster_bytes(width, 0))
    if needed > memory.allowed:
        raise TooLarge(
            f"Even streamed, {k:,} clusters of this data need at least {needed / MIB:,.0f} MiB of "
            f"memory, and a job may use {memory.allowed / MIB:,.0f} MiB. Lower k, or raise "
            "DRIFTMEANS_MAX_WORKER_BYTES."
        )


def report_rows(row_bytes: float, encoder: Encoder, memory: Memory, *, k: int) -> int:
    each = SAMPLE_COPIES * row_bytes + encoded_bytes(encoder) + _REPORT_ROW_BYTES
    # It grows while the last pass runs, beside the results that wait.
    return min(max(REPORT_ROWS, ROWS_PER_CLUSTER * k), memory.fitting(2 * each))


def report_rates(
    source: OpenSource, encoder: Encoder, memory: Memory, *, k: int, sizes: Values | None
) -> Values:
    """By cluster, the share of its rows to draw. Where sizes are known, small ones get more."""
    size = report_rows(source.row_bytes, encoder, memory, k=k)
    if sizes is None or size >= source.rows:
        return np.full(k, size / source.rows)
    # A cluster may still gain rows, and the sample must not grow with them.
    return np.asarray(size / 2 * (1 / source.rows + 1 / (k * np.maximum(sizes, size / k / 2))))


def totals_bytes(centroids: Values) -> int:
    """What a chunk's sums by cluster take."""
    return 2 * centroids.nbytes + 5 * 8 * len(centroids)


def labels_bytes(source: OpenSource) -> int:
    return source.longest_chunk * RESULT_ROW_BYTES


def step_seconds(source: OpenSource, request: Request) -> dict[str, float]:
    """Rough seconds on one core for each step, in order. They share out the progress bar."""
    k, width = request.largest_k, max(1, int(source.row_bytes) // 4)
    reading = source.rows * source.row_bytes * _BYTE_SECONDS
    one_pass = reading + full_pass(source.rows, width, k) / CYCLES_PER_SECOND
    search = 100 * full_pass(min(source.rows, _CORESET_ROWS), width, k) / CYCLES_PER_SECOND
    return {
        "loading": reading / 2,
        "preparing": 1.5 * reading,
        **({"choosing_k": search / 2} if request.options.k == "auto" else {}),
        "searching": search,
        "refining": 2 * one_pass,
        "labelling": 1.5 * one_pass,
        "stability": search / 10,
        "scoring": search / 10,
    }
