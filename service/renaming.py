"""Checks and applies a PATCH of a job."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

from driftmeans.errors import InvalidOption
from driftmeans.service.context import RequestContext
from driftmeans.service.documents import JobChanges
from driftmeans.tables.names import listed
from driftmeans.worker.store.outputs import no_result
from driftmeans.worker.store.records import JobRecord, check_version


def change_job(context: RequestContext, job: JobRecord, changes: JobChanges) -> JobRecord:
    check_version(job.version, "job")
    rename_clusters = None
    if changes.cluster_names:
        if job.output is None:
            raise no_result(job.status)
        automatic = context.store.outputs.automatic_names(job.output)
        rename_clusters = partial(_merge, automatic, changes.cluster_names)
    return context.store.job_names.change(
        job, name=changes.name, tags=changes.tags, rename_clusters=rename_clusters
    )


def _merge(
    automatic: Mapping[int, str | None], new: Mapping[int, str | None], given: Mapping[int, str]
) -> dict[int, str]:
    if unknown := sorted(new.keys() - automatic.keys()):
        raise InvalidOption(
            f"cluster_names: the job has no cluster {unknown[0]}. "
            f"Its clusters are {listed(map(str, automatic))}."
        )
    merged = {number: name for number, name in {**given, **new}.items() if name}
    uses = Counter(filter(None, {**automatic, **merged}.values()))
    for name in (merged.get(number, automatic[number]) for number in new):
        if name and uses[name] > 1:
            raise InvalidOption(f"cluster_names: two clusters would be called {name!r}.")
    return merged
