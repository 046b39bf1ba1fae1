"""One instance of the core on an asyncio loop: commands in, requests out."""

import asyncio
import contextvars
import errno
import json
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any, Protocol

from .._core import Core
from ..errors import CairnError, UnknownOutcomeError, error_of

Json = dict[str, Any]

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS)
_ENDING_SECONDS = 0.25


class Encoded(bytes):
    """A whole answer, in JSON."""


def _interruption() -> CairnError:
    return UnknownOutcomeError("it was interrupted, so it may or may not have taken effect")


def _jsonable(value: object) -> object:
    from pydantic_core import to_jsonable_python

    if hasattr(value, "get_secret_value"):
        raise TypeError("Pydantic would write asterisks for a secret. Give its value")
    return to_jsonable_python(value)


_encoder = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_jsonable
)


def encode(value: object) -> bytes:
    # A lone surrogate becomes its JSON escape, which the core deals with.
    return _encoder.encode(value).encode(errors="backslashreplace")


def causes(error: BaseException | None) -> list[BaseException]:
    """An error and those behind it, where httpx and psycopg keep the real reason."""
    chain: list[BaseException] = []
    while error is not None and len(chain) < 8:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def kind_of(error: BaseException) -> str | None:
    if isinstance(error, CairnError):
        return error.kind
    is_shortage = any(getattr(cause, "errno", None) in _SHORTAGES for cause in causes(error))
    return "shortage" if is_shortage else None


class Work(Protocol):
    """What is behind a request that has not been answered."""

    def cancel(self) -> object: ...


class Bridge:
    def __init__(
        self,
        start: Callable[["Bridge", int, Json, bytes], None],
        panicked: Callable[[CairnError], None],
        redact: Callable[[str], str],
        context: contextvars.Context,
    ) -> None:
        self.loop = asyncio.get_running_loop()
        self.stopped: CairnError | None = None
        self.work: dict[int, Work] = {}
        self._start = start
        self._panicked = panicked
        self._redact = redact
        self._core: Core | None = Core()
        self._callers: dict[int, asyncio.Future[Any]] = {}
        self._last_command = 0
        self._outputs: deque[tuple[str, int, bytes, bytes]] = deque()
        self._needs_poll = False
        self._will_pump = False
        # The core may be woken by another session's caller, whose variables no tool may see.
        self._context = context.copy()

    def command(self, name: str, fields: Json) -> "asyncio.Future[Any]":
        try:
            text = encode({name: fields})
        except (TypeError, ValueError, RecursionError) as error:
            kind = "configuration" if name in ("configure", "serve") else "invalid"
            raise error_of(f"a value is not JSON: {error}", kind) from error
        reply = self.loop.create_future()
        if self._core is None:
            reply.set_exception(error_of(str(self.stopped), getattr(self.stopped, "kind", "")))
            return reply
        self._last_command = self._last_command % 0xFFFFFFFF + 1
        self._callers[self._last_command] = reply
        self._core.command(self._last_command, text)
        self._poll_soon()
        return reply

    def tell(self, name: str, fields: Json) -> None:
        """Sends a command whose reply does not matter."""
        self.command(name, fields).add_done_callback(asyncio.Future.exception)

    def send(self, id: int, answer: bytes, *, is_raw: bool = False) -> None:
        """Gives one of a request's answers: JSON as docs/bridge.md has it, or else raw bytes."""
        if self._core is not None:
            (self._core.complete_bytes if is_raw else self._core.complete)(id, answer)
            self._poll_soon()

    def answer(self, id: int, value: object) -> None:
        """Gives the last answer. Plain bytes are raw, and an exception is a failure."""
        self.work.pop(id, None)
        if isinstance(value, BaseException):
            detail = self._redact(str(value) or type(value).__name__)
            self.send(id, encode({"error": {"detail": detail, "kind": kind_of(value)}}))
        elif isinstance(value, bytes):
            self.send(id, value, is_raw=not isinstance(value, Encoded))
        else:
            self.send(id, encode({"ok": value}))

    def answer_with(self, id: int, work: Coroutine[Any, Any, object]) -> None:
        self.work[id] = task = self.loop.create_task(work)
        self.answer_when_done(id, task)

    def answer_when_done(self, id: int, task: "asyncio.Task[Any]") -> None:
        def answer(value: object) -> None:
            if id in self.work:
                self.answer(id, value)

        def finish(_: object) -> None:
            if task.cancelled() or isinstance(task.exception(), KeyboardInterrupt):
                # If the loop is ending, the agent closes first, and the next one does the work.
                self.loop.call_later(_ENDING_SECONDS, answer, _interruption())
            else:
                answer(task.exception() or task.result())

        task.add_done_callback(finish)

    def stop(self, reason: CairnError) -> None:
        """Frees the core, aborts all work and fails every command, as a crash would."""
        if self._core is None:
            return
        self._core, self.stopped = None, reason
        self._outputs.clear()
        while self.work:
            self.work.popitem()[1].cancel()
        for caller in self._callers.values():
            if not caller.done():
                caller.set_exception(error_of(str(reason), reason.kind))
        self._callers.clear()

    def _poll_soon(self) -> None:
        """Whatever else is ready comes first, so that sessions share their commits."""
        self._needs_poll = True
        if not self._will_pump:
            self._will_pump = True
            self.loop.call_soon(self._pump, context=self._context)

    def _pump(self) -> None:
        try:
            while self._core is not None and (self._outputs or self._needs_poll):
                if self._outputs:
                    self._take(*self._outputs.popleft())
                else:
                    self._needs_poll = False
                    self._outputs.extend(self._core.poll())
        finally:
            self._will_pump = False
            # Ctrl-C can land here, and closing still needs the core.
            if self._core is not None and (self._outputs or self._needs_poll):
                self._poll_soon()

    def _take(self, kind: str, id: int, text: bytes, body: bytes) -> None:
        if kind == "request":
            try:
                self._start(self, id, json.loads(text.decode()), body)
            except Exception as error:
                self.answer(id, error)
            except BaseException:
                self.answer(id, _interruption())
                raise
        elif kind == "cancel":
            if work := self.work.pop(id, None):
                work.cancel()
        elif kind == "reply":
            caller, reply = self._callers.pop(id), json.loads(text)
            if caller.done():
                return
            if "error" in reply:
                caller.set_exception(error_of(reply["error"], reply["kind"]))
            else:
                caller.set_result(reply["ok"])
        else:
            reason = CairnError(f"the runtime panicked: {text.decode(errors='replace')}", "panic")
            self._panicked(reason)
            self.stop(reason)
