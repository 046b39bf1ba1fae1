"""What cairn raises. Each class stands for some of the kinds in docs/configuration.md."""

from typing import ClassVar


class CairnError(Exception):
    """The base of all the others. `kind` is the same word as in every other host."""

    kinds: ClassVar[tuple[str, ...]] = ("error",)

    def __init__(self, message: str, kind: str | None = None) -> None:
        super().__init__(message)
        self.kind = kind or self.kinds[0]


class ConfigurationError(CairnError):
    """A wrong setting, tool, URL or model."""

    kinds = ("configuration", "unsupported")


class InvalidRequestError(CairnError):
    """cairn or the provider refused what it was given."""

    kinds = ("invalid", "policy")


class ConflictError(CairnError):
    """A request id belongs to another prompt, a name is taken, or a turn is in the way."""

    kinds = ("conflict",)


class AuthError(CairnError):
    """The provider refused the key, or its account has no credit."""

    kinds = ("auth", "quota")


class ProviderError(CairnError):
    """The provider stayed down, limited or silent through every try."""

    kinds = ("transient", "unreachable", "timeout", "rate", "empty")


class LimitError(CairnError):
    """A limit of cairn's, or the model's context window."""

    kinds = ("limit", "too_large", "context")


class OutputError(CairnError):
    """The answer does not fit the turn's `output`, even after repairs."""

    kinds = ("output",)


class TurnCancelledError(CairnError):
    """The turn was cancelled."""

    kinds = ("cancelled",)


class StorageError(CairnError):
    """The database failed, is damaged, or is from a newer release."""

    kinds = ("storage", "format")


class ClosedError(CairnError):
    """The agent is closed. Its unfinished turns stay in the database."""

    kinds = ("closed",)


class UnknownOutcomeError(CairnError):
    """For a tool to raise when it cannot tell whether it took effect."""

    kinds = ("unknown",)


_CLASSES = {kind: cls for cls in CairnError.__subclasses__() for kind in cls.kinds}


def error_of(message: str, kind: str) -> CairnError:
    return _CLASSES.get(kind, CairnError)(message, kind)
