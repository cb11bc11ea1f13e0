"""Which columns steer the clustering: as the options say, else as `match` does, else inferred."""

from collections.abc import Container
from dataclasses import dataclass

from driftmeans.errors import InvalidOption
from driftmeans.features import inference
from driftmeans.features.encoders import (
    Category,
    Input,
    Ordered,
)
from driftmeans.features.encoders.indicators import Indicators
from driftmeans.features.inference import Verdict
from driftmeans.features.request import Request
from driftmeans.features.text.planning import text_input
from driftmeans.options import Options
from driftmeans.results.columns import Role
from driftmeans.tables import names
from driftmeans.tables.schema import Layout, TableSummary

STEERING: tuple[Role, ...] = ("feature", "categorical")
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
_EMBEDS_TEXT: Verdict = ("feature", "it is an embedding of the table's main content")
_MATCHED: Verdict = ("feature", "`match` uses it")


@dataclass(frozen=True)
class Roles:
    verdicts: dict[str, Verdict]  # For every column, in the table's order.
    asked: set[str]  # The columns whose role an option gave.
    text_drafts: dict[str, Input]  # For the columns of text whose kind is settled.

    def of(self, name: str) -> Role:
        return self.verdicts[name][0]


def assign_roles(request: Request) -> Roles:
    options = request.options
    asked = _asked_roles(request.summary, options)
    verdicts = inference.infer_roles(request.summary, request.scale)
    main = _main_content(request, verdicts | asked, asked)
    free_text = _free_text(request, main, asked)
    is_open = request.leaves_columns_open and not free_text and not main.embeddings
    if not is_open:
        by_match = request.matched and options.features is None
        why = "`match` does not use it" if by_match else "not named in `features`"
        verdicts |= {n: ("ignored", why) for n, (role, _) in verdicts.items() if role == "feature"}
    if options.features is None:
        verdicts |= {n: _MATCHED for n, column in request.matched.items() if column.kind != "text"}
    verdicts |= dict.fromkeys(main.embeddings, _EMBEDS_TEXT) | asked | free_text
    infers = is_open and request.scale == "auto" and request.may_infer_categories
    drafts = _settle_answers(request, verdicts, free_text, infers=infers)
    if text := text_input(list(free_text), options.text_model, request.matched):
        drafts |= dict.fromkeys(text.sources, text)
    if options.features is None and not any(role in STEERING for role, _ in verdicts.values()):
        # One row, or many copies of it, can still make one cluster.
        only: Verdict = ("feature", "constant, but no other column can be used")
        verdicts |= {name: only for name, (role, _) in verdicts.items() if role == "constant"}
    return Roles(verdicts, set(asked), drafts)


def _main_content(
    request: Request, verdicts: dict[str, Verdict], asked: dict[str, Verdict]
) -> inference.MainContent:
    if not request.leaves_columns_open or request.options.scale != "auto":
        return inference.MainContent()
    unasked = [column for column in request.summary.columns if column.name not in asked]
    return inference.main_content(request.summary, verdicts, unasked)


def _free_text(
    request: Request, main: inference.MainContent, asked: dict[str, Verdict]
) -> dict[str, Verdict]:
    """The columns to cluster as free text: those named, matched, or the table's main content."""
    options = request.options
    if options.text is not None:
        return {name: asked[name] for name in options.text}
    if request.leaves_columns_open and options.scale == "auto":
        return dict.fromkeys(main.text, ("feature", "free text is the table's main content"))
    matched = [name for name, column in request.matched.items() if column.kind == "text"]
    return {name: _MATCHED for name in matched if asked.get(name, _MATCHED)[0] == "feature"}


def _settle_answers(
    request: Request, verdicts: dict[str, Verdict], free_text: Container[str], *, infers: bool
) -> dict[str, Input]:
    """Make `categorical` the columns of answers or categories that steer, and draft encoders."""
    drafts: dict[str, Input] = {}
    for name, (role, why) in verdicts.items():
        earlier = request.matched.get(name)
        was_answers = role == "feature" and isinstance(earlier, Ordered | Indicators)
        is_wanted = was_answers or (role == "feature" and request.scale == "auto")
        if name in free_text or not (is_wanted or (role == "text" and infers)):
            continue
        draft = None
        if not isinstance(earlier, Category):
            draft = inference.recognise_text(request.by_name[name], request.summary.rows)
        if draft:
            drafts[name] = draft.model_copy(update={"optional": not is_wanted})
            verdicts[name] = (
                "categorical",
                why if is_wanted else inference.TEXT_KINDS[type(draft)],
            )
        elif was_answers:
            verdicts[name] = ("categorical", why)
    return drafts


def _asked_roles(summary: TableSummary, options: Options) -> dict[str, Verdict]:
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
