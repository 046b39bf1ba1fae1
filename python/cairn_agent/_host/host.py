"""An open agent: the core's scheduler, on one instance that is replaced if it panics."""

import asyncio
import json
import resource
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ..call import Turn
from ..errors import CairnError, ClosedError, StorageError, error_of
from .bridge import Bridge, Json
from .cells import Cells
from .feed import Feeds
from .functions import call_function
from .model import Models
from .setup import Setup
from .tool_calls import ToolCalls

if TYPE_CHECKING:
    from .tracing import Spans

# Panics closer together than this have one cause, so each restart waits twice as long.
_CALM_SECONDS = 10
# How long after its drain a close waits for a database that does not answer.
_LAST_COMMITS_SECONDS = 3


class Host:
    def __init__(self, setup: Setup, feeds: Feeds) -> None:
        self.loop = asyncio.get_running_loop()
        self.spans: Spans | None = None
        if setup.tracer:
            from . import tracing

            self.spans = tracing.Spans(setup.tracer)
        self._setup = setup
        self._feeds = feeds
        self._sql = setup.open_database()
        self._models = Models(setup.routes, setup.http_client)
        self._calls = ToolCalls(
            setup.tools, setup.routes, lambda *it: self._bridge.command(*it), setup.report
        )
        self._cells: Cells | None = None
        self._bridge = self._new_bridge()
        self._upkeep: asyncio.Task[None] | None = None
        self._restart: asyncio.Task[None] | None = None
        self._restarted_at, self._restart_seconds = 0.0, 0.0
        self._has_resumed = False
        self._is_closing = False
        self.has_stopped = False
        self._handlers: dict[str, Callable[[Bridge, int, Json, bytes], None]] = {
            **dict.fromkeys(("store", "log"), self._sql.start),
            **dict.fromkeys(("http_start", "http_get"), self._models.start),
            **dict.fromkeys(("tool_call", "tool_recall"), self._calls.start),
            **dict.fromkeys(("lock", "unlock", "is_locked"), self._lock),
            **dict.fromkeys(("trace_start", "span_start", "span_end", "trace_leave"), self._trace),
        }

    async def open(self) -> None:
        try:
            await self._serve(keeps_results=False)
            self._sql.open()  # Wrong settings have been refused before a file is made.
            # A database that cannot be used is an error of the start.
            await self.command("scopes", {"limit": 0})
        except BaseException:
            await self._stop()
            raise
        self._upkeep = asyncio.create_task(self._keep_up())
        if self._setup.resume:
            self._resume()

    async def command(self, name: str, fields: Json) -> Any:
        self._has_resumed |= name == "resume" and not fields
        if self._restart:
            await asyncio.shield(self._restart)
        try:
            return await self._bridge.command(name, fields)
        except CairnError as error:
            if error.kind != "panic" or not self._restart:
                raise
        # Commands are idempotent, so one that a panic cut short goes to the next instance.
        await asyncio.shield(self._restart)
        return await self._bridge.command(name, fields)

    async def close(self, drain_ms: int) -> None:
        """Another call can shorten the drain."""
        closed = self._bridge.command("close", {"drain_ms": drain_ms})
        self._is_closing = True
        try:
            await asyncio.wait_for(closed, drain_ms / 1000 + _LAST_COMMITS_SECONDS)
        except asyncio.TimeoutError:
            lost = "the database did not answer in time for close(), so results in hand may be lost"
            self._setup.report(StorageError(lost), "")
        except CairnError:
            pass  # The journal is as after a crash.
        finally:
            await self._stop()

    async def _stop(self) -> None:
        self.has_stopped = True
        for task in filter(None, (self._upkeep, self._restart)):
            task.cancel()
        self._bridge.stop(reason := ClosedError("the agent is closed"))
        self._calls.close()
        self._drop_instance()
        self._feeds.fail(None, reason)
        await self._sql.close()
        await self._models.close()

    def _new_bridge(self) -> Bridge:
        return Bridge(self._start, self._panicked, self._setup.routes.redact, self._setup.variables)

    async def _serve(self, keeps_results: bool) -> None:
        bridge, setup, sql = self._bridge, self._setup, self._sql
        configured = await bridge.command("configure", {**setup.configure, **sql.configure})
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        more = {"descriptors": descriptors if descriptors > 1 else None}
        await bridge.command(
            "serve", {**setup.serve, **sql.serve, **more, "keeps_results": keeps_results}
        )
        sql.listen(bridge, configured.get("channel"))

    def _resume(self) -> None:
        def note(reply: "asyncio.Future[Any]") -> None:
            if (error := reply.exception()) and not bridge.stopped and not self._is_closing:
                self._setup.report(error, "")

        bridge, self._has_resumed = self._bridge, True
        bridge.command("resume", {}).add_done_callback(note)

    async def _keep_up(self) -> None:
        try:
            while True:
                await asyncio.sleep(1)
                self._sql.check()
        except asyncio.CancelledError:
            # A loop that ends cancels every task, and waits for them.
            if not self._is_closing:
                self._upkeep = None
                await self.close(0)
            raise

    def _drop_instance(self) -> None:
        if self._cells:
            self._cells.close()
        self._cells = None
        for session in list(self._feeds.driving):
            self._feeds.note_state(session, "resting")

    def _panicked(self, reason: CairnError) -> None:
        self._calls.orphan_all(self._bridge)
        self._setup.report(reason, "")
        if not self._is_closing and not self._restart:
            self._restart = self.loop.create_task(self._start_again())

    async def _start_again(self) -> None:
        driven = list(self._feeds.driving)
        if time.monotonic() - self._restarted_at > _CALM_SECONDS:
            self._restart_seconds = 0
        while self._bridge.stopped:
            await asyncio.sleep(self._restart_seconds)
            self._restart_seconds = min(max(self._restart_seconds * 2, 0.05), _CALM_SECONDS)
            self._drop_instance()
            # Until now, the lock has kept other processes from calling the kept results unknown.
            if self._sql.files:
                self._sql.files.unlock()
            with suppress(CairnError, MemoryError):
                self._bridge = self._new_bridge()
                await self._serve(keeps_results=True)
        self._restart, self._restarted_at = None, time.monotonic()
        for session in driven:
            self._bridge.tell("resume", {"scope": session})
        if self._has_resumed:
            self._resume()

    def _start(self, bridge: Bridge, id: int, request: Json, body: bytes) -> None:
        handler = self._handlers.get(request["op"], self._carry_out)
        if self.spans and "request_id" in request:
            self.spans.within(request, lambda: handler(bridge, id, request, body))
        else:
            handler(bridge, id, request, body)

    def _carry_out(self, bridge: Bridge, id: int, request: Json, body: bytes) -> None:
        setup, scope = self._setup, request.get("scope", "")
        match request["op"]:
            case "events":
                self._feeds.publish(scope, body)
                if setup.published:
                    setup.call_hook(setup.published, scope, scope, json.loads(body))
            case "sleep":
                seconds = request["milliseconds"] / 1000
                bridge.work[id] = self.loop.call_later(seconds, bridge.answer, id, None)
            case "session":
                self._note_state(scope, request["state"])
            case "error":
                setup.report(failure := error_of(request["error"], request["kind"]), scope)
                if request.get("final"):
                    self._feeds.fail(scope, failure)
            case "tool_check":
                bridge.answer_with(id, self._calls.check(request))
            case "instructions":
                bridge.answer_with(id, self._ask_instructions(request))
            case "output_check":
                bridge.answer(id, setup.outputs.complaint(request["schema"], request["output"]))
            case "prepare":
                bridge.answer(id, None)  # The executor starts by itself.
            case "remote_catalog" | "remote_send" | "remote_poll" | "remote_close":
                self._cells = self._cells or Cells(bridge)
                self._cells.start(id, request)
            case op:
                raise CairnError(f"this host cannot carry out {op}", "configuration")

    def _note_state(self, scope: str, state: str) -> None:
        if state == "released":
            if self._cells:
                self._cells.executor.release(scope)
            return
        self._feeds.note_state(scope, state)
        if state != "driving":
            self._calls.forget(scope)
            self._setup.routes.forget(scope)

    async def _ask_instructions(self, request: Json) -> str | None:
        arguments = [Turn.of(request)] if self._setup.instructions_take_turn else []
        text = await call_function(self._setup.instructions, *arguments)
        if text is None or isinstance(text, str):
            return text
        raise TypeError("its value is not a string")

    def _lock(self, bridge: Bridge, id: int, request: Json, _body: bytes) -> None:
        files = self._sql.files
        assert files
        if request["op"] == "unlock":
            files.unlock()
            bridge.answer(id, None)
        else:
            ask = files.lock if request["op"] == "lock" else files.is_locked
            bridge.answer(id, ask(request["name"]))

    def _trace(self, bridge: Bridge, id: int, request: Json, _body: bytes) -> None:
        """A tracer that fails is no reason to stop a turn."""
        traceparent = None
        try:
            traceparent = self.spans and self.spans.carry_out(request)
        except Exception as error:
            self._setup.report(error, request["scope"])
        if id:
            bridge.answer(id, traceparent)
