"""Fit an encoder to a table, and make the matrix that is clustered."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.errors import InvalidData, InvalidOption, Notice
from driftmeans.features import notices
from driftmeans.features.encoder import BIG_CELLS, Encoder, feature_names, largest_safe, usable
from driftmeans.features.inputs import Binder, Input, Source
from driftmeans.features.planning import ColumnPlan, check_encoded_size
from driftmeans.features.scaling import Values, fit_scaling
from driftmeans.limits import Limits
from driftmeans.options import Arrays
from driftmeans.results.columns import ColumnReport
from driftmeans.tables.table import Categories, Floats, Table, categorise

_GROUP_CELLS = 2**18


@dataclass(frozen=True)
class Prepared:
    rows: Floats  # C-contiguous, finite and in the scaled space.
    kept: NDArray[np.intp] | None  # The table's rows that `rows` holds, or None for all.
    weights: Values | None  # For `rows`.
    classes: Categories | None  # For `rows`.
    ids: pl.Series | None  # For the table's rows.
    start: Values | None  # `init_centroids` in the scaled space.
    encoder: Encoder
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
) -> Prepared:
    """With `overwrite`, a big matrix is scaled in place, which spoils `table.numbers`."""
    options = plan.options
    inputs = _inputs(table, plan, limits)
    source = Binder(inputs, table.layout).bind(table)
    weights = _weights(table, options.weight_column, arrays)
    ids = table.cells(options.id_column) if options.id_column else None
    classes = _classes(table, options.label_column, arrays)

    fitted, filled = _survey(source, inputs, plan, check)
    if weights is not None:
        fitted &= weights > 0
    _require_rows(fitted)
    encoder = _fit_encoder(table, plan, source, inputs, fitted, weights, check)
    weight = table.rows * (1 if weights is None else max(1.0, float(weights.max())))
    rows, kept = encoder.encode(source, overwrite=overwrite, weight=weight, check=check)
    warnings = plan.warnings + notices.filled(filled)
    if kept is not None:
        _require_rows(fitted[kept])
        weights = None if weights is None else weights[kept]
        classes = classes and Categories(classes.codes[kept], classes.names)
        warnings.append(notices.unlabelled(encoder, table.rows, kept))
    return Prepared(
        rows=rows,
        kept=kept,
        weights=weights,
        classes=classes,
        ids=ids,
        start=_start(encoder, arrays, weight),
        encoder=encoder,
        columns=[
            c.model_copy(update={"filled": filled[c.name]}) if c.name in filled else c
            for c in plan.columns
        ],
        warnings=warnings,
    )


def _inputs(table: Table, plan: ColumnPlan, limits: Limits) -> list[Input]:
    columns = {column.name: column for column in table.summary.columns}
    inputs = [
        Input(name=name, kind="date")
        if columns[name].kind == "date"
        else Input(name=name, code=columns[name].code)
        for name in plan.named("feature")
    ]
    for name in plan.named("categorical"):
        code = columns[name].code
        values = [v for v in table.categories(name).names if code is None or v != f"{code:.15g}"]
        inputs.append(Input(name=name, kind="category", categories=values, code=code))
    if categorical := plan.named("categorical"):
        # The summary of a large matrix has no distinct counts, so the plan could not tell.
        check_encoded_size(table.rows, len(feature_names(inputs)), categorical, limits)
    return inputs


def _weights(table: Table, column: str | None, arrays: Arrays) -> Values | None:
    if column is not None:
        return table.numbers[:, table.positions[column]].astype(np.float64)
    return None if arrays.weights is None else np.array(arrays.weights, np.float64)


def _classes(table: Table, column: str | None, arrays: Arrays) -> Categories | None:
    if arrays.true_labels is not None:
        text = [None if label is None else str(label) for label in arrays.true_labels]
        return categorise(pl.Series(text, dtype=pl.String))
    return table.categories(column) if column else None


def _survey(
    source: Source, inputs: list[Input], plan: ColumnPlan, check: Callable[[], None]
) -> tuple[NDArray[np.bool_], dict[str, int]]:
    """Which rows have the values to get a label, and the gaps among those rows by column."""
    labelled, filled = np.ones(len(source.numbers), np.bool_), np.zeros(len(inputs), np.int64)
    for rows in () if plan.complete else source.blocks(len(inputs)):
        check()
        gaps = source.gaps(rows, source.read(rows, order="F"))
        labelled[rows] = usable(gaps, plan.options.missing)
        filled += (gaps & labelled[rows, None]).sum(axis=0)
    return labelled, {inputs[place].name: int(filled[place]) for place in np.flatnonzero(filled)}


def _require_rows(fitted: NDArray[np.bool_]) -> None:
    if not fitted.any():
        raise InvalidData(
            "No row is left to fit: each has missing values, a weight of 0 or, with cosine, only "
            "zeros. With missing=drop, leave out the emptiest columns with `ignore`."
        )


def _fit_encoder(
    table: Table,
    plan: ColumnPlan,
    source: Source,
    inputs: list[Input],
    fitted: NDArray[np.bool_],
    weights: Values | None,
    check: Callable[[], None],
) -> Encoder:
    options, features = plan.options, feature_names(inputs)
    fill, offset, divisor = _fit(source, inputs, options.scale, fitted, weights, check)
    big = table.rows * len(features) > BIG_CELLS
    return Encoder(
        inputs=inputs,
        features=features,
        fill=fill.tolist(),
        offset=offset.tolist(),
        divisor=plan.tiny_units or divisor.tolist(),
        missing=options.missing,
        cosine=options.metric == "cosine",
        single=source.numbers.dtype == np.float32 and (big or table.layout.is_matrix),
        id_column=options.id_column,
        layout=table.layout,
    )


def _fit(
    source: Source,
    inputs: list[Input],
    scale: str,
    fitted: NDArray[np.bool_],
    weights: Values | None,
    check: Callable[[], None],
) -> Values:
    """Each feature's fill, offset and divisor, as three rows."""
    everything = bool(fitted.all())
    if scale == "none" and everything and weights is None and source.is_whole_matrix:
        # Walking a big matrix by columns is slow, and only the means are needed.
        with np.errstate(over="ignore", invalid="ignore"):
            mean = source.numbers.mean(axis=0, dtype=np.float64)
        if np.isfinite(mean).all():
            return np.array([mean, np.zeros_like(mean), np.ones_like(mean)])
    weights = None if weights is None else weights[fitted]
    step = max(1, _GROUP_CELLS // len(fitted))
    parts = []
    for start in range(0, len(inputs) - len(source.choices), step):
        check()
        values = source.read(slice(None), slice(start, start + step), order="F").T
        values = values if everything else values.compress(fitted, axis=1)
        parts.append(np.array(fit_scaling(values, weights, scale)))
    sizes = [len(column.categories) for column in inputs if column.categories]
    for choice, size in zip(source.choices, sizes, strict=True):
        # One-hot features stay 0 or 1: scaled, a rare category would outweigh everything.
        totals = np.bincount(choice[fitted] + 1, weights, minlength=size + 1)[1:]
        parts.append(np.array([totals / (totals.sum() or 1), np.zeros(size), np.ones(size)]))
    return np.hstack(parts)


def _start(encoder: Encoder, arrays: Arrays, weight: float) -> Values | None:
    if arrays.init_centroids is None:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        start = encoder.to_scaled(arrays.init_centroids)
    if not np.abs(start).max() <= largest_safe(start.shape[1], weight):
        raise InvalidOption("`init_centroids` lie so far out that squared distances overflow.")
    if encoder.cosine and not start.any(axis=1).all():
        raise InvalidOption("With cosine, each of `init_centroids` needs a direction: one is 0.")
    return start
