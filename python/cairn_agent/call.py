"""What an agent's functions are told about the turn and the call that they serve."""

import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .errors import InvalidRequestError


class Turn:
    """Given to functions for `instructions`, `api_key` and `approval`."""

    def __init__(self, session: str, request_id: str = "", context: Any = None) -> None:
        self.session = session
        self.request_id = request_id
        self.context = context
        """What `send` was given as `context`, read back from JSON."""

    @staticmethod
    def of(request: Mapping[str, Any]) -> "Turn":
        return Turn(request["scope"], request.get("request_id", ""), request.get("context"))


class Suspension(NamedTuple):
    """What `Call.suspend` gives, for the tool to return."""

    timeout_ms: int | None


class Call(Turn):
    """Given to a tool's parameter of this type, which the model does not see."""

    def __init__(
        self,
        session: str = "",
        request_id: str = "",
        context: Any = None,
        call_id: str = "",
        progress: Callable[[Any], None] = lambda _data: None,
    ) -> None:
        super().__init__(session, request_id, context)
        self.call_id = call_id
        """The same if the call is replayed, so it can be an idempotency key."""
        self.progress = progress
        """Publishes JSON as a `tool.progress` event, from any thread."""
        self.cancelled = threading.Event()
        """Set at a cancel, at `tool_ms` and at a close. An async tool is cancelled too."""
        self.has_suspended = False

    def suspend(self, *, timeout_ms: int | None = None) -> Suspension:
        """Return this, and the call waits with no process for `Session.resolve`."""
        if timeout_ms is not None and not (type(timeout_ms) is int and 0 < timeout_ms < 2**47):
            raise InvalidRequestError("suspend(): `timeout_ms` must be a whole number above 0")
        self.has_suspended = True
        return Suspension(timeout_ms)
