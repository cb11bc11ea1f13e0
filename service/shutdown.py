"""What becomes of the requests that are still open when the API stops."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from driftmeans.errors import Unavailable
from driftmeans.service.errors import problem_response


class ShutdownMiddleware:
    """Answers the requests that uvicorn cancels when its time to shut down is up."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_replied = False

        async def send_and_note(message: Message) -> None:
            nonlocal has_replied
            has_replied = True
            await send(message)

        try:
            await self._app(scope, receive, send_and_note)
        except asyncio.CancelledError:
            if scope["type"] != "http":
                raise
            if has_replied:
                scope["state"]["hang_up"]()
                return
            problem = Unavailable(
                "The API shut down before it had finished with the request. Send it again, with "
                "the same Idempotency-Key if it had one."
            )
            await problem_response(problem.document())(scope, receive, send)
