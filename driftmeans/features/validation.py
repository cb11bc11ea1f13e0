"""Refuse, from the summary alone, the data and the options that cannot work."""

import math
from typing import Literal

from driftmeans.errors import InvalidData, InvalidOption, TooLarge
from driftmeans.features.encoders import Number, Text
from driftmeans.features.magnitudes import (
    HEAVIEST_WEIGHT,
    LIGHTEST_WEIGHT,
    unit_for_tiny,
)
from driftmeans.features.refusals import not_a_number, overflow, unwanted_gap
from driftmeans.features.selection import Selection
from driftmeans.limits import Limits
from driftmeans.options import Arrays, Options
from driftmeans.options.columns import Scale
from driftmeans.tables import names
from driftmeans.tables.dates import check_dates
from driftmeans.tables.schema import Column, Layout


def check_columns(
    selection: Selection, by_name: dict[str, Column], options: Options, layout: Layout
) -> None:
    for chosen in selection.inputs:
        if isinstance(chosen, Text):
            continue
        for column in map(by_name.__getitem__, chosen.columns):
            if selection.roles.of(column.name) == "feature":
                _check_feature(column)
            if chosen.kind == "date" and column.name not in layout.day_first:
                check_dates(column)
            if column.kind == "empty" and chosen.name not in selection.inherited:
                raise InvalidData(
                    f"Column {column.name!r} has no values. Leave it out with `ignore`."
                )
            if column.first_missing and options.missing == "error":
                raise unwanted_gap(column.name, column.first_missing)


def _check_feature(column: Column) -> None:
    if column.stray:
        raise not_a_number(column.name, column.stray)
    if column.example and column.kind == "text":
        raise InvalidData(
            f"{column.example.quote(column.name)}, so the column is text, not numbers. Name it in "
            "`categorical` to one-hot encode it or in `text` to cluster on its words, or leave it "
            "out with `ignore`."
        )
    if column.maximum - column.minimum == math.inf:
        raise overflow(column.name, column.maximum)


def check_encoded_size(
    rows: int, width: int, categorical: list[str], scale: Scale, limits: Limits
) -> None:
    cell_bytes = 4 if scale == "auto" else 8  # `auto` keeps a large matrix in float32.
    if width > limits.max_columns or rows * width * cell_bytes > limits.max_expanded_bytes:
        raise TooLarge(
            f"One-hot encoding {names.listed(map(repr, categorical))} makes {width:,} columns of "
            f"{rows:,} rows. The limits are {limits.max_columns:,} columns and "
            f"{limits.max_expanded_bytes.human_readable()}. Keep `categorical` to columns with "
            "few distinct values."
        )


def check_arrays(rows: int, options: Options, arrays: Arrays) -> None:
    for array, column in (("weights", "weight_column"), ("true_labels", "label_column")):
        values = getattr(arrays, array)
        if values is not None and getattr(options, column):
            raise InvalidOption(f"Send `{array}` or `{column}`, not both.")
        if values is not None and len(values) != rows:
            raise InvalidOption(
                f"`{array}` has {len(values):,} entries, but the data has {rows:,} rows."
            )
    if options.k != "auto" and (fixed := len(arrays.fixed_centroids or ())) > options.k:
        raise InvalidOption(f"`fixed_centroids` has {fixed} centroids, but k is {options.k}.")
    if (start := arrays.init_centroids) is None:
        return
    if not start or options.k not in ("auto", len(start)):
        raise InvalidOption(f"`init_centroids` has {len(start)} centroids, but k is {options.k}.")


def check_centroids(arrays: Arrays, width: int, columns: list[str]) -> None:
    for option in ("init_centroids", "fixed_centroids"):
        if any(len(centroid) != width for centroid in getattr(arrays, option) or ()):
            raise InvalidOption(
                f"Each of `{option}` needs {width} values, one for each feature of "
                f"{names.listed(map(repr, columns))}. `features` chooses and orders the columns."
            )


def check_k_limit(options: Options, limits: Limits) -> None:
    name, k = ("k_max", options.k_max or options.k_min) if options.k == "auto" else ("k", options.k)
    if k > limits.max_k:
        raise InvalidOption(f"`{name}` is {k:,}, above the limit of {limits.max_k:,}.")


def check_k(
    rows: int, inputs: list[Column], options: Options, arrays: Arrays, limits: Limits
) -> None:
    check_k_limit(options, limits)
    if (k := options.k) == "auto":
        return
    if k - len(arrays.fixed_centroids or ()) > rows:
        raise InvalidData(f"k is {k:,}, but the data has only {rows:,} rows. Lower k.")
    if arrays.weights and k > (fitted := rows - arrays.weights.count(0)):
        raise InvalidData(f"k is {k:,}, but only {fitted:,} rows have a weight above 0. Lower k.")
    combinations = 1
    for column in inputs:
        values = (column.distinct or rows) + (column.missing > 0 and options.missing == "mean")
        combinations = min(rows, combinations * values)
    if k - len(arrays.fixed_centroids or ()) > combinations and not _limits_sizes(options):
        raise InvalidData(
            f"k is {k:,}, but the data has at most {combinations:,} distinct rows. Lower k."
        )


def _limits_sizes(options: Options) -> bool:
    """Size limits may part equal rows."""
    return (options.balance, options.min_size, options.max_size) != (None, None, None)


def check_amounts(column: Column, what: Literal["weight", "size"]) -> None:
    if column.stray:
        raise not_a_number(column.name, column.stray)
    if column.kind != "number" or column.minimum < 0:
        found = f" It holds {column.minimum:g}." if column.minimum < 0 else ""
        raise InvalidData(
            f"The {what}s in {column.name!r} must be numbers, and not negative.{found}"
        )
    if column.first_missing:
        zero = "labels the row without fitting it" if what == "weight" else "adds to no size"
        raise InvalidData(
            f"Row {column.first_missing}, column {column.name!r} has no {what}. Give it one; "
            f"0 {zero}."
        )
    if what == "size" and not LIGHTEST_WEIGHT < column.maximum < HEAVIEST_WEIGHT:
        raise InvalidData(
            f"The largest size in {column.name!r} is {column.maximum:g}, so their sums say nothing."
        )


def total_weight(rows: int, columns: list[Column], arrays: Arrays) -> float:
    """An upper bound on the sum of the weights."""
    heaviest = max(arrays.weights) if arrays.weights else 1.0
    for column in columns:
        check_amounts(column, "weight")
        heaviest = column.maximum
    if heaviest == 0:
        raise InvalidData("Every weight is 0, so there is no row to fit.")
    if not LIGHTEST_WEIGHT < heaviest < HEAVIEST_WEIGHT:
        raise InvalidData(f"Weights of size {heaviest:g} overflow or vanish in sums. Rescale them.")
    return rows * max(heaviest, 1)


def check_unscaled(
    selection: Selection, by_name: dict[str, Column], options: Options, bound: float
) -> dict[str, float]:
    """Refuse numbers that are too large to square, and find divisors for those too small."""
    settled = {*selection.inherited, *(options.log or ())}
    parts = [part for c in selection.inputs if c.name not in settled for part in c.parts]
    numbers = [by_name[part.name] for part in parts if isinstance(part, Number)]
    for column in numbers:
        if abs(value := max(column.minimum, column.maximum, key=abs)) > bound:
            raise overflow(column.name, value)
    if len(numbers) < len(selection.columns):
        return {}
    # One power of two for all that vary: dividing by it is exact, and keeps the shape.
    spreads = {column.name: column.maximum - column.minimum for column in numbers}
    unit = unit_for_tiny(max(spreads.values()))
    return {name: unit for name, spread in spreads.items() if spread} if unit else {}
