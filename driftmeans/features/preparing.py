"""Fit an encoder to a table, and make the matrix that is clustered."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.errors import InvalidData, InvalidOption, Notice
from driftmeans.features import notices
from driftmeans.features.encoder import BIG_CELLS, Encoder, typical_numbers, usable
from driftmeans.features.encoders import Input, Number, Text
from driftmeans.features.encoders.base import Flags, Members, Training, Values
from driftmeans.features.encoders.indicators import Indicators
from driftmeans.features.magnitudes import largest_safe
from driftmeans.features.planning import ColumnPlan
from driftmeans.features.relatedness import lessen_unrelated
from driftmeans.features.scaling import pooled_deviation
from driftmeans.features.source import Source, steps_for
from driftmeans.features.strays import without_strays
from driftmeans.features.text.progress import OnProgress
from driftmeans.features.validation import check_centroids, check_encoded_size
from driftmeans.limits import Limits
from driftmeans.options import Arrays
from driftmeans.results.columns import ColumnReport
from driftmeans.tables.percentages import match_percentages
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Categories, Floats, Table, categorise

# The report describes the columns of a narrower matrix from the table, which must stay as it is.
_WIDEST_KEPT_MATRIX = 32


@dataclass(frozen=True)
class Scaled:
    """What the search needs."""

    encoder: Encoder
    rows: Floats  # C-contiguous, finite and in the scaled space.
    weights: Values | None  # For `rows`.
    start: Values | None  # `init_centroids` in the scaled space.
    fixed: Values | None  # `fixed_centroids` in the scaled space.
    sizes: Values | None  # `size_column`, for `rows`.


@dataclass(frozen=True)
class Prepared(Scaled):
    kept: NDArray[np.intp] | None  # The table's rows that `rows` holds, or None for all.
    classes: Categories | None  # For `rows`.
    ids: pl.Series | None  # For the table's rows.
    fixed_as_given: list[list[float]]
    source: Source
    columns: list[ColumnReport]
    warnings: list[Notice]

    def cluster_means(self, labels: NDArray[np.integer], centroids: Values) -> Values:
        """The scaled centroids in the data's units. `labels` has an entry for each of `rows`."""
        members = Members(labels, self.weights, self.kept)
        means = self.encoder.cluster_means(self.source, members, centroids)
        if self.fixed_as_given:
            means[: len(self.fixed_as_given)] = self.fixed_as_given
        return means


class Fitted(NamedTuple):
    encoder: Encoder
    source: Source
    rows: Flags  # Which of the table's rows were fitted.
    columns: list[ColumnReport]
    warnings: list[Notice]


def prepare(
    table: Table,
    plan: ColumnPlan,
    arrays: Arrays,
    limits: Limits,
    *,
    overwrite: bool = False,
    check: Callable[[], None] = lambda: None,
    on_progress: OnProgress = lambda fraction: None,
) -> Prepared:
    """With `overwrite`, a big and wide matrix is scaled in place, which spoils `table.numbers`.

    `on_progress` hears how much of the text is embedded."""

    def on_text(fraction: float) -> None:
        check()
        on_progress(fraction)

    options = plan.options
    weights = _weights(table, options.weight_column, arrays)
    sizes = _numbers(table, options.size_column) if options.size_column else None
    ids = table.cells(options.id_column) if options.id_column else None
    classes = _classes(table, options.label_column, arrays)
    encoder, source, fitted, columns, warnings = fit_encoder(
        table, plan, weights, limits, check, on_text
    )
    check_centroids(arrays, len(encoder.features), encoder.columns)
    if plan.scale == "auto" and plan.selection.inherited:
        weights, strays = without_strays(source, weights, check)
        warnings += strays
    weight = table.rows * (1 if weights is None else max(1.0, float(weights.max())))
    overwrite = overwrite and len(table.names) > _WIDEST_KEPT_MATRIX
    rows, kept = encoder.encode(source, overwrite=overwrite, weight=weight, check=check)
    if kept is not None:
        _require_rows(fitted[kept])
        weights = None if weights is None else weights[kept]
        classes = classes and Categories(classes.codes[kept], classes.names)
        warnings.append(notices.unlabelled(encoder, table.rows, len(kept), _first_gap(kept)))
    return Prepared(
        rows=rows,
        kept=kept,
        weights=weights,
        classes=classes,
        ids=ids,
        start=scaled_centroids(encoder, arrays, "init_centroids", weight),
        fixed=scaled_centroids(encoder, arrays, "fixed_centroids", weight),
        fixed_as_given=arrays.fixed_centroids or [],
        sizes=sizes if sizes is None or kept is None else sizes[kept],
        encoder=encoder,
        source=source,
        columns=columns,
        warnings=warnings,
    )


def describe_columns(
    table: Table, plan: ColumnPlan, arrays: Arrays, limits: Limits
) -> tuple[list[ColumnReport], list[Notice]]:
    """What a job would say about the columns, without making its matrix."""
    weights = _weights(table, plan.options.weight_column, arrays)
    fitted = fit_encoder(table, plan, weights, limits, lambda: None, on_text=None)
    return fitted.columns, fitted.warnings


def _first_gap(kept: NDArray[np.intp]) -> int:
    """The first row that is not among these rising ones."""
    return int(np.count_nonzero(kept == np.arange(len(kept))))


def _numbers(table: Table, column: str) -> Values:
    return table.numbers[:, table.positions[column]].astype(np.float64)


def _weights(table: Table, column: str | None, arrays: Arrays) -> Values | None:
    if column is not None:
        return _numbers(table, column)
    return None if arrays.weights is None else np.array(arrays.weights, np.float64)


def _classes(table: Table, column: str | None, arrays: Arrays) -> Categories | None:
    if arrays.true_labels is not None:
        text = [None if label is None else str(label) for label in arrays.true_labels]
        return categorise(pl.Series(text, dtype=pl.String))
    return table.categories(column) if column else None


def fit_encoder(
    table: Table,
    plan: ColumnPlan,
    weights: Values | None,
    limits: Limits,
    check: Callable[[], None],
    on_text: OnProgress | None,
) -> Fitted:
    """Without `on_text`, text is not embedded, and its encoder stays a draft."""
    options, drafts = plan.options, _completed(table, plan, limits, check)
    source = _read(table, drafts, plan.layout, check)
    rows, filled = _survey(source, plan, check)
    if weights is not None:
        rows &= weights > 0
    _require_rows(rows)
    training = Training(
        fitted=rows,
        weights=None if weights is None else weights[rows],
        scale=plan.scale,
        log=set(options.log or ()),
        alone=len(drafts) == 1,
        check=check,
    )
    inputs = _fit_inputs(drafts, source, plan, training)
    for step, cells in zip(source.steps, source.cells, strict=True):
        if isinstance(step, Text) and on_text:
            text = step.learn(cells, training, on_text)
            inputs = [text if isinstance(column, Text) else column for column in inputs]
    is_fitted = all(column.dimensions for column in inputs)
    if plan.scale == "auto" and is_fitted and not plan.selection.inherited:
        inputs = lessen_unrelated(inputs, replace(source, steps=steps_for(inputs)), training)
    encoder = Encoder(
        inputs=inputs,
        columns=plan.selection.columns,
        by_position=plan.by_position,
        missing=options.missing,
        cosine=options.metric == "cosine",
        single=_is_single(table, inputs, plan),
        id_column=options.id_column,
        weight_column=options.weight_column,
        layout=plan.layout,
    )
    warnings = plan.warnings + notices.filled(filled)
    source = replace(source, steps=encoder.steps)
    return Fitted(encoder, source, rows, column_reports(plan, inputs, filled), warnings)


def _completed(
    table: Table, plan: ColumnPlan, limits: Limits, check: Callable[[], None]
) -> list[Input]:
    drafts = []
    for draft in plan.selection.inputs:
        check()
        is_fitted = draft.name in plan.selection.inherited
        drafts.append(draft if is_fitted else draft.completed(table, plan.scale))
    if text := [draft.name for draft in drafts if isinstance(draft, Indicators)]:
        # The plan only had an estimate.
        check_encoded_size(
            table.rows, sum(len(d.dimensions) for d in drafts), text, plan.scale, limits
        )
    return drafts


def _read(table: Table, drafts: list[Input], layout: Layout, check: Callable[[], None]) -> Source:
    if table.layout.percent != layout.percent:
        table = match_percentages(table, layout, typical_numbers(drafts))
    steps, cells = steps_for(drafts), []
    for step in steps:
        check()
        cells.append(step.read(table, layout))
    return Source(table, steps, cells)


def _survey(
    source: Source, plan: ColumnPlan, check: Callable[[], None]
) -> tuple[Flags, dict[str, int]]:
    """Which rows have the values to get a label, and the gaps among those rows by column."""
    parts = source.parts
    labelled, filled = np.ones(source.table.rows, np.bool_), np.zeros(len(parts), np.int64)
    for rows in () if plan.complete else source.blocks(len(parts)):
        check()
        gaps = source.gaps(rows)
        labelled[rows] = usable(gaps, plan.options.missing)
        filled += (gaps & labelled[rows, None]).sum(axis=0)
    return labelled, {parts[j].name: int(filled[j]) for j in np.flatnonzero(filled)}


def _require_rows(fitted: NDArray[np.bool_]) -> None:
    if not fitted.any():
        raise InvalidData(
            "No row is left to fit: each has missing values, a weight of 0 or, with cosine, only "
            "zeros. With missing=drop, leave out the emptiest columns with `ignore`."
        )


def _fit_inputs(
    drafts: list[Input], source: Source, plan: ColumnPlan, training: Training
) -> list[Input]:
    inherited = plan.selection.inherited
    if len(inherited) == len(drafts):
        return drafts
    pairs = zip(source.steps, source.cells, strict=True)
    parts = {part.name: part for step, cells in pairs for part in step.fit(cells, training)}
    divisors = dict(plan.tiny_units)
    for group in plan.selection.shared_scales:
        deviations = [part.deviation for name in group if isinstance(part := parts[name], Number)]
        divisors |= dict.fromkeys(group, pooled_deviation(deviations))
    parts |= {name: parts[name].model_copy(update={"divisor": d}) for name, d in divisors.items()}
    return [
        draft
        if draft.name in inherited
        else draft.assembled([parts[part.name] for part in draft.parts], training)
        for draft in drafts
    ]


def _is_single(table: Table, inputs: list[Input], plan: ColumnPlan) -> bool:
    """Whether the matrix is float32: as the data was, or to halve what many categories take."""
    cells = table.rows * sum(len(column.dimensions) for column in inputs)
    if all(isinstance(column, Text) for column in inputs):
        return True
    widened = any(isinstance(column, Indicators | Text) for column in inputs)
    if widened and plan.scale == "auto" and cells > BIG_CELLS // 4:
        return True
    has_dates = any(column.kind == "date" for column in inputs)
    as_it_was = cells > BIG_CELLS or table.layout.is_matrix
    return table.numbers.dtype == np.float32 and not has_dates and as_it_was


def column_reports(
    plan: ColumnPlan, inputs: list[Input], filled: dict[str, int]
) -> list[ColumnReport]:
    updates: dict[str, dict[str, Any]] = {}
    for column in inputs:
        gaps = sum(filled.get(part.name, 0) for part in column.parts) if filled else 0
        update = {"encoding": column.describe(), "filled": gaps}
        updates |= dict.fromkeys([column.name, *column.columns], update)
    return [c.model_copy(update=updates[c.name]) if c.name in updates else c for c in plan.columns]


def scaled_centroids(encoder: Encoder, arrays: Arrays, option: str, weight: float) -> Values | None:
    """The centroids that an option gives, in the scaled space."""
    if not (centroids := getattr(arrays, option)):
        return None
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = encoder.to_scaled(centroids)
    except InvalidData as problem:
        raise InvalidOption(f"`{option}` holds a place that does not exist. {problem}") from None
    if not np.abs(scaled).max() <= largest_safe(scaled.shape[1], weight):
        raise InvalidOption(f"`{option}` lie so far out that squared distances overflow.")
    if encoder.cosine and not scaled.any(axis=1).all():
        raise InvalidOption(f"With cosine, each of `{option}` needs a direction: one is 0.")
    return scaled
