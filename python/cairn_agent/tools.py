"""Functions that a model can call."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, Literal, ParamSpec, TypedDict, TypeVar, overload

from .call import Turn
from .errors import ConfigurationError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._host.inputs import Inputs

P = ParamSpec("P")
R = TypeVar("R")

Approval = bool | Callable[[dict[str, Any], Turn], bool | Awaitable[bool]]


class ToolOptions(TypedDict, total=False):
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema for the model, in place of one from the type hints."""
    replay: Literal["safe"] | None
    """Run the call again if a crash came while it ran."""
    approval: Approval
    """Whether a call waits for `approve`. Only `False` from a function lets it run unasked."""
    serial: bool
    """Keep the order in which the model wrote its calls."""
    suspend: bool
    """The function never runs: each call waits for `resolve`, for at most `timeout_ms`."""
    timeout_ms: int


def _options_within(function: object) -> ToolOptions:
    """Those of a tool under decorators or `partial`, which must not lose its `approval`."""
    while function is not None and not isinstance(function, Tool):
        if isinstance(function, functools.partial):
            function = function.func
        else:
            function = getattr(function, "__func__", getattr(function, "__wrapped__", None))
    return {} if function is None else {**function.options, "name": function.name}


class Tool(Generic[P, R]):
    """What `tool` makes of a function. It can still be called as one."""

    def __init__(self, function: Callable[P, R], **options: Unpack[ToolOptions]) -> None:
        if not callable(function) or inspect.isclass(function):
            raise ConfigurationError(f"a tool must be a function, not {function!r}")
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.options = options = _options_within(function) | options
        self.name: str = options.get("name", getattr(function, "__name__", ""))
        self.approval = options.get("approval", False)
        self.suspend = options.get("suspend", False)
        self.timeout_ms = options.get("timeout_ms")
        for option in options.keys() - ToolOptions.__annotations__.keys():
            known = ", ".join(ToolOptions.__annotations__)
            raise self.unfit(f"has no option `{option}`: it takes {known}")
        if not isinstance(self.approval, bool) and not callable(self.approval):
            raise self.unfit("needs True, False or a function as its `approval`")
        if self.timeout_ms is not None and not self.suspend:
            raise self.unfit("needs `suspend` for `timeout_ms`. To bound a run, set limits.tool_ms")

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Tool[..., R]:
        """A decorated method is a tool of its instance. Any other function stays as it is."""
        if instance is None or getattr(type(instance), self.name_in_class, None) is not self:
            return self
        bound: Tool[..., R] = copy.copy(self)
        bound.function = self.function.__get__(instance, owner)
        vars(bound)["__wrapped__"] = bound.function
        vars(bound).pop("inputs", None)
        return bound

    @property
    def name_in_class(self) -> str:
        within, _, name = getattr(self.function, "__qualname__", "").rpartition(".")
        return name if within and not within.endswith("<locals>") else ""

    @functools.cached_property
    def inputs(self) -> Inputs:
        """Read late, so that type hints may name what is defined further down."""
        from ._host.inputs import Inputs

        try:
            return Inputs(self.function, self.options.get("parameters"))
        except Exception as error:
            raise self.unfit(f"cannot be described to a model: {error}") from error

    @property
    def asks(self) -> bool:
        return self.approval is not False

    def definition(self) -> dict[str, Any]:
        """As docs/configuration.md has it."""
        has_hints = "parameters" not in self.options
        fields = {
            "description": self.inputs.description or self.name,
            "parameters": self.inputs.schema,
            **self.options,
            "name": self.name,
            "approval": self.approval is True or None,
            "check": callable(self.approval) or (self.asks and has_hints) or None,
            # So that several questions of one reply wait together.
            "check_early": (self.suspend and has_hints and not self.asks) or None,
            "validate": not has_hints or None,
        }
        return {key: value for key, value in fields.items() if value is not None}

    def unfit(self, problem: str) -> ConfigurationError:
        return ConfigurationError(f'the tool "{self.name}" {problem}')


@overload
def tool(function: Callable[P, R], /, **options: Unpack[ToolOptions]) -> Tool[P, R]: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[P, R] | None = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Makes a tool of a function. Its type hints and its docstring describe it to the model."""
    if function is None:
        return lambda function: tool(function, **options)
    if isinstance(function, Tool):
        return Tool(function.function, **(function.options | options))
    return Tool(function, **options)
