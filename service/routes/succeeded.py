"""The job behind each route that needs a result."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends

from driftmeans.results.summary import Result
from driftmeans.service.routes.jobs import JobDep
from driftmeans.worker.store.outputs import no_result
from driftmeans.worker.store.records import JobRecord, check_version


@dataclass(frozen=True)
class Succeeded:
    job: JobRecord
    result: Result
    output: str


async def succeeded(job: JobDep) -> Succeeded:
    check_version(job.version, "job")
    if job.result is None or job.output is None:
        raise no_result(job.status)
    return Succeeded(job, job.result, job.output)


SucceededDep = Annotated[Succeeded, Depends(succeeded)]
