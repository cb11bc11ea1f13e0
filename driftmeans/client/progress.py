"""A job's progress as a bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from driftmeans.client.session import Json


def is_watched() -> bool:
    """Whether a person sees standard error, in a terminal or in a notebook."""
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


@contextmanager
def progress_bar(*, shown: bool) -> Iterator[Callable[[Json], None]]:
    """Gives a function that shows a job's `progress`."""
    if not shown:
        yield lambda progress: None
        return
    # The text bar, since tqdm's notebook widget needs packages that a notebook may lack.
    from tqdm import tqdm

    with tqdm(total=1, bar_format="{desc:<10} {percentage:3.0f}%|{bar}| {elapsed}") as bar:

        def show(progress: Json) -> None:
            bar.n = progress["fraction"]
            bar.set_description_str(progress["stage"].replace("_", " "))

        yield show
