"""Runs the functions that users give: async ones on the loop, and plain ones off it."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from ..call import Call
from ..errors import ConfigurationError

# A thread outlives an agent that Ctrl-C or a close has stopped. A replay of its call waits for it.
_call_locks: "WeakValueDictionary[tuple[str, str], threading.Lock]" = WeakValueDictionary()


def takes_turn(setting: str, function: Callable[..., Any]) -> bool:
    """A function for `instructions` or `api_key` may leave its argument out."""
    for arguments in ([None], []):
        with suppress(TypeError):
            inspect.signature(function).bind(*arguments)
            return bool(arguments)
    raise ConfigurationError(f"a function for `{setting}` must take a Turn, or nothing")


async def call_function(function: Callable[..., Any], *args: Any, call: Call | None = None) -> Any:
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        value = function(*args)
    else:
        value = await in_thread(lambda: function(*args), call)
    # A plain function, such as a lambda or a decorator's wrapper, may give a coroutine.
    while inspect.isawaitable(value):
        value = await value
    return value


async def in_thread(function: Callable[[], Any], call: Call | None) -> Any:
    """Not `asyncio.to_thread`: its few threads would queue calls that the core counts as running,
    and a process waits for them as it exits, even after Ctrl-C."""
    loop = asyncio.get_running_loop()
    lock = threading.Lock()
    if call:
        lock = _call_locks.setdefault((call.session, call.call_id), lock)
    outcome: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def settle(result: tuple[Any, BaseException | None]) -> None:
        if not outcome.done():
            outcome.set_result(result)

    def run() -> None:
        result: tuple[Any, BaseException | None]
        try:
            with lock:
                result = (None if call and call.cancelled.is_set() else function(), None)
        except BaseException as error:
            result = (None, error)
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(settle, result)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(run,), name="cairn tool", daemon=True).start()
    value, error = await outcome
    if isinstance(error, Exception | asyncio.CancelledError):
        raise error
    if error is not None:
        raise RuntimeError(repr(error)) from error  # Such as SystemExit, which would end the loop.
    return value
