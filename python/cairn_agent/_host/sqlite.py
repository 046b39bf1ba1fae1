"""The journal in a SQLite file, by the rules of native/host/database.h (DF1 to DF3)."""

import asyncio
import functools
import os
import re
import sqlite3
import struct
import time
import weakref
from contextlib import closing, suppress
from urllib.parse import quote

from .._core import DatabaseFiles
from ..errors import StorageError
from .bridge import Bridge, Json

_BUSY = "database is locked"
_BUSY_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 0.02
# As in SQLite's own checkpoints.
_CHECKPOINT_PAGES = 1000
_CACHED_STATEMENTS = 256
_FOREIGN_TABLE = (
    "SELECT 1 FROM sqlite_master WHERE NOT EXISTS "
    "(SELECT 1 FROM sqlite_master WHERE name = 'cairn_format') LIMIT 1"
)
_NULL = b"\xff\xff\xff\xff"
_count = struct.Struct("<I").pack

# Each is its text, and then its values.
_Statements = list[list[str]]


def _connect(path: str, query: str) -> sqlite3.Connection:
    """It never waits for a lock, which would stop the loop."""
    connection = sqlite3.connect(
        f"file:{quote(os.fsencode(path))}?{query}",
        uri=True,
        timeout=0,
        check_same_thread=False,
        isolation_level=None,
        cached_statements=_CACHED_STATEMENTS,
    )
    connection.text_factory = bytes
    return connection


@functools.lru_cache(_CACHED_STATEMENTS)
def _unnumbered(text: str) -> tuple[str, list[int]]:
    """The text with `?` for `?1`, at which Python 3.12.0 to 3.12.3 warn, and each one's number."""
    numbers: list[int] = []
    for written in re.findall(r"\?(\d*)", text):
        numbers.append(int(written or max(numbers, default=0) + 1))
    return re.sub(r"\?\d+", "?", text), numbers


def _run(connection: sqlite3.Connection, statements: _Statements, writes: bool) -> bytes:
    execute = connection.cursor().execute
    parts = [_count(len(statements))]
    try:
        if len(statements) > 1:
            # A reader that turns to writing fails if another has written meanwhile.
            execute("BEGIN IMMEDIATE" if writes else "BEGIN")
        for statement in statements:
            text, numbers = _unnumbered(statement[0])
            rows = execute(text, [statement[number] for number in numbers]).fetchall()
            parts.append(_count(len(rows)))
            for row in rows:
                parts.append(_count(len(row)))
                for cell in row:
                    parts += (_NULL,) if cell is None else (_count(len(cell)), cell)
        if len(statements) > 1:
            execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.rollback()
    return b"".join(parts)


class _Memory:
    """It lasts as long as its agent, which opens again after Ctrl-C."""

    def __init__(self) -> None:
        self.connection = _connect(":memory:", "mode=memory")
        weakref.finalize(self, self.connection.close)


class Sqlite:
    def __init__(self, path: str, earlier: "Sqlite | None") -> None:
        self.configure: Json = {"shared": path != ":memory:"}
        self.serve: Json = {"liveness": "lock"} if path != ":memory:" else {}
        self.files: DatabaseFiles | None = None
        self._connection: sqlite3.Connection | None = None
        self._is_syncing = False
        self._lost: str | None = None
        self._path = path
        self._memory: _Memory | None = earlier._memory if earlier else None

    def open(self) -> None:
        """Other faults show in the first transaction, which can wait for a lock."""
        if self._path == ":memory:":
            self._memory = self._memory or _Memory()
            self._connection = self._memory.connection
            return
        try:
            self.files = DatabaseFiles(self._path)
        except (OSError, ValueError) as error:
            raise StorageError(f"cannot open {self._path}: {error}") from None

    def start(self, bridge: Bridge, id: int, request: Json, body: bytes) -> None:
        statements = [text.split("\x1f") for text in body.decode().split("\x1e")]
        is_synced = request["op"] == "store"
        if rows := self._try(statements, is_synced):
            bridge.answer(id, rows)
        else:
            bridge.answer_with(id, self._try_until_free(statements, is_synced))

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

    async def _try_until_free(self, statements: _Statements, is_synced: bool) -> bytes:
        began = time.monotonic()
        while (waited := time.monotonic() - began) < _BUSY_SECONDS:
            await asyncio.sleep(min(max(waited / 4, 0.001), _LONGEST_PAUSE_SECONDS))
            if rows := self._try(statements, is_synced):
                return rows
        raise StorageError(_BUSY)

    def _try(self, statements: _Statements, is_synced: bool) -> bytes | None:
        """None if another process is in the way."""
        self._leave_if_misplaced()  # DF1
        writes = not all(statement[0].startswith("SELECT") for statement in statements)
        try:
            if self.files and not self._connection:
                if read_only := self.files.find_read_only():
                    return self._read(self.files, statements, read_only if writes else None)
                self._open_writer(self.files)
            assert self._connection
            if writes and is_synced != self._is_syncing:
                # In WAL mode FULL syncs the log once at each commit, and with it all those before.
                level = "FULL" if is_synced else "NORMAL"
                self._connection.execute(f"PRAGMA synchronous = {level}")
                self._is_syncing = is_synced
            rows = _run(self._connection, statements, writes)
        except sqlite3.OperationalError as error:
            if str(error) == _BUSY:
                return None
            raise
        if writes and self.files:
            if self.files.log_pages() >= _CHECKPOINT_PAGES:
                self._checkpoint(self._connection, self.files)
            if is_synced:
                self._leave_if_misplaced()  # DF2
        return rows

    def _read(self, files: DatabaseFiles, statements: _Statements, bar: str | None) -> bytes | None:
        """Makes no side file, since it would be read-only too and block later writers. Without
        them a reader has no lock, and can only see afterwards that a writer came."""
        path, version = files.path(), files.version()
        has_log, has_index = os.path.exists(f"{path}-wal"), os.path.exists(f"{path}-shm")
        query = "&immutable=1" if not has_log else "" if has_index else "&vfs=unix-none"
        with closing(self._open(files, f"mode=ro{query}")) as connection:
            if bar:
                raise StorageError(f"{bar} is read-only")
            rows = _run(connection, statements, writes=False)
        return rows if version == files.version() else None

    def _open(self, files: DatabaseFiles, query: str) -> sqlite3.Connection:
        """Changes nothing in a file that is not cairn's."""
        connection = None
        try:
            connection = _connect(files.path(), query)
            if "unix-none" in query:  # In this mode SQLite keeps the log's index in memory.
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            if connection.execute(_FOREIGN_TABLE).fetchall():
                raise sqlite3.DatabaseError("it is not a cairn database")
        except sqlite3.Error as error:
            if connection:
                connection.close()
            if str(error) == _BUSY:
                raise
            raise StorageError(f"cannot open {self._path}: {error}") from None
        return connection

    def _open_writer(self, files: DatabaseFiles) -> None:
        self._connection, self._is_syncing = self._open(files, "mode=rw"), False
        # An empty file has nothing to roll back to, and a journal for the switch costs three syncs.
        first = "" if os.path.getsize(files.path()) else "PRAGMA journal_mode = MEMORY;"
        try:
            # On macOS a plain sync leaves the data in the drive's cache. What is deleted is zeroed.
            # The last one makes SQLite open its side files.
            self._connection.executescript(
                f"{first} PRAGMA page_size = 2048; PRAGMA fullfsync = ON;"
                "PRAGMA secure_delete = ON; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "PRAGMA wal_autocheckpoint = 0; PRAGMA schema_version"
            )
            files.hold()
        except BaseException:
            self._disconnect()
            raise

    def _checkpoint(self, connection: sqlite3.Connection, files: DatabaseFiles) -> None:
        """Before 3.51.3, SQLite loses commits if another writer restarts the log as a checkpoint
        begins (the WAL-reset bug). Most systems have such a one, so writers are kept out."""
        with suppress(sqlite3.Error), closing(_connect(files.path(), "mode=rw")) as guard:
            guard.execute("BEGIN IMMEDIATE")
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def _disconnect(self) -> None:
        """While `files` holds its locks, SQLite leaves alone whatever now has the log's name."""
        if self._connection and not self._memory:
            self._connection.close()
        if self.files:
            self.files.unlock_files()
            self.files.close_files()
        self._connection = None

    def _leave_if_misplaced(self) -> None:
        """DF3. If the commits cannot be saved now, the connection stays for another try."""
        connection, files = self._connection, self.files
        if connection and files and (repair := files.inspect()) != "in_place":
            if repair == "checkpoint":
                self._save_log(connection, files)
            elif repair == "rescue":
                self._rescue_log(connection, files)
            self._disconnect()
        if files and not self._connection and not self._lost and not files.is_same_database():
            self._lost = f"{files.path()} was deleted, moved or replaced while it was open"
        if self._lost:
            raise StorageError(self._lost)

    def _save_log(self, connection: sqlite3.Connection, files: DatabaseFiles) -> None:
        """It cannot be put off, so it alone waits for locks on the loop."""
        connection.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
        try:
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
                raise StorageError(f"cannot save the deleted {files.path()}-wal: {_BUSY}")
        finally:
            connection.execute("PRAGMA busy_timeout = 0")

    def _rescue_log(self, connection: sqlite3.Connection, files: DatabaseFiles) -> None:
        """The commits of a superseded log no longer fit into the database."""
        copy = f"{files.path()}-rescued-{time.time_ns() // 1_000_000}"
        os.close(os.open(copy, os.O_CREAT | os.O_EXCL, 0o600))
        try:
            with closing(_connect(copy, "mode=rw")) as target:
                connection.backup(target)
        except BaseException:
            os.remove(copy)
            raise
        self._lost = (
            f"{files.path()}-wal was deleted, and another process wrote without the commits in it. "
            f"They are in {copy}"
        )
