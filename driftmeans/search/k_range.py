"""The values that k may be chosen from."""

from typing import NamedTuple


class KRange(NamedTuple):
    """`KRange()` is what a job with no options chooses from."""

    lowest: int = 2
    highest: int = 10
