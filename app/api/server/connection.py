"""uvicorn's HTTP connection, with what it lacks.

That is limits on stalling and on header size, who the peer is, and reading the body of a request
that offers to switch protocols, as Java's client and `curl --http2` do.
"""

import asyncio
from typing import Any, ClassVar, cast

import httptools
from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.api.access import PEER_SCOPE_KEY
from app.api.problems import MEDIA_TYPE, Problem
from app.api.server.peer import Address, Peer
from app.errors import OvertoneError, TooLargeError, TooSlowError

MAX_HEAD_BYTES = 64 * 1024
# An upload or download slower than this is taken for a stalled one.
SLOWEST_BYTES_A_SECOND = 200


class _JoinedWrites:
    """Holds an answer's head until its body follows, which saves a packet and a system call."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head = b""
        self.is_closing = transport.is_closing
        self.expects_body = False

    def write(self, data: bytes) -> None:
        if self.expects_body and data.startswith(b"HTTP/1.1 200"):
            self._head, self.expects_body = data, False
        else:
            self._transport.write(self._head + data)
            self._head = b""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class GuardedConnection(HttpToolsProtocol):
    """One timer a connection, which ticks every `timeout`, so that a request pays for none."""

    timeout: ClassVar[float] = 15

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._writes = _JoinedWrites(transport)
        self.transport = cast(asyncio.Transport, self._writes)
        self._peer = Peer(cast(Address, self.client), cast(Address, self.server))
        self._in_head = self._incomplete = True
        self._head_bytes = self._received = self._requests = 0
        self._last_tick, self._idle_since = self._progress(), self.loop.time()
        self._watchdog = self.loop.call_later(self.timeout, self._tick)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watchdog.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        self._incomplete = True
        self._parse(data)
        if self._in_head and self._incomplete:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                cause = "The headers are larger than {limit} kB."
                self._hang_up(
                    431, TooLargeError(cause, code="head_too_large", limit=MAX_HEAD_BYTES // 1024)
                )

    def _parse(self, data: bytes) -> None:
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserError:
                self.send_400_response("Invalid HTTP request received.")
                return
            except httptools.HttpParserUpgrade as upgrade:
                if self.parser.get_method() == b"CONNECT":
                    self.send_400_response("This is not a proxy.")
                    return
                # The parser stops at the end of the head, so a new one reads the request again.
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
                self.parser = httptools.HttpRequestParser(self)

    def _head_without_upgrade(self) -> bytes:
        version = b"HTTP/" + self.parser.get_http_version().encode()
        lines = [b" ".join([self.parser.get_method(), self.url, version])]
        lines += [b": ".join(header) for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join([*lines, b"", b""])

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        cast(Scope, self.scope)[PEER_SCOPE_KEY] = self._peer
        self._in_head, self._head_bytes = False, 0
        super().on_headers_complete()
        # Only a POST's answer is sure to follow at once, and only if no other is being sent.
        self._writes.expects_body = self.scope["method"] == "POST" and not self.pipeline

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self._in_head, self._incomplete = True, False
        self._requests += 1
        super().on_message_complete()

    def on_response_complete(self) -> None:
        """As uvicorn's, without a timer for each request: the ticks find an idle connection."""
        self._idle_since = self.loop.time()
        self.flow.resume_reading()
        if self.pipeline and not self.transport.is_closing():
            self._start_asgi_task(*self.pipeline.pop())

    def _progress(self) -> tuple[int | None, int, int]:
        """The request that is being waited for, the bytes received, and those still to send."""
        waiting = self._incomplete and not self.flow.read_paused
        unsent = self.transport.get_write_buffer_size()
        return self._requests if waiting else None, self._received, unsent

    def _tick(self) -> None:
        was_awaited, had_received, had_unsent = self._last_tick
        awaited, received, unsent = self._last_tick = self._progress()
        too_few = received - had_received < SLOWEST_BYTES_A_SECOND * self.timeout
        if unsent and unsent == had_unsent:
            self.transport.abort()
        elif awaited is not None and awaited == was_awaited and (self._in_head or too_few):
            cause = "The request stopped arriving before it was complete."
            self._hang_up(408, TooSlowError(cause, code="request_stalled"))
        elif self._is_idle() and self.loop.time() - self._idle_since > self.timeout_keep_alive:
            self.transport.close()
        self._watchdog = self.loop.call_later(self.timeout, self._tick)

    def _is_idle(self) -> bool:
        return not self._incomplete and (self.cycle is None or self.cycle.response_complete)

    def _hang_up(self, status: int, error: OvertoneError) -> None:
        cycle = self.cycle
        answering = cycle is not None and cycle.response_started and not cycle.response_complete
        if not answering and not self.transport.is_closing():
            problem = Problem.of(status, error)
            body = problem.model_dump_json()
            self.transport.write(
                f"HTTP/1.1 {status} {problem.title}\r\ncontent-type: {MEDIA_TYPE}\r\n"
                f"content-length: {len(body)}\r\nconnection: close\r\n\r\n{body}".encode()
            )
        self.transport.close()
