"""The journal in Postgres. The core writes the SQL, and this passes it on."""

import asyncio
import os
import re
import socket
from contextlib import suppress
from typing import Any

from ..errors import ConfigurationError, StorageError
from .bridge import Bridge, Json

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError as error:
    raise ConfigurationError("Postgres needs psycopg: install cairn-agent[postgres]") from error

_Connection = psycopg.AsyncConnection[Any]

_MOST_CONNECTIONS = 4
_CONNECT_SECONDS = 10
# A connection that has been silent for so long, and a second for each megabyte sent, is dead.
_SILENCE_SECONDS = 30
# Conflicts, cancels and the core's own refusals say nothing against the connection.
_HARMLESS_STATE = re.compile("23|40|P0|CA|57014|55P03")


class Postgres:
    files = None

    def __init__(self, url: str, schema: str = "cairn", lease_ms: int = 10_000) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            # libpq's own words may quote the password.
            raise ConfigurationError("the Postgres URL is malformed") from None
        if not isinstance(lease_ms, int) or lease_ms < 100:
            raise ConfigurationError("`lease_ms` must be a whole number from 100 up")
        self.configure: Json = {"postgres_schema": schema}
        self.serve: Json = {"lease_ms": lease_ms}
        self._settings: Json = {"connect_timeout": _CONNECT_SECONDS, "keepalives_idle": 30, **given}
        self._settings["client_encoding"] = "utf8"
        self._lease_seconds = min(max(lease_ms / 3000, 1), _SILENCE_SECONDS)
        self._idle: list[_Connection] = []
        self._room = asyncio.Semaphore(_MOST_CONNECTIONS)
        self._lease_room = asyncio.Semaphore(1)
        self._listener: asyncio.Task[None] | None = None

    def open(self) -> None:
        """Connections are made as they are needed."""

    def start(self, bridge: Bridge, id: int, request: Json, body: bytes) -> None:
        bridge.answer_with(id, self._run(request["query"], body, request["operation"] == "lease"))

    def listen(self, bridge: Bridge, channel: str | None) -> None:
        if self._listener:
            self._listener.cancel()
        self._listener = asyncio.create_task(self._listen(bridge, str(channel)))

    def check(self) -> None:
        """The server looks after its files."""

    async def close(self) -> None:
        if self._listener:
            self._listener.cancel()
            await asyncio.wait([self._listener])
        while self._idle:
            await self._idle.pop().close()

    async def _connect(self) -> _Connection:
        # A pooler in transaction mode would lose prepared statements.
        return await psycopg.AsyncConnection.connect(
            autocommit=True,
            prepare_threshold=None,
            cursor_factory=psycopg.AsyncRawCursor,
            **self._settings,
        )

    async def _run(self, query: str, body: bytes, is_lease: bool) -> bytes:
        seconds = self._lease_seconds if is_lease else _SILENCE_SECONDS + len(body) / 1e6
        async with self._lease_room if is_lease else self._room:
            try:
                connection = self._idle.pop() if self._idle else await self._connect()
                return await self._query(connection, query, body, seconds)
            except psycopg.Error as error:
                state = f" (SQLSTATE {error.sqlstate})" if error.sqlstate else ""
                message = error.diag.message_primary or " ".join(str(error).split())
                raise StorageError(message + state) from None

    async def _query(
        self, connection: _Connection, query: str, body: bytes, seconds: float
    ) -> bytes:
        asking = asyncio.ensure_future(
            connection.execute(query.encode(), [body.decode()] if body else None)
        )
        is_sound = False
        try:
            # Not wait_for: on a cancel psycopg asks the server to stop, and waits for its answer.
            if not (await asyncio.wait([asking], timeout=seconds))[0]:
                raise StorageError("Postgres did not answer in time")
            state = getattr(asking.exception(), "sqlstate", None) or ""
            is_sound = not asking.exception() or bool(_HARMLESS_STATE.match(state))
            result = asking.result().pgresult
            return (result.get_value(0, 0) if result and result.ntuples else None) or b""
        finally:
            if is_sound:
                self._idle.append(connection)
            else:
                _hang_up(connection, asking)

    async def _listen(self, bridge: Bridge, channel: str) -> None:
        """It fails quietly: queries meet the same fault, and those are reported."""
        while True:
            with suppress(psycopg.Error, OSError):
                async with await self._connect() as connection:
                    # A pooler makes up the id that it gives at login, and would lose the LISTEN.
                    row = await (await connection.execute("SELECT pg_backend_pid()")).fetchone()
                    if row != (connection.info.backend_pid,):
                        return
                    await connection.execute(f"LISTEN {channel}".encode())
                    bridge.tell("notify", {"listening": True})
                    async for notice in connection.notifies():
                        bridge.tell("notify", {"notice": notice.payload})
            bridge.tell("notify", {"listening": False})
            await asyncio.sleep(0.5)


def _hang_up(connection: _Connection, asking: "asyncio.Future[Any]") -> None:
    """The query fails once its socket is shut down, and only then may the descriptor close."""

    def close(_: object) -> None:
        _ = asking.cancelled() or asking.exception()
        connection.pgconn.finish()

    with (
        suppress(psycopg.Error, OSError),
        socket.socket(fileno=os.dup(connection.fileno())) as wire,
    ):
        wire.shutdown(socket.SHUT_RDWR)
    asking.add_done_callback(close)
