"""What was done with each column, in as few lines as it takes."""

from dataclasses import dataclass

from driftmeans.explain.wording import shorten_all
from driftmeans.results.columns import ColumnReport

MOST_NAMES_A_LINE = 40


@dataclass(frozen=True)
class ColumnLine:
    names: list[str]
    columns: int  # how many it stands for
    steered: bool
    treatment: str
    filled: int


def column_lines(columns: list[ColumnReport]) -> list[ColumnLine]:
    """Columns that were treated alike share a line. Those that steered come first."""
    alike: dict[tuple[bool, str, str], list[ColumnReport]] = {}
    for column in columns:
        steered = column.role in ("feature", "categorical")
        own_line = column.name if column.filled and len(columns) <= MOST_NAMES_A_LINE else ""
        alike.setdefault((steered, _treatment(column), own_line), []).append(column)
    short = shorten_all((c.name for group in alike.values() for c in group[:MOST_NAMES_A_LINE]), 70)
    lines = [
        ColumnLine(
            names=[short[column.name] for column in group[:MOST_NAMES_A_LINE]],
            columns=len(group),
            steered=steered,
            treatment=treatment,
            filled=sum(column.filled for column in group),
        )
        for (steered, treatment, _), group in alike.items()
    ]
    return sorted(lines, key=lambda line: not line.steered)


def _treatment(column: ColumnReport) -> str:
    sentence = (column.encoding or column.reason).replace("`", "").rstrip(".")
    return f"{sentence[:1].upper()}{sentence[1:]}."
