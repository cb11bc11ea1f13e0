"""A source's rows again, for the download that puts each row's cluster beside them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from driftmeans.errors import SourceChanged
from driftmeans.streaming.opening import OpenSource
from driftmeans.tables.packing import TextSize, longest_text
from driftmeans.tables.schema import Layout, TableSummary
from driftmeans.tables.table import Table

# No worksheet holds more, and only a workbook asks about its text.
_MOST_MEASURED_ROWS = 2**20
_CHECKED_FILES = 100


class HowRead(BaseModel):
    """What a job stores, so that its source gives the same rows later, each column in one type."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    allowed_bytes: int  # The size of a batch follows from it.
    layout: Layout
    types: bytes  # An Arrow stream with no rows, whose columns go by position.

    @classmethod
    def of(cls, allowed_bytes: int, layout: Layout, types: Mapping[str, pl.DataType]) -> Self:
        empty = pl.DataFrame(schema=[(str(j), types[n]) for j, n in enumerate(layout.sent_names)])
        stream = empty.write_ipc_stream(None).getvalue()
        return cls(allowed_bytes=allowed_bytes, layout=layout, types=stream)


@dataclass(frozen=True)
class SourceTable:
    """Stands in for a stored table. `source` reads by the layout of `how`."""

    source: OpenSource
    how: HowRead
    rows: int

    def __post_init__(self) -> None:
        # Once a download has begun, a change can only break it off.
        for file in self.source.files[:_CHECKED_FILES]:
            file.current_version()

    @property
    def summary(self) -> TableSummary:
        return TableSummary(rows=self.rows, columns=[], layout=self.how.layout, notices=[])

    @property
    def text_size(self) -> TextSize:
        longest = total = 0
        for batch in self.batches() if self.rows <= _MOST_MEASURED_ROWS else ():
            frame = pl.DataFrame(batch.originals)
            longest, total = max(longest, longest_text(frame)), total + int(frame.estimated_size())
        return TextSize(longest, total)

    def batches(self) -> Iterator[Table]:
        reader, layout, rows = self.source.reader, self.how.layout, 0
        types = dict(zip(layout.sent_names, pl.read_ipc_stream(self.how.types).dtypes, strict=True))
        for chunk in (chunk for file in self.source.files for chunk in reader.split(file)):
            with reader.open(chunk) as batches:
                for batch in batches:
                    if (rows := rows + batch.rows) > self.rows:
                        raise SourceChanged("The source has more rows than the job labelled.")
                    table = batch.table()
                    cells = {n: _cast(table, n, kind) for n, kind in types.items()}
                    numbers = np.empty((batch.rows, 0))
                    yield replace(
                        table, layout=layout, numbers=numbers, numeric=[], originals=cells
                    )
        if rows < self.rows:
            raise SourceChanged("The source has fewer rows than the job labelled.")


def _cast(table: Table, name: str, kind: pl.DataType) -> pl.Series:
    cells = table.cells(name)
    return cells.cast(kind) if cells.count() else pl.Series(name, [None] * len(cells), kind)
