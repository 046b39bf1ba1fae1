"""Durable AI agents: a turn survives a crash, and no unsafe tool runs twice."""

from ._core import VERSION as __version__
from .agent import Agent
from .blocking import BlockingAgent, BlockingReply, BlockingSession
from .call import Call, Suspension, Turn
from .content import Attachment, Prompt
from .errors import (
    AuthError,
    CairnError,
    ClosedError,
    ConfigurationError,
    ConflictError,
    InvalidRequestError,
    LimitError,
    OutputError,
    ProviderError,
    StorageError,
    TurnCancelledError,
    UnknownOutcomeError,
)
from .mcp import mcp_tools
from .reply import Reply
from .session import Session
from .shapes import AgentSettings, LoggedEvent, ModelSettings, PendingApproval
from .tools import Tool, tool

__all__ = [
    "Agent",
    "AgentSettings",
    "Attachment",
    "AuthError",
    "BlockingAgent",
    "BlockingReply",
    "BlockingSession",
    "CairnError",
    "Call",
    "ClosedError",
    "ConfigurationError",
    "ConflictError",
    "InvalidRequestError",
    "LimitError",
    "LoggedEvent",
    "ModelSettings",
    "OutputError",
    "PendingApproval",
    "Prompt",
    "ProviderError",
    "Reply",
    "Session",
    "StorageError",
    "Suspension",
    "Tool",
    "Turn",
    "TurnCancelledError",
    "UnknownOutcomeError",
    "__version__",
    "mcp_tools",
    "tool",
]
