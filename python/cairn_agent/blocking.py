"""The same agent for scripts and notebooks. It runs on a thread, and calls wait for it."""

from __future__ import annotations

import asyncio
import functools
import itertools
import os
import threading
import weakref
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Iterator
from contextlib import closing
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from .agent import Agent, pieces_of
from .errors import CairnError, ClosedError, ConfigurationError
from .reply import Reply
from .session import Session

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from .content import Prompt
    from .shapes import AgentSettings, LoggedEvent, RetryOptions, SendOptions

P = ParamSpec("P")
T = TypeVar("T")
Inner = TypeVar("Inner")

_UNREACHABLE_DRAIN_MS = 25_000


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    while tasks := asyncio.all_tasks(loop):
        for task in tasks:
            task.cancel()
        # A tool may ignore its cancel.
        if loop.run_until_complete(asyncio.wait(tasks, timeout=1))[1]:
            break
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()


def _retire(loop: asyncio.AbstractEventLoop, agent: Agent) -> None:
    closed = asyncio.run_coroutine_threadsafe(agent.close(drain_ms=_UNREACHABLE_DRAIN_MS), loop)
    closed.add_done_callback(lambda _: loop.call_soon_threadsafe(loop.stop))


class _Runner:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=_serve, args=[self._loop], name="cairn", daemon=True)
        self._thread.start()
        self._is_stopped = False
        self._is_closed = False
        # When a notebook's cell runs again, the last agent must not go on with the old tools.
        self._retire = weakref.finalize(self, _retire, self._loop, agent)
        self._retire.atexit = False

    def _refusal(self) -> CairnError | None:
        """Any of these would wait for ever."""
        if self._is_closed:
            return ClosedError("the agent is closed")
        if threading.current_thread() is self._thread:
            return ConfigurationError(
                "a BlockingAgent cannot be used in its own async tool or hook"
            )
        if not self._thread.is_alive():
            return ConfigurationError("a BlockingAgent does not survive a fork: make it afterwards")
        return None

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        if refusal := self._refusal():
            work.close()
            raise refusal
        try:
            return self._wait(self._reopened(work) if self._is_stopped else work)
        except KeyboardInterrupt:
            # The turn stays unfinished, and goes on at the next call or the next start.
            self._is_stopped = True
            self._wait(self._agent.close())
            raise

    async def _reopened(self, work: Coroutine[Any, Any, T]) -> T:
        with closing(work):
            await self._agent.open()
            self._is_stopped = False
            return await work

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        """Not on a `concurrent` future, whose lock Ctrl-C can leave held."""
        done: SimpleQueue[asyncio.Task[T]] = SimpleQueue()

        def start() -> None:
            task = self._loop.create_task(work)
            task.add_done_callback(done.put)
            # An interrupted caller takes neither a value nor an error.
            task.add_done_callback(lambda it: it.cancelled() or it.exception())

        self._loop.call_soon_threadsafe(start)
        return done.get().result()

    def iterate(self, values: AsyncGenerator[T, None]) -> Iterator[T]:
        async def take() -> list[T]:
            async for value in values:
                return [value]
            return []

        while taken := self.run(take()):
            yield taken[0]

    def close(self, drain_ms: int) -> None:
        if self._is_closed:
            return
        self._is_stopped = False
        self.run(self._agent.close(drain_ms=drain_ms))
        self._is_closed = True
        self._retire()
        self._thread.join(2)


class _Blocking(Generic[Inner]):
    def __init__(self, runner: _Runner, inner: Inner) -> None:
        self._runner = runner
        self._inner = inner


def _blocking(
    method: Callable[Concatenate[Inner, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[_Blocking[Inner], P], T]:
    @functools.wraps(method)
    def call(self: _Blocking[Inner], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._runner.run(method(self._inner, *args, **kwargs))

    return call


class BlockingReply(_Blocking[Reply[Any]], Generic[T]):
    report = _blocking(Reply[Any].report)
    text = _blocking(Reply[Any].text)
    cancel = _blocking(Reply[Any].cancel)

    @property
    def request_id(self) -> str:
        return self._inner.request_id

    def __iter__(self) -> Iterator[str]:
        return self._runner.iterate(aiter(self._inner))

    def events(self, after: int = 0) -> Iterator[LoggedEvent]:
        return self._runner.iterate(self._inner.events(after))

    def object(self) -> T:
        value: T = self._runner.run(self._inner.object())
        return value

    def __repr__(self) -> str:
        return f"<BlockingReply {self.request_id!r}: read it with `reply.text()` or `for`>"


class BlockingSession(_Blocking[Session]):
    approve = _blocking(Session.approve)
    resolve = _blocking(Session.resolve)
    cancel = _blocking(Session.cancel)
    steer = _blocking(Session.steer)
    rewind = _blocking(Session.rewind)
    resume = _blocking(Session.resume)
    turn = _blocking(Session.turn)
    latest = _blocking(Session.latest)
    pending = _blocking(Session.pending)
    messages = _blocking(Session.messages)
    usage = _blocking(Session.usage)
    remove = _blocking(Session.remove)

    @property
    def name(self) -> str:
        return self._inner.name

    @overload
    def send(
        self, prompt: Prompt, *, output: type[T], **options: Unpack[SendOptions]
    ) -> BlockingReply[T]: ...
    @overload
    def send(
        self, prompt: Prompt, *, output: Any = None, **options: Unpack[SendOptions]
    ) -> BlockingReply[Any]: ...
    def send(
        self, prompt: Prompt, *, output: Any = None, **options: Unpack[SendOptions]
    ) -> BlockingReply[Any]:
        return self._reply(self._inner.send(prompt, output=output, **options))

    def retry(
        self, request_id: str, *, output: Any = None, **options: Unpack[RetryOptions]
    ) -> BlockingReply[Any]:
        return self._reply(self._inner.retry(request_id, output=output, **options))

    def reply(self, request_id: str, *, output: Any = None) -> BlockingReply[Any]:
        return self._reply(self._inner.reply(request_id, output=output))

    def events(self, after: int = 0) -> Iterator[LoggedEvent]:
        return self._runner.iterate(self._inner.events(after))

    def export(self) -> Iterator[str]:
        return self._runner.iterate(self._inner.export())

    def fork(self, to: str, request_id: str | None = None) -> BlockingSession:
        return BlockingSession(self._runner, self._runner.run(self._inner.fork(to, request_id)))

    def _reply(self, sending: Coroutine[Any, Any, Reply[Any]]) -> BlockingReply[Any]:
        return BlockingReply(self._runner, self._runner.run(sending))


class BlockingAgent(_Blocking[Agent]):
    """As `Agent`, with no `await`. It opens at once. Ctrl-C stops it until its next call."""

    resume = _blocking(Agent.resume)
    sessions = _blocking(Agent.sessions)
    approvals = _blocking(Agent.approvals)
    prune = _blocking(Agent.prune)

    def __init__(self, database: str | os.PathLike[str], **settings: Unpack[AgentSettings]) -> None:
        agent = Agent(database, **settings)
        super().__init__(_Runner(agent), agent)
        try:
            self._runner.run(agent.open())
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self, *, drain_ms: int = 0) -> None:
        self._runner.close(drain_ms)

    def session(self, name: str) -> BlockingSession:
        return BlockingSession(self._runner, self._inner.session(name))

    def import_session(
        self, name: str, lines: str | Iterable[str], *, context: Any = None
    ) -> BlockingSession:
        async def pieces() -> AsyncGenerator[str, None]:
            # They may come from a blocking `export`, which cannot be read on the loop.
            rest = iter(pieces_of(lines))
            while batch := await asyncio.to_thread(lambda: list(itertools.islice(rest, 64))):
                for piece in batch:
                    yield piece

        self._runner.run(self._inner.import_session(name, pieces(), context=context))
        return self.session(name)
