from hypothesis import given, settings
from hypothesis import strategies as st

from driftmeans.worker.store.blobs import CHUNK_BYTES
from driftmeans.worker.store.chunking import cut

SIZES = st.sampled_from([0, 1, 7, CHUNK_BYTES - 1, CHUNK_BYTES, CHUNK_BYTES + 1, 2 * CHUNK_BYTES])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(SIZES, max_size=5))
def test_chunks_hold_the_same_bytes_at_places_that_can_be_computed(sizes):
    pieces = [bytes([number]) * size for number, size in enumerate(sizes)]
    *full, last = cut(pieces, CHUNK_BYTES)
    assert b"".join([*full, last]) == b"".join(pieces)
    assert {len(chunk) for chunk in full} <= {CHUNK_BYTES}
    assert len(last) < CHUNK_BYTES
