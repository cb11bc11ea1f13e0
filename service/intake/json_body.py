"""A body that is one JSON document and holds no table, whatever its Content-Type says."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from driftmeans.service.context import RequestContext
from driftmeans.service.intake.body import receive
from driftmeans.service.intake.reading import turn_to_read
from driftmeans.tables.readers import parse_json

T = TypeVar("T")


async def read_json(context: RequestContext, use: Callable[[Any], T], *, default: bytes = b"") -> T:
    """Receive the body, then parse it and `use` it in a thread. `default` stands for no body."""
    limit = context.settings.max_json_bytes
    async with (
        receive(context, max_bytes=limit, setting="DRIFTMEANS_MAX_JSON_BYTES") as body,
        turn_to_read(context.shared, body),
    ):
        return await asyncio.to_thread(
            lambda: use(parse_json(body.rewound().read() or default, context.settings))
        )
