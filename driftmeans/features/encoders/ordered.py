"""A column of answers that have an order, such as a Likert scale."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from driftmeans.features.answer_scales import is_no_answer, positions_on_scale
from driftmeans.features.encoders.measure import Measure, Numbers
from driftmeans.tables.categories import OTHER, category_codes
from driftmeans.tables.schema import Column, Layout
from driftmeans.tables.table import Table


class Ordered(Measure):
    """A column of ordered answers. Each counts as its position, whatever its letter case."""

    kind: Literal["ordered"] = "ordered"
    answers: list[str] = Field(min_length=1, description="Lowest first.")
    positions: list[float] = Field(description="The number that each answer counts as.")
    blanks: list[str] = Field(
        default_factory=list, description="Answers such as `Don't know`, which count as missing."
    )

    @model_validator(mode="after")
    def _check_positions(self) -> Self:
        if len(self.positions) != len(self.answers):
            raise ValueError("positions needs one value for each answer")
        return self

    @classmethod
    def recognise(cls, column: Column, rows: int) -> Self | None:
        values = [value for value, _ in column.common or ()]
        if len(values) != column.distinct:
            return None
        positions = positions_on_scale([value for value in values if not is_no_answer(value)])
        if not positions:
            return None
        answers = sorted(positions, key=positions.__getitem__)
        return cls(
            name=column.name,
            answers=answers,
            positions=[positions[answer] for answer in answers],
            blanks=list(filter(is_no_answer, values)),
        )

    @property
    def lookup(self) -> dict[str, float]:
        """The position of each answer in lower case, which is NaN for a blank."""
        blanks = dict.fromkeys(map(str.lower, self.blanks), np.nan)
        return blanks | dict(zip(map(str.lower, self.answers), self.positions, strict=True))

    @classmethod
    def read_run(cls, run: Sequence[Any], table: Table, trained_on: Layout) -> Numbers:
        """An answer that is not on the scale counts as missing."""
        values = np.empty((table.rows, len(run)), order="F")
        unknown = np.empty(values.shape, np.bool_, order="F")
        for j, part in enumerate(run):
            lookup = part.lookup
            codes = category_codes(table.text(part.name).str.to_lowercase(), list(lookup))
            values[:, j] = np.array([*lookup.values(), np.nan, np.nan])[codes]
            unknown[:, j] = codes == OTHER
        return Numbers(values, unknown=unknown)

    def _describe(self) -> str:
        lowest, highest = (
            f"{self.phrase(position)!r} ({position:g})"
            for position in (self.positions[0], self.positions[-1])
        )
        return f"Ordered answers, counted from {lowest} to {highest}. {super()._describe()}"

    def phrase(self, value: float) -> str:
        return self.answers[int(np.abs(np.subtract(self.positions, value)).argmin())]
