"""Settle which columns are clustered as text, and with which vectoriser."""

from collections.abc import Mapping

from driftmeans.errors import InvalidData, InvalidOption, Notice, TooLarge
from driftmeans.features.encoders.base import ColumnEncoder
from driftmeans.features.encoders.text import Text
from driftmeans.features.text import offered
from driftmeans.limits import Limits
from driftmeans.tables.names import listed
from driftmeans.tables.schema import Column


def text_input(
    columns: list[str], asked_model: str | None, before: Mapping[str, ColumnEncoder]
) -> Text | None:
    """A draft, or the fitted encoder that `before`, an earlier model's inputs, has for the text."""
    if not columns:
        if asked_model is not None:
            offered.choose(asked_model)
        return None
    for earlier in map(before.get, columns):
        if not isinstance(earlier, Text):
            continue
        if set(earlier.sources) != set(columns) or asked_model not in (None, earlier.text_model):
            raise InvalidOption(
                f"The earlier clusters were made from the text in {_quoted(earlier.sources)}, with "
                f"text_model={earlier.text_model}. Other vectors cannot be compared with theirs, "
                "so leave `text` and `text_model` out."
            )
        if earlier.text_model != offered.WORDS:
            offered.check_offered(earlier.text_model)
        return earlier
    return Text(name=", ".join(columns), sources=columns, text_model=offered.choose(asked_model))


def check_text(text: Text, by_name: Mapping[str, Column], rows: int, limits: Limits) -> None:
    columns = [by_name[name] for name in text.sources]
    if not text.vectoriser and all(column.kind == "empty" for column in columns):
        raise InvalidData(f"There is no text in {_quoted(text.sources)}. Take it out of `text`.")
    if numbers := [c.name for c in columns if c.kind == "number" and not c.stray]:
        raise InvalidData(
            f"There are only numbers in {_quoted(numbers)}, and no text. Name numbers in "
            "`features`, or in `categorical` if they are codes."
        )
    if rows * text.most_dimensions * 8 > limits.max_expanded_bytes:
        raise TooLarge(
            f"The vectors of {rows:,} texts would pass the limit of "
            f"{limits.max_expanded_bytes.human_readable()}. Fit a sample, and predict the rest."
        )


def inferred_text(columns: list[str]) -> list[Notice]:
    message = (
        f"The table's main content is the free text in {_quoted(columns)}, so it was clustered on "
        "that. To add other columns, name the text in `text` and them in `features`. To leave the "
        "text out, name it in `ignore`."
    )
    return [Notice(code="text-inferred", message=message)] if columns else []


def _quoted(columns: list[str]) -> str:
    return listed(map(repr, columns))
