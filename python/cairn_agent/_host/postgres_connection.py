"""One connection to Postgres, on libpq's non-blocking calls. psycopg's cursors cost more, wait for
the server when they are cancelled, and do not notice that an idle connection has been closed."""

import asyncio
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

import psycopg
from psycopg.pq import DiagnosticField, ExecStatus
from psycopg.pq.abc import PGresult

from ..errors import StorageError

# Conflicts, cancels and the core's own refusals say nothing against the connection.
_HARMLESS_STATE = re.compile(b"23|40|P0|CA|57014|55P03")


def _one_line(error: object) -> str:
    return " ".join(str(error).split())


class Connection:
    def __init__(self, opened: "psycopg.AsyncConnection[Any]") -> None:
        self.hear: Callable[[str], None] | None = None
        self.login_id = opened.pgconn.backend_pid
        self.closed = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._opened, self._libpq = opened, opened.pgconn
        self._answer: asyncio.Future[bytes] | None = None
        self._result: PGresult | None = None
        # libpq closes its own descriptor at a failure, before the loop could let go of it.
        self._socket = os.dup(self._libpq.socket)
        self._loop.add_reader(self._socket, self._read)

    @staticmethod
    async def open(settings: Mapping[str, Any]) -> "Connection":
        try:
            return Connection(await psycopg.AsyncConnection.connect(**settings))
        except psycopg.Error as error:
            raise StorageError(_one_line(error)) from None

    @property
    def is_free(self) -> bool:
        return not self._answer and not self.closed.is_set()

    async def ask(self, query: str, value: bytes, seconds: float) -> bytes:
        """Gives the one cell. Nothing is prepared, since a pooler would lose it."""
        answer: asyncio.Future[bytes] = self._loop.create_future()
        self._answer = answer
        timer = self._loop.call_later(seconds, self.close, "Postgres did not answer in time")
        try:
            self._libpq.send_query_params(query.encode(), [value] if value else None)
            if self._libpq.flush():
                self._loop.add_writer(self._socket, self._write)
        except psycopg.Error as error:
            self.close(_one_line(error))
        try:
            return await answer
        finally:
            timer.cancel()
            if answer.cancelled():
                self.close()

    def close(self, reason: str = "the connection to Postgres was closed") -> None:
        if not self.closed.is_set():
            self.closed.set()
            self._loop.remove_reader(self._socket)
            self._loop.remove_writer(self._socket)
            os.close(self._socket)
            self._libpq.finish()
        if self._answer and not self._answer.done():
            self._answer.set_exception(StorageError(reason))

    def _write(self) -> None:
        try:
            if not self._libpq.flush():
                self._loop.remove_writer(self._socket)
        except psycopg.Error as error:
            self.close(_one_line(error))

    def _read(self) -> None:
        try:
            self._libpq.consume_input()
        except psycopg.Error as error:
            self.close(_one_line(error))
            return
        while self._answer and not self.closed.is_set() and not self._libpq.is_busy():
            # The answer waits for the last message, since a commit can fail after its rows.
            if (result := self._libpq.get_result()) is None:
                self._finish(self._answer)
            elif result.status != ExecStatus.FATAL_ERROR or self._is_harmless(result):
                self._result = result
            else:
                self.close(self._describe(result))
        while not self.closed.is_set() and (notice := self._libpq.notifies()):
            if self.hear:
                self.hear(notice.extra.decode(errors="replace"))

    def _finish(self, answer: "asyncio.Future[bytes]") -> None:
        result, self._result, self._answer = self._result, None, None
        if answer.done():
            return
        if result and result.status == ExecStatus.FATAL_ERROR:
            answer.set_exception(StorageError(self._describe(result)))
        else:
            answer.set_result((result and result.ntuples and result.get_value(0, 0)) or b"")

    @staticmethod
    def _is_harmless(result: PGresult) -> bool:
        return bool(_HARMLESS_STATE.match(result.error_field(DiagnosticField.SQLSTATE) or b""))

    @staticmethod
    def _describe(result: PGresult) -> str:
        """The core reads the state at its end."""
        message = result.error_field(DiagnosticField.MESSAGE_PRIMARY) or result.error_message
        if state := result.error_field(DiagnosticField.SQLSTATE):
            message += b" (SQLSTATE %b)" % state
        return _one_line(message.decode(errors="replace"))
