"""Prompts and results that hold more than text."""

import base64
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from .errors import InvalidRequestError


class Attachment:
    """An image, a PDF or a text file, for a prompt or a tool's result."""

    def __init__(self, data: bytes, mime_type: str, name: str | None = None) -> None:
        self.part = {"mimeType": mime_type, "data": base64.b64encode(data).decode()}
        self.part["type"] = "image" if mime_type.startswith("image/") else "file"
        if name is not None and self.part["type"] == "file":
            self.part["name"] = name

    @classmethod
    def from_path(
        cls, path: "str | os.PathLike[str]", mime_type: str | None = None
    ) -> "Attachment":
        import mimetypes

        mime_type = mime_type or mimetypes.guess_type(path)[0]
        if mime_type is None:
            raise InvalidRequestError(f"the name of {path} does not say its type: give `mime_type`")
        with open(path, "rb") as file:
            return cls(file.read(), mime_type, os.path.basename(path))


Prompt: TypeAlias = str | Attachment | Sequence[str | Attachment | Mapping[str, Any]]


def _parts(items: Sequence[object]) -> list[object]:
    def part(item: object) -> object:
        if isinstance(item, str):
            return {"type": "text", "text": item}
        return item.part if isinstance(item, Attachment) else item

    return [part(item) for item in items]


def prompt_of(prompt: Prompt) -> object:
    items = [prompt] if isinstance(prompt, Attachment) else prompt
    return _parts(items) if isinstance(items, list | tuple) else prompt


def result_of(value: object) -> object:
    """An attachment, or a list that has one, becomes parts."""
    items = value if isinstance(value, list | tuple) else [value]
    has_attachment = any(isinstance(item, Attachment) for item in items)
    return {"content": _parts(items)} if has_attachment else value


def result_json(value: object) -> str:
    from pydantic_core import to_json

    return to_json(result_of(value), inf_nan_mode="strings").decode()
