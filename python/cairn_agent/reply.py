"""One turn, as its sender reads it."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .errors import InvalidRequestError, TurnCancelledError, error_of
from .shapes import LoggedEvent

if TYPE_CHECKING:
    from ._host.bridge import Json
    from ._host.feed import Inbox
    from ._host.link import Link
    from ._host.outputs import Output

T = TypeVar("T")


def _answer_of(report: Json) -> Json:
    if report["status"] == "failed":
        raise error_of(report["error"], report["kind"])
    if report["status"] == "cancelled":
        raise TurnCancelledError("the turn was cancelled")
    return dict(report["ok"])


class Reply(Generic[T]):
    """The turn runs whether or not anyone reads it, and can be read any number of times."""

    def __init__(
        self, link: Link, inbox: Inbox, view: Json, output: Output | None, is_behind: bool
    ) -> None:
        self.request_id: str = view["report"]["request_id"]
        self._link = link
        self._session = inbox.session
        self._after: int = view["first_seq"] - 1
        self._output = output
        # It has had every event since before the turn was queued, for the first reader.
        self._inbox = None if is_behind else inbox
        self._report: Json | None = None

    async def events(self, after: int = 0) -> AsyncGenerator[LoggedEvent, None]:
        """From `queued` through `result`, but only those after a `seq`."""
        feeds = self._link.feeds
        first, self._inbox = self._inbox, None
        inbox = first or feeds.subscribe(self._session)
        async for logged in feeds.follow(inbox, self._after, self.request_id, first is None):
            event = logged["event"]
            if is_last := event["type"] == "result":
                self._report = {key: value for key, value in event.items() if key != "type"}
            if logged["seq"] > after:
                yield logged
            if is_last:
                return
        raise InvalidRequestError("the turn was removed")

    async def __aiter__(self) -> AsyncGenerator[str, None]:
        """The text as it comes, with a blank line between messages. Raises as `text` does."""
        streamed: list[str] = []
        separator = ""
        async for logged in self.events():
            event = logged["event"]
            match None if "agent" in event else event["type"]:
                case "assistant.delta":
                    streamed.append(event["text"])
                    yield separator + event["text"]
                    separator = ""
                case "assistant.message":
                    shown, streamed = "".join(streamed), []
                    if not event["text"].startswith(shown):
                        yield "\n[interrupted]\n"
                    if rest := event["text"].removeprefix(shown):
                        yield separator + rest
                    separator = "\n\n"
                case "attempt.retracted" | "running" if streamed:
                    # Printed text cannot be taken back, so this marks where a voided attempt ends.
                    streamed = []
                    yield "\n[interrupted]\n"
                case "output.rejected":
                    separator = ""
                    yield "\n[rejected]\n"
                case "result":
                    _answer_of(event)

    async def report(self) -> dict[str, Any]:
        """How the turn ended: its `status` is completed, failed or cancelled."""
        if self._report is None:
            async for _ in self.events():
                pass
        return dict(self._report or {})

    async def text(self) -> str:
        """The final message. Raises a `CairnError` if the turn failed or was cancelled."""
        return str(_answer_of(await self.report())["message"])

    async def object(self) -> T:
        """The answer of a turn with `output`, as that type. Raises as `text` does."""
        answer = _answer_of(await self.report())
        if "output" not in answer:
            raise InvalidRequestError("the turn was sent without `output`")
        value: T = self._output.read(answer["output"]) if self._output else answer["output"]
        return value

    async def cancel(self) -> None:
        await self._link.command("cancel", {"scope": self._session, "request_id": self.request_id})

    def __repr__(self) -> str:
        return f"<Reply {self.request_id!r}: read it with `await reply.text()` or `async for`>"
