"""What the encoders of all kinds of column have in common.

A column has *features*, which are in the data's units and make up a centroid, and *dimensions*,
which are the columns of the scaled matrix. Only a place has more of one than of the other.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from driftmeans.options.columns import ColumnWeight, Scale
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Table

Values = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Block(NamedTuple):
    values: Values  # Rows by dimensions, with the gaps filled.
    gaps: Flags  # Rows by parts.


class Members(NamedTuple):
    """The cluster and the weight of each row that has a label."""

    labels: NDArray[np.integer]
    weights: Values | None
    rows: NDArray[np.intp] | None  # Which of the table's rows these are, or None for all.


@dataclass(frozen=True)
class Training:
    """What an encoder is fitted with, beside its column's cells."""

    fitted: Flags  # Which of the table's rows count.
    weights: Values | None  # For the rows that count.
    scale: Scale
    log: Collection[str]
    alone: bool  # Whether the job has a single input.
    check: Callable[[], None]  # Raises if the job was canceled.

    def row_weights(self) -> Values:
        """A weight for each of the table's rows, which is 0 if it does not count."""
        weights = self.fitted.astype(np.float64)
        if self.weights is not None:
            weights[self.fitted] = self.weights
        return weights


class Step(Protocol):
    """Encodes one input, or a run of neighbours that are faster to encode together.

    `read` takes the cells from a table once, and the other methods use them a block at a time. A
    row's result never depends on the rows around it.
    """

    @property
    def parts(self) -> Sequence["ColumnEncoder"]: ...

    def read(self, table: Table, trained_on: Layout) -> Any: ...

    def fit(self, cells: Any, training: Training) -> Sequence["ColumnEncoder"]:
        """Each part, fitted."""

    def gaps(self, cells: Any, rows: slice) -> Flags:
        """Rows by parts: which cells are missing."""

    def encode(self, cells: Any, rows: slice) -> Block: ...

    def unfamiliar(self, cells: Any, rows: slice) -> Flags:
        """Rows by parts: which cells are unlike any in the training data."""

    def to_data_units(self, points: Values) -> Values: ...

    def to_scaled(self, points: Values) -> Values: ...

    def cluster_means(self, cells: Any, members: Members, centroids: Values) -> Values:
        """Each cluster's centre in the data's units, given its scaled centroid."""


class ColumnEncoder(BaseModel):
    """All that is stored about how one column counts. Until it is fitted, it is a draft."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    name: str
    weight: ColumnWeight = Field(default=1, description="Multiplies its squared distances.")
    emphasis: ColumnWeight = Field(default=1, description="The same, as `scale=auto` chose it.")
    optional: bool = Field(default=False, description="Counts as blank if predict lacks it.")

    if TYPE_CHECKING:
        # Subclasses declare it as a field, which pydantic would not let override a property.
        @property
        def kind(self) -> str: ...

    @property
    def columns(self) -> list[str]:
        """The table's columns that it reads."""
        return [self.name]

    @property
    def features(self) -> list[str]:
        return self.columns

    @property
    def feature_columns(self) -> list[str]:
        """The column that each feature comes from."""
        return self.columns

    @property
    def dimensions(self) -> list[str]:
        return self.features

    @property
    def parts(self) -> Sequence["ColumnEncoder"]:
        """The encoders that do its work: itself, unless it is a vector."""
        return [self]

    @property
    def stretch(self) -> float:
        """What the two weights multiply each dimension by."""
        return math.sqrt(self.weight * self.emphasis)

    @classmethod
    def steps(cls, run: Sequence[Any]) -> Sequence[Step]:
        """The steps that encode a run of neighbouring parts of this kind."""
        return run

    def completed(self, table: Table, scale: Scale) -> Self:
        """The draft, with what it needs to read the table and that the summary could not tell."""
        return self

    def assembled(self, parts: Sequence[Any], training: Training) -> Self:
        """The fitted encoder, given its fitted parts."""
        fitted: Self = parts[0]
        return fitted

    def linear_scaling(self) -> list[tuple[float, float] | None]:
        """For each feature, the offset and the divisor, or None if they do not say it all."""
        raise NotImplementedError

    def describe(self) -> str:
        """What is done to the column, in plain sentences."""
        sentences = self._describe()
        if self.emphasis > 1:
            sentences += " Its values form two humps, so it counts twice."
        if self.emphasis < 1:
            sentences += f" It says little about other columns, so it counts {self.emphasis:.0%}."
        return sentences if self.weight == 1 else f"{sentences} Its weight is {self.weight:g}."

    def _describe(self) -> str:
        raise NotImplementedError

    def phrase(self, value: float) -> str | None:
        """A feature's value as people write it, or None if that is just the number."""
        return None
