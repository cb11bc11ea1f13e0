"""All that a job is given, besides its data."""

from dataclasses import dataclass

from driftmeans.limits import Limits
from driftmeans.model import Model
from driftmeans.options import Arrays, Options
from driftmeans.pipeline import Checked, check
from driftmeans.pipeline.planning import JobPlan, plan_job
from driftmeans.search.k_range import OPEN_HIGHEST
from driftmeans.streaming.memory import Memory
from driftmeans.tables.schema import TableSummary


@dataclass(frozen=True)
class Request:
    options: Options
    arrays: Arrays
    limits: Limits
    memory: Memory
    reference: Model | None = None  # What `match` or `model` names.
    warm_start: Model | None = None

    @property
    def model(self) -> Model | None:
        """The model to label with, if nothing is to be fitted."""
        return self.reference if self.options.model else None

    @property
    def largest_k(self) -> int:
        options, earlier = self.options, self.reference or self.warm_start
        if options.k != "auto":
            return options.k
        implied = len(self.arrays.init_centroids or (earlier.clusters if earlier else ()))
        return max(options.k_max or OPEN_HIGHEST, options.k_min, implied)

    def plan(self, summary: TableSummary) -> JobPlan:
        return plan_job(
            summary,
            self.options,
            self.arrays,
            self.memory.limits(self.limits),
            reference=self.reference,
            warm_start=self.warm_start,
        )

    def check(self, summary: TableSummary) -> Checked:
        return check(
            summary,
            self.options,
            self.arrays,
            limits=self.memory.limits(self.limits),
            reference=self.reference,
            warm_start=self.warm_start,
        )
