"""Whether a job fits in a worker's memory, and which queue it belongs in."""

from driftmeans.errors import TooLarge
from driftmeans.limits import MIB
from driftmeans.pipeline import Checked
from driftmeans.tables.schema import TableSummary
from driftmeans.tables.table import Table
from driftmeans.worker.store import Store
from driftmeans.worker.store.queues import Size, may_be_medium, size_for
from driftmeans.worker.store.records import DatasetRecord

# Any machine that can start a worker has this much for a job, so the workers need not be asked.
_ALWAYS_FITS_BYTES = 200 * MIB


def choose_queue(
    store: Store, owner: str, data: Table | DatasetRecord, summary: TableSummary, checked: Checked
) -> Size:
    """Raises TooLarge if no worker of that queue has the memory for the job."""
    size = queue_for(store, owner, checked.seconds, rows=summary.rows, columns=len(summary.columns))
    table_bytes = _table_bytes(store, data)
    needed = table_bytes + checked.memory_bytes
    allowed: int | None = store.connection.settings.max_worker_bytes
    if allowed is None and needed > _ALWAYS_FITS_BYTES:
        allowed = store.status().queues[size].max_job_bytes
    if allowed is not None and needed > allowed:
        raise TooLarge(
            f"The job needs about {needed / MIB:,.0f} MiB of memory: {table_bytes / MIB:,.0f} MiB "
            f"for its table of {summary.rows:,} rows, and {checked.memory_bytes / MIB:,.0f} MiB to "
            f"cluster it. A worker allows a job {allowed / MIB:,.0f} MiB. Send fewer rows or "
            "columns, or raise DRIFTMEANS_MAX_WORKER_BYTES."
        )
    return size


def job_bytes(store: Store) -> int:
    """The memory that a large job may use."""
    settings = store.connection.settings
    offered = settings.max_worker_bytes or store.status().queues["large"].max_job_bytes
    return offered or settings.job_bytes


def queue_for(store: Store, owner: str, seconds: float, *, rows: int, columns: int) -> Size:
    """A job that may well be short, and would only wait in the large queue, is tried first."""
    size = size_for(fit_seconds=seconds, rows=rows, columns=columns)
    is_doubtful = size == "large" and may_be_medium(fit_seconds=seconds, rows=rows, columns=columns)
    return "medium" if is_doubtful and store.jobs.would_wait_for_others(owner) else size


def _table_bytes(store: Store, data: Table | DatasetRecord) -> int:
    return data.nbytes if isinstance(data, Table) else store.blobs.size(data.blob, "table")
