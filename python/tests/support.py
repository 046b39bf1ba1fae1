"""What the tests share: scripts for the model, and that model on a real socket."""

import asyncio
from contextlib import suppress
from types import SimpleNamespace

import httpx

from cairn_agent.testing import ScriptedModel


def calling(name, **input):
    return {"calls": [{"name": name, "input": input}]}


def call_then_echo(name, **input):
    """Calls a tool, and answers with its result."""
    return lambda request: "|".join(request.results) or calling(name, **input)


async def first_event(reply, type):
    async for logged in reply.events():
        if logged["event"]["type"] == type:
            return logged["event"]
    raise AssertionError(f"the turn had no {type}")


async def events_of(reply, type):
    return [it["event"] async for it in reply.events() if it["event"]["type"] == type]


async def outcome(reply):
    """The status and the text of a turn's one call."""
    [result] = await events_of(reply, "tool.result")
    return result["status"], await reply.text()


class Server:
    """`respond`, if it is set, may give the raw bytes of a response in the model's place."""

    def __init__(self, script):
        self.model = ScriptedModel(script)
        self.seen = []
        self.connections = 0
        self.writers = set()
        self.respond = lambda request: None

    async def start(self, ssl=None):
        self.listener = await asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=ssl)
        port = self.listener.sockets[0].getsockname()[1]
        self.url = f"{'https' if ssl else 'http'}://127.0.0.1:{port}"
        self.settings = {"provider": "claude", "base_url": self.url, "api_key": ""}
        return self

    async def _serve(self, reader, writer):
        self.connections += 1
        self.writers.add(writer)
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while not writer.is_closing():
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {k.lower(): v for k, v in (line.split(": ", 1) for line in lines)}
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                method, path, _ = first.split()
                request = SimpleNamespace(path=path, headers=headers, body=body)
                if method == "POST":
                    self.seen.append(request)
                raw = self.respond(request) if method == "POST" else None
                writer.write(await self._ask_model(method, body) if raw is None else raw)
                if raw and b"connection: close" in raw:
                    break
        self.writers.remove(writer)
        writer.close()

    async def _ask_model(self, method, body):
        client = self.model.settings["http_client"]
        answer = await client.send(httpx.Request(method, self.url, content=body))
        return response(answer.status_code, answer.content, answer.headers["content-type"])


def response(status, body=b"", type="application/json", more=""):
    head = f"HTTP/1.1 {status} X\r\ncontent-type: {type}\r\ncontent-length: {len(body)}\r\n{more}"
    return f"{head}\r\n".encode() + body


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.005)
