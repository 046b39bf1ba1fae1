"""A transport for httpx, on llhttp. The default one parses each event of a stream in Python, which
costs more than all the rest of a turn."""

import asyncio
import socket
import ssl
from collections import defaultdict
from collections.abc import AsyncIterator
from functools import cached_property, lru_cache
from typing import Literal, cast
from urllib.request import getproxies

import httptools
import httpx
from aiohappyeyeballs import start_connection

from .._core import VERSION

_HEAD_BYTES = 256 << 10
_COPIED_BYTES = 64 << 10
# As in httpx. A router may have forgotten an older connection, without telling either end.
_IDLE_SECONDS = 5
_HAPPY_EYEBALLS_SECONDS = 0.25

# The free connections to one origin, each with the timer that closes it.
_Idle = dict["_Connection", asyncio.TimerHandle]


class _Connection(asyncio.Protocol):
    """The methods that begin with `on_` are the parser's."""

    def __init__(self, idle: _Idle) -> None:
        self.phase: Literal["head", "body", "done"] = "done"
        self.chunks: list[bytes] = []
        self.on_body = self.chunks.append
        self._parser = httptools.HttpResponseParser(self)
        self._headers: list[tuple[bytes, bytes]] = []
        self._idle = idle
        self._loop = asyncio.get_running_loop()
        self._news: asyncio.Future[None] | None = None
        self._error: Exception | None = None

    async def send(self, request: httpx.Request) -> httpx.Response:
        self.phase, self._head_bytes = "head", 0
        start = b"%b %b HTTP/1.1\r\n" % (request.method.encode(), request.url.raw_path)
        lines = [b"%b: %b\r\n" % header for header in request.headers.raw]
        # One packet for a short request, and no copy of a long one.
        body = memoryview(request.content)
        self.wire.write(b"".join([start, *lines, b"\r\n", body[:_COPIED_BYTES]]))
        self.wire.write(body[_COPIED_BYTES:])
        while self.phase == "head":
            await self.wait()
        return httpx.Response(self._status, headers=self._headers, stream=_Body(self))

    async def wait(self) -> None:
        if self._error:
            raise self._error
        self._news = self._loop.create_future()
        await self._news

    def release(self) -> None:
        # A server may answer before it has the whole request.
        is_clean = self.phase == "done" and not self._error and self._is_kept
        if is_clean and not self.wire.get_write_buffer_size():
            self.chunks.clear()
            self._idle[self] = self._loop.call_later(_IDLE_SECONDS, self.close)
        else:
            self.close()

    def close(self, error: Exception | None = None) -> None:
        self._error = self._error or error or httpx.ReadError("the server closed the connection")
        if timer := self._idle.pop(self, None):
            timer.cancel()
        self.wire.abort()
        self._wake()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.wire = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self.close(httpx.RemoteProtocolError(f"the answer is not HTTP: {error}"))
        self._head_bytes += len(data)
        if self.phase == "head" and self._head_bytes > _HEAD_BYTES:
            self.close(httpx.RemoteProtocolError("the answer's headers are too long"))
        self._wake()

    def eof_received(self) -> None:
        names = {name.lower() for name, _ in self._headers}
        if self.phase == "body" and not names & {b"content-length", b"transfer-encoding"}:
            self.phase, self._is_kept = "done", False
        self.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self.close(exc)

    def on_message_begin(self) -> None:
        if self.phase == "done":
            raise httpx.RemoteProtocolError("nothing was asked")
        self._headers = []

    def on_header(self, name: bytes, value: bytes) -> None:
        if self.phase == "head":
            self._headers.append((name, value))

    def on_headers_complete(self) -> None:
        self._status = self._parser.get_status_code()
        self._is_kept = self._parser.should_keep_alive()
        if self._status >= 200:
            self.phase = "body"

    def on_message_complete(self) -> None:
        if self.phase == "body":
            self.phase = "done"

    def _wake(self) -> None:
        if self._news and not self._news.done():
            self._news.set_result(None)


class _Body(httpx.AsyncByteStream):
    def __init__(self, connection: _Connection) -> None:
        self._connection = connection

    async def __aiter__(self) -> AsyncIterator[bytes]:
        connection = self._connection
        while connection.chunks or connection.phase != "done":
            if arrived := b"".join(connection.chunks):
                connection.chunks.clear()
                yield arrived
            else:
                await connection.wait()

    async def aclose(self) -> None:
        self._connection.release()


class Transport(httpx.AsyncBaseTransport):
    """HTTP/1.1 with no proxy and no deadline. Headers must have been checked."""

    def __init__(self) -> None:
        self._idle: dict[object, _Idle] = defaultdict(dict)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if idle := self._idle[request.url.scheme, request.url.netloc]:
            connection, timer = idle.popitem()
            timer.cancel()
        else:
            connection = await self._connect(request.url, idle)
        try:
            return await connection.send(request)
        except BaseException:
            connection.close()
            raise

    async def aclose(self) -> None:
        for idle in self._idle.values():
            for connection in list(idle):
                connection.close()
        await asyncio.sleep(0)  # A socket closes in the loop's next round.

    async def _connect(self, url: httpx.URL, idle: _Idle) -> _Connection:
        loop, host = asyncio.get_running_loop(), url.raw_host.decode()
        tls = None if url.scheme == "http" else self._tls
        port = url.port or (443 if tls else 80)
        addresses = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        # uvloop cannot race them by itself, and IPv6 that is broken would hold a request up.
        wire = await start_connection(addresses, happy_eyeballs_delay=_HAPPY_EYEBALLS_SECONDS)
        _, connection = await loop.create_connection(
            lambda: _Connection(idle), sock=wire, ssl=tls, server_hostname=host if tls else None
        )
        return connection


class Sender:
    def __init__(self, client: httpx.AsyncClient | None) -> None:
        # httpx's own transports know proxies, and which hosts are exempt.
        has_proxy = getproxies().keys() & {"http", "https", "all"}
        unbounded = httpx.Limits(max_connections=None)
        self._own = httpx.AsyncClient(limits=unbounded) if has_proxy and not client else Transport()
        self._client = client or self._own
        self._parse = lru_cache(16)(httpx.URL)

    async def send(
        self, method: str, url: str, headers: dict[str, str], body: bytes
    ) -> httpx.Response:
        request = httpx.Request(
            method,
            self._parse(url),
            headers={"user-agent": f"cairn/{VERSION}", **headers},
            content=body or None,
            extensions={"timeout": {}},  # The core has the deadlines.
        )
        if isinstance(self._client, Transport):
            return await self._client.handle_async_request(request)
        return await self._client.send(request, stream=True, follow_redirects=False)

    async def close(self) -> None:
        await self._own.aclose()
