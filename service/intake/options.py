"""One flat set of options out of query parameters, form fields and JSON fields."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from driftmeans.errors import InvalidOption
from driftmeans.options import Arrays, Options, ReaderOptions
from driftmeans.service.errors import describe_faults

M = TypeVar("M", bound=BaseModel)
Pairs = Collection[tuple[str, Any]]

_LISTS = ("na_values", "features", "ignore", "categorical")
# The names that scikit-learn users reach for.
_ALIASES = {"n_clusters": "k", "clusters": "k", "random_state": "seed", "n_init": "restarts"}


class Wait(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    wait: float | None = Field(
        None, ge=0, description="Hold the reply until the job is done, for up to so many seconds."
    )


class DataSource(ReaderOptions):
    dataset_id: str | None = Field(None, description="A dataset to use instead of sending data.")


class PredictFields(DataSource):
    format: Literal["json", "csv", "npy"] = Field("json", description="The form of the reply.")


class JobFields(Arrays, DataSource, Options, Wait):
    """All that a submission may carry besides its data."""


def gather(model: type[M], *, texts: Collection[Pairs], json: Pairs) -> M:
    """Merge the sources. An option may be given twice only if both mean the same."""
    refuse_unknown({name for source in (*texts, json) for name, _ in source}, model.model_fields)
    given = [*(pair for text in texts for pair in _from_text(text)), *_from_json(json)]
    values = dict(given)
    merged = _validate(model, values)
    for name, value in given:
        if value != values[name]:
            other = _validate(model, values | {name: value})
            if getattr(other, name) != getattr(merged, name):
                raise InvalidOption(f"`{name}` is given twice with different values. Give it once.")
    return merged


def part(model: type[M], fields: BaseModel) -> M:
    """Those of the validated `fields` that belong to `model`."""
    names = fields.model_fields_set & model.model_fields.keys()
    return model.model_validate({name: getattr(fields, name) for name in names})


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    for name in sorted(names):
        if name in known:
            continue
        if name in JobFields.model_fields:
            advice = "It belongs to POST /v1/jobs."
        else:
            guess = _ALIASES.get(name, name[:80].lower())
            nearest = difflib.get_close_matches(guess, known, n=1, cutoff=0.5)
            advice = f"Did you mean `{nearest[0]}`?" if nearest else "/docs lists the options."
        raise InvalidOption(f"`{name[:80]}` is not an option here. {advice}")


def _from_text(pairs: Pairs) -> list[tuple[str, Any]]:
    single: dict[tuple[str, str], None] = {}
    lists: dict[str, list[str]] = {}
    for name, value in pairs:
        if name in Arrays.model_fields:
            raise InvalidOption(f"`{name}` is an array, which only a JSON request can carry.")
        # An empty field is a form's way to say nothing, except that it can empty `na_values`.
        if name == "na_values" or (value and name in _LISTS):
            lists.setdefault(name, []).extend([value] if value else [])
        elif value:
            single[name, value] = None
    return [*single, *lists.items()]


def _from_json(fields: Pairs) -> Iterable[tuple[str, Any]]:
    for name, value in fields:
        if name in _LISTS and value is not None:
            entries = value if isinstance(value, list) else [value]
            yield name, [str(entry) if type(entry) in (int, float) else entry for entry in entries]
        elif isinstance(value, bool) and name != "header":
            # As text, since pydantic would take true for the number 1.
            yield name, str(value).lower()
        elif value is not None:
            yield name, value


def _validate(model: type[M], values: Mapping[str, Any]) -> M:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InvalidOption(describe_faults(error.errors(include_input=False))) from None
