"""What every reader is given, and what it finds out on the way."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from polars.exceptions import PanicException

from driftmeans.errors import InvalidData, Notice, Problem, TooLarge, UnreadableFile
from driftmeans.limits import Limits
from driftmeans.options import Options, ReaderOptions
from driftmeans.tables.names import may_name_an_id, names_a_version
from driftmeans.tables.schema import MISSING_NUMBERS, Layout, Mark

_UNTRAINED = Layout(version=2, names=[])


@dataclass
class Reading:
    options: ReaderOptions
    limits: Limits
    training_layout: Layout | None = None  # How a model's training data was read.
    charset: str | None = None  # As the sender declared it.
    # What the readers find:
    encoding: str | None = None
    delimiter: str | None = None
    shown_marks: set[Mark] = field(default_factory=set)  # In columns that polars has parsed.
    sheet: str | None = None
    index: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    @property
    def trained(self) -> Layout:
        """The training layout, or else one that says nothing."""
        return self.training_layout or _UNTRAINED

    @property
    def by_version_1(self) -> bool:
        """Whether to read for a model of format 1, whose own file must give the same rows again."""
        return self.trained.version == 1

    @cached_property
    def na_values(self) -> list[str] | None:
        given = self.options.na_values
        return self.trained.na_values if given is None else list(map(str.strip, given))

    @property
    def missing_numbers(self) -> Sequence[str]:
        return MISSING_NUMBERS if self.na_values is None else self.na_values

    @cached_property
    def named_as_text(self) -> set[str]:
        """The columns whose values are names, by the job's options or the training data."""
        if not isinstance(job := self.options, Options):
            return set(self.trained.text)
        named = [job.id_column, job.label_column, *(job.categorical or ()), *self.trained.text]
        return set(filter(None, named))

    def keeps_spelling(self, name: str) -> bool:
        """Whether 1.1 and 1.10 may be two values in this column."""
        is_known = name in self.named_as_text or name in self.trained.spelled
        return is_known or may_name_an_id(name) or names_a_version(name)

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
