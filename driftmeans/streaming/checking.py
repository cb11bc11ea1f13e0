"""What can be said about a source at submission, without the time or the memory of a job."""

from driftmeans.errors import Notice
from driftmeans.features.request import Request as ColumnRequest
from driftmeans.features.roles import assign_roles
from driftmeans.features.validation import check_k_limit
from driftmeans.limits import MIB
from driftmeans.pipeline import Checked
from driftmeans.streaming import sizing
from driftmeans.streaming.opening import OpenSource
from driftmeans.streaming.request import Request
from driftmeans.streaming.runners import Threads
from driftmeans.streaming.scoring import check_scoring
from driftmeans.streaming.survey import SAMPLE_COPIES, SAMPLE_ROWS, Survey, survey
from driftmeans.tables.table import Table

_SMALL_FILE_BYTES, _SMALL_TABLE_BYTES, _FEW_FILES = 8 * MIB, 64 * MIB, 32


def examine(source: OpenSource) -> tuple[OpenSource, Table | None]:
    """A small source is read whole, so that it can be checked like an upload."""
    size = sum(file.listed.size for file in source.files)
    if size > _SMALL_FILE_BYTES or len(source.files) > _FEW_FILES:
        return source, None
    source = source.split(Threads(1), _never)
    is_small = source.rows * source.row_bytes <= _SMALL_TABLE_BYTES
    return source, source.load(Threads(1), _never) if is_small else None


def check_source(source: OpenSource, table: Table | None, request: Request) -> Checked:
    """Without the table, only what holds for any rows is judged: the first may be untypical."""
    if request.model:
        return check_scoring(request, request.model, source.head.table(), rows=source.rows)
    check_k_limit(request.options, request.limits)
    if sizing.must_stream(source, request):
        sizing.refuse_unstreamable(request.options, request.arrays, request.memory)
        sizing.survey_rows(source, request)
    if table:
        return request.check(table.summary)
    earlier = request.reference or request.warm_start
    summary = source.head.table().summary
    assign_roles(ColumnRequest(summary, request.options, earlier.encoder if earlier else None))
    seconds = sum(sizing.step_seconds(source, request).values())
    return Checked(request.options, [], [], seconds, request.memory.allowed)


def sample_of(source: OpenSource, request: Request) -> tuple[Survey, list[Notice]]:
    """Read through the whole source, for its number of rows and a sample of them."""
    threads = Threads(min(2, request.memory.threads(source.buffer_bytes)))
    source = source if source.chunks else source.split(threads, _never)
    affordable = request.memory.fitting(SAMPLE_COPIES * source.row_bytes)
    found = survey(
        source,
        threads,
        size=min(SAMPLE_ROWS, affordable),
        seed=request.options.seed,
        categorical=request.options.categorical or (),
        check=_never,
    )
    message = (
        f"The columns were judged by a sample of {found.table.rows:,} of the {found.rows:,} rows. "
        "Counts and totals are those of the sample."
    )
    return found, [Notice(code="sampled", message=message)] * (found.table.rows < found.rows)


def _never() -> None:
    """Nothing cancels a request."""
