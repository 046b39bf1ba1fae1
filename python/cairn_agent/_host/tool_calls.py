"""Checks and runs calls of tools. A call outlives an instance of the core that panics."""

import asyncio
import inspect
import json
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

from ..call import Call, Suspension, Turn
from ..content import redact_files, result_json
from ..errors import CairnError, UnknownOutcomeError
from ..tools import Tool
from .bridge import Bridge, Encoded, Json, encode, kind_of
from .functions import call_function, in_thread
from .model import Routes

# A value that has been in two instances as they died may be what killed them.
_MOST_RECALLS = 2


class _Run:
    def __init__(self, call: Call, task: "asyncio.Task[bytes]") -> None:
        self.call = call
        self.task = task
        self.recalls = 0

    def cancel(self) -> None:
        if not self.task.done():
            self.call.cancelled.set()
            self.task.cancel()


def _drain(steps: Generator[Any, None, Any], call: Call, progress: Callable[[Any], None]) -> Any:
    if getattr(steps, "__name__", "") == "<genexpr>":
        return list(steps)  # Its items are the result, and no progress.
    last = None
    try:
        while not call.cancelled.is_set():
            progress(last := next(steps))
    except StopIteration as end:
        return last if end.value is None else end.value
    finally:
        steps.close()


class ToolCalls:
    def __init__(
        self,
        tools: "dict[str, Tool[..., Any]]",
        routes: Routes,
        command: "Callable[[str, Json], asyncio.Future[Any]]",
        report: Callable[[BaseException, str], None],
    ) -> None:
        self._tools = tools
        self._routes = routes
        self._command = command
        self._report = report
        # Those of each session that is being driven, and those that an earlier instance began.
        self._runs: dict[str, dict[str, _Run]] = {}
        self._orphans: dict[str, _Run] = {}

    async def check(self, request: Json) -> Json:
        tool = self._tools[request["name"]]
        shown = tool.inputs.show(request["input"])
        if not callable(tool.approval):
            return {"input": shown}
        arguments = tool.inputs.read(shown)
        try:
            asks = await call_function(tool.approval, arguments, Turn.of(request)) is not False
        except Exception as error:
            fault = tool.unfit(f"asks for approval, since its `approval` raised {error!r}")
            fault.__cause__ = error
            self._report(fault, request["scope"])
            asks = True
        return {"input": shown, "approval": asks}

    def start(self, bridge: Bridge, id: int, request: Json, _body: bytes) -> None:
        run = self._orphans.pop(request["call_id"], None)
        if run:
            run.recalls += 1
        elif request["op"] == "tool_recall":
            raise CairnError("the call is not known here", "missing")
        else:
            turn, progress = Turn.of(request), self._progress_of(request, bridge.loop)
            call = Call(turn.session, turn.request_id, turn.context, request["call_id"], progress)
            run = _Run(call, asyncio.create_task(self._run(request, call)))

        bridge.work[id] = self._runs.setdefault(request["scope"], {})[request["call_id"]] = run
        bridge.answer_when_done(id, run.task)

    def forget(self, session: str) -> None:
        """It rests, so its results are committed."""
        self._runs.pop(session, None)

    def orphan_all(self, bridge: Bridge) -> None:
        for runs in self._runs.values():
            self._orphans |= {id: run for id, run in runs.items() if run.recalls < _MOST_RECALLS}
        self._runs.clear()
        kept = set(self._orphans.values())
        bridge.work = {id: work for id, work in bridge.work.items() if work not in kept}

    def close(self) -> None:
        while self._orphans:
            self._orphans.popitem()[1].cancel()

    def _progress_of(self, request: Json, loop: asyncio.AbstractEventLoop) -> Callable[..., None]:
        scope = request["scope"]

        def send(data: Any, may_be_result: bool) -> None:
            def note(reply: "asyncio.Future[Any]") -> None:
                error = reply.exception()
                if error and kind_of(error) == "invalid" and not may_be_result:
                    self._report(error, scope)

            fields = {"scope": scope, "call_id": request["call_id"], "data": data}
            self._command("progress", fields).add_done_callback(note)

        def progress(data: object, may_be_result: bool = False) -> None:
            """Progress that cannot be shown is no reason to stop a tool half way."""
            try:
                copy = json.loads(self._routes.redact(encode(data).decode()))
                loop.call_soon_threadsafe(send, copy, may_be_result)
            except (TypeError, ValueError, RuntimeError) as error:
                if not may_be_result and not loop.is_closed():
                    loop.call_soon_threadsafe(self._report, error, scope)

        return progress

    async def _run(self, request: Json, call: Call) -> bytes:
        def failure(detail: str, **more: object) -> bytes:
            return Encoded(encode({"error": {"detail": self._routes.redact(detail), **more}}))

        try:
            value = await self._value(request, call)
        except (Exception, SystemExit) as error:
            if isinstance(error, CairnError):
                return failure(str(error), kind=error.kind)
            return failure(f"{type(error).__name__}: {error}".removesuffix(": "))
        if isinstance(value, Suspension):
            return failure("it waits for its answer", kind="suspended", timeout_ms=value.timeout_ms)
        try:
            if isinstance(value, str):
                return self._routes.redact(value).encode(errors="replace")
            value = redact_files(value, self._routes.redact)
            return Encoded(b'{"ok":%b}' % self._routes.redact(result_json(value)).encode())
        except Exception as error:
            # The tool has had its effect, so this must not read as a failure to try again.
            return failure(f"The tool ran, but its value is not JSON: {error}", ran=True)

    async def _value(self, request: Json, call: Call) -> object:
        tool = self._tools[request["name"]]
        arguments = tool.inputs.read(request["input"])
        await self._routes.recall(call)
        if tool.suspend:  # Another release of the agent began the call, when the tool ran.
            return call.suspend(timeout_ms=tool.timeout_ms)
        args, kwargs = tool.inputs.bind(arguments, call)
        value = await call_function(partial(tool.function, *args, **kwargs), call=call)
        progress = self._progress_of(request, asyncio.get_running_loop())
        if isinstance(value, Generator):
            steps = value
            value = await in_thread(
                lambda: _drain(steps, call, lambda it: progress(it, True)), call
            )
        elif inspect.isasyncgen(value):
            values, value = value, None
            async for value in values:
                progress(value, True)
        if isinstance(value, Exception):
            raise value
        if call.has_suspended and not isinstance(value, Suspension):
            raise UnknownOutcomeError(
                "The tool called suspend() but did not return its value, "
                "so it may or may not have taken effect"
            )
        return value
