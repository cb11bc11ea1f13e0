"""Settle a job's columns from the summary alone, so that it can be done at submission."""

from dataclasses import dataclass
from functools import partial

from driftmeans.errors import InvalidData, Notice
from driftmeans.features import notices, validation
from driftmeans.features.encoder import Encoder
from driftmeans.features.encoders import Input, MultiSelect, Number, Place, Text
from driftmeans.features.encoders.indicators import MOST_VALUES, Indicators
from driftmeans.features.magnitudes import (
    largest_safe,
)
from driftmeans.features.selection import Selection, select_inputs
from driftmeans.features.text.planning import check_text, inferred_text
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options
from driftmeans.options.columns import Scale
from driftmeans.results.columns import ColumnReport, Role
from driftmeans.tables import names
from driftmeans.tables.echo import echoed_options
from driftmeans.tables.schema import Column, Layout, TableSummary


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
    as_it_is = summary.layout.is_matrix or options.metric == "cosine"
    scale = "none" if as_it_is and options.scale == "auto" else options.scale
    selection = _select(summary, options, scale, arrays, earlier)
    reports = _reports(summary, selection)
    if not selection.inputs:
        raise _nothing_to_cluster(reports)

    by_name = {column.name: column for column in summary.columns}
    steering = [by_name[name] for name in selection.columns]
    layout = _layout(summary.layout, selection, earlier)
    validation.check_columns(selection, by_name, options, layout)
    if selection.text:
        check_text(selection.text, by_name, summary.rows, limits)
    sizes = [_size(column, by_name, scale) for column in selection.inputs]
    width = sum(sizes)
    if text := [column.name for column in selection.inputs if isinstance(column, Indicators)]:
        validation.check_encoded_size(summary.rows, width, text, limits)
    validation.check_arrays(summary.rows, options, arrays)
    if all(_size_is_exact(column, by_name) for column in selection.inputs):
        places = sum(isinstance(column, Place) for column in selection.inputs)
        validation.check_centroids(arrays, width - places, selection.columns)
    weight = validation.total_weight(summary.rows, _with_role("weight", summary, selection), arrays)
    if options.size_column is not None:
        validation.check_amounts(by_name[options.size_column], "size")
    validation.check_k(summary.rows, steering, options, arrays, limits)
    tiny_units = {}
    if scale == "none" and options.metric == "euclidean":
        tiny_units = validation.check_unscaled(
            selection, by_name, options, largest_safe(width, weight)
        )

    return ColumnPlan(
        options=_echo(summary, options, arrays, selection, scale),
        scale=scale,
        selection=selection,
        layout=layout,
        by_position=_by_position(summary, options, selection, earlier),
        columns=reports,
        warnings=_warnings(summary, selection, steering, reports, scale, tiny_units)
        + _new_columns(reports, selection, options, earlier),
        width=width,
        complete=not any(c.missing for c in steering)
        and not any(
            column.kind == "ordered" or column.name in selection.inherited
            for column in selection.inputs
        ),
        tiny_units=tiny_units,
    )


def _select(
    summary: TableSummary, options: Options, scale: Scale, arrays: Arrays, earlier: Encoder | None
) -> Selection:
    inherits = earlier is not None and options.scale == "auto"
    select = partial(
        select_inputs,
        summary,
        options.model_copy(update={"scale": scale}),
        earlier,
        inherits,
        infer_free_text=options.scale == "auto",
    )
    selection = select(infer_text=scale == "auto")
    required = [column for column in selection.inputs if not column.optional]
    given = arrays.init_centroids or arrays.fixed_centroids
    if given and 0 < len(required) < len(selection.inputs):
        # Centroids that have no values for inferred categories show that those are not wanted.
        by_name = {column.name: column for column in summary.columns}
        widths = (len(c.features) or by_name[c.name].distinct or 1 for c in required)
        if len(given[0]) == sum(widths):
            return select(infer_text=False)
    return selection


def _with_role(role: Role, summary: TableSummary, selection: Selection) -> list[Column]:
    return [column for column in summary.columns if selection.verdicts[column.name][0] == role]


def _reports(summary: TableSummary, selection: Selection) -> list[ColumnReport]:
    """A list column has one entry, unless its numbers play different roles."""
    kinds = {name: column.kind for column in selection.inputs for name in column.columns}
    owners = {
        entry: name
        for name, entries in summary.layout.vectors.items()
        if len({selection.verdicts[entry][0] for entry in entries}) == 1
        and kinds.get(entries[0], "vector") == "vector"
        for entry in entries
    }
    firsts = {owners.get(name, name): name for name in selection.verdicts}
    return [
        ColumnReport(name=name, role=role, reason=why, kind=kinds.get(column))
        for name, column in firsts.items()
        for role, why in [selection.verdicts[column]]
    ]


def _size(column: Input, by_name: dict[str, Column], scale: Scale) -> int:
    """How many dimensions an input has. A draft of a category may not know its values yet."""
    if isinstance(column, Text):
        return column.most_dimensions
    if column.dimensions:
        return len(column.dimensions)
    distinct = by_name[column.name].distinct or 1
    return min(distinct, MOST_VALUES) if scale == "auto" else distinct


def _size_is_exact(column: Input, by_name: dict[str, Column]) -> bool:
    if isinstance(column, Text):
        return bool(column.vectoriser)
    if isinstance(column, MultiSelect):
        return bool(column.shares)
    return bool(column.dimensions or by_name[column.name].distinct)


def _echo(
    summary: TableSummary, options: Options, arrays: Arrays, selection: Selection, scale: Scale
) -> Options:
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
    return options.model_copy(update=update | {"scale": "auto" if inherits else scale})


def _layout(layout: Layout, selection: Selection, earlier: Encoder | None) -> Layout:
    """An inherited encoder expects dates and percentages as its own training data had them."""
    if earlier is None:
        return layout
    other_scale = selection.inherited.difference(earlier.layout.percent)
    orders = {n: first for n, first in earlier.layout.day_first.items() if n in selection.columns}
    percent = [name for name in layout.percent if name not in other_scale]
    return layout.model_copy(update={"day_first": orders | layout.day_first, "percent": percent})


def _by_position(
    summary: TableSummary, options: Options, selection: Selection, earlier: Encoder | None
) -> list[str]:
    """The table's order, except that the columns of `features` come as the caller listed them."""
    used = set(selection.columns)
    if earlier and options.features is None and used == set(earlier.columns):
        return earlier.by_position
    listed = dict.fromkeys(summary.layout.expand(options.features or []))
    in_order = iter(listed)
    return [next(in_order) if n in listed else n for n in summary.layout.names if n in used]


def _warnings(
    summary: TableSummary,
    selection: Selection,
    steering: list[Column],
    reports: list[ColumnReport],
    scale: Scale,
    tiny_units: dict[str, float],
) -> list[Notice]:
    fitted = [column for column in selection.inputs if column.name not in selection.inherited]
    unasked = [column for column in steering if column.name not in selection.asked]
    warnings = [
        *summary.notices,
        *notices.set_aside([report for report in reports if report.name not in selection.asked]),
        *notices.inferred_categories([column.name for column in fitted if column.optional]),
        *inferred_text(
            [n for c in fitted if c.kind == "text" for n in c.columns if n not in selection.asked]
        ),
        *notices.codes(steering),
        *notices.counters(unasked, summary),
    ]
    if scale == "auto" and any(isinstance(column, Number) for column in fitted):
        warnings.append(notices.STANDARDISED)
    if tiny_units:
        warnings.append(notices.rescaled(min(tiny_units.values())))
    return warnings


def _new_columns(
    reports: list[ColumnReport], selection: Selection, options: Options, earlier: Encoder | None
) -> list[Notice]:
    if earlier is None or options.features is not None:
        return []
    known = {*earlier.layout.names, *earlier.layout.vectors, *selection.asked}
    return notices.new_columns(
        [r.name for r in reports if r.role == "ignored" and r.name not in known]
    )


def _best_id(identifiers: list[Column], summary: TableSummary) -> str | None:
    """A column that tells all rows apart, and the sender's own name for them if there is one."""

    def merit(column: Column) -> tuple[bool, bool]:
        return column.distinct == summary.rows, names.names_an_id(column.name)

    return max(identifiers, key=merit).name if identifiers else None


def _nothing_to_cluster(reports: list[ColumnReport]) -> InvalidData:
    found = names.listed(f"{report.name!r} ({report.role})" for report in reports)
    return InvalidData(
        f"No column of numbers or categories is left to cluster on. The columns are {found}. "
        "Name the ones to use in `features`, `categorical` or `text`, or send `delimiter` if the "
        "file was split wrongly."
    )
