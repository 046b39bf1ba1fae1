"""An agent's way to its host, which opens with the first command."""

import asyncio
from typing import Any

from ..errors import ClosedError, ConfigurationError
from .bridge import Json
from .feed import Feeds
from .host import Host
from .setup import Setup


class Link:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.feeds = Feeds(self.command)
        self._host: Host | None = None
        self._opening: asyncio.Task[Host] | None = None
        self._is_closed = False

    @property
    def host(self) -> Host | None:
        """One also stops with its loop, and then another loop can open the next."""
        return self._host if self._host and not self._host.has_stopped else None

    async def open(self) -> Host:
        self._is_closed = False
        if self.host:
            return self.host
        self._opening = self._opening or asyncio.create_task(self._open())
        return await asyncio.shield(self._opening)

    async def _open(self) -> Host:
        try:
            self.feeds.fail(None, None)
            host = Host(self.setup, self.feeds)
            await host.open()
            self._host = host
            return host
        finally:
            self._opening = None

    async def command(self, name: str, fields: Json) -> Any:
        if self._is_closed and not self.host:
            raise ClosedError("the agent is closed")
        host = self.host or await self.open()
        if host.loop is not asyncio.get_running_loop():
            raise ConfigurationError(
                "the agent was opened on another event loop: use it there, or use BlockingAgent"
            )
        return await host.command(name, fields)

    async def close(self, drain_ms: int) -> None:
        self._is_closed = True
        if opening := self._opening:
            opening.cancel()
            await asyncio.gather(opening, return_exceptions=True)
            self._opening = None
        if host := self.host:
            await host.close(drain_ms)
