"""What every reader is given, and what it finds out on the way."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from polars.exceptions import PanicException

from driftmeans.errors import InvalidData, Notice, Problem, TooLarge, UnreadableFile
from driftmeans.limits import Limits
from driftmeans.options import Options, ReaderOptions
from driftmeans.tables.schema import MISSING_NUMBERS, Layout, Mark


@dataclass
class Reading:
    options: ReaderOptions
    limits: Limits
    training_layout: Layout | None = None  # How a model's training data was read.
    delimiter: str | None = None
    decimal: Mark | None = None  # Of the columns that were parsed while they were read.
    sheet: str | None = None
    index: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    @property
    def na_values(self) -> list[str] | None:
        if self.options.na_values is not None:
            return [value.strip() for value in self.options.na_values]
        return self.training_layout.na_values if self.training_layout else None

    @property
    def missing_numbers(self) -> Sequence[str]:
        return MISSING_NUMBERS if (given := self.na_values) is None else given

    @property
    def id_column(self) -> str | None:
        return self.options.id_column if isinstance(self.options, Options) else None

    def note(self, code: str, message: str) -> None:
        self.notices.append(Notice(code=code, message=message))

    def check_size(self, rows: int, columns: int, *, cell_bytes: int = 8) -> None:
        """Refuse a table that is too large, before it is built."""
        for count, what, most in (
            (rows, "rows", self.limits.max_rows),
            (columns, "columns", self.limits.max_columns),
        ):
            if count > most:
                raise TooLarge(
                    f"The data has {count:,} {what}, and the limit is {most:,} "
                    f"(DRIFTMEANS_MAX_{what.upper()})."
                )
        check_expanded(rows * columns * cell_bytes, self.limits)

    def check_shape(self, rows: int, columns: int, *, cell_bytes: int = 8) -> None:
        if not rows or not columns:
            raise InvalidData(f"The data is empty: it has no {'columns' if rows else 'rows'}.")
        self.check_size(rows, columns, cell_bytes=cell_bytes)


def check_expanded(size: int, limits: Limits) -> None:
    if size > limits.max_expanded_bytes:
        raise TooLarge(
            f"The data would expand to more than {limits.max_expanded_bytes.human_readable()} in "
            "memory (DRIFTMEANS_MAX_EXPANDED_BYTES). Send fewer rows or columns."
        )


@contextmanager
def damaged(kind: str) -> Iterator[None]:
    """Parsers signal a broken file with all sorts of exceptions, and Rust ones with a panic."""
    try:
        yield
    except Problem:
        raise
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != PanicException.__name__:
            raise
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise UnreadableFile(f"The {kind} file is damaged or cut short: {cause}") from error
