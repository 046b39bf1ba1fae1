"""A model that answers from a script, for tests. No other module loads this one."""

import asyncio
import inspect
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import httpx

Json: TypeAlias = dict[str, Any]


def _text_of(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "".join(it.get("text", "") for it in content)


class Request:
    """What the model was sent."""

    def __init__(self, body: Json) -> None:
        self.body = body
        """As Anthropic's Messages API takes it."""
        self.model: str = body["model"]
        self.system = _text_of(body.get("system", ""))
        self.tools: list[str] = [tool["name"] for tool in body.get("tools", ())]
        self.prompt = ""
        """The last text from the user."""
        self.results: list[str] = []
        """The text of each tool result since the last reply."""
        for message in body["messages"]:
            content = message["content"]
            if message["role"] == "assistant":
                self.results = []
                continue
            for part in [{"text": content}] if isinstance(content, str) else content:
                self.prompt = part.get("text", self.prompt)
                if part.get("type") == "tool_result":
                    self.results.append(_text_of(part.get("content", "")))


Answer: TypeAlias = str | Mapping[str, Any]
Entry: TypeAlias = Answer | Callable[[Request], Answer | Awaitable[Answer]]


def _events(answer: Mapping[str, Any], model: str, number: int) -> Iterator[Json]:
    text, calls = answer.get("text", ""), answer.get("calls", ())
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": f"msg_{number}", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": {**message, "type": "message", "usage": usage}}
    blocks: list[tuple[Json, list[Json]]] = []
    if text:
        deltas = re.findall(r"\s*\S+|\s+", text) if isinstance(text, str) else text
        blocks.append(
            ({"type": "text", "text": ""}, [{"type": "text_delta", "text": it} for it in deltas])
        )
    for at, call in enumerate(calls):
        start = {
            "type": "tool_use",
            "id": f"toolu_{number}_{at}",
            "name": call["name"],
            "input": {},
        }
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.get("input", {}))}
        blocks.append((start, [delta]))
    for index, (start, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _refusal(status: int, message: str, kind: str = "scripted_error") -> httpx.Response:
    return httpx.Response(
        status, json={"type": "error", "error": {"type": kind, "message": message}}
    )


# Only these keys, or a type checker would refuse any other setting beside `**model.settings`.
class _Settings(TypedDict):
    provider: Literal["claude"]
    base_url: str
    api_key: str
    http_client: httpx.AsyncClient


class ScriptedModel:
    """Each request takes the next entry of a list, or every request the one entry. An entry is
    text, `{"text"?, "calls"?: [{"name", "input"}]}`, `{"http": status}`, or a function of the
    `Request` that gives one of those."""

    def __init__(self, script: Entry | Sequence[Entry]) -> None:
        self.requests: list[Request] = []
        self.rejections: list[str] = []
        """Why each request that the script could not answer failed."""
        self._script = script
        self.settings: _Settings = {
            "provider": "claude",
            "base_url": "http://scripted.invalid",
            "api_key": "",
            "http_client": httpx.AsyncClient(transport=httpx.MockTransport(self._respond)),
        }
        """For `Agent(database, **model.settings)`."""

    async def _answer(self, request: Request) -> Mapping[str, Any]:
        entry = self._script
        if isinstance(entry, Sequence) and not isinstance(entry, str):
            if len(self.requests) > len(entry):
                raise IndexError(f"the script has no reply for request {len(self.requests)}")
            entry = entry[len(self.requests) - 1]
        given = entry(request) if callable(entry) else entry
        answer = await given if inspect.isawaitable(given) else given
        answer = {"text": answer} if isinstance(answer, str) else answer
        for field in answer.keys() - {"text", "calls", "http"}:
            raise KeyError(f"a reply has no field {field!r}: it takes text, calls and http")
        return answer

    async def _respond(self, sent: httpx.Request) -> httpx.Response:
        if sent.method != "POST":
            return _refusal(404, "there is no list of models")
        self.requests.append(request := Request(json.loads(sent.content)))
        number = len(self.requests)
        try:
            answer = await self._answer(request)
            events = list(_events(answer, request.model, number))
        except (asyncio.CancelledError, KeyboardInterrupt):
            raise
        except BaseException as error:  # pytest.fail() raises no Exception.
            self.rejections.append(f"{type(error).__name__}: {error}")
            # Unlike a 400, this makes cairn fail the turn at once, and try no other wording.
            return _refusal(404, f"the scripted model failed: {self.rejections[-1]}")
        if "http" in answer:
            return _refusal(answer["http"], "the script says so")

        async def stream() -> AsyncIterator[bytes]:
            for event in events:
                yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()

        return httpx.Response(200, headers={"content-type": "text/event-stream"}, content=stream())
