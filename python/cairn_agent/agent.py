"""An agent: any number of durable sessions with the same model and tools, in one database."""

from __future__ import annotations

import os
from collections.abc import AsyncIterable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ._host.link import Link
from ._host.setup import Setup
from .errors import CairnError, ConfigurationError, InvalidRequestError
from .session import Session, epoch_ms
from .shapes import AgentSettings, PendingApproval

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_IMPORT_PART_LENGTH = 1 << 20


class Agent:
    """Use it in `async with`. `database` is a SQLite file, ":memory:" or a postgresql:// URL."""

    def __init__(self, database: str | os.PathLike[str], **settings: Unpack[AgentSettings]) -> None:
        self._link = Link(Setup(database, settings))

    async def __aenter__(self) -> Self:
        await self.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    if not TYPE_CHECKING:

        def __enter__(self):
            raise TypeError("an Agent needs `async with`. For blocking code, use BlockingAgent")

        __exit__ = None

    async def open(self) -> None:
        """Opens the database, and takes up the agent's unfinished turns in the background."""
        await self._link.open()

    async def close(self, *, drain_ms: int = 0) -> None:
        """Gives running calls that long to finish, and stops. Unfinished turns stay stored."""
        if type(drain_ms) is not int or not 0 <= drain_ms < 2**48:
            raise ConfigurationError("`drain_ms` must be a whole number from 0 up")
        await self._link.close(drain_ms)

    def session(self, name: str) -> Session:
        """The conversation of that name. Its first turn creates it."""
        return Session(self._link, name)

    async def resume(self) -> None:
        """Drives the agent's unfinished turns, and returns when they have ended or must wait."""
        await self._link.command("resume", {})

    async def sessions(
        self, *, limit: int | None = None, unfinished: bool | None = None
    ) -> list[dict[str, Any]]:
        """Last used first. Each one's name is its `scope`."""
        return list(await self._link.command("scopes", {"limit": limit, "unfinished": unfinished}))

    async def approvals(
        self, *, limit: int | None = None, after: PendingApproval | None = None
    ) -> list[PendingApproval]:
        """The calls that wait for `approve` in all sessions, oldest first."""
        return list(await self._link.command("approvals", {"limit": limit, "after": after}))

    async def prune(self, *, before: datetime) -> int:
        """Removes the sessions with no unfinished turn that were last used before then."""
        return int(await self._link.command("prune", {"before": epoch_ms("before", before)}))

    async def import_session(
        self, name: str, lines: str | Iterable[str] | AsyncIterable[str], *, context: Any = None
    ) -> Session:
        """Makes a new session from an export: its text, an open text file or `Session.export()`."""
        fields = {"scope": name, "context": context, "after": None}
        held: list[str] = []
        length = 0
        try:
            async for piece in _pieces(lines):
                if not isinstance(piece, str):
                    raise InvalidRequestError(
                        "import_session: `lines` must be text or an open text file"
                    )
                if length > _IMPORT_PART_LENGTH and held[-1].endswith("\n"):
                    part = {**fields, "lines": "".join(held), "more": True}
                    fields["after"] = (await self._link.command("import", part))["next_cursor"]
                    held, length = [], 0
                held.append(piece)
                length += len(piece)
        except Exception:
            # The core discards an import that is given a wrong line.
            if fields["after"]:
                with suppress(CairnError):
                    await self._link.command("import", {**fields, "lines": "!"})
            raise
        await self._link.command("import", {**fields, "lines": "".join(held)})
        return self.session(name)


def pieces_of(lines: str | Iterable[str]) -> Iterable[str]:
    return lines if isinstance(lines, Iterable) and not isinstance(lines, str) else [lines]


async def _pieces(lines: str | Iterable[str] | AsyncIterable[str]) -> AsyncIterable[object]:
    if isinstance(lines, AsyncIterable):
        async for piece in lines:
            yield piece
    else:
        for piece in pieces_of(lines):
            yield piece
