"""Code Mode's standing executor: the sandbox, on a thread of the extension."""

import asyncio
import socket
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

from .._core import Executor
from .bridge import Bridge, Json, encode


class Cells:
    """Those of one instance of the core."""

    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._wakes, self._waker = socket.socketpair()
        self._wakes.setblocking(False)
        self._waker.setblocking(False)
        self.executor = Executor(self._waker.fileno())
        asyncio.get_running_loop().add_reader(self._wakes, self._woken)

    def start(self, id: int, request: Json) -> None:
        self._bridge.work[id] = SimpleNamespace(cancel=partial(self.executor.cancel, id))
        self.executor.request(id, encode(request))
        self._deliver()

    def close(self) -> None:
        self.executor.close()
        self._bridge.loop.remove_reader(self._wakes)
        self._wakes.close()
        self._waker.close()

    def _woken(self) -> None:
        with suppress(BlockingIOError):
            self._wakes.recv(4096)
        self._deliver()

    def _deliver(self) -> None:
        for id, answer in self.executor.poll():
            self._bridge.work.pop(id, None)
            self._bridge.send(id, answer)
