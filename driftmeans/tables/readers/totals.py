"""Rows that total other rows. A label alone never makes one: Total is also an oil company."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.tables.categories import spellings
from driftmeans.tables.names import may_name_an_id
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.table import Table

Mask = NDArray[np.bool_]
Values = NDArray[np.float64]

_LABEL_COLUMNS, _SUMMED_COLUMNS = 3, 24
_NESTED_TOTALS = 40  # A subtotal may cover this many smaller ones.
_VERSION_1_WORDS = "(grand )?totals?|sum|summe|gesamt|totaal|totale|suma|итого|合计|average|mean"
_WORDS = (
    f"{_VERSION_1_WORDS}|sub-?total[e]?|totaux|totalt|totali|(zwischen|gesamt)summe|insgesamt"
    "|zusammen|(gesamt)?ergebnis|ensemble|somme|soma|summa|i alt|yhteensä|razem|ogółem|celkem"
    "|összesen|toplam|jumlah|всего|итог|σύνολο|المجموع|all|overall|avg|mittelwert|durchschnitt"
    "|moyenne|promedio|média"
)
_UNSPACED_WORDS = "[合总總小][计計]|総[計数]|总数|汇总|全[国國]|平均|[합총소]계|전국"
_NAMES_A_TOTAL = rf"(?i)(?:^|[ (_-])(?:{_WORDS})(?:$|[ :)*_.-])|{_UNSPACED_WORDS}"
_ONLY_TOTAL = re.compile(rf"(?i)({_WORDS}|{_UNSPACED_WORDS}|計|계)\W*")
_VERSION_1_TOTAL = re.compile(rf"(?i)({_VERSION_1_WORDS})\W*")
_STATISTIC = re.compile(r"(?i)(min(imum)?|max(imum)?|median|std?\.? ?(dev\w*)?|sd|count|n)\W*")


def total_rows(table: Table, reading: Reading) -> Mask:
    labels = _label_columns(table)
    if not labels or not table.numeric or table.rows < 2:
        return np.zeros(table.rows, np.bool_)
    with np.errstate(all="ignore"):
        if reading.by_version_1:
            return _last_totals(table, labels)
        plain = _labelled_ends(labels, _ONLY_TOTAL)
        found = _all_totals(table, labels, plain)
    _note_kept(plain & ~found, reading)
    return found & ~found.all()


def _all_totals(table: Table, labels: list[pl.Series], plain: Mask) -> Mask:
    """`plain` marks the first and last rows that are labelled as totals and nothing else."""
    named = plain | _named_rows(labels)
    if not named.any():
        return _unnamed_totals(table)
    statistics = _labelled_ends(labels, _STATISTIC) & plain.any()
    values = _summed_values(table)
    data = np.where((named | statistics)[:, None], np.nan, values)
    found = _grand_totals(values, data, named, averages=plain) | _subtotals(values, data, named)
    return found | (statistics & found.any()) | _group_headings(values, data, plain & ~found)


def _last_totals(table: Table, labels: list[pl.Series]) -> Mask:
    """What format 1 left out: a total below the data, and the rows without numbers below that."""
    plain = _labelled_ends(labels, _VERSION_1_TOTAL)
    plain[0] = False
    if not plain.any():
        return plain
    values = _summed_values(table)
    found = _grand_totals(values, np.where(plain[:, None], np.nan, values), plain, averages=plain)
    below = np.logical_or.accumulate(found)
    return below & bool(np.isnan(values[below & ~plain]).all())


def _label_columns(table: Table) -> list[pl.Series]:
    """Those of the first columns that hold words."""
    names = filter({*table.layout.text, *table.strays}.__contains__, table.names[:_LABEL_COLUMNS])
    return [table.originals[name].cast(pl.String) for name in names]


def _labelled_ends(labels: list[pl.Series], label: re.Pattern[str]) -> Mask:
    """The first and last rows whose label is such a word and no more."""
    rows = len(labels[0])
    ends = [0, *range(max(1, rows - 12), rows)]
    found = np.zeros(rows, np.bool_)
    for cells in labels:
        found[ends] |= [bool(label.fullmatch(str(cell).strip())) for cell in cells.gather(ends)]
    return found


def _named_rows(labels: list[pl.Series]) -> Mask:
    """The rows with a short label that has a word for a total in it, such as North Total."""
    found = np.zeros(len(labels[0]), np.bool_)
    for cells in labels:
        written = spellings(cells)
        short = written.filter(written.str.len_bytes() <= 80)
        if len(names := short.filter(short.str.contains(_NAMES_A_TOTAL))):
            found |= cells.is_in(names.implode()).fill_null(False).to_numpy()
    return found


def _summed_values(table: Table) -> Values:
    """The first columns of numbers but for identifiers."""
    places = [at for name, at in table.positions.items() if not may_name_an_id(name)]
    return table.numbers[:, places[:_SUMMED_COLUMNS]].astype(np.float64)


def _agree(totals: Values, *expected: Values, tolerance: float = 0.001, fewest: int = 1) -> Mask:
    """For each row of `totals`, whether at least half of its numbers are as expected."""
    counted = np.isfinite(totals) & (totals != 0)
    close = np.any([np.isclose(totals, one, rtol=tolerance, atol=0) for one in expected], axis=0)
    agreeing = (close & counted).sum(axis=1)
    return np.asarray((2 * agreeing >= counted.sum(axis=1)) & (agreeing >= fewest))


def _grand_totals(values: Values, data: Values, named: Mask, *, averages: Mask) -> Mask:
    total = np.nansum(data, axis=0)
    mean = total / np.isfinite(data).sum(axis=0)
    found = np.zeros(len(values), np.bool_)
    found[named] = _agree(values[named], total)
    found[averages] = _agree(values[averages], total, mean, tolerance=0.01)
    return found


def _subtotals(values: Values, data: Values, named: Mask) -> Mask:
    """Named rows that sum the rows up to some other named row, or to an end of the table."""
    rows = np.flatnonzero(named)
    running = np.nancumsum(data, axis=0)
    borders = np.vstack([np.zeros(data.shape[1]), running[rows], running[-1]])
    own = np.arange(1, len(rows) + 1)
    adds_up = np.zeros(len(rows), np.bool_)
    for step in range(1, min(len(rows), _NESTED_TOTALS) + 1):
        above = borders[own] - borders.take(own - step, axis=0, mode="clip")
        below = borders.take(own + step, axis=0, mode="clip") - borders[own]
        # One number may match a distant sum by chance.
        fewest = 1 if step == 1 or len(rows) < 10 else 2
        adds_up |= _agree(values[rows], above, fewest=fewest)
        adds_up |= _agree(values[rows], below, fewest=fewest)
    found = np.zeros(len(values), np.bool_)
    # If few of them add up, the word is part of ordinary names.
    found[rows] = adds_up & (3 * adds_up.sum() >= 2 * len(rows))
    return found


def _unnamed_totals(table: Table) -> Mask:
    """A first or last row under any name, such as a country's above its regions.

    Without a word for a total, it takes two sums that are too large to match by chance.
    """
    found = np.zeros(table.rows, np.bool_)
    some = np.nansum(table.numbers[1:5], axis=0)
    large = (table.numbers[[0, -1]] >= some) & (some > 0)
    if table.rows >= 6 and large.sum(axis=1).max() >= 2:
        values = _summed_values(table)
        ends = values[[0, -1]]
        totals = np.where(np.abs(ends) >= 20, ends, np.nan)
        found[[0, -1]] = _agree(totals, np.nansum(values, axis=0) - ends, fewest=2)
    return found


def _group_headings(values: Values, data: Values, unexplained: Mask) -> Mask:
    """The headings and the grand total of a compact pivot table.

    There each group's name carries its sum, so the rows add up to twice the grand total.
    """
    found = np.zeros(len(values), np.bool_)
    if not _agree(2 * values[unexplained], np.nansum(data, axis=0)).any():
        return found
    running = np.nancumsum(np.abs(data), axis=0).sum(axis=1)
    row = int(unexplained[0])
    while row < len(values) and not unexplained[row]:
        size = np.nansum(np.abs(values[row]))
        last = row + 1 + int(np.searchsorted(running[row + 1 :], running[row] + size * (1 - 1e-6)))
        if not _agree(values[[row]], np.nansum(data[row + 1 : last + 1], axis=0)):
            return np.zeros(len(values), np.bool_)
        found[row], row = True, last + 1
    return found | unexplained


def _note_kept(kept: Mask, reading: Reading) -> None:
    if kept.any():
        reading.note(
            "possible-total",
            f"Row {kept.argmax() + 1} is labelled like a total, but the other rows do not add up "
            "to it, so it was kept. If it is one, delete it.",
        )
