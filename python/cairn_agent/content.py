"""Prompts and results that hold more than text."""

import base64
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from .errors import InvalidRequestError


class Attachment:
    """An image, a PDF or a text file, for a prompt or a tool's result."""

    def __init__(self, data: bytes, mime_type: str, name: str | None = None) -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise InvalidRequestError("an Attachment takes bytes. For a file, use from_path")
        self.part = {"mimeType": mime_type, "data": base64.b64encode(data).decode()}
        self.part["type"] = "image" if mime_type.startswith("image/") else "file"
        if name is not None and self.part["type"] == "file":
            self.part["name"] = name

    @classmethod
    def from_path(
        cls, path: "str | os.PathLike[str]", mime_type: str | None = None
    ) -> "Attachment":
        import mimetypes

        # Python does not know YAML and other kinds of text. The core refuses what is not text.
        mime_type = mime_type or mimetypes.guess_type(path)[0] or "text/plain"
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
    if not any(isinstance(item, Attachment) for item in items):
        return value
    return {
        "content": _parts(
            [it if isinstance(it, str | Attachment) else result_json(it) for it in items]
        )
    }


def redact_files(value: object, redact: Callable[[str], str]) -> object:
    """A text file is in base64, where a search of the result's JSON would not find a key."""

    def redacted(item: object) -> object:
        if not isinstance(item, Attachment) or item.part["type"] != "file":
            return item
        part = item.part
        if part["mimeType"] == "application/pdf":
            return item
        text = redact(base64.b64decode(part["data"]).decode("latin-1"))
        return Attachment(text.encode("latin-1"), part["mimeType"], part.get("name"))

    return list(map(redacted, value)) if isinstance(value, list | tuple) else redacted(value)


def result_json(value: object) -> str:
    from pydantic_core import to_json

    return to_json(result_of(value), inf_nan_mode="strings").decode()
