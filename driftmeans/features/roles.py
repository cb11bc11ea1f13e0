"""Which columns steer the clustering, which serve another purpose, and why."""

import re
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from driftmeans.errors import InvalidOption
from driftmeans.features.encoders import Category, Input, MultiSelect, Ordered
from driftmeans.features.groups import find_shared_scales
from driftmeans.features.text.free_text import main_text
from driftmeans.options import Options
from driftmeans.results.columns import Role
from driftmeans.tables import names
from driftmeans.tables.identifiers import why_identifier
from driftmeans.tables.schema import Column, Layout, TableSummary
from driftmeans.tables.table import EXACT_INTEGERS

Verdict = tuple[Role, str]

STEERING: tuple[Role, ...] = ("feature", "categorical")
# The kinds that text can be, in the order in which they are tried, each with its reason.
_TEXT_KINDS: dict[type[Ordered | MultiSelect | Category], str] = {
    Ordered: "it holds answers that have an order",
    MultiSelect: "it holds combinations of a few choices",
    Category: "it holds values that recur",
}
_TEXT_KIND_NAMES = ("category", "ordered", "multi_select")
_CLASS_NAMES = ("label", "class", "target")
_CLUSTER = re.compile(
    r"(k ?means )?clusters?( (id|no|number|labels?|name))?( \d+)?|k ?means( labels?)?"
)
_SEGMENT = re.compile(r"segment( (name|label))?")
_OPTION_ROLES: dict[str, Role] = {
    "features": "feature",
    "categorical": "categorical",
    "text": "feature",
    "latitude_column": "feature",
    "longitude_column": "feature",
    "ignore": "ignored",
    "id_column": "identifier",
    "label_column": "label",
    "size_column": "size",
    "weight_column": "weight",
}
# An option may repeat a column from these earlier ones, since it only says more about it.
_COMPATIBLE = {
    **dict.fromkeys(("categorical", "text", "latitude_column", "longitude_column"), ("features",)),
    **dict.fromkeys(("id_column", "label_column", "size_column"), ("ignore",)),
    "weight_column": ("ignore", "size_column"),
}


def asked_roles(summary: TableSummary, options: Options) -> dict[str, Verdict]:
    """The roles that the caller gave."""
    known = set(summary.layout.names)
    asked: dict[str, str] = {}
    for option in _OPTION_ROLES:
        value = getattr(options, option) or []
        for given in [value] if isinstance(value, str) else value:
            if given in summary.layout.vectors and option not in ("features", "ignore"):
                raise InvalidOption(f"`{option}` names {given!r}, which holds lists of numbers.")
            for name in [given] if given in known else columns_named(option, given, summary.layout):
                earlier = asked.get(name, option)
                if earlier not in (option, *_COMPATIBLE.get(option, ())):
                    raise InvalidOption(
                        f"Column {given!r} is named in both `{earlier}` and `{option}`. Choose one."
                    )
                asked[name] = option
    return {name: (_OPTION_ROLES[by], f"named in `{by}`") for name, by in asked.items()}


def columns_named(option: str, name: str, layout: Layout) -> list[str]:
    """The column of that name, or the entries of the list column of that name."""
    if name in layout.vectors or name in layout.names:
        return layout.expand([name])
    known = layout.sent_names
    if "," in name and all(part.strip() in known for part in name.split(",")):
        hint = f" To name several columns, repeat `{option}` for each."
    else:
        hint = names.suggestion(name, known)
    raise InvalidOption(
        f"`{option}` names {name!r}, which is not a column.{hint} "
        f"The columns are {names.listed(map(repr, known))}."
    )


def free_text_columns(
    summary: TableSummary,
    options: Options,
    asked: dict[str, Verdict],
    before: Mapping[str, Input],
    *,
    infer: bool,
) -> dict[str, Verdict]:
    """The columns to cluster as free text: those named, matched, or the table's main content."""
    if options.text is not None:
        return {name: asked[name] for name in options.text}
    if before:
        matched = (name for name, column in before.items() if column.kind == "text")
        free = (name for name in matched if name not in asked or asked[name][0] == "feature")
        return dict.fromkeys(free, ("feature", "`match` uses it"))
    texts = [c for c in summary.columns if c.kind == "text" and c.name not in asked]
    if not infer or not texts or options.features is not None:
        return {}
    verdicts = _inferred_roles(summary, options) | asked
    numbers = [c for c in summary.columns if verdicts[c.name][0] == "feature" and c.kind != "text"]
    is_embedded = any(
        verdicts[names[0]][0] == "feature" for names in summary.layout.vectors.values()
    )
    if is_embedded or find_shared_scales([c for c in numbers if not c.whole]):
        return {}
    texts = [c for c in texts if verdicts[c.name][0] in ("text", "identifier", "feature")]
    categories = [c for c in texts if verdicts[c.name][0] == "text" and _text_draft(c, summary)]
    found = main_text(texts, numbers + categories, summary.rows)
    return dict.fromkeys(found, ("feature", "free text is the table's main content"))


def assign_roles(
    summary: TableSummary,
    options: Options,
    asked: dict[str, Verdict],
    before: Mapping[str, Input],
    free_text: dict[str, Verdict],
    *,
    infer_text: bool,
) -> tuple[dict[str, Verdict], dict[str, Input]]:
    """Each column's role, and a draft encoder for each text column whose kind was recognised.

    `before` holds the inputs of the model that is matched, by column."""
    verdicts = _inferred_roles(summary, options)
    if options.features is not None or before or free_text:
        is_matched = before and options.features is None
        why = "`match` does not use it" if is_matched else "not named in `features`"
        unasked: Verdict = ("ignored", why)
        verdicts |= {name: unasked for name, (role, _) in verdicts.items() if role == "feature"}
        infer_text = False
    if options.features is None:
        matched = (name for name, column in before.items() if column.kind != "text")
        verdicts |= dict.fromkeys(matched, ("feature", "`match` uses it"))
    verdicts |= asked | free_text
    recognised: dict[str, Input] = {}
    for column in summary.columns:
        name, (role, why) = column.name, verdicts[column.name]
        if name in free_text:
            continue
        was_text = name in before and before[name].kind in _TEXT_KIND_NAMES
        is_wanted = role == "feature" and (was_text or options.scale == "auto")
        if is_wanted and was_text:
            verdicts[name] = ("categorical", why)
            if before[name].kind == "category":
                continue
        if (is_wanted or (role == "text" and infer_text)) and (
            draft := _text_draft(column, summary)
        ):
            recognised[name] = draft.model_copy(update={"optional": role == "text"})
            verdicts[name] = ("categorical", why if is_wanted else _TEXT_KINDS[type(draft)])
    if options.features is None and not any(role in STEERING for role, _ in verdicts.values()):
        # One row, or many copies of it, can still make one cluster.
        only: Verdict = ("feature", "constant, but no other column can be used")
        verdicts |= {name: only for name, (role, _) in verdicts.items() if role == "constant"}
    return verdicts, recognised


def _text_draft(column: Column, summary: TableSummary) -> Ordered | MultiSelect | Category | None:
    if column.kind != "text" or column.distinct == 1:
        return None
    return next(filter(None, (kind.recognise(column, summary.rows) for kind in _TEXT_KINDS)), None)


def _inferred_roles(summary: TableSummary, options: Options) -> dict[str, Verdict]:
    if summary.layout.is_matrix:
        return dict.fromkeys(summary.layout.names, ("feature", "a column of the matrix"))
    verdicts = {column.name: _infer(column, summary) for column in summary.columns}
    verdicts |= _margin_notes(summary) | _earlier_results(summary.columns)
    for entries in summary.layout.vectors.values() if options.scale == "auto" else ():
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


def _earlier_results(columns: list[Column]) -> dict[str, Verdict]:
    """What /table or another tool added. A `distance` or a `segment` counts only right after a
    cluster, and a segment only if it has a name for each."""
    verdict: Verdict = ("result", "it is the result of an earlier clustering")
    results = {
        column.name
        for column in columns
        if (column.whole or column.kind == "text") and _CLUSTER.fullmatch(names.words(column.name))
    }
    for before, after in pairwise(columns) if results else ():
        is_distance = re.fullmatch(r"distance(_\d+)?", after.name)
        is_name = _SEGMENT.fullmatch(names.words(after.name)) and after.distinct == before.distinct
        if before.name in results and (is_distance or is_name):
            results.add(after.name)
    return dict.fromkeys(results, verdict)
