"""A job that keeps an earlier encoding cannot tame a new stray value, so it does not fit that row.

Otherwise one mistyped amount would take a cluster for itself, and a real segment would go.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from driftmeans.errors import Notice
from driftmeans.features.encoders import Date, Number, Place
from driftmeans.features.encoders.base import Flags, Values
from driftmeans.features.shapes import fewest_in_group
from driftmeans.features.source import Source
from driftmeans.tables.names import listed


def without_strays(
    source: Source, weights: Values | None, check: Callable[[], None]
) -> tuple[Values | None, list[Notice]]:
    """The weights, with 0 for rows that lie far outside the training range of a column.

    Where such rows are enough to be a group, they may be a new cluster, and are fitted."""
    parts, count = source.parts, source.table.rows
    measured = _measured(source)
    totals, found = np.zeros(len(parts), np.intp), []
    for block in source.blocks(len(parts)):
        check()
        far = source.unfamiliar(block) & measured
        if far.any():
            totals += far.sum(axis=0)
            rows, columns = np.nonzero(far & (totals < fewest_in_group(count)))
            found.append((rows + block.start, columns))
    has_strays = _have_strays(source, totals, count)
    if not has_strays.any():
        return weights, []
    strays = np.unique(np.concatenate([rows[has_strays[columns]] for rows, columns in found]))
    if _are_too_many(len(strays), count):
        return weights, []
    weights = np.ones(count) if weights is None else weights.copy()
    weights[strays] = 0
    where = listed(repr(parts[j].name) for j in np.flatnonzero(has_strays))
    message = (
        f"{len(strays):,} of {count:,} rows lie far outside the earlier range of {where}. They got "
        f"a label, but did not move the clusters. The first is row {strays[0] + 1:,}."
    )
    return weights, [Notice(code="strays-not-fitted", message=message)]


def stray_parts(sample: Source, copies: Values) -> list[int]:
    """The parts that have strays, judged by a sample whose rows each stand for `copies` rows."""
    totals = np.zeros(len(sample.parts))
    for block in sample.blocks(len(totals)):
        totals += np.einsum("i,ij", copies[block], sample.unfamiliar(block))
    count = round(copies.sum())
    found = np.flatnonzero(_measured(sample) & _have_strays(sample, totals, count))
    return [] if _are_too_many(totals[found].sum(), count) else found.tolist()


def strays_notice(names: list[str]) -> list[Notice]:
    message = (
        f"A few rows lie far outside the earlier range of {listed(map(repr, names))}. They got a "
        "label, but did not move the clusters."
    )
    return [Notice(code="strays-not-fitted", message=message)] if names else []


def _have_strays(source: Source, far_rows: NDArray[np.number], count: int) -> Flags:
    """By part, whether its rows outside the earlier range are too few to be a group."""
    parts, few = source.parts, (far_rows > 0) & (far_rows < fewest_in_group(count))
    for j in np.flatnonzero(few).tolist():
        # A model of format 1 has only an estimate of its range, which may miss its own far rows.
        # But none of n standardised values lies beyond √n.
        if isinstance(part := parts[j], Number) and part.scale == "linear":
            values = Number.read_run([part], source.table, source.table.layout).take(slice(None))
            few[j] = np.nanmax(np.abs(values - part.offset)) > np.sqrt(count) * part.divisor
    return np.asarray(few)


def _are_too_many(strays: float, rows: int) -> bool:
    """Strays in many different columns add up to a change in the data."""
    return strays > rows / 50


def _measured(source: Source) -> Flags:
    return np.array([isinstance(part, Number | Date | Place) for part in source.parts])
