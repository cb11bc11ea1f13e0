"""The values that k may be chosen from."""

from typing import NamedTuple

# With no upper end, every k up to the first is tried, and one up to the second where it shows.
USUAL_HIGHEST, OPEN_HIGHEST = 10, 64


class KRange(NamedTuple):
    """`KRange()` is what a job with no options chooses from."""

    lowest: int = 2
    highest: int | None = None

    @property
    def usual_highest(self) -> int:
        """A larger k can win only if the data has that many separate groups."""
        return max(USUAL_HIGHEST, self.lowest + 4)

    @property
    def always_tried(self) -> range:
        return range(self.lowest, (self.highest or self.usual_highest) + 1)

    @property
    def ceiling(self) -> int:
        """The largest k that can be chosen."""
        return self.highest or max(OPEN_HIGHEST, self.usual_highest)
