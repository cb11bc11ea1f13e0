"""What each column is for, judged from its name and its summary when no option says so."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from driftmeans.features.encoders import (
    Category,
    MultiSelect,
    Ordered,
)
from driftmeans.features.groups import find_shared_scales
from driftmeans.features.text.free_text import main_text
from driftmeans.options.columns import Scale
from driftmeans.results.columns import Role
from driftmeans.tables import names
from driftmeans.tables.identifiers import why_identifier
from driftmeans.tables.schema import Column, TableSummary
from driftmeans.tables.table import EXACT_INTEGERS

Verdict = tuple[Role, str]  # A role, and the reason for it.

# The kinds that text can be, in the order in which they are tried, each with its reason.
TEXT_KINDS: dict[type[Ordered | MultiSelect | Category], str] = {
    Ordered: "it holds answers that have an order",
    MultiSelect: "it holds combinations of a few choices",
    Category: "it holds values that recur",
}
_NARROWEST_EMBEDDING = 4  # A shorter list is a place or a colour.
_CLASS_NAMES = ("label", "class", "target")
_CLUSTER = re.compile(
    r"((k ?means|km|gmm|h?dbscan|predicted|assigned) )?clusters?( (id|no|number|labels?|name))?"
    r"( ?k? ?\d+)?|(k ?means|h?dbscan|hclust|leiden|louvain)( labels?| \d+)?|km labels?|qcl \d+"
    r"|(聚类|簇|クラスター?|클러스터|군집|кластер) ?(结果|标签|类别|id|番号)?|conglomerado|grappe"
)
_OUR_CLUSTER = re.compile(r"cluster(_\d+)?")
_SEGMENT = re.compile(r"segment( (name|label))?")


def infer_roles(summary: TableSummary, scale: Scale) -> dict[str, Verdict]:
    if summary.layout.is_matrix:
        return dict.fromkeys(summary.layout.names, ("feature", "a column of the matrix"))
    verdicts = {column.name: _infer(column, summary) for column in summary.columns}
    verdicts |= _margin_notes(summary) | _earlier_results(summary.columns, scale)
    for entries in summary.layout.vectors.values() if scale == "auto" else ():
        if any(verdicts[entry][0] == "feature" for entry in entries):
            verdicts |= dict.fromkeys(entries, ("feature", "it holds lists of numbers"))
    return verdicts


def _infer(column: Column, summary: TableSummary) -> Verdict:
    if column.kind == "empty":
        return "empty", "it has no values"
    if column.name.casefold() in _CLASS_NAMES:
        return "label", "its name marks it as true classes"
    if column.kind == "date" or _is_numeric_date(column):
        return "date", "it holds dates or times"
    if reason := why_identifier(column, summary):
        return "identifier", reason
    if column.kind == "text":
        return "text", "it holds text"
    if column.stray is None and _is_constant(column):
        return "constant", "it has the same value in every row"
    return "feature", "it holds numbers"


def recognise_text(column: Column, rows: int) -> Ordered | MultiSelect | Category | None:
    """A draft encoder, if the column holds answers or categories."""
    if column.stray:  # Among a few whole numbers, `Don't know` or `4 or more` is no mistake.
        return Ordered.recognise(column, rows)
    if column.kind != "text" or column.distinct == 1:
        return None
    return next(filter(None, (kind.recognise(column, rows) for kind in TEXT_KINDS)), None)


class MainContent(NamedTuple):
    """Free text that is a table's main content, or else the embeddings that stand for it."""

    text: Sequence[str] = ()
    embeddings: Sequence[str] = ()  # the columns of their entries


def main_content(
    summary: TableSummary, verdicts: Mapping[str, Verdict], unasked: list[Column]
) -> MainContent:
    """The free text is sought among the `unasked` columns."""
    texts = [
        c for c in unasked if c.kind == "text" and verdicts[c.name][0] in ("text", "identifier")
    ]
    if not texts:
        return MainContent()
    numbers = [c for c in summary.columns if verdicts[c.name][0] == "feature" and c.kind != "text"]
    lists = [
        entries
        for entries in summary.layout.vectors.values()
        if len(entries) >= _NARROWEST_EMBEDDING and verdicts[entries[0]][0] == "feature"
    ]
    numbered = find_shared_scales([c for c in numbers if not c.whole])
    embeddings = dict.fromkeys(name for group in (*lists, *numbered) for name in group)
    numbers = [c for c in numbers if c.name not in embeddings]
    drafts = {
        c.name: recognise_text(c, summary.rows) for c in texts if verdicts[c.name][0] == "text"
    }
    candidates = [c for c in texts if not isinstance(drafts.get(c.name), Ordered | MultiSelect)]
    text = main_text(candidates, numbers + [c for c in texts if drafts.get(c.name)], summary.rows)
    return MainContent(embeddings=list(embeddings)) if text and embeddings else MainContent(text)


def missing_codes(column: Column) -> list[float]:
    """The numbers that stand for missing. A summary of format 1 has only `code`."""
    return column.codes or ([] if column.code is None else [column.code])


def is_compact_date(column: Column) -> bool:
    """Dates written as 20240131, which as numbers would jump at the end of each month."""
    in_range = column.minimum >= 19_000_101 and column.maximum <= 21_001_231
    return column.whole and in_range and _is_numeric_date(column)


def _is_numeric_date(column: Column) -> bool:
    """Dates written as 20240131, as seconds since 1970, or as a spreadsheet's day numbers."""
    if column.kind != "number" or column.minimum < 20_000:
        return False
    spans = ((20_000, 80_000), (19_000_101, 21_001_231), (1e8, 1e19))
    fits = any(low <= column.minimum and column.maximum <= high for low, high in spans)
    return fits and names.names_a_time(column.name)


def _is_constant(column: Column) -> bool:
    """Whether the values differ by no more than rounding would make them."""
    spread, size = column.maximum - column.minimum, max(-column.minimum, column.maximum)
    if column.whole and size < EXACT_INTEGERS:
        return spread == 0
    if size < 1e3 and all(float(np.float32(x)) == x for x in (column.minimum, column.maximum)):
        return spread <= size * 3e-7  # Neighbours in float32.
    # Spreadsheets keep 15 digits. Far from zero, the last of them may be all that was measured.
    return spread <= size * (2e-14 if size < 1e9 else 5e-16)


def _margin_notes(summary: TableSummary) -> dict[str, Verdict]:
    """Mostly blank columns that have no name, or that an empty column parts from the table."""
    notes: dict[str, Verdict] = {}
    unnamed = set(summary.layout.unnamed if summary.layout.header else summary.layout.names)
    in_table = in_margin = False
    for column in summary.columns:
        if column.kind == "empty":
            in_margin |= in_table and column.name in unnamed
        elif 2 * column.missing <= summary.rows:
            in_table, in_margin = True, False
        elif in_margin or (summary.layout.header and column.name in unnamed):
            notes[column.name] = ("note", "it holds a few notes beside the table")
    return notes


def _earlier_results(columns: list[Column], scale: Scale) -> dict[str, Verdict]:
    """What /table added or, with `scale=auto`, another tool. A `distance` or a `segment` counts
    only right after a cluster, and a segment only if it has a name for each."""
    verdict: Verdict = ("result", "it is the result of an earlier clustering")
    results = {
        column.name
        for column in columns
        if (column.whole or column.kind == "text")
        and _CLUSTER.fullmatch(names.words(column.name))
        and (scale == "auto" or column.kind == "text" or _OUR_CLUSTER.fullmatch(column.name))
    }
    for before, after in pairwise(columns) if results else ():
        is_distance = re.fullmatch(r"distance(_\d+)?", after.name)
        is_name = _SEGMENT.fullmatch(names.words(after.name)) and after.distinct == before.distinct
        if before.name in results and (is_distance or is_name):
            results.add(after.name)
    return dict.fromkeys(results, verdict)
