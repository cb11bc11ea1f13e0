"""uvicorn's HTTP/1.1, mended for callers that offer an upgrade to HTTP/2."""

import asyncio

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class HttpProtocol(HttpToolsProtocol):
    """Java's HttpClient and `curl --http2` send `Upgrade: h2c` with a request that has a body.

    httptools then takes the body for the start of the other protocol, and uvicorn drops it. A
    server may ignore the offer, so the request is parsed again without that header.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # ASGI has no way to break off a reply, so each request gets one as `state.hang_up`.
        self.app_state = self.app_state | {"hang_up": transport.abort}

    def data_received(self, data: bytes | memoryview) -> None:
        self._unset_keepalive_if_required()
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserError:
                self.send_400_response("Invalid HTTP request received.")
                return
            except httptools.HttpParserUpgrade as upgrade:
                # CONNECT ends up here too, and has been answered as an unknown method.
                if not self._should_upgrade():
                    return
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
                self.parser = httptools.HttpRequestParser(self)

    def _should_upgrade(self) -> bool:
        """While this is true, uvicorn passes nothing of the request to the app."""
        return any(name == b"upgrade" for name, _ in self.headers)

    def _head_without_upgrade(self) -> bytes:
        version = self.parser.get_http_version().encode()
        lines = [b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, version)]
        lines += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join([*lines, b"", b""])
