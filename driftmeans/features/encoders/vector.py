"""A list column, such as an embedding."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from driftmeans.features.encoders.base import ColumnEncoder, Training
from driftmeans.features.encoders.number import Number
from driftmeans.features.scaling import pooled_deviation


class Vector(ColumnEncoder):
    """A list of numbers in each row. `scale=auto` scales all its entries alike, or not at all."""

    categories: ClassVar[None] = None

    kind: Literal["vector"] = "vector"
    entries: list[Number] = Field(min_length=1)

    @property
    def columns(self) -> list[str]:
        return [entry.name for entry in self.entries]

    @property
    def parts(self) -> Sequence[Number]:
        if self.weight == 1:
            return self.entries
        return [entry.model_copy(update={"weight": self.weight}) for entry in self.entries]

    def assembled(self, parts: Sequence[Any], training: Training) -> Self:
        update: dict[str, Any] = {"weight": 1}
        if training.scale == "auto" and training.alone:
            update |= {"scale": "none", "offset": 0, "divisor": 1}
        elif training.scale == "auto":
            update["divisor"] = pooled_deviation([part.deviation for part in parts]) * math.sqrt(
                len(parts)
            )
        return self.model_copy(update={"entries": [p.model_copy(update=update) for p in parts]})

    def linear_scaling(self) -> list[tuple[float, float] | None]:
        return [scaling for part in self.parts for scaling in part.linear_scaling()]

    def _describe(self) -> str:
        first = self.entries[0]
        if first.scale == "shared":
            how = "All are divided by one number, so that the list counts as one column."
        else:
            how = "They are used as they are." if first.scale == "none" else ""
        how = how or f"Each is scaled by itself. {first.describe()}"
        return f"A list of {len(self.entries):,} numbers. {how}"
