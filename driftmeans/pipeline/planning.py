"""From what a request asks for to what its job will do."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Literal, Self

from driftmeans.errors import InvalidData, Notice
from driftmeans.explain import numbering
from driftmeans.features.planning import ColumnPlan, plan_columns
from driftmeans.limits import Limits
from driftmeans.model import Model
from driftmeans.options import Arrays, Options
from driftmeans.search.k_range import KRange
from driftmeans.search.plan import SearchPlan
from driftmeans.tables.schema import TableSummary


@dataclass(frozen=True)
class JobPlan:
    """A request, resolved against its table. It is never stored: each process derives it anew."""

    columns: ColumnPlan
    k: int | KRange
    search: SearchPlan  # its amounts are filled in once k is known
    warnings: list[Notice]  # beside those of `columns`

    def with_k(self, k: int, search: SearchPlan) -> Self:
        return replace(self, k=k, search=search)

    def echo(self) -> Options:
        """The options that ask for this plan outright, and so reproduce the job."""
        k = "auto" if isinstance(self.k, KRange) else self.k
        return self.columns.options.model_copy(update={**asdict(self.search), "k": k})


def plan_job(
    summary: TableSummary, options: Options, arrays: Arrays, limits: Limits, reference: Model | None
) -> JobPlan:
    options = options.model_copy(update={"k": _settled_k(options, arrays, reference)})
    if options.k == "auto" and options.k_min > summary.rows:
        raise InvalidData(
            f"`k_min` is {options.k_min:,}, but the data has only {summary.rows:,} rows. Lower it."
        )
    columns = plan_columns(summary, options, arrays, limits)
    warnings = []
    if reference is not None:
        cosine = options.metric == "cosine"
        warnings = numbering.check_comparable(reference, inputs=columns.inputs, cosine=cosine)
    k = KRange(options.k_min, options.k_max) if options.k == "auto" else options.k
    return JobPlan(columns, k, _search_plan(columns.options), warnings)


def _settled_k(options: Options, arrays: Arrays, reference: Model | None) -> int | Literal["auto"]:
    if options.k == "auto" and arrays.init_centroids:
        return len(arrays.init_centroids)
    if reference is not None and not options.model_fields_set & {"k", "k_min", "k_max"}:
        return len(reference.clusters)
    return options.k


def _search_plan(options: Options) -> SearchPlan:
    return SearchPlan(**{field.name: getattr(options, field.name) for field in fields(SearchPlan)})
