"""Opens the sources that requests name. Only the list of a source's files is stored."""

from collections.abc import Iterator
from contextlib import contextmanager

from driftmeans.errors import Notice, Unavailable
from driftmeans.limits import GIB
from driftmeans.options import Arrays, Options, ReaderOptions
from driftmeans.options.job import as_name
from driftmeans.options.source import SourceOptions
from driftmeans.service.context import RequestContext
from driftmeans.sources.files import Listing
from driftmeans.sources.listing import list_files
from driftmeans.sources.prefixes import Access, Location
from driftmeans.streaming.checking import sample_of
from driftmeans.streaming.memory import Memory
from driftmeans.streaming.opening import OpenSource, open_source
from driftmeans.streaming.request import Request
from driftmeans.streaming.survey import Survey
from driftmeans.tables.schema import Layout


def list_source(context: RequestContext, fields: SourceOptions, reading: ReaderOptions) -> Listing:
    return Listing(files=list_files(fields.source_urls, _access(context)), reading=reading)


def name_of(fields: SourceOptions) -> str | None:
    """The last step of the first URL that is no glob."""
    steps = Location.parse(fields.source_urls[0]).steps
    plain = [step for step in steps if not set(step) & set("*?[")]
    return as_name(plain[-1]) if plain else None


def open_listing(
    context: RequestContext,
    listing: Listing,
    options: Options,
    *,
    layout: Layout | None = None,
    allowed_bytes: int | None = None,
) -> OpenSource:
    memory = Memory(allowed_bytes) if allowed_bytes else _own_memory(context)
    return open_source(listing, _access(context), options, context.settings, memory, layout)


def read_through(
    context: RequestContext, source: OpenSource, options: Options
) -> tuple[Survey, list[Notice]]:
    with _turn(context):
        return sample_of(source, Request(options, Arrays(), context.settings, _own_memory(context)))


def _own_memory(context: RequestContext) -> Memory:
    return Memory(min(context.settings.max_worker_bytes or GIB, GIB))


def _access(context: RequestContext) -> Access:
    return Access(context.settings.sources, context.owner)


@contextmanager
def _turn(context: RequestContext) -> Iterator[None]:
    """To wait here would take a thread from every other request."""
    if not context.shared.source_reads.acquire(blocking=False):
        raise Unavailable("Other sources are being read through. Try again in a while.")
    try:
        yield
    finally:
        context.shared.source_reads.release()
