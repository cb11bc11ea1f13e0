"""Rows that total other rows. A label alone never makes one: Total is also an oil company."""

import re
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftmeans.tables.names import may_name_an_id
from driftmeans.tables.readers.context import Reading
from driftmeans.tables.table import Table

Mask = NDArray[np.bool_]
Values = NDArray[np.float64]

_LABEL_COLUMNS, _SUMMED_COLUMNS = 3, 24
_LARGE = 20  # A smaller sum may match by chance.
_NESTED_TOTALS = 40  # A subtotal may cover this many smaller ones.
_SUMS = (
    "(grand )?totals?|sum|summe|gesamt|totale|suma|итого|sub-?totale?|totaux|totalt|totali"
    "|(zwischen|gesamt)summe|insgesamt|zusammen|(gesamt)?ergebnis|ensemble|somme|soma|summa|i alt"
    "|yhteensä|razem|ogółem|celkem|összesen|toplam|jumlah|всего|итог|σύνολο|المجموع|all|overall"
    "|(eind|sub)?totaal|result"
)
_UNSPACED_SUMS = "[合总總小][计計]|総[計数]|总数|汇总|集計|全[国國]|[합총소]계|요약|전국| [計계]$"
_AVERAGES = "(grand |overall )?(average|mean|avg)|mittelwert|durchschnitt|moyenne|promedio"
_AVERAGES += "|média|平均"
_NAMES_A_TOTAL = rf"(?i)(?:^|[ (_-])(?:{_SUMS})(?:$|[ :)*_.-])|{_UNSPACED_SUMS}|^\*+$"
_ONLY_TOTAL = re.compile(rf"(?i)({_SUMS}|{_UNSPACED_SUMS}|{_AVERAGES}|計|계)(\W*|: .*)")
_STATISTIC = re.compile(r"(?i)(min(imum)?|max(imum)?|median|std?\.? ?(dev\w*)?|sd|count|n)\W*")
_VERSION_1_TOTAL = re.compile(
    r"(?i)((grand )?totals?|sum|summe|gesamt|totaal|totale|suma|итого|合计|average|mean)\W*"
)


def total_rows(table: Table, reading: Reading) -> Mask:
    if not table.numeric or table.rows < 2:
        return np.zeros(table.rows, np.bool_)
    with np.errstate(all="ignore"):
        if reading.by_version_1:
            return _last_totals(table)
        labels = _label_columns(table, _with_words(table, table.names))
        plain, statistics = _summary_rows(labels, table.rows)
        found = _all_totals(table, labels, plain, statistics)
    _note_kept(plain & ~found, reading)
    return found & ~found.all()


def _summary_rows(labels: list[pl.Series], rows: int) -> tuple[Mask, Mask]:
    """The rows at either end that are labelled Total or Average, and those beside them, as Max.

    A label that repeats is a category, such as the rating "average".
    """
    plain = _labelled_ends(labels, rows, _ONLY_TOTAL)
    for cells, row in product(labels, np.flatnonzero(plain).tolist()):
        label = cells[row] or ""
        plain[row] &= not _ONLY_TOTAL.fullmatch(label) or (cells == label).sum() == 1
    statistics = _labelled_ends(labels, rows, _STATISTIC)
    at_an_end = np.logical_and.accumulate((plain | statistics)[::-1])[::-1]
    at_an_end[0] = plain[0]
    return plain & at_an_end, statistics & at_an_end & plain.any()


def _all_totals(table: Table, labels: list[pl.Series], plain: Mask, statistics: Mask) -> Mask:
    named = plain | _named_rows(labels, table)
    if not named.any():
        leading = _label_columns(table, table.names)
        unlabelled = _unlabelled_totals(table, leading)
        return unlabelled if unlabelled.any() or not leading else _unnamed_totals(table)
    values = _summed_values(table)
    data = np.where((named | statistics)[:, None], np.nan, values)
    found = _grand_totals(values, data, named, averages=plain) | _subtotals(values, data, named)
    found[plain] |= _sums_beside_rates(values[plain], data) | _cover_more(values[plain], data)
    return found | (statistics & found.any()) | _group_headings(values, data, plain & ~found)


def _last_totals(table: Table) -> Mask:
    """What format 1 left out: last rows that total all above them, and the words below those."""
    labelled = _labelled_ends(_label_columns(table, table.names[:2]), table.rows, _VERSION_1_TOTAL)
    first, numbers = table.rows, np.asarray(table.numbers, np.float64)
    for row in range(table.rows - 1, 0, -1):
        values, above = numbers[[row]], numbers[:row]
        if labelled[row] and _agree(values, *_sum_and_mean(above), tolerance=0.01)[0]:
            first = row
        elif not np.isnan(values).all():
            break
    return np.arange(table.rows) >= first


def _sum_and_mean(data: Values) -> tuple[Values, Values]:
    total = np.nansum(data, axis=0)
    return total, total / np.isfinite(data).sum(axis=0)


def _with_words(table: Table, names: list[str]) -> list[str]:
    text = filter({*table.layout.text, *table.strays}.__contains__, names)
    return [name for name in text if table.originals[name].dtype == pl.String]


def _label_columns(table: Table, among: list[str]) -> list[pl.Series]:
    """Those that hold words, of the first few columns in `among`."""
    return list(map(table.cells, _with_words(table, among[:_LABEL_COLUMNS])))


def _labelled_ends(labels: list[pl.Series], rows: int, label: re.Pattern[str]) -> Mask:
    """The first and last rows whose label is such a word and no more."""
    ends = [0, *range(max(1, rows - 12), rows)]
    found = np.zeros(rows, np.bool_)
    for cells in labels:
        found[ends] |= [bool(label.fullmatch(str(cell).strip())) for cell in cells.gather(ends)]
    return found


def _named_rows(labels: list[pl.Series], table: Table) -> Mask:
    """The rows with a short label that has a word for a total in it, such as North Total."""
    found = np.zeros(table.rows, np.bool_)
    for cells in labels:
        written = table.spellings(cells.name)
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
    total, mean = _sum_and_mean(data)
    found = np.zeros(len(values), np.bool_)
    found[named] = _agree(values[named], total)
    found[averages] = _agree(values[averages], total, mean, tolerance=0.01)
    return found


def _sums_beside_rates(totals: Values, data: Values) -> Mask:
    """In a row of totals, a rate or an average lies among its column's values and says nothing."""
    is_sum = totals > np.fmax.reduce(data, axis=0)
    return _agree(np.where(is_sum & (totals >= _LARGE), totals, np.nan), np.nansum(data, axis=0))


def _cover_more(totals: Values, data: Values) -> Mask:
    """Totals that also count withheld or unlisted rows, or whose formulas have no saved value."""
    sums, present = np.nansum(data, axis=0), np.isfinite(totals).sum(axis=1)
    exceeds = (totals >= sums) & (sums > np.fmax.reduce(data, axis=0)) & (totals >= _LARGE)
    return np.asarray(((2 * exceeds.sum(axis=1) > present) | (present == 0)) & (len(data) > 3))


def _subtotals(values: Values, data: Values, marked: Mask) -> Mask:
    """Marked rows that sum the rows up to some other marked row, or to an end of the table."""
    rows = np.flatnonzero(marked)
    # In a column of rates or averages, no subtotal is greater than every row.
    is_summed = np.fmax.reduce(values[rows]) > np.fmax.reduce(data)
    if is_summed.any() and len(rows) > 1:
        values, data = values[:, is_summed], data[:, is_summed]
    running = np.nancumsum(data, axis=0)
    borders = np.vstack([np.zeros(data.shape[1]), running[rows], running[-1]])
    found = np.zeros(len(values), np.bool_)
    # If few of them add up, they are ordinary rows. The first hundred show that quickly.
    for some in (rows[:100], rows):
        found[some] = _add_up(values[some], borders)
        if 3 * found.sum() < 2 * len(some):
            return np.zeros(len(values), np.bool_)
    # A group may have one row, but equal neighbours alone show nothing.
    return found & (found & ~_repeats_a_neighbour(values, found)).any()


def _repeats_a_neighbour(values: Values, marked: Mask) -> Mask:
    rows = np.flatnonzero(marked)
    above, below = (values.take(rows + step, axis=0, mode="wrap") for step in (-1, 1))
    repeats = marked.copy()
    repeats[rows] = _agree(values[rows], above, below)
    return repeats


def _add_up(totals: Values, borders: Values) -> Mask:
    """`borders` holds the running sums at the table's start, at each total and at its end."""
    adds_up = np.zeros(len(totals), np.bool_)
    for step in range(1, min(len(totals), _NESTED_TOTALS) + 1):
        left = np.flatnonzero(~adds_up)
        above = borders[left + 1] - borders.take(left + 1 - step, axis=0, mode="clip")
        below = borders.take(left + 1 + step, axis=0, mode="clip") - borders[left + 1]
        # One number may match by chance: a distant sum, or any sum if it is the only marked row.
        is_doubtful = len(totals) == 1 or (step > 1 and len(totals) >= 10)
        fewest = 2 if is_doubtful and (step > 1 or totals.shape[1] > 1) else 1
        adds_up[left] = _agree(totals[left], above, below, fewest=fewest)
    return adds_up


def _unlabelled_totals(table: Table, labels: list[pl.Series]) -> Mask:
    """Rows that lack the name or the identifier that most rows have, and add up."""
    # SQL's ROLLUP leaves the label NULL.
    with_gaps = (c for c in labels if c.has_nulls() or (table.spellings(c.name) == "NULL").any())
    gaps = [(cells.fill_null("NULL") == "NULL").to_numpy() for cells in with_gaps]
    if table.names[0] in table.positions and may_name_an_id(table.names[0]):
        gaps.append(np.isnan(table.numbers[:, 0]))
    blank = np.zeros(table.rows, np.bool_)
    for gap in gaps:
        blank |= gap & (2 * gap.sum() <= table.rows)
    if not blank.any():
        return blank
    values = _summed_values(table)
    data = np.where(blank[:, None], np.nan, values)
    found = _subtotals(values, data, blank)
    # With no word to go by, every such row must be a sum, and of several rows.
    is_sum = found & ~_repeats_a_neighbour(values, found) & (values >= _LARGE).any(axis=1)
    found &= (found == blank).all() and is_sum.sum() > max(1, blank.sum() / 2)
    found[-1] |= blank[-1] and _sums_beside_rates(values[-1:], data)[0]
    return found


def _unnamed_totals(table: Table) -> Mask:
    """A first or last row under any name, such as a country's above its regions.

    Without a word for a total, it takes two sums that are too large to match by chance.
    """
    found = np.zeros(table.rows, np.bool_)
    # The first rows rule out most tables at no cost. Subtotals may count each of them twice.
    some = np.nansum(table.numbers[1:-1][:100], axis=0) / 2.1
    large = (table.numbers[[0, -1]] >= some) & (some > 0)
    if table.rows >= 6 and large.sum(axis=1).max() >= 2:
        values = _summed_values(table)
        ends = values[[0, -1]]
        totals = np.where(np.abs(ends) >= _LARGE, ends, np.nan)
        found[[0, -1]] = _agree(totals, np.nansum(values, axis=0) - ends, fewest=2)
        first = np.arange(table.rows) == 0
        if np.isfinite(totals[0]).any() and not found.any():
            return _group_headings(values, np.where(first[:, None], np.nan, values), first)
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
