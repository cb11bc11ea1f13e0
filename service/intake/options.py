"""One flat set of options out of query parameters, form fields and JSON fields."""

from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from driftmeans.errors import InvalidOption
from driftmeans.options import Arrays, Options, ReaderOptions
from driftmeans.options.job import Name
from driftmeans.options.source import SourceOptions
from driftmeans.service.errors import describe_faults
from driftmeans.service.intake.shapes import Shape, shapes_of
from driftmeans.service.intake.suggestions import suggest
from driftmeans.tables.writers.labels import LabelFormat

M = TypeVar("M", bound=BaseModel)
Pairs = Collection[tuple[str, Any]]
Revision = Annotated[int, Field(ge=1, lt=2**31)]


class Wait(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    wait: float | None = Field(
        None, ge=0, description="Hold the reply until the job is done, for up to so many seconds."
    )


class DryRun(BaseModel):
    dry_run: bool = Field(
        False, description="Run nothing: reply with the columns' roles, the options and warnings."
    )


class DatasetFields(ReaderOptions, SourceOptions):
    name: Name | None = Field(
        None, description="For finding the dataset again. Left out, it is the file's name."
    )


class DataSource(ReaderOptions):
    dataset_id: str | None = Field(None, description="A dataset to use instead of sending data.")


class PredictFields(DataSource):
    format: LabelFormat = Field("json", description="The form of the reply.")
    top: int | None = Field(
        None, ge=1, le=1000, description="Adds so many nearest clusters, and their distances."
    )


class ModelPredictFields(PredictFields):
    revision: Revision | None = Field(None, description="The revision to use, if not the latest.")


class JobFields(Arrays, DataSource, Options, DryRun, Wait):
    """All that a submission may carry besides its data."""


def gather(model: type[M], *, texts: Collection[Pairs], json: Pairs) -> M:
    """Merge the sources. An option may be given twice only if both mean the same."""
    refuse_unknown({name for source in (*texts, json) for name, _ in source}, model)
    shapes = shapes_of(model)
    given = [pair for text in texts for pair in _from_text(text, shapes)]
    given += [(name, _from_json(value, shapes[name])) for name, value in json if value is not None]
    values = dict(given)
    merged = validate(model, values)
    for name, value in given:
        if value != values[name]:
            other = validate(model, values | {name: value})
            if getattr(other, name) != getattr(merged, name):
                raise InvalidOption(f"`{name}` is given twice with different values. Give it once.")
    return merged


def part(model: type[M], fields: BaseModel) -> M:
    """Those of the validated `fields` that belong to `model`."""
    names = fields.model_fields_set & model.model_fields.keys()
    return model.model_validate({name: getattr(fields, name) for name in names})


def refuse_unknown(names: Iterable[str], model: type[BaseModel]) -> None:
    for name in sorted(set(names) - shapes_of(model).keys()):
        advice = suggest(name, shapes_of(model))
        if not advice and name in JobFields.model_fields:
            advice = "It belongs to POST /v1/jobs."
        advice = advice or (
            "/docs lists the options." if model.model_fields else "This route takes none."
        )
        raise InvalidOption(f"`{name[:80]}` is not an option here. {advice}")


def _from_text(pairs: Pairs, shapes: Mapping[str, Shape]) -> list[tuple[str, Any]]:
    """The options in a query or a form, whose values are all text."""
    given: list[tuple[str, Any]] = []
    repeated: dict[str, list[str]] = {}
    for name, text in pairs:
        shape = shapes[name]
        if not text:
            # An empty field is a form's way to say nothing, except that it can empty `na_values`.
            if name == "na_values":
                repeated.setdefault(name, [])
        elif (parsed := _parse_json_text(name, text, shape)) is not None:
            given.append((name, _from_json(parsed, shape)))
        elif shape.is_repeatable:
            repeated.setdefault(name, []).append(text)
        else:
            given.append((name, text))
    for name, entries in repeated.items():
        is_scalar = len(entries) == 1 and shapes[name].takes_scalar
        given.append((name, entries[0] if is_scalar else entries))
    return given


def _parse_json_text(name: str, text: str, shape: Shape) -> Any:
    """The array or object that the text spells, or None if it is a plain value."""
    if not shape.takes_json_text:
        return None
    opens = text.lstrip().startswith(("[", "{") if "object" in shape.types else "[")
    try:
        if opens:
            return from_json(text)
    except ValueError:
        # A column may be called `[kg]`.
        if shape.is_list_of_text:
            return None
    if opens or not (shape.takes_scalar or shape.is_repeatable):
        example = '{"income": 2}' if "object" in shape.types else "[…]"
        raise InvalidOption(
            f"`{name}` must be JSON text, such as {example}, and {text[:80]!r} is not. "
            "In a shell, put it in single quotes."
        )
    return None


def _from_json(value: Any, shape: Shape) -> Any:
    if shape.is_list_of_text and (isinstance(value, list) or not shape.takes_scalar):
        entries = value if isinstance(value, list) else [value]
        return [str(entry) if type(entry) in (int, float) else entry for entry in entries]
    if isinstance(value, bool) and "boolean" not in shape.types:
        # As text, since pydantic would take true for the number 1.
        return str(value).lower()
    return value


def validate(model: type[M], values: object) -> M:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InvalidOption(describe_faults(error.errors(include_input=False))) from None
