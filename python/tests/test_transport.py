"""The ways in which servers frame and end their answers."""

import asyncio
from contextlib import suppress

import pytest
import uvloop
from support import Server, until

from cairn_agent import Agent, CairnError, ProviderError
from cairn_agent.testing import ScriptedModel

OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nX-Empty:\r\n"
ONCE = {"attempts": 1}


def chunked(body, end=b"0\r\n\r\n"):
    chunks = [body[at : at + 97] for at in range(0, len(body), 97)]
    framed = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)
    return OK + b"Transfer-Encoding: chunked\r\n\r\n" + framed + end


def sized(body, more=b""):
    return OK + b"Content-Length: %d\r\n%b\r\n%b" % (len(body), more, body)


@pytest.fixture
async def raw():
    """Gives the settings of a server that frames a reply as told, and closes after each."""
    client = ScriptedModel("Blåbær 晴れ").settings["http_client"]
    body = (await client.post("http://model", json={"model": "m", "messages": []})).content
    servers = []

    async def raw(frame, piece=1 << 20):
        async def serve(reader, writer):
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                await reader.readuntil(b"}")
                data = frame(body)
                for at in range(0, len(data), piece):
                    writer.write(data[at : at + piece])
                    await writer.drain()
                    await asyncio.sleep(0)
                writer.write_eof()
                await reader.read()
            writer.close()

        servers.append(await asyncio.start_server(serve, "127.0.0.1", 0))
        url = f"http://localhost:{servers[-1].sockets[0].getsockname()[1]}"
        return {"base_url": url, "api_key": "", "model": "claude-haiku-4-5", "limits": ONCE}

    yield raw
    for server in servers:
        server.close()


@pytest.mark.parametrize("piece", [1, 1 << 20])
@pytest.mark.parametrize(
    "frame",
    [
        chunked,
        lambda body: chunked(body, b"0\r\nX-Trailer: 1\r\n\r\n"),
        lambda body: sized(body, b"Connection: close\r\n"),
        lambda body: OK.replace(b"1.1", b"1.0") + b"\r\n" + body,
        lambda body: b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + sized(body),
        lambda body: sized(body) + sized(b"nobody asked"),
    ],
)
async def test_an_answer_is_read_however_it_is_framed(start, raw, frame, piece):
    session = (await start(**await raw(frame, piece))).session("s")
    assert await (await session.send("Go.")).text() == "Blåbær 晴れ"


async def test_headers_that_arrive_in_pieces_are_whole(start, raw):
    refusal = b"HTTP/1.1 429 No\r\nRetry-After: 86400\r\nContent-Length: 0\r\n\r\n"
    settings = await raw(lambda body: refusal, piece=1)
    session = (await start(**{**settings, "limits": {"attempts": 2}})).session("s")
    with pytest.raises(ProviderError, match="a wait of 86400 s"):
        await (await session.send("Go.")).text()


@pytest.mark.parametrize(
    ("frame", "complaint"),
    [
        (lambda body: b"", "closed the connection"),
        (lambda body: b"SSH-2.0-OpenSSH\r\n", "not HTTP"),
        (lambda body: OK + b"X-Long: " + b"x" * 2_000_000, "too long"),
        (lambda body: sized(body)[:-200], "closed the connection"),
        (lambda body: chunked(body[:-200], b""), "closed the connection"),
        (lambda body: chunked(body[:-200], b"zz\r\n"), "not HTTP"),
    ],
)
async def test_a_broken_answer_is_no_success(start, raw, frame, complaint):
    session = (await start(**await raw(frame))).session("s")
    with pytest.raises(CairnError, match=complaint):
        await (await session.send("Go.")).text()


async def test_a_connection_that_the_server_has_closed_is_not_used(start, serve):
    server = await serve()
    session = (await start(**server.settings, limits=ONCE)).session("s")
    for _ in range(2):
        assert await (await session.send("x" * 300_000)).text() == "Hello."
        for writer in server.writers:
            writer.close()
        await until(lambda: not server.writers)


async def test_the_environment_can_name_a_proxy(start, serve, monkeypatch):
    proxy, server = await serve(), await serve()
    monkeypatch.setenv("http_proxy", proxy.url)
    await (await (await start(**server.settings)).session("s").send("Go.")).text()
    assert ([it.path for it in proxy.seen], server.seen) == ([f"{server.url}/v1/messages"], [])


def test_it_runs_on_uvloop(database):
    def look():
        return "Seen."

    async def main():
        script = [{"calls": [{"name": "exec", "input": {"code": "text(await tools.look({}))"}}]}]
        server = await Server([*script, lambda request: request.results[0]]).start()
        agent = Agent(database, tools=[look], code_mode=True, **server.settings)
        async with server.listener, agent:
            return await (await agent.session("s").send("Go.")).text()

    assert "Seen." in uvloop.run(main())
