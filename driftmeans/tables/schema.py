"""What is known about a table, small enough to validate a submission without its cells."""

from typing import Literal

from pydantic import BaseModel, Field

from driftmeans.errors import Notice

Mark = Literal[".", ","]

# Missing wherever they stand.
MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "?", "null", "NULL", "NaN", "nan", "\\N")
# Missing among numbers, but possibly a value in a column of text.
MISSING_NUMBERS = (
    *MISSING_WORDS,
    *("na", "n.a.", "N.A.", "N/a", "Null", "None", "-", "--", "–", "—", ".", ".."),
    *("#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#NV"),
)


class Layout(BaseModel):
    """How an upload was read. A model keeps it, to read new data the same way."""

    names: list[str]
    unnamed: list[str] = Field(default_factory=list, description="Blank in the header.")
    index: list[str] = Field(default_factory=list, description="What pandas saved as its index.")
    text: list[str] = Field(default_factory=list, description="Not read as numbers.")
    is_matrix: bool = False
    header: bool = True
    delimiter: str | None = None
    decimal: Mark | None = None
    encoding: str | None = None
    sheet: str | None = None
    na_values: list[str] | None = None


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
    whole: bool = False
    counter: bool = Field(default=False, description="Each value is the one above plus 1.")
    padded: bool = Field(default=False, description="Written with leading zeros.")
    stray: Cell | None = Field(default=None, description="The first cell that is no finite number.")
    example: Cell | None = Field(default=None, description="The first cell, of text or dates.")
    code: float | None = Field(default=None, description="A number that stands for missing.")
    suspect: float | None = Field(default=None, description="A number that may stand for missing.")


class TableSummary(BaseModel):
    rows: int
    columns: list[Column]
    layout: Layout
    notices: list[Notice]
