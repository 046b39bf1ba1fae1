"""Durable AI agents: a turn survives a crash, and no unsafe tool runs twice."""

from ._core import VERSION as __version__
from .agent import Agent
from .blocking import BlockingAgent, BlockingReply, BlockingSession
from .call import Call, Suspension, Turn
from .content import Attachment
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
from .shapes import LoggedEvent, PendingApproval
from .tools import Tool, tool

__all__ = [
    "Agent",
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
    "OutputError",
    "PendingApproval",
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
