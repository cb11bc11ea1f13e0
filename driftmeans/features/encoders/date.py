"""A column of dates or times."""

from datetime import datetime, timedelta
from typing import Literal

from driftmeans.features.encoders.base import Values
from driftmeans.features.encoders.measure import Measure
from driftmeans.tables.schema import Layout
from driftmeans.tables.table import Table


class Date(Measure):
    """A column of dates, counted in days since 1970."""

    kind: Literal["date"] = "date"

    def read(self, table: Table, trained_on: Layout) -> Values:
        return table.days(self.name, trained_on)

    def _describe(self) -> str:
        return f"Counted in days since 1970. {super()._describe()}"

    def phrase(self, value: float) -> str | None:
        lowest, highest = self.seen or (0, 1e9)
        try:
            moment = datetime(1970, 1, 1) + timedelta(seconds=round(value * 86_400))
        except OverflowError:
            return None
        if lowest >= 0 and highest < 1:
            return f"{moment:%H:%M}"
        return moment.isoformat(" ", "minutes") if highest - lowest < 7 else str(moment.date())
