"""The journal in a SQLite file, by the rules of native/host/database.h (DF1 to DF3)."""

import asyncio
import os
import sqlite3
import struct
import time
from contextlib import closing, suppress

from .._core import DatabaseFiles
from ..errors import StorageError
from .bridge import Bridge, Json

_BUSY_SECONDS = 10
_CHECKPOINT_BYTES = 4 << 20
_LEAST_COMMIT_BYTES = 8 << 10
_NULL = b"\xff\xff\xff\xff"
_count = struct.Struct("<I").pack


def _is_busy(error: sqlite3.Error) -> bool:
    return str(error) == "database is locked"


class Sqlite:
    def __init__(self, path: str) -> None:
        self.configure: Json = {"shared": path != ":memory:"}
        self.serve: Json = {"liveness": "lock"} if path != ":memory:" else {}
        self._connection: sqlite3.Connection | None = None
        self._is_syncing = False
        self._logged_bytes = 0
        self._lost: str | None = None
        self._path = path
        self.files: DatabaseFiles | None = None

    def open(self) -> None:
        try:
            self.files = DatabaseFiles(self._path) if self._path != ":memory:" else None
        except OSError as error:
            raise StorageError(f"cannot open {self._path}: {error}") from None

    def start(self, bridge: Bridge, id: int, request: Json, body: bytes) -> None:
        statements = [text.split("\x1f") for text in body.decode().split("\x1e")]
        is_synced = request["op"] == "store"
        try:
            bridge.answer(id, self._transact(statements, is_synced))
        except sqlite3.OperationalError as error:
            if not _is_busy(error):
                raise
            bridge.answer_with(id, self._transact_when_free(statements, is_synced))

    def listen(self, bridge: Bridge, channel: str | None) -> None:
        """The core looks for other writers by itself."""

    def check(self) -> None:
        """Applies DF3 with no transaction to prompt it. The next one reports what it finds."""
        with suppress(sqlite3.Error, OSError, StorageError):
            self._leave_if_misplaced()

    async def close(self) -> None:
        self.check()
        if self.files:
            self.files.unlock()
            if self.files.inspect() == "in_place":
                self.files.unlock_files()  # So that the last connection can tidy up.
        self._disconnect()
        self._lost = "the database is closed"

    async def _transact_when_free(self, statements: list[list[str]], is_synced: bool) -> bytes:
        """SQLite's own wait for another writer would stop the loop."""
        began = time.monotonic()
        while True:
            waited = time.monotonic() - began
            await asyncio.sleep(min(max(waited / 4, 0.001), 0.05))
            try:
                return self._transact(statements, is_synced)
            except sqlite3.OperationalError as error:
                if not _is_busy(error) or waited > _BUSY_SECONDS:
                    raise

    def _transact(self, statements: list[list[str]], is_synced: bool) -> bytes:
        self._leave_if_misplaced()  # DF1
        connection = self._connection or self._connect()
        writes = not all(statement[0].startswith("SELECT") for statement in statements)
        if writes and is_synced != self._is_syncing:
            # In WAL mode FULL syncs the log once at each commit, and with it all those before.
            connection.execute(f"PRAGMA synchronous = {'FULL' if is_synced else 'NORMAL'}")
            self._is_syncing = is_synced
        parts = [_count(len(statements))]
        with connection:
            connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            for text, *values in statements:
                rows = connection.execute(text, values).fetchall()
                parts.append(_count(len(rows)))
                for row in rows:
                    parts.append(_count(len(row)))
                    for cell in row:
                        parts += (_NULL,) if cell is None else (_count(len(cell)), cell)
        if writes and self.files:
            self._logged_bytes += _LEAST_COMMIT_BYTES + sum(sum(map(len, it)) for it in statements)
            if self._logged_bytes > _CHECKPOINT_BYTES:
                self._checkpoint(connection, self.files.path())
            if is_synced:
                self._leave_if_misplaced()  # DF2
        return b"".join(parts)

    def _checkpoint(self, connection: sqlite3.Connection, path: str) -> None:
        """Before 3.51.3, SQLite loses commits if another writer restarts the log as a checkpoint
        begins (the WAL-reset bug). Most systems have such a one, so writers are kept out."""
        with suppress(sqlite3.Error), closing(sqlite3.connect(path, timeout=0)) as guard:
            guard.execute("BEGIN IMMEDIATE")
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
            self._logged_bytes = 0

    def _connect(self) -> sqlite3.Connection:
        if self.files and not self.files.is_same_database():
            self._lost = f"{self.files.path()} was deleted, moved or replaced while it was open"
            raise StorageError(self._lost)
        path = self.files.path() if self.files else ":memory:"
        connection = sqlite3.connect(path, timeout=0, isolation_level=None, cached_statements=256)
        connection.text_factory = bytes
        try:
            # On macOS a plain sync leaves the data in the drive's cache. The last line makes SQLite
            # open its side files.
            connection.executescript(
                "PRAGMA page_size = 2048; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "PRAGMA wal_autocheckpoint = 0; PRAGMA schema_version"
            )
            if self.files:
                self.files.hold()
        except BaseException:
            connection.close()
            self._disconnect()
            raise
        self._connection, self._is_syncing = connection, False
        return connection

    def _disconnect(self) -> None:
        """While `files` holds its locks, SQLite leaves alone whatever now has the log's name."""
        if self._connection:
            self._connection.close()
        if self.files:
            self.files.unlock_files()
            self.files.close_files()
        self._connection = None

    def _leave_if_misplaced(self) -> None:
        """DF3. If the commits cannot be saved now, the connection stays for another try."""
        if self._lost:
            raise StorageError(self._lost)
        connection, files = self._connection, self.files
        if not connection or not files or (repair := files.inspect()) == "in_place":
            return
        if repair == "checkpoint":
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StorageError(f"cannot save the deleted {files.path()}-wal: it is in use")
        elif repair == "rescue":
            copy = f"{files.path()}-rescued-{time.time_ns() // 1_000_000}"
            os.close(os.open(copy, os.O_CREAT | os.O_EXCL, 0o600))
            with closing(sqlite3.connect(copy)) as target:
                connection.backup(target)
            self._lost = (
                f"{files.path()}-wal was deleted, and another process wrote without the commits "
                f"in it. They are in {copy}"
            )
        self._disconnect()
        self._leave_if_misplaced()
        self._connect()
