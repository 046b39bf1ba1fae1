"""The journal in Postgres. The core writes the SQL, and this passes it on."""

import asyncio
import re
from contextlib import suppress

from ..errors import ConfigurationError, StorageError
from .bridge import Bridge, Json

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

    from .postgres_connection import Connection
except ImportError as error:
    raise ConfigurationError("Postgres needs psycopg: install cairn-agent[postgres]") from error

_MOST_CONNECTIONS = 4
_CONNECT_SECONDS = 10
_RECONNECT_SECONDS = 0.5
# A connection that has been silent for so long, and a second for each megabyte sent, is dead.
_SILENCE_SECONDS = 30
# libpq ends the password at the first "@" or "/", and would put the rest in an error or a lookup.
_STRAY_AT = re.compile(r"://([^@/]*@|[^@/]*/)[^?]*@")


class Postgres:
    files = None

    def __init__(self, url: str, schema: str = "cairn", lease_ms: int = 10_000) -> None:
        given = None
        with suppress(psycopg.Error, UnicodeError):  # libpq's own words may quote the password.
            given = None if _STRAY_AT.search(url) else conninfo_to_dict(url)
        if given is None:
            raise ConfigurationError(
                "the Postgres URL is malformed. In a password, @ is %40, / is %2F and % is %25"
            )
        if type(lease_ms) is not int or lease_ms < 100:
            raise ConfigurationError("`lease_ms` must be a whole number from 100 up")
        self.configure: Json = {"postgres_schema": schema}
        self.serve: Json = {"lease_ms": lease_ms}
        self._settings: Json = {"connect_timeout": _CONNECT_SECONDS, "keepalives_idle": 30, **given}
        self._settings["client_encoding"] = "utf8"
        # It gives up in time for another try within the lease.
        self._lease_seconds = min(max(lease_ms / 3000, 1), _SILENCE_SECONDS)
        self._idle: list[Connection] = []
        self._room = asyncio.Semaphore(_MOST_CONNECTIONS)
        # It carries notices, which need a connection that stays, and leases, which must not queue.
        self._line: Connection | None = None
        self._listener: asyncio.Task[None] | None = None
        self._is_closed = False

    def open(self) -> None:
        """Connections are made as they are needed."""

    def start(self, bridge: Bridge, id: int, request: Json, body: bytes) -> None:
        run = self._renew if request["operation"] == "lease" else self._run
        bridge.answer_with(id, run(request["query"], body))

    def listen(self, bridge: Bridge, channel: str | None) -> None:
        if self._listener:
            self._listener.cancel()
        self._listener = asyncio.create_task(self._listen(bridge, str(channel)))

    def check(self) -> None:
        """The server looks after its files."""

    async def close(self) -> None:
        self._is_closed = True
        self._close_idle()
        if self._listener:
            self._listener.cancel()
            await asyncio.wait([self._listener])

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()

    async def _run(self, query: str, body: bytes) -> bytes:
        async with self._room:
            return await self._ask_any(query, body, _SILENCE_SECONDS + len(body) / 1e6)

    async def _renew(self, query: str, body: bytes) -> bytes:
        ask = self._line.ask if self._line and self._line.is_free else self._ask_any
        return await ask(query, body, self._lease_seconds)

    async def _ask_any(self, query: str, body: bytes, seconds: float) -> bytes:
        self._idle = [it for it in self._idle if it.is_free]
        connection = self._idle.pop() if self._idle else await Connection.open(self._settings)
        try:
            return await connection.ask(query, body, seconds)
        finally:
            self._idle.append(connection)
            # What has broken one has mostly broken all, and each would take as long to show it.
            if not connection.is_free or self._is_closed:
                self._close_idle()
            elif len(self._idle) > _MOST_CONNECTIONS:
                self._idle.pop().close()

    async def _listen(self, bridge: Bridge, channel: str) -> None:
        """It fails quietly: queries meet the same fault, and those are reported."""
        # A cancel is not enough: before Python 3.12, psycopg 3.2 can lose one as it connects.
        while not bridge.stopped:
            with suppress(StorageError, OSError):
                line = await Connection.open(self._settings)
                try:
                    if bridge.stopped:
                        return
                    line.hear = lambda notice: bridge.tell("notify", {"notice": notice})
                    # A pooler makes up the id that it gives at login, and would lose the LISTEN.
                    backend = await line.ask("SELECT pg_backend_pid()", b"", _CONNECT_SECONDS)
                    if is_direct := int(backend) == line.login_id:
                        await line.ask(f"LISTEN {channel}", b"", _CONNECT_SECONDS)
                    bridge.tell("notify", {"listening": is_direct})
                    self._line = line
                    await line.closed.wait()
                    self._close_idle()
                finally:
                    line.close()
            bridge.tell("notify", {"listening": False})
            await asyncio.sleep(_RECONNECT_SECONDS)
