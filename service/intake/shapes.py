"""What kind of value each option takes, read from its model's JSON schema."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel

_SCALARS = {"string", "integer", "number", "boolean"}


@dataclass(frozen=True)
class Shape:
    # The JSON types that the option takes, and those of its entries if it takes an array.
    types: frozenset[str]
    entry_types: frozenset[str]
    # The words that it takes, such as `auto`.
    words: tuple[str, ...]

    @property
    def takes_scalar(self) -> bool:
        return bool(self.types & _SCALARS)

    @property
    def takes_json_text(self) -> bool:
        return bool(self.types & {"array", "object"})

    @property
    def is_repeatable(self) -> bool:
        """Whether a form or a query can give it as one field for each entry."""
        return bool(self.entry_types & _SCALARS)

    @property
    def is_list_of_text(self) -> bool:
        return self.entry_types == {"string"}


@cache
def shapes_of(model: type[BaseModel]) -> dict[str, Shape]:
    document = model.model_json_schema()

    def choices(schema: dict[str, Any]) -> list[dict[str, Any]]:
        if "$ref" in schema:
            return choices(document["$defs"][schema["$ref"].rpartition("/")[2]])
        if "anyOf" in schema:
            return [choice for member in schema["anyOf"] for choice in choices(member)]
        return [schema] if "type" in schema else []

    def shape(schema: dict[str, Any]) -> Shape:
        members = choices(schema)
        entries = [entry for member in members for entry in choices(member.get("items", {}))]
        return Shape(
            types=frozenset(member["type"] for member in members),
            entry_types=frozenset(entry["type"] for entry in entries),
            words=tuple(word for member in members for word in member.get("enum", ())),
        )

    return {name: shape(schema) for name, schema in document["properties"].items()}
