"""The tools of an MCP server, through a connected client of the official SDK."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from .call import Call
from .errors import ConfigurationError, UnknownOutcomeError
from .tools import Approval, Tool

if TYPE_CHECKING:
    from mcp import Client, ClientSession

_MOST_PAGES = 4096
# The SDK's own codes for a closed connection and, in its two versions, for a timeout.
_CUT_OFF = (-32000, -32001, 408)


def _json(message: Any) -> dict[str, Any]:
    """The protocol's own names, which are the same in every version of the SDK."""
    return dict(message.model_dump(mode="json", by_alias=True, exclude_none=True))


async def _list(client: Any) -> list[dict[str, Any]]:
    from mcp import ClientSession, types

    tools: list[dict[str, Any]] = []
    page = _json(await client.list_tools())
    for _ in range(_MOST_PAGES):
        tools += page["tools"]
        if not (cursor := page.get("nextCursor")):
            return tools
        params = types.PaginatedRequestParams(cursor=cursor)
        after = {"params": params} if isinstance(client, ClientSession) else {"cursor": cursor}
        page = _json(await client.list_tools(**after))
    raise ConfigurationError(f"the MCP server lists more than {_MOST_PAGES} pages of tools")


def _caller(client: Any, name: str) -> Callable[..., Any]:
    async def run(call: Call, /, **arguments: Any) -> dict[str, Any]:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            call.progress({"progress": progress, "total": total, "message": message})

        try:
            result = _json(await client.call_tool(name, arguments, progress_callback=report))
        except Exception as error:
            if getattr(getattr(error, "error", None), "code", _CUT_OFF[0]) not in _CUT_OFF:
                raise
            raise UnknownOutcomeError(
                "The server did not answer, so the call may or may not have taken effect. "
                f"Check before you repeat it: {error}"
            ) from error
        return {
            key: result[key] for key in ("content", "structuredContent", "isError") if key in result
        }

    return run


async def mcp_tools(
    client: Client | ClientSession,
    *,
    prefix: str = "",
    approval: bool | Callable[[str], Approval | None] = False,
    replay: Callable[[str], Literal["safe"] | None] = lambda _name: None,
) -> list[Tool[..., Any]]:
    """Lists them once. `approval` and `replay` get the server's name of a tool, and a tool for
    which `approval` gives nothing asks."""
    tools: list[Tool[..., Any]] = []
    for listed in await _list(client):
        name = listed["name"]
        rule = approval(name) if callable(approval) else approval
        tools.append(
            Tool(
                _caller(client, name),
                name=re.sub(r"[^\w-]", "_", prefix + name, flags=re.ASCII)[:64],
                description=listed.get("description") or name,
                parameters=listed["inputSchema"],
                approval=True if rule is None else rule,
                replay=replay(name),
            )
        )
    return tools
