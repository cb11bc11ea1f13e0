"""From a table and a request to a finished result: plan, prepare, search, number and explain."""

from driftmeans.pipeline.checking import Checked, check
from driftmeans.pipeline.outcome import Outcome
from driftmeans.pipeline.running import cluster, warm_up

__all__ = ["Checked", "Outcome", "check", "cluster", "warm_up"]
