"""The one flat set of options, for JSON fields, form fields, query parameters and Python alike."""

from driftmeans.options.arrays import Arrays
from driftmeans.options.clusters import ClusterOptions
from driftmeans.options.columns import ColumnOptions
from driftmeans.options.job import JobOptions
from driftmeans.options.reading import ReaderOptions
from driftmeans.options.search import SearchOptions
from driftmeans.options.source import SourceOptions

__all__ = ["Arrays", "Options", "ReaderOptions"]


# pydantic lists the fields of the last base first.
class Options(
    JobOptions, ColumnOptions, SearchOptions, ClusterOptions, ReaderOptions, SourceOptions
):
    """Everything that a job can be told, apart from arrays."""
