"""Runs the functions that users give: async ones on the loop, and plain ones off it."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..errors import ConfigurationError


def takes_turn(setting: str, function: Callable[..., Any]) -> bool:
    """A function for `instructions` or `api_key` may leave its argument out."""
    for arguments in ([None], []):
        with suppress(TypeError):
            inspect.signature(function).bind(*arguments)
            return bool(arguments)
    raise ConfigurationError(f"a function for `{setting}` must take a Turn, or nothing")


async def call_function(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        value = function(*args, **kwargs)
    else:
        value = await in_thread(lambda: function(*args, **kwargs))
    # A plain function, such as a lambda or a decorator's wrapper, may give a coroutine.
    while inspect.isawaitable(value):
        value = await value
    return value


async def in_thread(function: Callable[[], Any]) -> Any:
    """Not `asyncio.to_thread`: its few threads would queue calls that the core counts as running,
    and a process waits for them as it exits, even after Ctrl-C."""
    loop = asyncio.get_running_loop()
    outcome: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def settle(result: tuple[Any, BaseException | None]) -> None:
        if not outcome.done():
            outcome.set_result(result)

    def run() -> None:
        result: tuple[Any, BaseException | None]
        try:
            result = (function(), None)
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
