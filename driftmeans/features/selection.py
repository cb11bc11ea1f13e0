"""From the columns' roles to a draft of each input's encoder, in the order of the features."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from driftmeans.errors import InvalidData, InvalidOption
from driftmeans.features import groups, roles
from driftmeans.features.encoder import Encoder
from driftmeans.features.encoders import Category, Date, Input, Number, Place, Text, Vector
from driftmeans.features.encoders.indicators import Indicators
from driftmeans.features.encoders.place import LATITUDES, LONGITUDES
from driftmeans.features.refusals import not_degrees
from driftmeans.features.text.planning import text_input
from driftmeans.options import Options
from driftmeans.tables import names
from driftmeans.tables.schema import Column, TableSummary


@dataclass(frozen=True)
class Selection:
    verdicts: dict[str, roles.Verdict]  # For every column, in the table's order.
    asked: set[str]  # The columns whose role an option gave.
    features: list[str]  # The value of `features` that asks for these inputs.
    columns: list[str]  # Those that steer, in the order of the features.
    inputs: list[Input]
    inherited: set[str]  # The inputs that come fitted, from the model that is matched.
    shared_scales: list[list[str]]

    @property
    def text(self) -> Text | None:
        return next((column for column in self.inputs if isinstance(column, Text)), None)


def select_inputs(
    summary: TableSummary,
    options: Options,
    earlier: Encoder | None,
    inherits: bool,
    *,
    infer_text: bool,
    infer_free_text: bool,
) -> Selection:
    """`options.scale` is `auto` only where the service decides how columns count. `earlier` gives
    the columns where `features` does not and, with `inherits`, their fitted encoders."""
    by_name = {column.name: column for column in summary.columns}
    before = _still_present(earlier, by_name)
    asked = roles.asked_roles(summary, options)
    free_text = roles.free_text_columns(summary, options, asked, before, infer=infer_free_text)
    verdicts, recognised = roles.assign_roles(
        summary, options, asked, before, free_text, infer_text=infer_text
    )
    if text := text_input(list(free_text), options.text_model, before):
        recognised |= dict.fromkeys(text.sources, text)
    places = _places(summary, options, verdicts, before)
    verdicts |= {
        name: ("feature", "it is part of a place")
        for place in places
        for name in place.columns
        if name not in asked
    }
    listed, columns = _order(summary, options, verdicts, earlier if before else None)
    joint = {name: c for c in (*_vectors(summary, verdicts), *places) for name in c.columns}
    inputs: dict[str, Input] = {}
    inherited = set()
    for name in columns:
        draft = joint.get(name) or recognised.get(name) or _draft(by_name[name], verdicts, options)
        kept = _inheritable(name, draft, before, options) if inherits else None
        if isinstance(draft, Text):  # No scale gives it another vectoriser.
            kept = draft if draft.vectoriser else None
        if kept is not None:
            inherited.add(kept.name)
        chosen = kept or draft
        inputs.setdefault(chosen.name, chosen)
    drafts = _with_weights(list(inputs.values()), options, summary)
    _check_log(drafts, options, summary)
    shared = _shared_scales(drafts, inherited, by_name, options)
    sharing = {name for group in shared for name in group}
    drafts = [
        _shared(c) if c.name in sharing or _is_joint(c, inherited, options) else c for c in drafts
    ]
    listed = [name for name in listed if name not in free_text]
    return Selection(verdicts, set(asked), listed, columns, drafts, inherited, shared)


def _still_present(earlier: Encoder | None, by_name: Mapping[str, Column]) -> dict[str, Input]:
    """The earlier model's input for each of its columns, if this table has all of that input's."""
    inputs = [c for c in (earlier.inputs if earlier else ()) if by_name.keys() >= set(c.columns)]
    return {name: column for column in inputs for name in column.columns}


def _order(
    summary: TableSummary,
    options: Options,
    verdicts: dict[str, roles.Verdict],
    earlier: Encoder | None,
) -> tuple[list[str], list[str]]:
    """`features`, or else numbers and then text; after them what only another option names."""
    layout, categorical = summary.layout, summary.layout.expand(options.categorical or [])
    steering = [name for name, (role, _) in verdicts.items() if role in roles.STEERING]
    if options.features is not None:
        first = layout.expand(options.features)
    elif earlier:
        first = [name for name in earlier.columns if verdicts.get(name, ("",))[0] in roles.STEERING]
    else:
        first = [name for name in steering if name not in categorical]
        first.sort(key=lambda name: verdicts[name][0] == "categorical")
    columns = list(
        dict.fromkeys([*first, *(n for n in steering if n not in categorical), *categorical])
    )
    owners = {
        entry: name
        for name, entries in layout.vectors.items()
        if set(entries) <= set(first)
        for entry in entries
    }
    return list(dict.fromkeys(owners.get(name, name) for name in first)), columns


def _draft(column: Column, verdicts: dict[str, roles.Verdict], options: Options) -> Input:
    if verdicts[column.name][0] == "categorical":
        return Category(name=column.name, categories=[], codes=roles.missing_codes(column))
    if column.kind == "date" or (options.scale == "auto" and roles.is_compact_date(column)):
        return Date(name=column.name)
    return _number(column)


def _number(column: Column) -> Number:
    seen = None if column.kind == "empty" else (column.minimum, column.maximum)
    return Number(name=column.name, codes=roles.missing_codes(column), seen=seen)


def _vectors(summary: TableSummary, verdicts: dict[str, roles.Verdict]) -> list[Input]:
    """The list columns that steer with all their entries."""
    by_name = {column.name: column for column in summary.columns}
    return [
        Vector(name=name, entries=[_number(by_name[entry]) for entry in entries])
        for name, entries in summary.layout.vectors.items()
        if all(verdicts[entry][0] == "feature" for entry in entries)
    ]


def _places(
    summary: TableSummary,
    options: Options,
    verdicts: dict[str, roles.Verdict],
    before: Mapping[str, Input],
) -> list[Place]:
    by_name = {column.name: column for column in summary.columns}
    pairs = _named_place(summary, options)
    pairs += [(c.latitude, c.longitude) for c in before.values() if isinstance(c, Place)]
    if options.scale == "auto":
        # Places along one parallel have a constant latitude.
        usable = (
            ("feature", "constant") if options.features is None and not before else ("feature",)
        )
        plain = {*(options.log or ()), *before}
        pairs += groups.find_places(
            [c for c in summary.columns if verdicts[c.name][0] in usable and c.name not in plain]
        )
    places: list[Place] = []
    for pair in pairs:
        found = {verdicts[name][0] for name in pair}
        is_taken = any(name in place.columns for place in places for name in pair)
        if "feature" in found and found <= {"feature", "constant"} and not is_taken:
            latitude, longitude = (by_name[name] for name in pair)
            codes = (roles.missing_codes(latitude), roles.missing_codes(longitude))
            places.append(
                Place(name=", ".join(pair), latitude=pair[0], longitude=pair[1], codes=codes)
            )
    return places


def _named_place(summary: TableSummary, options: Options) -> list[tuple[str, str]]:
    latitude, longitude = options.latitude_column, options.longitude_column
    if latitude is None and longitude is None:
        return []
    if latitude is None or longitude is None:
        raise InvalidOption("A place needs both `latitude_column` and `longitude_column`.")
    by_name = {column.name: column for column in summary.columns}
    for name, (low, high) in ((latitude, LATITUDES), (longitude, LONGITUDES)):
        if name not in by_name or by_name[name].kind != "number":
            raise InvalidData(f"Column {name!r} is part of a place, so it must hold degrees.")
        for value in (by_name[name].minimum, by_name[name].maximum):
            if not low <= value <= high:
                raise not_degrees(name, value, low, high)
    return [(latitude, longitude)]


def _inheritable(
    name: str, draft: Input, before: Mapping[str, Input], options: Options
) -> Input | None:
    """The earlier model's fitted encoder for a column, unless the request asks for another."""
    if name not in before:
        return None
    earlier = before[name]
    # A model of format 1 has each entry of a list column as a number of its own.
    in_parts = isinstance(draft, Vector) and all(
        isinstance(before.get(entry), Number) for entry in draft.columns
    )
    if isinstance(earlier, Text) or (earlier.columns != draft.columns and not in_parts):
        return None
    if name in (options.categorical or ()) and not isinstance(earlier, Indicators):
        return None
    is_logged = isinstance(earlier, Number) and earlier.curve is not None
    return None if name in (options.log or ()) and not is_logged else earlier


def _with_weights(inputs: list[Input], options: Options, summary: TableSummary) -> list[Input]:
    weights: dict[str, float] = {}
    for name, weight in (options.column_weights or {}).items():
        for column in _named_inputs("column_weights", name, inputs, summary):
            if weights.setdefault(column.name, weight) != weight:
                raise InvalidOption(
                    f"`column_weights` gives {names.listed(map(repr, column.columns))} different "
                    "weights, but they count as one column. Give one weight."
                )
    return [
        c.model_copy(update={"weight": weights[c.name]}) if c.name in weights else c for c in inputs
    ]


def _check_log(inputs: list[Input], options: Options, summary: TableSummary) -> None:
    for name in options.log or ():
        for column in _named_inputs("log", name, inputs, summary):
            if not isinstance(column, Number):
                raise InvalidOption(
                    f"`log` names {name!r}, which is of the kind `{column.kind}`. Only a column "
                    "of plain numbers has a logarithm."
                )


def _named_inputs(
    option: str, name: str, inputs: list[Input], summary: TableSummary
) -> list[Input]:
    named = set(roles.columns_named(option, name, summary.layout))
    found = [column for column in inputs if not named.isdisjoint(column.columns)]
    if not found:
        raise InvalidOption(
            f"`{option}` names {name!r}, which does not steer the clustering. Name it in "
            f"`features` too, or take it out of `{option}`."
        )
    return found


def _shared_scales(
    inputs: list[Input], inherited: set[str], by_name: Mapping[str, Column], options: Options
) -> list[list[str]]:
    if options.scale != "auto":
        return []
    settled = {*inherited, *(options.log or ())}
    numbers = [c.name for c in inputs if isinstance(c, Number) and c.name not in settled]
    return groups.find_shared_scales([by_name[name] for name in numbers])


def _is_joint(column: Input, inherited: set[str], options: Options) -> bool:
    return isinstance(column, Vector) and options.scale == "auto" and column.name not in inherited


def _shared(column: Input) -> Input:
    """Mark numbers to be centred but not tamed, since they will share a divisor."""
    update: dict[str, Any] = {"scale": "shared"}
    if isinstance(column, Vector):
        update = {"entries": [entry.model_copy(update=update) for entry in column.entries]}
    return column.model_copy(update=update)
