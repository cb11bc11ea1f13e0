"""How much one request may bring. Each field is also a DRIFTMEANS_* setting."""

from pydantic import BaseModel, ByteSize, PositiveInt

MIB = 2**20
GIB = 2**30


class Limits(BaseModel):
    max_upload_bytes: ByteSize = ByteSize(2 * GIB)
    max_json_bytes: ByteSize = ByteSize(256 * MIB)
    max_json_depth: PositiveInt = 16
    # Applies to what gzip, xlsx, Parquet, Arrow, npy and one-hot columns grow to in memory.
    max_expanded_bytes: ByteSize = ByteSize(4 * GIB)
    # Of a table in memory. A source that has more is streamed.
    max_rows: PositiveInt = 100_000_000
    max_columns: PositiveInt = 20_000
    max_k: PositiveInt = 65_536
    max_particles: PositiveInt = 200
