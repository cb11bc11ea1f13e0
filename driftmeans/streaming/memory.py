"""How a streamed job shares out its memory. Nothing here grows with the number of rows."""

from dataclasses import dataclass

import pyarrow as pa
from pydantic import ByteSize

from driftmeans.kernels.threads import available_cores
from driftmeans.limits import GIB, MIB, Limits

# Larger batches are no faster, and smaller ones spend their time in Python.
_LARGEST_BATCH_BYTES, _SMALLEST_BATCH_BYTES = 16 * MIB, MIB // 4
# A thread holds a batch several times over: in the file's buffers, as a table, and encoded.
_BATCHES_IN_A_THREAD = 8


@dataclass(frozen=True)
class Memory:
    """Half is for the threads of a pass, and a quarter each for a sample and for results."""

    allowed: int

    @property
    def batch_bytes(self) -> int:
        return min(max(self.allowed // 64, _SMALLEST_BATCH_BYTES), _LARGEST_BATCH_BYTES)

    def threads(self, buffer_bytes: int = 0) -> int:
        """`buffer_bytes` is what a thread takes to read a file."""
        affordable = self.allowed // 2 // (_BATCHES_IN_A_THREAD * self.batch_bytes + buffer_bytes)
        return max(1, min(available_cores(), affordable))

    def choose_allocator(self) -> None:
        """Arrow's own allocator holds on to about 100 MiB, which a small limit cannot spare."""
        if self.allowed < GIB:
            pa.set_memory_pool(pa.system_memory_pool())

    def fitting(self, bytes_each: float) -> int:
        """How many rows of a sample, or results of chunks, may be held at once."""
        return max(1, int(self.allowed / 4 / bytes_each))

    def limits(self, limits: Limits) -> Limits:
        """Memory alone bounds a source. Of the settings, only the limits are kept, since these
        travel to other machines."""
        kept = {name: getattr(limits, name) for name in Limits.model_fields}
        size = ByteSize(max(limits.max_expanded_bytes, 2 * self.allowed))
        return Limits(**kept | {"max_rows": 2**31 - 1, "max_expanded_bytes": size})


def release_unused() -> None:
    """Arrow's allocator and the system's each keep freed memory, which the other cannot use."""
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
        pool.release_unused()
