"""The types of settings, and of what the core answers. Their fields are those of every host."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

# Before Python 3.12, Pydantic refuses the one in `typing`, as in a FastAPI route's return type.
from typing_extensions import TypedDict

if TYPE_CHECKING:
    import httpx
    from opentelemetry.trace import Tracer
    from pydantic import SecretStr

    from .call import Turn

Provider = Literal["claude", "codex", "chat"]
Text = str | Awaitable[str]


class LoggedEvent(TypedDict):
    """docs/bridge.md lists the values of `event["type"]`."""

    seq: int
    request_id: str
    created_at: int
    event: dict[str, Any]


class PendingApproval(TypedDict):
    session: str
    request_id: str
    call_id: str
    tool: str
    input: dict[str, Any]
    created_at: int


class RequestSettings(TypedDict, total=False):
    temperature: float | None
    tool_choice: str | Mapping[str, Any] | None
    extra_body: Mapping[str, Any] | None
    provider_tools: Sequence[Mapping[str, Any]] | None


class ModelSettings(TypedDict, total=False):
    model: str | None
    provider: Provider | None
    base_url: str | None
    api_key: str | SecretStr | Callable[[Turn], Text] | Callable[[], Text] | None


class AgentSettings(ModelSettings, RequestSettings, total=False):
    name: str | None
    instructions: str | Callable[[Turn], Text | None] | Callable[[], Text | None] | None
    tools: Iterable[Callable[..., Any]] | None
    outputs: Iterable[Any] | None
    headers: Mapping[str, str] | None
    fallbacks: Sequence[ModelSettings] | None
    http_client: httpx.AsyncClient | None
    thinking: Literal["none", "low", "medium", "high", "xhigh", "max"] | None
    prices: Mapping[str, Mapping[str, float]] | None
    context_window: int | None
    event_coalesce_ms: int | None
    optional_tools: bool
    subagents: bool
    code_mode: bool
    limits: Mapping[str, float] | None
    concurrency: int | None
    drive: bool
    resume: bool
    idle_ms: int | None
    schema: str
    lease_ms: int
    tracer: Tracer | None
    trace_content: bool
    published: Callable[[str, list[LoggedEvent]], object] | None
    on_error: Callable[[BaseException, str], object] | None


class RetryOptions(TypedDict, total=False):
    context: Any
    tools: Sequence[str] | None
    traceparent: str | None


class SendOptions(RetryOptions, RequestSettings, total=False):
    request_id: str | None
    metadata: Mapping[str, Any] | None
    at: datetime | None
