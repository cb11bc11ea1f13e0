"""Settle a job's columns from the summary alone, and refuse at once what cannot work."""

import math
from dataclasses import dataclass
from typing import get_args

from driftmeans.errors import InvalidData, InvalidOption, Notice, TooLarge
from driftmeans.features import notices, roles
from driftmeans.features.encoder import largest_safe, overflow, unwanted_gap
from driftmeans.features.inputs import days_since_1970, not_a_date, not_a_number
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options
from driftmeans.results.columns import ColumnReport, Role
from driftmeans.tables import names
from driftmeans.tables.schema import MISSING_NUMBERS, Column, TableSummary

_TINY = 1e-152  # The squares of smaller differences lose digits, and then vanish.


@dataclass(frozen=True)
class ColumnPlan:
    options: Options
    columns: list[ColumnReport]
    warnings: list[Notice]
    width: int  # Features, after one-hot encoding.
    complete: bool  # No input has a gap.
    tiny_units: list[float] | None  # Divisors for unscaled features that are too small to square.

    def named(self, role: Role) -> list[str]:
        return [column.name for column in self.columns if column.role == role]

    @property
    def inputs(self) -> list[str]:
        return self.named("feature") + self.named("categorical")


def plan_columns(
    summary: TableSummary, options: Options, arrays: Arrays, limits: Limits
) -> ColumnPlan:
    asked = roles.asked_roles(summary, options)
    reports = roles.assign_roles(summary, options, asked)
    by_role: dict[Role, list[Column]] = {role: [] for role in get_args(Role)}
    for column, report in zip(summary.columns, reports, strict=True):
        by_role[report.role].append(column)
    features, categorical = by_role["feature"], by_role["categorical"]
    inputs = features + categorical
    if not inputs:
        raise _nothing_to_cluster(reports)
    for column in features:
        _check_feature(column)
    for column in inputs:
        _check_gaps(column, options)
    width = len(features) + sum(column.distinct or 1 for column in categorical)
    if categorical:
        check_encoded_size(summary.rows, width, [column.name for column in categorical], limits)

    resolved = _resolve(summary, options, arrays, by_role)
    _check_arrays(summary.rows, width, options, arrays)
    weight = _total_weight(summary.rows, by_role["weight"], arrays)
    _check_k(summary.rows, inputs, options, arrays, limits)
    tiny_units = None
    if resolved.scale == "none" and options.metric == "euclidean":
        _check_overflow(features, largest_safe(width, weight))
        tiny_units = None if categorical else _tiny_units(features)

    warnings = [
        *summary.notices,
        *notices.set_aside([report for report in reports if report.name not in asked]),
        *notices.codes(inputs),
        *notices.counters([column for column in features if column.name not in asked], summary),
    ]
    if options.scale == "auto" and resolved.scale == "standard":
        warnings.append(notices.STANDARDISED)
    if tiny_units:
        warnings.append(notices.rescaled(min(tiny_units)))
    complete = not any(column.missing for column in inputs)
    return ColumnPlan(resolved, reports, warnings, width, complete, tiny_units)


def _resolve(
    summary: TableSummary, options: Options, arrays: Arrays, by_role: dict[Role, list[Column]]
) -> Options:
    layout = summary.layout
    as_it_is = layout.is_matrix or options.metric == "cosine"
    codes = sorted({f"{column.code:g}" for column in summary.columns if column.code is not None})
    inferred = {
        "features": [column.name for column in by_role["feature"]],
        "id_column": _best_id(by_role["identifier"], summary),
        "label_column": next((c.name for c in by_role["label"] if not arrays.true_labels), None),
        "na_values": [*MISSING_NUMBERS, *codes] if layout.na_values is None else layout.na_values,
        **layout.model_dump(include={"header", "delimiter", "decimal", "encoding", "sheet"}),
    }
    update = {name: value for name, value in inferred.items() if getattr(options, name) is None}
    if options.scale == "auto":
        update["scale"] = "none" if as_it_is else "standard"
    return options.model_copy(update=update)


def _best_id(identifiers: list[Column], summary: TableSummary) -> str | None:
    """A column that tells all rows apart, and the sender's own name for them if there is one."""

    def merit(column: Column) -> tuple[bool, bool]:
        return column.distinct == summary.rows, names.names_an_id(column.name)

    return max(identifiers, key=merit).name if identifiers else None


def _nothing_to_cluster(reports: list[ColumnReport]) -> InvalidData:
    found = names.listed(f"{report.name!r} ({report.role})" for report in reports)
    return InvalidData(
        f"No column of numbers is left to cluster on. The columns are {found}. Name the ones to "
        "use in `features` or `categorical`, or send `delimiter` if the file was split wrongly."
    )


def _check_feature(column: Column) -> None:
    if column.stray:
        raise not_a_number(column.name, column.stray)
    if column.example and column.kind == "text":
        raise InvalidData(
            f"{column.example.quote(column.name)}, so the column is text, not numbers. Name it in "
            "`categorical` to one-hot encode it, or leave it out with `ignore`."
        )
    if column.example and math.isnan(days_since_1970(column.example.value)):
        raise not_a_date(column.name, column.example)
    if column.maximum - column.minimum == math.inf:
        raise overflow(column.name, column.maximum)


def _check_gaps(column: Column, options: Options) -> None:
    if column.kind == "empty":
        raise InvalidData(f"Column {column.name!r} has no values. Leave it out with `ignore`.")
    if column.first_missing and options.missing == "error":
        raise unwanted_gap(column.name, column.first_missing)


def check_encoded_size(rows: int, width: int, categorical: list[str], limits: Limits) -> None:
    if width > limits.max_columns or rows * width * 8 > limits.max_expanded_bytes:
        raise TooLarge(
            f"One-hot encoding {names.listed(map(repr, categorical))} makes {width:,} columns of "
            f"{rows:,} rows. The limits are {limits.max_columns:,} columns and "
            f"{limits.max_expanded_bytes.human_readable()}. Keep `categorical` to columns with "
            "few distinct values."
        )


def _check_arrays(rows: int, width: int, options: Options, arrays: Arrays) -> None:
    for array, column in (("weights", "weight_column"), ("true_labels", "label_column")):
        values = getattr(arrays, array)
        if values is not None and getattr(options, column):
            raise InvalidOption(f"Send `{array}` or `{column}`, not both.")
        if values is not None and len(values) != rows:
            raise InvalidOption(
                f"`{array}` has {len(values):,} entries, but the data has {rows:,} rows."
            )
    if (start := arrays.init_centroids) is None:
        return
    if not start or options.k not in ("auto", len(start)):
        raise InvalidOption(f"`init_centroids` has {len(start)} centroids, but k is {options.k}.")
    if any(len(centroid) != width for centroid in start):
        raise InvalidOption(f"Each of `init_centroids` needs {width} values, one for each feature.")


def _check_k(
    rows: int, inputs: list[Column], options: Options, arrays: Arrays, limits: Limits
) -> None:
    name, k = ("k_max", options.k_max or options.k_min) if options.k == "auto" else ("k", options.k)
    if k > limits.max_k:
        raise InvalidOption(f"`{name}` is {k:,}, above the limit of {limits.max_k:,}.")
    if options.k == "auto":
        return
    if k > rows:
        raise InvalidData(f"k is {k:,}, but the data has only {rows:,} rows. Lower k.")
    if arrays.weights and k > (fitted := rows - arrays.weights.count(0)):
        raise InvalidData(f"k is {k:,}, but only {fitted:,} rows have a weight above 0. Lower k.")
    combinations = 1
    for column in inputs:
        values = (column.distinct or rows) + (column.missing > 0 and options.missing == "mean")
        combinations = min(rows, combinations * values)
    if k > combinations:
        raise InvalidData(
            f"k is {k:,}, but the data has at most {combinations:,} distinct rows. Lower k."
        )


def _total_weight(rows: int, columns: list[Column], arrays: Arrays) -> float:
    """An upper bound on the sum of the weights."""
    heaviest = max(arrays.weights) if arrays.weights else 1.0
    for column in columns:
        if column.stray:
            raise not_a_number(column.name, column.stray)
        if column.kind != "number" or column.minimum < 0:
            raise InvalidData(f"The weights in {column.name!r} must be numbers, and not negative.")
        if column.first_missing:
            raise InvalidData(
                f"Row {column.first_missing}, column {column.name!r} has no weight. Give it one; "
                "0 labels the row without fitting it."
            )
        heaviest = column.maximum
    if heaviest == 0:
        raise InvalidData("Every weight is 0, so there is no row to fit.")
    if not 1e-100 < heaviest < 1e100:
        raise InvalidData(f"Weights of size {heaviest:g} overflow or vanish in sums. Rescale them.")
    return rows * max(heaviest, 1)


def _check_overflow(features: list[Column], bound: float) -> None:
    for column in features:
        if abs(value := max(column.minimum, column.maximum, key=abs)) > bound:
            raise overflow(column.name, value)


def _tiny_units(features: list[Column]) -> list[float] | None:
    """One power of two for all features that vary: dividing by it is exact, and keeps the shape."""
    spreads = [column.maximum - column.minimum for column in features]
    if not 0 < max(spreads) < _TINY:
        return None
    unit = math.ldexp(1, math.frexp(max(spreads))[1])
    return [unit if spread else 1 for spread in spreads]
