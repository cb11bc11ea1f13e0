"""Slips in fixed centroids and size limits that a table's summary shows before the job runs."""

import numpy as np

from driftmeans.errors import InvalidOption, Notice
from driftmeans.features.encoders import Place
from driftmeans.features.planning import ColumnPlan
from driftmeans.search.size_limits import LimitsNotMet, SizeLimits
from driftmeans.tables.names import listed
from driftmeans.tables.schema import TableSummary

# Places are taken to be swapped if they lie this many degrees outside the data, and if swapping
# them leaves less than this share of that.
_FAR_DEGREES, _SWAPPED_SHARE = 2, 0.1
# From here on, `balance` was more likely meant as a percentage.
_LOOSE_BALANCE = 2


def check_fixed_places(
    centroids: list[list[float]] | None, columns: ColumnPlan, summary: TableSummary
) -> None:
    """Refuse depots given as latitude, longitude to a table in the other order, or the reverse."""
    names = columns.inputs
    if not centroids or any(len(centroid) != len(names) for centroid in centroids):
        return
    by_name = {column.name: column for column in summary.columns}
    for place in columns.selection.inputs:
        if not isinstance(place, Place):
            continue
        given = np.array(centroids)[:, [names.index(name) for name in place.columns]]
        low, high = np.array([(by_name[n].minimum, by_name[n].maximum) for n in place.columns]).T
        # Degrees are compared around the globe, since longitudes may start at 0 or at -180.
        offsets = (np.array([given, given[:, ::-1]]) - (low + high) / 2 + 180) % 360 - 180
        as_given, swapped = (np.abs(offsets) - (high - low) / 2).max(axis=2)
        if ((as_given > _FAR_DEGREES) & (swapped < _SWAPPED_SHARE * as_given)).all():
            raise InvalidOption(
                "`fixed_centroids` lie far from every row, but would not with latitude and "
                f"longitude swapped. Give their values in the order {listed(map(repr, names))}."
            )


def check_despite_gaps(
    limits: SizeLimits, k: int, columns: ColumnPlan, summary: TableSummary
) -> None:
    """Refuse limits that cannot be met, however many of the rows with gaps are dropped."""
    by_name, size = {c.name: c for c in summary.columns}, columns.options.size_column
    total, largest = (by_name[size].total, by_name[size].maximum) if size else (summary.rows, 1)
    if not total:
        return
    least = total - largest * sum(by_name[name].missing for name in columns.inputs)
    for one_side, amount, word in (
        (SizeLimits(min_size=limits.min_size), total, "most"),
        (SizeLimits(max_size=limits.max_size), least, "least"),
    ):
        try:
            if amount > 0 and not one_side.is_empty:
                one_side.resolve(k, amount, counts=size is None)
        except LimitsNotMet as problem:
            gaps = f"That total is the {word} that can remain once rows with gaps are dropped."
            raise InvalidOption(f"{problem} {gaps}") from None


def loose_balance(balance: float | None) -> list[Notice]:
    if balance is None or balance < _LOOSE_BALANCE:
        return []
    message = (
        f"`balance` is a share, so {balance:g} lets a cluster be {balance + 1:g} times the mean "
        f"size. For {balance:g}%, send {balance / 100:g}."
    )
    return [Notice(code="loose-balance", message=message)]
