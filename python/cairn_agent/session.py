"""A conversation. Each method is a command of docs/bridge.md."""

from __future__ import annotations

import os
from collections.abc import AsyncGenerator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar, overload

from .content import Prompt, prompt_of, result_of
from .errors import ConflictError, InvalidRequestError, LimitError
from .reply import Reply
from .shapes import LoggedEvent, RetryOptions, SendOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._host.bridge import Json
    from ._host.link import Link
    from ._host.outputs import Output

T = TypeVar("T")


def epoch_ms(name: str, time: datetime) -> int:
    # A number might be seconds, as Python's own clocks give them, or milliseconds.
    if not isinstance(time, datetime):
        raise InvalidRequestError(f"`{name}` must be a datetime")
    return round(time.timestamp() * 1000)


class Session:
    def __init__(self, link: Link, name: str) -> None:
        if not isinstance(name, str):
            raise InvalidRequestError(f"a session's name must be a string, not {name!r}")
        self.name = name
        self._link = link

    @overload
    async def send(
        self, prompt: Prompt, *, output: type[T], **options: Unpack[SendOptions]
    ) -> Reply[T]: ...
    @overload
    async def send(
        self, prompt: Prompt, *, output: Any = None, **options: Unpack[SendOptions]
    ) -> Reply[Any]: ...
    async def send(
        self, prompt: Prompt, *, output: Any = None, **options: Unpack[SendOptions]
    ) -> Reply[Any]:
        """Queues a turn, and returns once its prompt is durable."""
        fields: Json = {**options, "prompt": prompt_of(prompt), "output": output}
        for name in options.keys() - SendOptions.__annotations__.keys():
            known = ", ".join(["output", *SendOptions.__annotations__])
            raise InvalidRequestError(f"send() has no option `{name}`: it takes {known}")
        if fields.get("request_id") is None:
            fields["request_id"] = os.urandom(12).hex()
        if fields.get("at") is not None:
            fields["at"] = epoch_ms("at", fields["at"])
        if kind := self._output(output):
            fields["output"] = kind.schema
        return await self._submit("submit", fields, kind)

    async def retry(
        self, request_id: str, *, output: Any = None, **options: Unpack[RetryOptions]
    ) -> Reply[Any]:
        """Queues a turn that carries on a failed or cancelled one. Asking twice gives the same."""
        fields: Json = {**options, "request_id": request_id}
        return await self._submit("retry", fields, self._output(output))

    async def reply(self, request_id: str, *, output: Any = None) -> Reply[Any]:
        """The reply of a turn that was sent earlier, by any process."""
        inbox = self._link.feeds.subscribe(self.name)
        view = await self.turn(request_id)
        if view is None:
            raise InvalidRequestError(f"the session has no turn {request_id!r}")
        return Reply(self._link, inbox, view, self._output(output), is_behind=True)

    async def events(self, after: int = 0) -> AsyncGenerator[LoggedEvent, None]:
        """The events after a `seq`, and all that follow."""
        feeds = self._link.feeds
        async for event in feeds.follow(feeds.subscribe(self.name), after, None, is_behind=True):
            yield event

    async def approve(
        self,
        call_id: str,
        *,
        approved: bool,
        reason: str | None = None,
        input: Mapping[str, Any] | None = None,
        by: str | None = None,
    ) -> bool:
        """`input` replaces the model's. False if the call was not waiting for an approval."""
        edit = {} if input is None else {"input": input}
        decision = {"approved": approved, "reason": reason, "by": by, **edit}
        return bool(await self._write("approve", call_id=call_id, **decision))

    async def resolve(self, call_id: str, *, output: Any = ..., error: str | None = None) -> bool:
        """Answers a call that has suspended, or may yet. False for a second or late answer."""
        answer: Json = {} if output is ... else {"output": result_of(output)}
        return bool(await self._write("resolve", call_id=call_id, error=error, **answer))

    async def cancel(self, request_id: str) -> dict[str, Any]:
        return dict(await self._write("cancel", request_id=request_id))

    async def steer(self, id: str, prompt: Prompt) -> bool:
        """Adds a message to the running turn. False if none took it."""
        return bool(await self._write("steer", id=id, prompt=prompt_of(prompt)))

    async def rewind(self, request_id: str) -> bool:
        """That turn and later ones leave the context. False if it has left already."""
        return bool(await self._write("rewind", request_id=request_id))

    async def resume(self) -> None:
        """Drives the unfinished turns, whoever began them, until they end or must wait."""
        await self._write("resume", take_over=True)

    async def turn(self, request_id: str) -> dict[str, Any] | None:
        view: Json | None = await self._ask("turn", request_id=request_id)
        return view

    async def latest(self) -> dict[str, Any] | None:
        view: Json | None = await self._ask("turn", latest=True)
        return view

    async def pending(self) -> list[dict[str, Any]]:
        """The unfinished turns, oldest first."""
        return list(await self._ask("pending"))

    async def messages(
        self, *, limit: int | None = None, before: str | None = None
    ) -> list[dict[str, Any]]:
        """The conversation as the AI SDK's UI messages: all of it, or the last `limit` turns."""
        pages: list[list[Json]] = []
        while True:
            page = await self._ask("messages", limit=limit, before=before)
            pages.append(page["messages"])
            before = page["next_before"]
            if limit:
                limit -= sum(message["role"] == "assistant" for message in page["messages"])
            if before is None or limit == 0:
                return [message for messages in reversed(pages) for message in messages]

    async def usage(self) -> dict[str, dict[str, Any]]:
        """Tokens and cost by model, with failed and rewound turns."""
        return dict(await self._ask("usage"))

    async def fork(self, to: str, request_id: str | None = None) -> Session:
        """A new session: a copy through that turn, or the last finished one."""
        await self._ask("fork", to=to, request_id=request_id)
        return Session(self._link, to)

    async def export(self) -> AsyncGenerator[str, None]:
        """Its log as JSON lines, a page at a time."""
        page = {"next_cursor": None, "has_more": True, "lines": ""}
        while page["has_more"]:
            page = await self._ask("export", after=page["next_cursor"])
            yield str(page["lines"])

    async def remove(self) -> bool:
        """Deletes it, with any unfinished turn. False if there was no such session."""
        if removed := bool(await self._write("remove")):
            self._link.feeds.note_state(self.name, "removed")
        return removed

    def _output(self, kind: Any) -> Output | None:
        is_schema = kind is None or isinstance(kind, Mapping)
        return None if is_schema else self._link.setup.outputs.add(kind)

    async def _ask(self, command: str, **fields: object) -> Any:
        return await self._link.command(command, {**fields, "scope": self.name})

    async def _write(self, command: str, **fields: object) -> Any:
        result = await self._ask(command, **fields)
        self._link.feeds.fail(self.name, None)  # It is tried again after each command.
        return result

    async def _submit(self, command: str, fields: Json, output: Output | None) -> Reply[Any]:
        if isinstance(tools := fields.get("tools"), list | tuple) and any(map(callable, tools)):
            raise InvalidRequestError(
                "a turn's `tools` are names of the agent's, and not functions"
            )
        if self._link.setup.tracer and fields.get("traceparent") is None:
            from ._host.tracing import active_traceparent

            fields["traceparent"] = active_traceparent()
        inbox = self._link.feeds.subscribe(self.name)
        result = await self._write(command, **fields)
        if result["submitted"] == "too_large":
            size = f"the prompt is {result['bytes']} bytes, and the limit is {result['limit']}"
            raise LimitError(size, "too_large")
        if result["submitted"] == "conflict":
            raise ConflictError(f"request_id {fields['request_id']!r} belongs to another prompt")
        return Reply(self._link, inbox, result["turn"], output, result["submitted"] == "existing")
