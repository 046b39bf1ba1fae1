"""Requests to a model, on real sockets."""

import asyncio
import gzip
import json
import ssl
import subprocess

import httpx
import pytest
from pydantic import HttpUrl, SecretStr
from support import call_then_echo, first_event, response, until

from cairn_agent import Attachment, AuthError, CairnError, ProviderError

KEY = "key-that-is-long-enough-to-be-secret"
ONCE = {"attempts": 1}


def key_of(request):
    return request.headers.get("x-api-key") or request.headers.get("authorization")


async def ask(agent, **options):
    return await (await agent.session("s").send("Go.", **options)).text()


async def test_the_environment_names_the_service(start, serve, monkeypatch):
    server = await serve()
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{server.url}/?tenant=1\r")
    monkeypatch.setenv("ANTHROPIC_API_KEY", f"{KEY}\n")
    agent = await start(base_url=None, headers={"X-Team": "a", "Anthropic-Version": "2030"})
    assert await ask(agent) == "Hello."
    [request] = server.seen
    assert (request.path, key_of(request)) == ("/v1/messages?tenant=1", KEY)
    assert (request.headers["x-team"], request.headers["anthropic-version"]) == ("a", "2030")


async def test_turns_share_a_connection_which_closes_with_the_agent(start, serve):
    server = await serve()
    agent = await start(**server.settings)
    for _ in range(20):
        await ask(agent)
    assert server.connections <= 3
    await agent.close()
    await until(lambda: not server.writers)


async def test_a_cancel_aborts_the_request(start, serve):
    server = await serve()
    server.respond = lambda request: b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n"
    reply = await (await start(**server.settings)).session("s").send("Go.")
    await until(lambda: server.seen)
    await reply.cancel()
    await until(lambda: not server.writers)


async def test_a_stream_that_breaks_off_is_marked_and_asked_again(start, serve):
    server = await serve(["One two three.", "Whole."])
    answer = await server.model.settings["http_client"].post(
        server.url, json={"model": "m", "messages": []}
    )
    half = answer.content[: answer.content.index(b" three")].rpartition(b"\n\n")[0] + b"\n\n"
    head = b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n"
    server.respond = lambda request: head + half if len(server.seen) == 1 else None
    agent = await start(**server.settings, limits={"backoff_ms": 1})
    reply = await agent.session("s").send("Go.")
    assert "".join([text async for text in reply]).endswith("\n[interrupted]\nWhole.")


async def test_a_compressed_refusal_is_read_and_loses_the_key(start, serve):
    server = await serve()
    body = gzip.compress(json.dumps({"error": {"message": f"bad key {KEY}"}}).encode())
    server.respond = lambda request: response(401, body, more="content-encoding: gzip\r\n")
    with pytest.raises(AuthError, match=r"bad key \[redacted\]"):
        await ask(await start(**{**server.settings, "api_key": KEY}))


async def test_a_redirect_is_not_followed_even_by_a_client_that_would(start, serve):
    server, other = await serve(), await serve()
    server.respond = lambda request: response(307, more=f"location: {other.url}\r\n")
    async with httpx.AsyncClient(follow_redirects=True) as client:
        with pytest.raises(CairnError):
            await ask(await start(**server.settings, http_client=client, limits=ONCE))
        assert not client.is_closed
    assert other.connections == 0


async def test_a_server_that_is_not_there_fails_with_its_cause(start, serve):
    server = await serve()
    server.listener.close()
    with pytest.raises(ProviderError, match=r"(?i)connect"):
        await ask(await start(**server.settings, limits=ONCE))


@pytest.mark.parametrize("is_trusted", [False, True])
async def test_certificates_are_checked(start, serve, tmp_path, monkeypatch, is_trusted):
    pem = tmp_path / "server.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext"
    arguments = [*make.split(), "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem]
    await asyncio.to_thread(subprocess.run, arguments, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    agent = await start(**(await serve(ssl=context)).settings, limits=ONCE)
    report = await (await agent.session("s").send("Go.")).report()
    assert report["status"] == "completed" if is_trusted else "certificate" in report["error"]


async def test_a_key_and_headers_reach_a_fallback_only_at_their_origin(start, serve, monkeypatch):
    first, second, openai = await serve(), await serve(), await serve()
    monkeypatch.setenv("ANTHROPIC_API_KEY", "of-anthropic")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", first.url)
    monkeypatch.setenv("OPENAI_API_KEY", "of-openai")
    monkeypatch.setenv("OPENAI_BASE_URL", openai.url)
    given = {"base_url": first.url, "api_key": "given"}
    from_variables = {"base_url": None}
    model = "claude-haiku-4-5"
    for number, (settings, fallback, server, key, team) in enumerate(
        [
            (given, {}, first, "given", "a"),
            (given, {"provider": "chat", "base_url": first.url}, first, "Bearer given", "a"),
            (given, {"base_url": first.url, "api_key": "own"}, first, "own", "a"),
            (given, {"base_url": second.url, "api_key": "own"}, second, "own", None),
            (given, {"base_url": second.url}, second, None, None),
            (given, {"model": "gpt-5", "provider": "codex"}, openai, "Bearer of-openai", None),
            (from_variables, {}, first, "of-anthropic", "a"),
            (from_variables, {"model": "gpt-5"}, openai, "Bearer of-openai", None),
            (from_variables, {"provider": "claude", "base_url": second.url}, second, None, None),
        ]
    ):
        for each in (first, second, openai):
            each.seen.clear()
            each.respond = lambda request: response(503)
        agent = await start(
            **settings,
            provider="claude",
            headers={"x-team": "a"},
            fallbacks=[{"model": model, **fallback}],
            limits=ONCE,
        )
        await (await agent.session(str(number)).send("Go.")).report()
        await agent.close()
        request = server.seen[-1]
        assert json.loads(request.body)["model"] == fallback.get("model", model)
        assert (key_of(request), request.headers.get("x-team")) == (key, team), fallback


async def test_each_turn_has_its_own_key_which_no_result_shows(start, serve):
    def leak():
        return {"found": [f"{KEY}-ann"]}

    async def key(turn):
        return f"{KEY}-{turn.context}"

    server = await serve(call_then_echo("leak"))
    server.respond = lambda request: response(503) if b'"first"' in request.body else None
    settings = {**server.settings, "api_key": key, "model": "first"}
    agent = await start(**settings, tools=[leak], fallbacks=[{"model": "second"}])
    reply = await agent.session("s").send("Go.", context="ann")
    assert await reply.text() == '{"found":["[redacted]"]}'
    assert (await first_event(reply, "model.switched"))["model"] == "second"
    assert {key_of(request) for request in server.seen} == {f"{KEY}-ann"}


async def test_a_text_file_that_a_tool_returns_loses_the_key(start, serve):
    def read():
        return ["Here.", Attachment(f"ø\r\nKEY={KEY}".encode(), "text/plain", ".env")]

    server = await serve([{"calls": [{"name": "read"}]}, "Read."])
    await ask(await start(**{**server.settings, "api_key": KEY}, tools=[read]))
    sent = server.seen[-1].body.decode()
    assert "KEY=[redacted]" in sent
    assert "ø" in sent
    assert KEY not in sent


async def test_settings_may_have_pydantic_types(start, serve):
    server = await serve()
    await ask(await start(base_url=HttpUrl(server.url), api_key=SecretStr(KEY), provider="claude"))
    assert key_of(server.seen[0]) == KEY


async def test_a_function_may_ignore_the_turn(start, serve):
    server = await serve()
    await ask(
        await start(**{**server.settings, "api_key": lambda: KEY}, instructions=lambda: "Hm.")
    )
    assert (key_of(server.seen[0]), server.model.requests[0].system) == (KEY, "Hm.")


@pytest.mark.parametrize("key", [lambda turn: None, lambda turn: "a\nb"])
async def test_a_key_function_that_fails_sends_nothing(start, serve, key):
    server = await serve()
    with pytest.raises(CairnError, match="key"):
        await ask(await start(**{**server.settings, "api_key": key}))
    assert server.seen == []
