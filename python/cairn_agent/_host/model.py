"""Sends model requests with httpx, and with the credentials that the core never sees."""

import asyncio
import json
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from .._core import choose_routes
from ..call import Turn
from ..errors import CairnError, ConfigurationError
from .bridge import Bridge, Json, causes, encode, kind_of
from .functions import call_function, takes_turn

if TYPE_CHECKING:
    import httpx

    from .transport import Sender

# How long a response that the core has finished with may take to end before it is aborted.
_LINGER_SECONDS = 0.1
# A shorter key is a placeholder such as "lm-studio", which a result may hold for other reasons.
_SHORTEST_SECRET = 20
_KEYS_PER_SESSION = 16
_STAND_IN = "key-of-function-"


def _reveal(value: Any) -> object:
    """Settings made by Pydantic hold its types for secrets and URLs."""
    from pydantic import AnyUrl, SecretStr

    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, SecretStr | AnyUrl):
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
    raise TypeError(f"a setting of the model cannot be a {type(value).__name__}")


def _choose(settings: Json) -> Json:
    try:
        return dict(json.loads(choose_routes(json.dumps(settings, default=_reveal).encode())))
    except (TypeError, ValueError) as error:
        raise ConfigurationError(str(error)) from None


class Routes:
    """Where the model and each fallback are asked. native/host/routes.c has the rules."""

    def __init__(self, settings: Json) -> None:
        self._settings = settings
        self._functions: dict[str, Callable[..., Any]] = {}
        self._given: dict[str, list[str]] = {}
        chosen = _choose(self._with_keys({}))
        self.config: Json = chosen["config"]
        self._routes: list[Json] = chosen["routes"]
        # The route whose headers hold a function's stand-in is one that takes its key.
        self._stand_ins = [
            next((key for key in self._functions if key in route["keys"]), None)
            for route in self._routes
        ]
        self._takes_turn = [
            stand_in and takes_turn("api_key", self._functions[stand_in])
            for stand_in in self._stand_ins
        ]
        models = [self.config, *self.config.get("fallbacks", ())]
        for model, by_context in zip(models, self._takes_turn, strict=True):
            model["keys_by_context"] = by_context

    def _with_keys(self, keys: dict[str, str]) -> Json:
        def replace(model: Any, index: int) -> Any:
            if not isinstance(model, dict) or not callable(model.get("api_key")):
                return model
            stand_in = f"{_STAND_IN}{index}"
            self._functions[stand_in] = model["api_key"]
            return {**model, "api_key": keys.get(stand_in, stand_in)}

        settings: Json = {**replace(self._settings, 0)}
        if isinstance(given := settings["fallbacks"], list | tuple):
            settings["fallbacks"] = [replace(model, at + 1) for at, model in enumerate(given)]
        return settings

    async def of(self, index: int, turn: Turn) -> Json:
        stand_in = self._stand_ins[index]
        if stand_in is None:
            return self._routes[index]
        arguments = [turn] if self._takes_turn[index] else []
        key = await call_function(self._functions[stand_in], *arguments)
        if not isinstance(key, str):
            raise ConfigurationError("`api_key` must give a string")
        others = [other for other in self._given.get(turn.session, ()) if other != key.strip()]
        self._given[turn.session] = [key.strip(), *others][:_KEYS_PER_SESSION]
        return dict(_choose(self._with_keys({stand_in: key}))["routes"][index])

    async def recall(self, turn: Turn) -> None:
        """After a restart or a wait, a tool runs before a request has shown its turn's keys."""
        if self._functions and turn.session not in self._given:
            asked = (self.of(index, turn) for index in range(len(self._routes)))
            await asyncio.gather(*asked, return_exceptions=True)

    def forget(self, session: str) -> None:
        self._given.pop(session, None)

    def redact(self, text: str) -> str:
        for keys in [*(route["keys"] for route in self._routes), *self._given.values()]:
            for key in keys:
                if len(key) >= _SHORTEST_SECRET:
                    text = text.replace(key, "[redacted]")
        return text


class Exchange:
    """One request and its response, which is the one kind that is answered many times."""

    task: "asyncio.Task[None]"
    has_head = False
    linger: asyncio.TimerHandle | None = None

    def cancel(self) -> None:
        # The core also lets go of a response on seeing its last event. Aborting that one would
        # close a connection that the next request can use.
        if self.has_head:
            self.linger = self.task.get_loop().call_later(_LINGER_SECONDS, self.task.cancel)
        else:
            self.task.cancel()


class Models:
    def __init__(self, routes: Routes, client: "httpx.AsyncClient | None") -> None:
        self._routes = routes
        self._client = client
        self._sender: Sender | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, bridge: Bridge, id: int, request: Json, body: bytes) -> None:
        bridge.work[id] = exchange = Exchange()
        exchange.task = asyncio.create_task(self._run(exchange, bridge, id, request, body))
        bridge.answer_when_done(id, exchange.task)
        self._tasks.add(exchange.task)
        exchange.task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._sender:
            await self._sender.close()

    def _open(self) -> "Sender":
        from .transport import Sender

        self._sender = Sender(self._client)
        return self._sender

    async def _run(
        self, exchange: Exchange, bridge: Bridge, id: int, request: Json, body: bytes
    ) -> None:
        url = request["endpoint"]
        route: Json = {"keys": ()}
        try:
            route = await self._routes.of(request.get("fallback", 0), Turn.of(request))
            response = await (self._sender or self._open()).send(
                "GET" if request["op"] == "http_get" else "POST",
                f"{url}?{route['query']}" if route["query"] else url,
                {**dict(request["headers"]), **route["headers"]},
                body,
            )
            try:
                exchange.has_head = True
                head = {"status": response.status_code, "secrets": route["secrets"]}
                bridge.send(id, encode({"ok": {**head, "headers": response.headers.multi_items()}}))
                async for chunk in response.aiter_bytes():
                    if id not in bridge.work:
                        break
                    bridge.send(id, chunk, is_raw=True)
            finally:
                await response.aclose()
        except Exception as error:
            detail = ": ".join(dict.fromkeys(filter(None, map(str, causes(error)))))
            for key in route["keys"]:
                detail = detail.replace(key, "[redacted]")
            raise CairnError(detail or type(error).__name__, kind_of(error)) from None
        finally:
            if exchange.linger:
                exchange.linger.cancel()
