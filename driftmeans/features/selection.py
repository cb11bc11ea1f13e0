"""From the columns' roles to a draft of each input's encoder, in the order of the features."""

from dataclasses import dataclass

from driftmeans.features import overrides
from driftmeans.features.encoders import (
    Category,
    Date,
    Input,
    Number,
    Text,
    Vector,
)
from driftmeans.features.groups import find_shared_scales
from driftmeans.features.inference import is_compact_date, missing_codes
from driftmeans.features.inheritance import inherited_input
from driftmeans.features.places import choose_places
from driftmeans.features.request import Request
from driftmeans.features.roles import STEERING, Roles, assign_roles
from driftmeans.features.width import within_width
from driftmeans.tables.schema import Column


@dataclass(frozen=True)
class Selection:
    roles: Roles
    features: list[str]  # The value of `features` that asks for these inputs.
    columns: list[str]  # Those that steer, in the order of the features.
    inputs: list[Input]
    inherited: set[str]  # The inputs that come fitted, from the model that is matched.
    shared_scales: list[list[str]]

    @property
    def text(self) -> Text | None:
        return next((column for column in self.inputs if isinstance(column, Text)), None)


def select_inputs(request: Request) -> Selection:
    roles = assign_roles(request)
    places = choose_places(request, roles)
    for name in {name for place in places for name in place.columns} - roles.asked:
        roles.verdicts[name] = ("feature", "it is part of a place")
    listed, columns = _order(request, roles)
    drafts = roles.text_drafts | {
        name: c for c in (*_vectors(request, roles), *places) for name in c.columns
    }
    chosen: dict[str, Input] = {}
    inherited = set()
    for name in columns:
        column = drafts.get(name) or _draft(request, roles, name)
        if fitted := inherited_input(request, name, column):
            column = fitted
            inherited.add(fitted.name)
        chosen.setdefault(column.name, column)
    inputs = within_width(request, list(chosen.values()), inherited)
    inputs = overrides.with_weights(inputs, request)
    overrides.check_log(inputs, request)
    shared = _shared_scales(request, inputs, inherited)
    sharing = {name for group in shared for name in group}
    inputs = [c.model_copy(update={"scale": "shared"}) if c.name in sharing else c for c in inputs]
    return Selection(roles, _as_option(request, roles, listed), columns, inputs, inherited, shared)


def _order(request: Request, roles: Roles) -> tuple[list[str], list[str]]:
    """The columns that `features` lists or could list, and then all that steer, in order."""
    options, categorical = request.options, request.options.categorical or []
    steering = [name for name in roles.verdicts if roles.of(name) in STEERING]
    others = [name for name in steering if name not in categorical]
    if options.features is not None:
        listed = request.summary.layout.expand(options.features)
    elif request.earlier and request.matched:
        earlier = [name for name in request.earlier.columns if name in request.matched]
        listed = [name for name in earlier if roles.of(name) in STEERING]
    else:
        listed = sorted(others, key=lambda name: roles.of(name) == "categorical")
    return listed, list(dict.fromkeys([*listed, *others, *categorical]))


def _as_option(request: Request, roles: Roles, listed: list[str]) -> list[str]:
    """With each list column under its own name, and without free text, which has its option."""
    vectors, present = request.summary.layout.vectors.items(), set(listed)
    owners = {e: name for name, entries in vectors if present >= set(entries) for e in entries}
    kept = (name for name in listed if not isinstance(roles.text_drafts.get(name), Text))
    return list(dict.fromkeys(owners.get(name, name) for name in kept))


def _draft(request: Request, roles: Roles, name: str) -> Input:
    column = request.by_name[name]
    if roles.of(name) == "categorical":
        return Category(name=name, categories=[], codes=missing_codes(column))
    is_matched = isinstance(request.matched.get(name), Date)
    if column.kind == "date" or is_matched or (request.scale == "auto" and is_compact_date(column)):
        return Date(name=name)
    return _number(column)


def _number(column: Column, *, shared: bool = False) -> Number:
    seen = None if column.kind == "empty" else (column.minimum, column.maximum)
    return Number(
        name=column.name,
        codes=missing_codes(column),
        seen=seen,
        scale="shared" if shared else "none",
    )


def _vectors(request: Request, roles: Roles) -> list[Input]:
    """The list columns that steer with all their entries."""
    shared = request.scale == "auto"
    return [
        Vector(name=name, entries=[_number(request.by_name[e], shared=shared) for e in entries])
        for name, entries in request.summary.layout.vectors.items()
        if all(roles.of(entry) == "feature" for entry in entries)
    ]


def _shared_scales(request: Request, inputs: list[Input], inherited: set[str]) -> list[list[str]]:
    if request.scale != "auto":
        return []
    settled = {*inherited, *(request.options.log or ())}
    numbers = [c.name for c in inputs if isinstance(c, Number) and c.name not in settled]
    return find_shared_scales([request.by_name[name] for name in numbers])
