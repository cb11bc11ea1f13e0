"""What is known about a table, small enough to validate a submission without its cells."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from driftmeans.errors import Notice

Mark = Literal[".", ","]

# Missing wherever they stand, but for the first: see `Layout.na_is_value`.
MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "?", "null", "NULL", "NaN", "nan", "\\N")
# What statistical offices write for a value that is unknown or withheld. Some are also names.
WITHHELD = (
    *(":", "...", "…", "/", "x", "X", "*", "**", "***", "****", "*****", "－"),
    *("[x]", "[c]", "[z]", "[u]", "(X)", "(NA)", "(D)", "(S)", "(N)"),
    *("s", "n.d.", "nd", "ND", "N/D", "n.p.", "np", "k.A.", "s/d", "н/д"),
)
# Missing among numbers, but possibly a value in a column of text.
MISSING_NUMBERS = (
    *MISSING_WORDS,
    *("na", "n.a.", "N.A.", "N/a", "Null", "None", "-", "--", "–", "—", ".", ".."),
    *("#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#NV"),
    *("#WERT!", "#ZAHL!", "#BEZUG!", "#VALEUR!", "#¡VALOR!", "#¡DIV/0!", "#VALOR!", "#N/D", "#Н/Д"),
    *WITHHELD,
)


class Layout(BaseModel):
    """How an upload was read. A model keeps it, to read new data the same way."""

    version: Literal[1, 2] = Field(default=1, description="Of the rules that it was read by.")
    names: list[str] = Field(description="A list column has one for each of its entries.")
    vectors: dict[str, list[str]] = Field(
        default_factory=dict, description="For each list column, the names of its entries."
    )
    unnamed: list[str] = Field(default_factory=list, description="Blank in the header.")
    index: list[str] = Field(default_factory=list, description="What pandas saved as its index.")
    text: list[str] = Field(default_factory=list, description="Not read as numbers.")
    spelled: list[str] = Field(
        default_factory=list, description="Read as numbers, but kept as text too, such as 3.10."
    )
    is_matrix: bool = False
    header: bool = True
    delimiter: str | None = None
    decimal: Mark | None = None
    encoding: str | None = None
    sheet: str | None = None
    na_values: list[str] | None = None
    na_is_value: list[str] = Field(
        default_factory=list, description="Columns where NA is a region or a country."
    )
    day_first: dict[str, bool] = Field(
        default_factory=dict, description="For each column of dates such as 01/02/2024."
    )
    percent: list[str] = Field(default_factory=list, description="Where 12% was read as 12.")
    units: dict[str, str] = Field(
        default_factory=dict, description="For columns such as `5 kg`, the unit of their numbers."
    )

    @property
    def sent_names(self) -> list[str]:
        """The columns as the sender knows them, with each list column once."""
        owners = {entry: name for name, entries in self.vectors.items() for entry in entries}
        return list(dict.fromkeys(owners.get(name, name) for name in self.names))

    def missing_words(self, name: str) -> Sequence[str]:
        """What stands for a missing value in a column of text."""
        if self.na_values is not None:
            return self.na_values
        return MISSING_WORDS[1:] if name in self.na_is_value else MISSING_WORDS

    def expand(self, names: Iterable[str]) -> list[str]:
        """These columns, with each list column replaced by its entries."""
        return [entry for name in names for entry in self.vectors.get(name, [name])]

    def renamed(self, new: Mapping[str, str]) -> "Layout":
        """`new` holds the new name for each of `names`."""
        lists = ("names", "unnamed", "index", "text", "spelled", "na_is_value", "percent")
        update: dict[str, object] = {
            field: [new.get(name, name) for name in getattr(self, field)] for field in lists
        }
        for field in ("day_first", "units"):
            update[field] = {new[name]: value for name, value in getattr(self, field).items()}
        update["vectors"] = {
            name: [new[entry] for entry in entries] for name, entries in self.vectors.items()
        }
        return self.model_copy(update=update)


class Cell(BaseModel):
    """A cell to point at in a message. Rows count the data from 1, lines the file."""

    row: int
    line: int | None = None
    value: str

    def quote(self, column: str) -> str:
        line = f" (line {self.line} of the file)" if self.line else ""
        return f"Row {self.row}{line}, column {column!r} holds {self.value[:80]!r}"


class Column(BaseModel):
    """One column's statistics. Those of numbers leave out missing cells."""

    name: str
    kind: Literal["number", "text", "date", "empty"]
    missing: int = 0
    first_missing: int | None = Field(default=None, description="A row, from 1.")
    distinct: int | None = Field(default=None, description="Not counted in a large matrix.")
    minimum: float = 0
    maximum: float = 0
    total: float | None = Field(default=None, description="Not taken in a large matrix.")
    whole: bool = False
    counter: bool = Field(default=False, description="Each value is the one above plus 1.")
    padded: bool = Field(default=False, description="Written with leading zeros.")
    stray: Cell | None = Field(default=None, description="The first cell that is no finite number.")
    example: Cell | None = Field(default=None, description="The first cell, of text or dates.")
    code: float | None = Field(default=None, description="A number that stands for missing.")
    codes: list[float] = Field(default_factory=list, description="All such numbers, `code` first.")
    suspect: float | None = Field(default=None, description="A number that may stand for missing.")
    common: list[tuple[str, int]] | None = Field(
        default=None, description="Of text: the 100 commonest values, with their counts."
    )
    sample: list[str] | None = Field(
        default=None, description="Of text with more values than `common`: some from all over."
    )
    ambiguous: Cell | None = Field(
        default=None, description="A date whose day and month the file does not tell apart."
    )
    holds_marker: bool = Field(
        default=False, description="Some text, such as `-`, would be missing among numbers."
    )


class TableSummary(BaseModel):
    rows: int
    columns: list[Column]
    layout: Layout
    notices: list[Notice]
