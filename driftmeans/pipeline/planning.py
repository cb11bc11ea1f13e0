"""From what a request asks for to what its job will do."""

from dataclasses import dataclass, fields, replace
from typing import Self

from driftmeans.errors import InvalidData, InvalidOption, Notice
from driftmeans.features.planning import ColumnPlan, plan_columns
from driftmeans.limits import Limits
from driftmeans.model import Model
from driftmeans.options import Arrays, Options
from driftmeans.pipeline.constraints import check_despite_gaps, check_fixed_places, loose_balance
from driftmeans.pipeline.earlier import check_comparable
from driftmeans.search.k_range import KRange, allowed_k
from driftmeans.search.plan import SearchPlan
from driftmeans.search.size_limits import LimitsNotMet, SizeLimits
from driftmeans.search.warm_start import warm_plan
from driftmeans.tables.schema import TableSummary


@dataclass(frozen=True)
class JobPlan:
    """A request, resolved against its table. It is never stored: each process derives it anew."""

    columns: ColumnPlan
    k: int | KRange
    search: SearchPlan  # its amounts are filled in once k is known
    size_limits: SizeLimits
    reference: Model | None  # what `match` names
    warm_start: Model | None
    warnings: list[Notice]  # beside those of `columns`

    def with_k(self, k: int, search: SearchPlan) -> Self:
        return replace(self, k=k, search=search)

    def echo(self) -> Options:
        """The options that ask for this plan outright, and so reproduce the job."""
        k = "auto" if isinstance(self.k, KRange) else self.k
        return self.columns.options.model_copy(update={**vars(self.search), "k": k})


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
    check_fixed_places(arrays.fixed_centroids, columns, summary)
    warnings, cosine = loose_balance(options.balance), options.metric == "cosine"
    for option, model in (("match", reference), ("warm_start", warm_start)):
        if model:
            warnings += check_comparable(model, option, inputs=columns.inputs, cosine=cosine)
    search = _search_plan(columns.options)
    size_limits = SizeLimits(options.balance, options.min_size, options.max_size)
    if options.size_column is not None and size_limits.is_empty:
        raise InvalidOption(
            "`size_column` says what a size is, and needs a limit on it. Send `balance`, "
            "`min_size` or `max_size` too."
        )
    total, largest = _sizes(summary, columns)
    k = _k(options, arrays, size_limits, total, largest)
    if total is None and isinstance(k, int):
        check_despite_gaps(size_limits, k, columns, summary)
    return JobPlan(
        columns=columns,
        k=k,
        size_limits=size_limits,
        search=warm_plan(search) if warm_start else search,
        reference=reference,
        warm_start=warm_start,
        warnings=warnings,
    )


def _implied(options: Options, arrays: Arrays, earlier: Model | None) -> dict[str, object]:
    """The options that follow from starting centroids, listed sizes, or from an earlier run."""
    implied: dict[str, object] = {}
    if options.k == "auto" and arrays.init_centroids:
        implied["k"] = len(arrays.init_centroids)
    elif options.k == "auto" and (lists := _listed_sizes(options)):
        implied["k"] = len(lists[0])
    elif earlier and not options.model_fields_set & {"k", "k_min", "k_max"}:
        implied["k"] = len(earlier.clusters)
    if earlier and "metric" not in options.model_fields_set:
        implied["metric"] = "cosine" if earlier.encoder.cosine else "euclidean"
    return implied


def _listed_sizes(options: Options) -> list[list[float]]:
    return [limit for limit in (options.min_size, options.max_size) if isinstance(limit, list)]


def _k(
    options: Options, arrays: Arrays, limits: SizeLimits, total: float | None, largest: float
) -> int | KRange:
    """k, as far as fixed centroids and size limits allow it."""
    k = KRange(options.k_min, options.k_max) if options.k == "auto" else options.k
    try:
        return allowed_k(
            k,
            fixed=len(arrays.fixed_centroids or ()),
            limits=SizeLimits() if total is None else limits,
            total=total or 0,
            largest=largest,
            counts=options.size_column is None,
        )
    except LimitsNotMet as problem:
        raise InvalidOption(str(problem)) from None


def _sizes(summary: TableSummary, columns: ColumnPlan) -> tuple[float | None, float]:
    """What there is to share out, or None if only the rows can tell, and the largest row's size."""
    options = columns.options
    if options.missing == "drop" and not columns.complete:
        return None, 0
    if options.size_column is None:
        return summary.rows, 1
    return next((c.total, c.maximum) for c in summary.columns if c.name == options.size_column)


def _search_plan(options: Options) -> SearchPlan:
    return SearchPlan(**{field.name: getattr(options, field.name) for field in fields(SearchPlan)})
