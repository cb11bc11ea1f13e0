"""Settle a job's columns from the summary alone, so that it can be done at submission."""

from dataclasses import dataclass, replace

from driftmeans.errors import InvalidData, Notice
from driftmeans.features import notices, validation
from driftmeans.features.encoder import Encoder
from driftmeans.features.encoders import Input, MultiSelect, Number, Place, Text
from driftmeans.features.encoders.indicators import MOST_VALUES, Indicators
from driftmeans.features.inheritance import layout_for_model
from driftmeans.features.magnitudes import (
    largest_safe,
)
from driftmeans.features.request import Request
from driftmeans.features.selection import Selection, select_inputs
from driftmeans.features.text.planning import check_text, inferred_text
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options
from driftmeans.options.columns import Scale
from driftmeans.results.columns import ColumnReport, Role
from driftmeans.tables import names
from driftmeans.tables.echo import echoed_options
from driftmeans.tables.schema import Column, Layout, TableSummary

# Warnings that say why a column of numbers was read as text.
_READ_AS_TEXT = ("list-cut-short", "list-lengths-differ", "mixed-column")


@dataclass(frozen=True)
class ColumnPlan:
    options: Options  # As the job echoes them.
    scale: Scale  # What the inputs that are not inherited are fitted with.
    selection: Selection
    layout: Layout  # How the model is to read new data.
    by_position: list[str]  # The inputs' columns, in the order of data without names.
    columns: list[ColumnReport]
    warnings: list[Notice]
    width: int  # Dimensions of the scaled space. For some text, the summary gives an estimate.
    complete: bool  # No input has a gap.
    tiny_units: dict[str, float]  # Divisors for unscaled numbers that are too small to square.

    @property
    def inputs(self) -> list[str]:
        """The columns that steer."""
        return self.selection.columns


def plan_columns(
    summary: TableSummary,
    options: Options,
    arrays: Arrays,
    limits: Limits,
    earlier: Encoder | None = None,
) -> ColumnPlan:
    """`earlier` supplies the columns and their encodings, where the options leave them out."""
    if earlier and "missing" not in options.model_fields_set:
        options = options.model_copy(update={"missing": earlier.missing})
    request = Request(summary, options, earlier)
    selection = _select(request, arrays)
    reports = _reports(summary, selection)
    if not selection.inputs:
        raise _nothing_to_cluster(reports, summary)
    layout = layout_for_model(request, selection.inherited)
    validation.check_columns(selection, request.by_name, options, layout)
    width = _checked_width(request, selection, arrays, limits)
    weight = _checked_weight(request, selection, arrays)
    steering = [request.by_name[name] for name in selection.columns]
    validation.check_k(summary.rows, steering, options, arrays, limits)
    tiny_units = {}
    if request.scale == "none" and options.metric == "euclidean":
        bound = largest_safe(width, weight)
        tiny_units = validation.check_unscaled(selection, request.by_name, options, bound)
    # No summary shows these gaps: an answer off the scale, an earlier model's missing code, and a
    # text that is only tags.
    may_hide_gaps = selection.inherited or any(
        c.kind in ("ordered", "text") for c in selection.inputs
    )
    return ColumnPlan(
        options=_echo(request, selection, arrays),
        scale=request.scale,
        selection=selection,
        layout=layout,
        by_position=_by_position(request, selection),
        columns=reports,
        warnings=_warnings(request, selection, reports, tiny_units),
        width=width,
        complete=not may_hide_gaps and not any(column.missing for column in steering),
        tiny_units=tiny_units,
    )


def _select(request: Request, arrays: Arrays) -> Selection:
    selection = select_inputs(request)
    required = [column for column in selection.inputs if not column.optional]
    given = arrays.init_centroids or arrays.fixed_centroids
    # Centroids that have no values for inferred categories show that those are not wanted.
    if given and 0 < len(required) < len(selection.inputs):
        features = sum(len(c.features) or _width(request, c)[0] for c in required)
        if len(given[0]) == features:
            return select_inputs(replace(request, may_infer_categories=False))
    return selection


def _checked_width(request: Request, selection: Selection, arrays: Arrays, limits: Limits) -> int:
    rows = request.summary.rows
    if selection.text:
        check_text(selection.text, request.by_name, rows, limits)
    widths, exact = zip(*(_width(request, column) for column in selection.inputs), strict=True)
    width: int = sum(widths)
    if widened := [column.name for column in selection.inputs if isinstance(column, Indicators)]:
        validation.check_encoded_size(rows, width, widened, request.scale, limits)
    validation.check_arrays(rows, request.options, arrays)
    if all(exact):
        places = sum(isinstance(column, Place) for column in selection.inputs)
        validation.check_centroids(arrays, width - places, selection.columns)
    return width


def _width(request: Request, column: Input) -> tuple[int, bool]:
    """How many dimensions an input will have, and whether the summary tells that exactly."""
    if isinstance(column, Text):
        return column.most_dimensions, column.vectoriser is not None
    if count := len(column.dimensions):
        return count, not isinstance(column, MultiSelect) or bool(column.shares)
    distinct = request.by_name[column.name].distinct
    most = MOST_VALUES if request.scale == "auto" else request.summary.rows
    return min(distinct or 1, most), distinct is not None


def _checked_weight(request: Request, selection: Selection, arrays: Arrays) -> float:
    if request.options.size_column is not None:
        validation.check_amounts(request.by_name[request.options.size_column], "size")
    columns = _with_role("weight", request.summary, selection)
    return validation.total_weight(request.summary.rows, columns, arrays)


def _with_role(role: Role, summary: TableSummary, selection: Selection) -> list[Column]:
    return [column for column in summary.columns if selection.roles.of(column.name) == role]


def _reports(summary: TableSummary, selection: Selection) -> list[ColumnReport]:
    """A list column has one entry, unless its numbers play different roles."""
    kinds = {name: column.kind for column in selection.inputs for name in column.columns}
    owners = {
        entry: name
        for name, entries in summary.layout.vectors.items()
        if len({selection.roles.of(entry) for entry in entries}) == 1
        and kinds.get(entries[0], "vector") == "vector"
        for entry in entries
    }
    firsts = {owners.get(name, name): name for name in selection.roles.verdicts}
    return [
        ColumnReport(name=name, role=role, reason=why, kind=kinds.get(column))
        for name, column in firsts.items()
        for role, why in [selection.roles.verdicts[column]]
    ]


def _echo(request: Request, selection: Selection, arrays: Arrays) -> Options:
    """The options that give the same inputs without inferring any."""
    summary, options = request.summary, request.options
    labels = [] if arrays.true_labels else _with_role("label", summary, selection)
    place = next((column for column in selection.inputs if isinstance(column, Place)), None)
    inferred = {
        "features": selection.features,
        "text": selection.text and selection.text.sources,
        "text_model": selection.text and selection.text.text_model,
        "id_column": _best_id(_with_role("identifier", summary, selection), summary),
        "label_column": labels[0].name if labels else None,
        "latitude_column": place and place.latitude,
        "longitude_column": place and place.longitude,
        **echoed_options(summary),
    }
    update = {name: value for name, value in inferred.items() if getattr(options, name) is None}
    # Any other scale would ask to fit the inherited inputs anew.
    inherits = selection.inherited and options.scale == "auto"
    return options.model_copy(update=update | {"scale": "auto" if inherits else request.scale})


def _by_position(request: Request, selection: Selection) -> list[str]:
    """The table's order, except that the columns of `features` come as the caller listed them."""
    summary, options, earlier = request.summary, request.options, request.earlier
    used = set(selection.columns)
    if earlier and options.features is None and used == set(earlier.columns):
        return earlier.by_position
    listed = dict.fromkeys(summary.layout.expand(options.features or []))
    in_order = iter(listed)
    return [next(in_order) if n in listed else n for n in summary.layout.names if n in used]


def _warnings(
    request: Request,
    selection: Selection,
    reports: list[ColumnReport],
    tiny_units: dict[str, float],
) -> list[Notice]:
    summary, asked, earlier = request.summary, selection.roles.asked, request.earlier
    fitted = [column for column in selection.inputs if column.name not in selection.inherited]
    steering = [request.by_name[name] for name in selection.columns]
    unasked = [report for report in reports if report.name not in asked]
    texts = [name for c in fitted if c.kind == "text" for name in c.columns if name not in asked]
    warnings = [
        *summary.notices,
        *notices.set_aside(unasked),
        *notices.inferred_categories([column.name for column in fitted if column.optional]),
        *inferred_text(texts),
        *notices.codes(steering),
        *notices.counters([column for column in steering if column.name not in asked], summary),
    ]
    if request.scale == "auto" and any(isinstance(column, Number) for column in fitted):
        warnings.append(notices.STANDARDISED)
    if tiny_units:
        warnings.append(notices.rescaled(min(tiny_units.values())))
    if earlier and request.options.features is None:
        known = {*earlier.layout.names, *earlier.layout.vectors}
        warnings += notices.new_columns(
            [r.name for r in unasked if r.role == "ignored" and r.name not in known]
        )
    return warnings


def _best_id(identifiers: list[Column], summary: TableSummary) -> str | None:
    """A column that tells all rows apart, and the sender's own name for them if there is one."""

    def merit(column: Column) -> tuple[bool, bool]:
        return column.distinct == summary.rows, names.names_an_id(column.name)

    return max(identifiers, key=merit).name if identifiers else None


def _nothing_to_cluster(reports: list[ColumnReport], summary: TableSummary) -> InvalidData:
    causes = "".join(f" {n.message}" for n in summary.notices if n.code in _READ_AS_TEXT)
    found = names.listed(f"{report.name!r} ({report.role})" for report in reports)
    return InvalidData(
        f"No column of numbers or categories is left to cluster on. The columns are {found}. "
        "Name the ones to use in `features`, `categorical` or `text`, or send `delimiter` if the "
        f"file was split wrongly.{causes}"
    )
