"""A chunk is a stretch of one file that one task reads, a batch at a time.

Invariant: chunks and batches follow from the files and the batch size alone, so who reads them
cannot change a result.
"""

from dataclasses import dataclass

from driftmeans.sources.batches import Format
from driftmeans.sources.files import File

BATCHES_IN_A_CHUNK = 8
# What a pass holds for a row of a batch besides its cells, such as its label and its distance.
ROW_OVERHEAD = 32


@dataclass(frozen=True)
class Chunk:
    file: File
    format: Format
    span: range  # Row groups of Parquet, bytes of CSV, or rows of npy.
    first_row: int  # In its file. Of CSV, this and `rows` count lines.
    rows: int
    size: int  # The bytes of its cells in the file, without compression.
    buffer_bytes: int = 0  # What reading it takes, however small the batches are.


def batch_rows(batch_bytes: int, row_bytes: float) -> int:
    return max(1, int(batch_bytes / (row_bytes + ROW_OVERHEAD)))
