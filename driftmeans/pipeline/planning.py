"""From what a request asks for to what its job will do."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Self

from driftmeans.errors import InvalidData, InvalidOption, Notice
from driftmeans.features.planning import ColumnPlan, plan_columns
from driftmeans.limits import Limits
from driftmeans.model import Model
from driftmeans.options import Arrays, Options
from driftmeans.pipeline.earlier import check_comparable
from driftmeans.search.k_range import KRange
from driftmeans.search.plan import SearchPlan
from driftmeans.search.warm_start import warm_plan
from driftmeans.tables.schema import TableSummary


@dataclass(frozen=True)
class JobPlan:
    """A request, resolved against its table. It is never stored: each process derives it anew."""

    columns: ColumnPlan
    k: int | KRange
    search: SearchPlan  # its amounts are filled in once k is known
    reference: Model | None  # what `match` names
    warm_start: Model | None
    warnings: list[Notice]  # beside those of `columns`

    def with_k(self, k: int, search: SearchPlan) -> Self:
        return replace(self, k=k, search=search)

    def echo(self) -> Options:
        """The options that ask for this plan outright, and so reproduce the job."""
        k = "auto" if isinstance(self.k, KRange) else self.k
        return self.columns.options.model_copy(update={**asdict(self.search), "k": k})


def plan_job(
    summary: TableSummary,
    options: Options,
    arrays: Arrays,
    limits: Limits,
    *,
    reference: Model | None,
    warm_start: Model | None,
) -> JobPlan:
    if warm_start and arrays.init_centroids:
        raise InvalidOption("Send `warm_start` or `init_centroids`, not both.")
    earlier = reference or warm_start
    options = options.model_copy(update=_implied(options, arrays, earlier))
    if options.k == "auto" and options.k_min > summary.rows:
        raise InvalidData(
            f"`k_min` is {options.k_min:,}, but the data has only {summary.rows:,} rows. Lower it."
        )
    columns = plan_columns(summary, options, arrays, limits, earlier.encoder if earlier else None)
    warnings, cosine = [], options.metric == "cosine"
    for option, model in (("match", reference), ("warm_start", warm_start)):
        if model:
            warnings += check_comparable(model, option, inputs=columns.inputs, cosine=cosine)
    search = _search_plan(columns.options)
    return JobPlan(
        columns=columns,
        k=KRange(options.k_min, options.k_max) if options.k == "auto" else options.k,
        search=warm_plan(search) if warm_start else search,
        reference=reference,
        warm_start=warm_start,
        warnings=warnings,
    )


def _implied(options: Options, arrays: Arrays, earlier: Model | None) -> dict[str, object]:
    """The options that follow from starting centroids, or from an earlier run."""
    implied: dict[str, object] = {}
    if options.k == "auto" and arrays.init_centroids:
        implied["k"] = len(arrays.init_centroids)
    elif earlier and not options.model_fields_set & {"k", "k_min", "k_max"}:
        implied["k"] = len(earlier.clusters)
    if earlier and "metric" not in options.model_fields_set:
        implied["metric"] = "cosine" if earlier.encoder.cosine else "euclidean"
    return implied


def _search_plan(options: Options) -> SearchPlan:
    return SearchPlan(**{field.name: getattr(options, field.name) for field in fields(SearchPlan)})
