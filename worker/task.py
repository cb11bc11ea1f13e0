"""The function that RQ calls. It runs under `driftmeans worker` and under a stock `rq worker`."""

import os

from redis import Redis
from rq import get_current_job
from rq.job import JobStatus

from driftmeans.worker.logs import configure_logging
from driftmeans.worker.runner import Runner
from driftmeans.worker.settings import Settings
from driftmeans.worker.store import Store

# By process id, since a stock RQ worker forks for each job, and threads do not survive that.
_runners: dict[int, Runner] = {}


class JobFailed(Exception):
    """Tells RQ of a failure. The reason may quote the data, so only the job's `error` has it."""


def run_job(job_id: str) -> None:
    entry = get_current_job()
    assert entry, "only an RQ worker may call this"
    runner = _runners.get(os.getpid()) or use_runner(_stock_runner(entry.connection))
    status = runner.run(job_id, entry)
    if status == "failed":
        raise JobFailed(f"GET /v1/jobs/{job_id} says why")
    if status is None:
        # The job did not end here, so RQ is to forget the entry and not count it as finished.
        # To do so it needs the entry's status, which is gone if a sweep has replaced the entry.
        entry.result_ttl = 0
        entry.set_status(JobStatus.STARTED)


def use_runner(runner: Runner) -> Runner:
    """Run this process's jobs with `runner`."""
    _runners[os.getpid()] = runner
    return runner


def _stock_runner(redis: Redis) -> Runner:
    settings = Settings()
    configure_logging(settings.log_level, whole_process=False)
    return Runner(Store(settings, None if settings.redis_url else redis), worker_slot="")
