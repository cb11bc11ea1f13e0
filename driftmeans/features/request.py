"""All that settles a job's columns: its options, its table and the model that it matches."""

from dataclasses import dataclass
from functools import cached_property

from driftmeans.features.encoder import Encoder
from driftmeans.features.encoders import (
    Input,
)
from driftmeans.options import Options
from driftmeans.options.columns import Scale
from driftmeans.tables.schema import Column, TableSummary


@dataclass(frozen=True)
class Request:
    summary: TableSummary
    options: Options
    earlier: Encoder | None  # That of the model given as `match`.
    may_infer_categories: bool = True

    @cached_property
    def scale(self) -> Scale:
        """It stays `auto` only where the service decides how each column counts."""
        as_it_is = self.summary.layout.is_matrix or self.options.metric == "cosine"
        return "none" if as_it_is and self.options.scale == "auto" else self.options.scale

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.summary.columns}

    @cached_property
    def matched(self) -> dict[str, Input]:
        """The earlier model's inputs by column, leaving out those that this table lacks."""
        inputs = self.earlier.inputs if self.earlier else []
        present = [column for column in inputs if self.by_name.keys() >= set(column.columns)]
        return {name: column for column in present for name in column.columns}

    @property
    def leaves_columns_open(self) -> bool:
        return self.options.features is None and not self.matched
