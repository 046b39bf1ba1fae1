"""The types of answers. The log has only their JSON Schemas, which lack validators."""

import re
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from ..errors import InvalidRequestError, OutputError
from .bridge import encode


class UntitledSchema(GenerateJsonSchema):
    """A title that repeats the field's name only costs tokens."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class _OutputSchema(UntitledSchema):
    """The core checks an answer before Pydantic does. Where it would be stricter, an `x-` keyword
    only shows the rule to the model."""

    def generate_inner(self, schema: Any) -> dict[str, Any]:
        made = super().generate_inner(schema)
        if schema["type"] in ("datetime", "time") and schema.get("tz_constraint") != "aware":
            made["x-format"] = made.pop("format", schema["type"])
        # JavaScript's expressions lack these, or know only ASCII in them.
        if re.search(r"\\[wWbBpPAzZ1-9]|\(\?[a-zP]", made.get("pattern", "")):
            made["x-pattern"] = made.pop("pattern")
        return made


def describe_faults(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".removeprefix(": ")
        for fault in error.errors()
    )


class Output:
    def __init__(self, kind: Any) -> None:
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(kind)
            self.schema = self._adapter.json_schema(schema_generator=_OutputSchema)
        except (PydanticUserError, TypeError) as error:
            wanted = "`output` must be a type that Pydantic can describe, or a JSON Schema"
            raise InvalidRequestError(f"{wanted}: {error}") from error

    def read(self, value: object) -> Any:
        try:
            return self._adapter.validate_json(encode(value))
        except ValidationError as error:
            raise OutputError(
                f"the answer does not fit `output`: {describe_faults(error)}"
            ) from error

    def complaint(self, value: object) -> str | None:
        try:
            self._adapter.validate_json(encode(value))
        except ValidationError as error:
            return describe_faults(error)
        return None
