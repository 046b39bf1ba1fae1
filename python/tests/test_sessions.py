import asyncio
import logging
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from pydantic import BaseModel, SecretStr
from support import call_then_echo, first_event, until

from cairn_agent import (
    Agent,
    CairnError,
    ClosedError,
    ConfigurationError,
    InvalidRequestError,
    LimitError,
    tool,
)
from cairn_agent.testing import ScriptedModel


def echo(request):
    return f"Heard {request.prompt}"


async def talk(session, *prompts):
    for prompt in prompts:
        await (await session.send(prompt, request_id=prompt)).text()
    return session


async def prompts_of(session, **options):
    messages = await session.messages(**options)
    return [it["parts"][0]["text"] for it in messages if it["role"] == "user"]


async def test_history_is_read_forked_and_rewound(start):
    agent = await start(echo)
    session = await talk(agent.session("会話/1"), "a", "b", "c")
    assert await prompts_of(session, limit=2) == ["b", "c"]
    assert await prompts_of(session, before="b") == ["a"]
    assert await prompts_of(await session.fork("copy", "b")) == ["a", "b"]
    assert await session.rewind("b")
    assert await prompts_of(session) == ["a"]
    assert [it["output_tokens"] for it in (await session.usage()).values()] == [15]
    assert {it["scope"] for it in await agent.sessions()} == {"会話/1", "copy"}
    assert await agent.prune(before=datetime.now() + timedelta(seconds=5)) == 2


async def test_a_history_of_many_pages_is_whole(start):
    agent = await start(echo, limits={"page_bytes": 2048})
    prompts = [f"{number} " * 40 for number in range(30)]
    assert await prompts_of(await talk(agent.session("s"), *prompts)) == prompts


@pytest.mark.parametrize(
    "save", [str, lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text.rstrip()]
)
async def test_an_export_comes_back_from_a_file(start, tmp_path, save):
    agent = await start(echo, context_window=10**7)
    session = await talk(agent.session("s"), "blåbær\u2028")
    for _ in range(4):
        await (await session.send("é" * 200_000)).text()
    path = tmp_path / "log.jsonl"
    path.write_bytes(save("".join([page async for page in session.export()])).encode())
    with path.open(encoding="utf-8", newline="") as file:
        copy = await agent.import_session("copy", file)
    assert await prompts_of(copy) == await prompts_of(session)
    assert await prompts_of(await agent.import_session("again", session.export()))


async def test_a_broken_import_leaves_nothing(start):
    agent = await start(echo)
    with pytest.raises(InvalidRequestError):
        await agent.import_session("copy", "not an export\n")
    with pytest.raises(InvalidRequestError, match="open text file"):
        await agent.import_session("copy", Path("log.jsonl"))
    assert await agent.sessions() == []


async def test_a_session_is_followed_across_turns(start):
    session = (await start(echo)).session("s")
    events = session.events()
    reading = asyncio.ensure_future(anext(events))
    await talk(session, "a", "b")
    assert (await reading)["event"]["prompt"] == "a"
    async for logged in events:
        if logged["request_id"] == "b":
            break
    assert logged["event"]["type"] == "queued"


async def test_a_running_turn_is_steered(start):
    gate = asyncio.Event()

    async def script(request):
        await gate.wait()
        return echo(request)

    session = (await start(script)).session("s")
    reply = await session.send("North.")
    await first_event(reply, "running")
    assert await session.steer("turn", "South.")
    gate.set()
    assert await reply.text() == "Heard South."


async def test_an_unnamed_agent_drives_the_turns_of_its_settings(start):
    async def never(_request):
        await asyncio.Event().wait()

    first = await start(never, name=None, instructions="One.")
    reply = await first.session("s").send("Go.")
    await first.close()
    other = await start(name=None, instructions="Two.")
    await other.resume()
    assert other.model.requests == []
    await other.close()
    other.errors.clear()
    named = await start(name="new", instructions="One.")
    assert await (await named.session("s").reply(reply.request_id)).text() == "Hello."


async def test_concurrency_bounds_the_turns_at_once(start):
    running = most = 0

    async def script(_request):
        nonlocal running, most
        running += 1
        most = max(most, running)
        await asyncio.sleep(0.02)
        running -= 1
        return "Done."

    agent = await start(script, concurrency=3)
    await asyncio.gather(*(talk(agent.session(str(it)), "a") for it in range(12)))
    assert most == 3


async def test_a_hook_that_raises_stops_nothing(database, caplog):
    def published(session, events):
        raise RuntimeError("no bus")

    async with Agent(database, published=published, **ScriptedModel("Hi.").settings) as agent:
        assert await (await agent.session("s").send("Go.")).text() == "Hi."
    assert {(it.name, it.levelno) for it in caplog.records} == {("cairn_agent", logging.ERROR)}
    assert "no bus" in caplog.text


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"instruction": "x"}, "no setting `instruction`"),
        ({"instructions": 5}, "`instructions`"),
        ({"instructions": lambda session, context: ""}, "must take a Turn"),
        ({"name": "two words"}, "`name`"),
        ({"drive": False}, "`name`"),
        ({"concurrency": 0}, "`concurrency`"),
        ({"limits": {"step": 3}}, "step"),
        ({"limits": {"steps": "3"}}, "`steps`"),
        ({"temperature": float("nan")}, "JSON"),
        ({"provider": "anthropic"}, "use claude, codex or chat"),
        ({"model": 5}, "`model`"),
        ({"api_key": 5}, "`api_key`"),
        ({"api_key": None, "base_url": None}, "no API key"),
        ({"base_url": "localhost:11434"}, "begins with https://"),
        ({"headers": {"x": "a\nb"}}, "one line"),
        ({"fallbacks": ["small"]}, r"fallbacks\[0\]"),
        ({"fallbacks": [{"model": "m", "key": ""}]}, "key"),
        ({"outputs": BaseModel}, "list of types"),
        ({"schema": "x"}, "only for Postgres"),
        ({"tracer": True}, "`tracer`"),
    ],
)
async def test_wrong_settings_are_named_before_a_file_is_made(database, settings, complaint):
    with pytest.raises(ConfigurationError, match=complaint) as refusal:
        await Agent(database, **{**ScriptedModel("").settings, **settings}).open()
    assert not str(refusal.value).startswith(("serve", "config"))
    assert not database.exists()


@pytest.mark.parametrize(
    ("prompt", "options", "error", "complaint"),
    [
        ("", {}, InvalidRequestError, "prompt"),
        (None, {}, InvalidRequestError, "prompt"),
        (b"\x89PNG", {}, InvalidRequestError, "not JSON"),
        ({"role": "user"}, {}, InvalidRequestError, "prompt"),
        ("x" * 2000, {}, LimitError, "the limit is 1024"),
        ("Go.", {"requestId": "a"}, InvalidRequestError, "no option `requestId`"),
        ("Go.", {"context": object()}, InvalidRequestError, "not JSON"),
        ("Go.", {"context": {"token": SecretStr("a")}}, InvalidRequestError, "asterisks"),
        ("Go.", {"tools": [echo]}, InvalidRequestError, "names"),
        ("Go.", {"tools": ["missing"]}, InvalidRequestError, "missing"),
    ],
)
async def test_a_wrong_turn_is_refused_and_not_stored(start, prompt, options, error, complaint):
    agent = await start(limits={"prompt_bytes": 1024})
    with pytest.raises(error, match=complaint):
        await agent.session("s").send(prompt, **options)
    assert await agent.session("s").latest() is None


@pytest.mark.parametrize("name", ["", 7, None, ["a"], "a\nb", "M\udcfcller"])
async def test_a_wrong_session_name_is_refused(start, name):
    agent = await start()
    for use in (lambda it: it.send("Go."), lambda it: it.messages(), lambda it: it.reply("a")):
        with pytest.raises(CairnError, match=r"^a session's name"):
            await use(agent.session(name))


async def test_an_id_that_is_not_valid_text_is_refused(start):
    session = (await start()).session("M\ufffdller")
    with pytest.raises(CairnError, match=r"^`request_id` is not valid text"):
        await session.send("Go.", request_id="\udcfc")
    await (await session.send("caf\udce9", request_id="\ufffd")).text()
    with pytest.raises(CairnError, match="name is not valid text"):
        await session.fork("M\udcf6ller")


async def test_an_agent_opens_when_first_used_and_stays_closed(database):
    agent = Agent(database, **ScriptedModel("Hi.").settings)
    await asyncio.gather(talk(agent.session("a"), "a"), talk(agent.session("b"), "b"))
    await asyncio.gather(agent.close(), agent.close())
    with pytest.raises(ClosedError):
        await agent.sessions()
    async with agent:
        assert len(await agent.sessions()) == 2
    with pytest.raises(TypeError, match="BlockingAgent"), agent:
        pass


def test_an_agent_that_is_left_open_stops_with_its_loop():
    runs = []

    @tool(replay="safe")
    async def slow():
        runs.append(1)
        await asyncio.sleep(3600 if len(runs) == 1 else 0)
        return "Done."

    async def begin():
        await agent.session("s").send("Go.", request_id="a")
        await until(lambda: runs)

    async def finish():
        return await (await agent.session("s").reply("a")).text()

    agent = Agent(":memory:", tools=[slow], **ScriptedModel(call_then_echo("slow")).settings)
    asyncio.run(begin())
    assert asyncio.run(finish()) == "Done."


async def test_a_model_is_no_database():
    with pytest.raises(ConfigurationError, match="a database is a path"):
        await Agent("openai:gpt-5", **ScriptedModel("").settings).open()


async def test_an_agent_refuses_another_loop(start):
    agent = await start()
    with pytest.raises(ConfigurationError, match="another event loop"):
        await asyncio.to_thread(asyncio.run, agent.sessions())
