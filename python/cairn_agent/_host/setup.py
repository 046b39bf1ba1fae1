"""Turns an agent's settings into the core's commands, and what carries out its requests."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import logging
import os
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ..errors import ConfigurationError
from ..shapes import AgentSettings
from ..tools import Tool, tool
from .bridge import Json, encode
from .functions import takes_turn
from .model import Routes

if TYPE_CHECKING:
    from .outputs import Output
    from .postgres import Postgres
    from .sqlite import Sqlite

_log = logging.getLogger("cairn_agent")

# A program may make a new type for each turn.
_RECENT_OUTPUTS = 1024


def _take(settings: Json, names: str) -> Json:
    return {name: settings.pop(name, None) for name in names.split()}


class Outputs:
    """The types that turns may have as `output`, by their JSON Schema."""

    def __init__(self, declared: list[Any]) -> None:
        self._recent: dict[bytes, Output] = {}
        self._declared = {encode(it.schema): it for it in map(self.add, declared)}

    def add(self, kind: Any) -> Output:
        from .outputs import Output

        output = Output(kind)
        self._recent.pop(key := encode(output.schema), None)
        self._recent[key] = output
        if len(self._recent) > _RECENT_OUTPUTS:
            del self._recent[next(iter(self._recent))]
        return output

    def complaint(self, schema: Json, value: object) -> str | None:
        output = self._recent.get(key := encode(schema)) or self._declared.get(key)
        return output.complaint(value) if output else None


class Setup:
    def __init__(self, database: str | os.PathLike[str], given: AgentSettings) -> None:
        settings: Json = dict(given)
        for name in settings.keys() - AgentSettings.__annotations__.keys():
            known = ", ".join(sorted(AgentSettings.__annotations__))
            raise ConfigurationError(f"an agent has no setting `{name}`: it takes {known}")
        if not isinstance(database, str | os.PathLike) or not os.fspath(database):
            raise ConfigurationError("an agent needs a database: a path, or a postgresql:// URL")
        self._database = os.fspath(database)
        self._postgres = _take(settings, "schema lease_ms")
        self.variables = contextvars.copy_context()
        self._sqlite: Sqlite | None = None
        self._hooks: set[asyncio.Future[Any]] = set()
        self.published = settings.pop("published", None)
        self._on_error = settings.pop("on_error", None)
        self.tracer = settings.pop("tracer", None)
        self.http_client = settings.pop("http_client", None)
        self.resume = settings.pop("resume", True)
        self.instructions = settings.pop("instructions", None)
        for name, value, member, wanted in (
            ("published", self.published, "__call__", "a function"),
            ("on_error", self._on_error, "__call__", "a function"),
            ("tracer", self.tracer, "start_span", "an OpenTelemetry Tracer"),
            ("http_client", self.http_client, "aclose", "an httpx.AsyncClient"),
            ("limits", settings.get("limits"), "items", "a dict"),
            ("tools", settings.get("tools"), "__iter__", "a list of functions"),
            ("outputs", settings.get("outputs"), "__iter__", "a list of types"),
        ):
            if value is not None and not hasattr(
                type(value) if member == "__iter__" else value, member
            ):
                raise ConfigurationError(f"`{name}` must be {wanted}")
        if not isinstance(self.resume, bool):
            raise ConfigurationError("`resume` must be True or False")
        if isinstance(settings.get("tools"), Mapping):
            raise ConfigurationError("`tools` must be a list of functions")

        self.routes = Routes(
            _take(settings, "provider model base_url api_key headers fallbacks")
            | {"drive": settings.get("drive")}
        )
        tools = [it if isinstance(it, Tool) else tool(it) for it in settings.pop("tools", ()) or ()]
        self.tools: dict[str, Tool[..., Any]] = {it.name: it for it in tools}
        self.outputs = Outputs(list(settings.pop("outputs", ()) or ()))
        limits = dict(settings.pop("limits", None) or {})
        self.configure: Json = {
            **_take(limits, "prompt_bytes queued_turns page_bytes"),
            **_take(settings, "trace_content"),
            "trace": self.tracer is not None,
            "http_get": True,
            "spans": True,
            "fallbacks": True,
        }
        self.serve = _take(settings, "name concurrency drive idle_ms")
        asks = callable(self.instructions)
        self.instructions_take_turn = asks and takes_turn("instructions", self.instructions)
        self.serve["config"] = {
            **settings,
            **self.routes.config,
            **({"ask_instructions": True} if asks else {"instructions": self.instructions}),
            "tools": [it.definition() for it in tools],
            "check_output": True,
            "limits": limits,
        }

    def open_database(self) -> Sqlite | Postgres:
        """Touches no file and no server."""
        given = {name: value for name, value in self._postgres.items() if value is not None}
        if re.match(r"\s*postgres(ql)?://", self._database):
            from .postgres import Postgres

            return Postgres(self._database.strip(), **given)
        # Any other URL, libpq's words or a model's id would become a file, with any password.
        if re.match(r"\s*([\w+-]+:|(host|dbname|user)=)", self._database):
            raise ConfigurationError("a database is a path, or a URL that begins postgresql://")
        if given:
            raise ConfigurationError(f"`{next(iter(given))}` is only for Postgres")
        from .sqlite import Sqlite

        self._sqlite = Sqlite(os.path.expanduser(self._database), self._sqlite)
        return self._sqlite

    def report(self, error: BaseException, session: str) -> None:
        if self._on_error is None:
            _log.error("%s%s", session and f"session {session!r}: ", error)
        else:
            self.call_hook(self._on_error, session, error, session)

    def call_hook(self, hook: Callable[..., object], session: str, *args: object) -> None:
        """On the loop and in order. What it raises must stop neither the turn nor the process."""

        def fault(error: BaseException | None) -> None:
            if error and hook is self._on_error:
                _log.error("on_error raised at %r", args[0], exc_info=error)
            elif error:
                self.report(error, session)

        try:
            if inspect.isawaitable(result := hook(*args)):
                self._hooks.add(task := asyncio.ensure_future(result))
                task.add_done_callback(self._hooks.discard)
                task.add_done_callback(lambda it: None if it.cancelled() else fault(it.exception()))
        except Exception as error:
            fault(error)
