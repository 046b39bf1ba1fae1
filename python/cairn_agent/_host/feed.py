"""Hands the events that the core publishes to the readers of each session."""

import asyncio
import json
import time
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any

from ..errors import CairnError, StorageError, error_of
from ..shapes import LoggedEvent
from .bridge import Json

_PAGE_EVENTS = 256
_INBOX_BYTES = 1 << 20
_QUIET_SECONDS = 5
# Most quiet spells end in the session being driven here, so other writers are looked for later.
_FIRST_WAIT_SECONDS = 0.1
_WATCH_SECONDS = 60


class Inbox:
    """What one reader has yet to take. One that falls behind reads the log instead."""

    def __init__(self, session: str) -> None:
        self.session = session
        self.batches: list[bytes] = []
        self.size = 0
        self.was_removed = False
        self.failure: CairnError | None = None
        self._waiter: asyncio.Future[bool] | None = None

    def wake(self, has_news: bool = True) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(has_news)

    async def wait(self, seconds: float) -> bool:
        loop = asyncio.get_running_loop()
        self._waiter = loop.create_future()
        timer = loop.call_later(seconds, self.wake, False)
        try:
            return await self._waiter
        finally:
            timer.cancel()

    def take(self) -> list[LoggedEvent]:
        batches, self.batches, self.size = self.batches, [], 0
        return [event for batch in batches for event in json.loads(batch)]


class Feeds:
    def __init__(self, command: Callable[[str, Json], Awaitable[Any]]) -> None:
        self.driving: set[str] = set()
        self._command = command
        self._inboxes: dict[str, set[weakref.ref[Inbox]]] = {}

    def subscribe(self, session: str) -> Inbox:
        """It gets the session's events for as long as the caller keeps it."""

        def drop(reference: "weakref.ref[Inbox]") -> None:
            references.discard(reference)
            if not references and self._inboxes.get(session) is references:
                del self._inboxes[session]

        inbox = Inbox(session)
        references = self._inboxes.setdefault(session, set())
        references.add(weakref.ref(inbox, drop))
        self._inboxes[session] = references  # A collection may have run `drop` meanwhile.
        return inbox

    def publish(self, session: str, batch: bytes) -> None:
        for inbox in self._wake(session):
            if inbox.size > _INBOX_BYTES:
                inbox.batches, inbox.size = [], 0
            inbox.batches.append(batch)
            inbox.size += len(batch)

    def note_state(self, session: str, state: str) -> None:
        (self.driving.add if state == "driving" else self.driving.discard)(session)
        for inbox in self._wake(session):
            inbox.failure = None if state == "driving" else inbox.failure
            if state == "removed":
                inbox.was_removed, inbox.batches = True, []

    def fail(self, session: str | None, failure: CairnError | None) -> None:
        """No event will come until the next command, for one session or for all."""
        for name in list(self._inboxes) if session is None else [session]:
            for inbox in self._wake(name):
                inbox.failure = failure

    def _wake(self, session: str) -> list[Inbox]:
        inboxes = [inbox for known in list(self._inboxes.get(session, ())) if (inbox := known())]
        for inbox in inboxes:
            inbox.wake()
        return inboxes

    async def follow(
        self, inbox: Inbox, cursor: int, request_id: str | None, is_behind: bool
    ) -> AsyncGenerator[LoggedEvent, None]:
        """The events after a cursor, as they come. If the session is removed, those of a turn end,
        and those of the session go on with the first of its successor."""
        scope, watched_until = inbox.session, 0.0
        while not (inbox.was_removed and request_id is not None):
            if inbox.was_removed:
                inbox.was_removed, cursor, is_behind = False, 0, True
            events = [event for event in inbox.take() if event["seq"] > cursor]
            # Numbers are dense, so a gap shows events that only the log has.
            is_behind |= any(event["seq"] != at for at, event in enumerate(events, cursor + 1))
            reached = events[-1]["seq"] if events else cursor
            if is_behind:
                page = await self._page(scope, cursor, request_id)
                if page is None:
                    await inbox.wait(_QUIET_SECONDS)
                    continue
                if page.get("is_gone"):
                    return
                events, is_behind = page["events"], page["has_more"]
                reached = max(page["next_cursor"], 0 if is_behind else reached)
            cursor = reached
            for event in events:
                if request_id is None or event["request_id"] == request_id:
                    yield event
            if is_behind or inbox.batches or inbox.was_removed:
                continue
            if inbox.failure:
                raise error_of(str(inbox.failure), inbox.failure.kind)
            hears_all = scope in self.driving or time.monotonic() + _QUIET_SECONDS < watched_until
            is_behind = not await inbox.wait(_QUIET_SECONDS if hears_all else _FIRST_WAIT_SECONDS)
            if is_behind and not hears_all:
                watched_until = time.monotonic() + _WATCH_SECONDS
                await self._command(
                    "watch", {"scope": scope, "milliseconds": _WATCH_SECONDS * 1000}
                )

    async def _page(self, scope: str, after: int, request_id: str | None) -> Json | None:
        """Nothing in an outage of the database, which a turn that is driven here outlasts."""
        fields = {"scope": scope, "request_id": request_id}
        try:
            page: Json = await self._command(
                "page", {**fields, "after": after, "limit": _PAGE_EVENTS}
            )
            if request_id is not None and not page["events"]:
                page["is_gone"] = await self._command("turn", fields) is None
        except StorageError as error:
            if scope in self.driving and error.kind == "storage":
                return None
            raise
        return page
