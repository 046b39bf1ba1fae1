"""A tool's input, from what the model wrote to the arguments of its function."""

import functools
import inspect
import json
import sys
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Annotated, Any

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo

from ..call import Call, Turn
from ..errors import InvalidRequestError
from .bridge import Json, encode
from .outputs import UntitledSchema, describe_faults


def _is_call(hint: object) -> bool:
    return any(it is Call or it is Turn for it in (hint, *typing.get_args(hint)))


def _hints_of(function: Callable[..., Any], parameters: list[inspect.Parameter]) -> Json:
    """Not that of the result, whose type may be imported only for a type checker."""
    written = {it.name: it.annotation for it in parameters if it.annotation is not it.empty}
    inner = inspect.unwrap(function)
    names = getattr(inner, "__globals__", None) or vars(sys.modules[inner.__module__])
    return typing.get_type_hints(SimpleNamespace(__annotations__=written), names, None, True)


class Inputs:
    def __init__(self, function: Callable[..., Any], schema: Mapping[str, Any] | None) -> None:
        parameters = inspect.signature(function).parameters.values()
        given: Json = {}
        if isinstance(function, functools.partial):  # What it fixes is not the model's to choose.
            given, function = function.keywords, function.func
        hints = _hints_of(function, [it for it in parameters if it.name not in given])
        docstring = docstring_parser.parse(inspect.getdoc(function) or "")
        notes = {parameter.arg_name: parameter.description for parameter in docstring.params}
        self.description = (docstring.description or "").strip()
        self._calls = [it.name for it in parameters if _is_call(hints.get(it.name))]
        self._positions = [it.name for it in parameters if it.kind is it.POSITIONAL_ONLY]
        self._model: type[BaseModel] | None = None
        if schema is not None:
            self.schema = schema
            return

        # Fields are numbered, since a parameter may have a name that Pydantic keeps for itself.
        self._names: dict[str, str] = {}
        fields: Json = {}
        for at, it in enumerate(parameters):
            if it.name in self._calls or it.name in given:
                continue
            if it.kind in (it.VAR_POSITIONAL, it.VAR_KEYWORD) or it.name not in hints:
                raise TypeError(f"its parameter `{it}` needs a single name and a type hint")
            note = Field(description=notes[it.name]) if notes.get(it.name) else Field()
            own = it.default if isinstance(it.default, FieldInfo) else Field()
            default = ... if it.default is it.empty or own is it.default else it.default
            parts = (hints[it.name], note, own, Field(alias=own.alias or it.name))
            hint: Any = Annotated[parts]
            fields[f"p{at}"] = hint if default is ... else (hint, default)
            self._names[f"p{at}"] = it.name
        # NaN passes for small in a rule such as `amount > 100`.
        config = ConfigDict(extra="forbid", allow_inf_nan=False, ser_json_inf_nan="strings")
        self._model = create_model("Input", __config__=config, **fields)
        self.schema = self._model.model_json_schema(schema_generator=UntitledSchema)
        del self.schema["title"]

    def read(self, written: Json) -> Json:
        """The arguments that an input stands for."""
        if self._model is None:
            return written
        value = self._validate(self._model, written)
        return {name: getattr(value, field) for field, name in self._names.items()}

    def show(self, written: Json) -> Json:
        """The input for a person to see, and for `read` to take afterwards. It has its defaults and
        corrections, unless Pydantic would write something else than it read, as for a secret."""
        if self._model is None:
            return written
        value = self._validate(self._model, written)
        with suppress(Exception):
            shown: Json = json.loads(
                value.model_dump_json(by_alias=True, round_trip=True, warnings=False)
            )
            if self._validate(self._model, shown) == value:
                return shown
        return written

    @staticmethod
    def _validate(model: type[BaseModel], written: Json) -> BaseModel:
        try:
            return model.model_validate_json(encode(written))
        except ValidationError as error:
            raise InvalidRequestError(f"Invalid input: {describe_faults(error)}") from None

    def bind(self, arguments: Json, call: Call) -> tuple[list[Any], Json]:
        named = dict.fromkeys(self._calls, call)
        keywords = {key: value for key, value in named.items() if key not in self._positions}
        rest = arguments | keywords
        return [named.get(name) or rest.pop(name) for name in self._positions], rest
