import asyncio
import contextvars
import dataclasses
import enum
import functools
import json
import sys
import threading
import uuid
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field
from support import call_then_echo, calling, events_of, first_event, outcome, until

from cairn_agent import (
    Agent,
    Attachment,
    Call,
    ConfigurationError,
    InvalidRequestError,
    UnknownOutcomeError,
    tool,
)
from cairn_agent.testing import ScriptedModel

PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000b49444154789c6360000200000500017a5eab3f0000000049454e44ae426082"
)


class Seat(enum.Enum):
    AISLE = "aisle"


class Guest(BaseModel):
    name: str
    born: date


async def run(start, function, input=None, **settings):
    name = getattr(function, "name", None) or function.__name__
    agent = await start(call_then_echo(name, **input or {}), tools=[function], **settings)
    return agent, await agent.session("s").send("Go.")


async def test_hints_and_the_docstring_describe_a_tool(start):
    def book(
        guest: Guest,
        seat: Seat,
        call: Call,
        nights: Annotated[int, Field(gt=0, description="How many.")] = 1,
        meal: Literal["none", "full"] | None = None,
    ):
        """Books a room.

        Args:
            guest: Who sleeps there.
        """
        return f"{guest.born.year} {seat.name} {nights} {meal} {call.session}"

    input = {"guest": {"name": "Åse", "born": "1990-02-03"}, "seat": "aisle"}
    agent, reply = await run(start, book, input)
    assert await outcome(reply) == ("completed", "1990 AISLE 1 None s")
    [shown] = agent.model.requests[0].body["tools"]
    properties = shown["input_schema"]["properties"]
    assert shown["description"] == "Books a room."
    assert list(properties) == ["guest", "seat", "nights", "meal"]
    assert shown["input_schema"]["required"] == ["guest", "seat"]
    assert properties["guest"]["description"] == "Who sleeps there."
    assert properties["nights"]["description"] == "How many."


@pytest.mark.parametrize(
    ("input", "complaint"),
    [({}, "count: Field required"), ({"count": "many"}, "count: "), ({"count": 1, "x": 2}, "x: ")],
)
async def test_wrong_input_never_reaches_the_function(start, input, complaint):
    def order(count: int):
        return "ordered"

    status, text = await outcome((await run(start, order, input))[1])
    assert status == "failed"
    assert f"Invalid input: {complaint}" in text


async def test_parameters_may_have_any_name_and_kind(start):
    def odd(json: str, /, model_config: int, *, _hidden: bool, name: str = Field(alias="Name")):
        return f"{json} {model_config} {_hidden} {name}"

    input = {"json": "j", "model_config": 2**70, "_hidden": True, "Name": "n"}
    assert await (await run(start, odd, input))[1].text() == f"j {2**70} True n"


async def test_methods_partials_and_wrappers_are_tools(start):
    def logged(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)

        return wrapper

    class Shop:
        stock = 3

        @tool(replay="safe")
        def left(self, sold: int):
            return self.stock - sold

        async def plain(self, sold: int):
            return sold

    @logged
    async def wrapped(sold: int):
        return sold + 10

    def scaled(sold: int, factor: int):
        return sold * factor

    tools = [Shop().left, Shop().plain, wrapped]
    tools.append(tool(functools.partial(scaled, factor=7), name="scaled"))
    names = ("left", "plain", "wrapped", "scaled")
    calls = {"calls": [{"name": name, "input": {"sold": 1}} for name in names]}
    agent = await start(lambda request: " ".join(request.results) or calls, tools=tools)
    assert await (await agent.session("s").send("Go.")).text() == "2 1 11 7"
    assert Shop().left(2) == 1


async def test_plain_functions_run_together_off_the_loop(start):
    barrier = threading.Barrier(50)

    def meet():
        return barrier.wait(60)

    calls = {"calls": [{"name": "meet"}] * 50}
    agent = await start(lambda request: " ".join(request.results) or calls, tools=[meet])
    text = await (await agent.session("s").send("Go.")).text()
    assert sorted(map(int, text.split())) == list(range(50))


@dataclasses.dataclass
class Receipt:
    id: uuid.UUID
    total: Decimal


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (Guest(name="陳", born=date(2000, 1, 2)), {"name": "陳", "born": "2000-01-02"}),
        (
            Receipt(uuid.UUID(int=0), Decimal("1.10")),
            {"id": str(uuid.UUID(int=0)), "total": "1.10"},
        ),
        ({"ratio": float("nan"), 1: {2}}, {"ratio": "NaN", "1": [2]}),
        (2**70, 2**70),
        ((number for number in (1, 2)), [1, 2]),
    ],
)
async def test_values_reach_the_model_as_json(start, value, shown):
    def give():
        return value

    assert json.loads(await (await run(start, give))[1].text()) == shown


@pytest.mark.parametrize("value", ["a\ud800b\0c", {"name": "a\udcffb"}, None, ""])
async def test_awkward_values_complete_the_call(start, value):
    def give():
        return value

    agent = await start([calling("give"), "Done."], tools=[give])
    assert await outcome(await agent.session("s").send("Go.")) == ("completed", "Done.")


async def test_a_value_that_is_not_json_says_that_the_tool_ran(start):
    def give():
        return object()

    assert "The tool ran, but" in await (await run(start, give))[1].text()


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("error", "status", "text"),
    [
        (KeyError("room"), "failed", "KeyError: 'room'"),
        (UnknownOutcomeError("no receipt"), "unknown", "no receipt"),
        (SystemExit(3), "failed", "SystemExit"),
        (StopIteration(), "failed", "StopIteration"),
        (asyncio.CancelledError(), "unknown", "interrupted"),
    ],
)
async def test_what_a_tool_raises_goes_to_the_model(start, is_async, error, status, text):
    def plain():
        raise error

    async def awaited():
        raise error

    result = await outcome((await run(start, awaited if is_async else plain))[1])
    assert result[0] == status
    assert text in result[1]


async def test_attachments_go_both_ways(start, tmp_path):
    (tmp_path / "dot.png").write_bytes(PNG)

    def look():
        return ["A dot.", {"id": 1}, Attachment.from_path(tmp_path / "dot.png")]

    agent = await start([calling("look"), "Seen."], tools=[look])
    prompt = ["Read this.", Attachment("Blåbær".encode(), "text/plain", "list.txt")]
    await (await agent.session("s").send(prompt)).text()
    first, _, last = agent.model.requests[1].body["messages"]
    assert "Blåbær" in json.dumps(first, ensure_ascii=False)
    assert [part["type"] for part in last["content"][0]["content"]] == ["text", "text", "image"]


@pytest.mark.parametrize("kind", ["call", "generator", "async generator"])
async def test_progress_is_published_while_the_tool_runs(start, kind):
    seen = threading.Event()

    def by_call(call: Call):
        call.progress({"done": 1})
        seen.wait(60)
        return "finished"

    def by_generator():
        yield {"done": 1}
        seen.wait(60)
        return "finished"

    async def by_async_generator():
        yield {"done": 1}
        await asyncio.to_thread(seen.wait, 60)
        yield "finished"

    _, reply = await run(start, locals()[f"by_{kind.replace(' ', '_')}"])
    assert (await first_event(reply, "tool.progress"))["data"] == {"done": 1}
    seen.set()
    assert await reply.text() == "finished"


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("cause", ["cancel", "tool_ms", "close"])
async def test_a_tool_sees_its_end(start, is_async, cause):
    began, ended = threading.Event(), threading.Event()

    def plain(call: Call):
        began.set()
        if call.cancelled.wait(60):
            ended.set()

    async def awaited():
        began.set()
        try:
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            ended.set()
            raise

    limits = {"tool_ms": 50} if cause == "tool_ms" else {}
    agent, reply = await run(start, awaited if is_async else plain, limits=limits)
    await asyncio.to_thread(began.wait, 60)
    if cause == "cancel":
        await reply.cancel()
        assert (await reply.report())["status"] == "cancelled"
    elif cause == "close":
        await agent.close()
    assert await asyncio.to_thread(ended.wait, 60)


@pytest.mark.parametrize(
    ("replay", "runs", "status"), [("safe", 2, "completed"), (None, 1, "unknown")]
)
async def test_only_a_safe_tool_runs_again(start, replay, runs, status):
    ids, began = [], asyncio.Event()

    @tool(replay=replay)
    async def pay(call: Call):
        ids.append(call.call_id)
        began.set()
        if len(ids) == 1:
            await asyncio.sleep(60)
        return "paid"

    first, reply = await run(start, pay)
    await began.wait()
    await first.close()
    second = await start(call_then_echo("pay"), tools=[pay])
    assert (await outcome(await second.session("s").reply(reply.request_id)))[0] == status
    assert ids == [ids[0]] * runs


async def test_a_replay_waits_for_the_thread_of_the_first_run(start):
    steps, go_on = [], threading.Event()

    @tool(replay="safe")
    def pay():
        steps.append("in")
        go_on.wait(60)
        steps.append("out")
        return "paid"

    first, reply = await run(start, pay)
    await until(lambda: steps)
    threads = set(threading.enumerate())
    await first.close()
    second = await start(call_then_echo("pay"), tools=[pay])
    await until(lambda: set(threading.enumerate()) - threads)
    go_on.set()
    assert await (await second.session("s").reply(reply.request_id)).text() == "paid"
    assert steps == ["in", "out", "in", "out"]


async def test_a_file_of_an_unknown_kind_must_be_text(start, tmp_path):
    (tmp_path / "notes").write_bytes("\ufeffa: ø\r\n".encode())
    (tmp_path / "blob").write_bytes(PNG)
    session = (await start()).session("s")
    assert await (await session.send(Attachment.from_path(tmp_path / "notes"))).text()
    with pytest.raises(InvalidRequestError):
        await session.send(Attachment.from_path(tmp_path / "blob"))


async def test_a_drain_keeps_the_result_of_a_running_call(start):
    began = asyncio.Event()

    async def pay():
        began.set()
        await asyncio.sleep(0.05)
        return "paid"

    first, reply = await run(start, pay)
    await began.wait()
    await first.close(drain_ms=60_000)
    second = await start(call_then_echo("pay"), tools=[pay])
    assert await outcome(await second.session("s").reply(reply.request_id)) == ("completed", "paid")


async def test_context_reaches_functions_and_nothing_else():
    caller = contextvars.ContextVar("caller", default="nobody")

    def who(call: Call):
        return f"{call.context['user'][:3]} {caller.get()}"

    model = ScriptedModel(call_then_echo("who"))
    settings = {"tools": [who], "instructions": lambda turn: f"For {turn.session}."}
    agent = Agent(":memory:", **settings, **model.settings)
    caller.set("another session's")
    reply = await agent.session("s").send("Go.", context={"user": "ann-secret"})
    assert await reply.text() == "ann nobody"
    assert "For s." in model.requests[0].system
    shown = [[it async for it in reply.events()], [it.body for it in model.requests]]
    await agent.close()
    assert "ann-secret" not in json.dumps(shown)


async def test_a_turn_can_be_limited_to_some_tools(start):
    def read():
        return "read"

    def erase():
        return "erased"

    agent = await start([calling("erase"), "Done."], tools=[read, erase])
    reply = await agent.session("s").send("Go.", tools=["read"])
    assert [it["status"] for it in await events_of(reply, "tool.result")] == ["failed"]
    assert agent.model.requests[0].tools == ["read"]


async def test_a_tool_can_ask_another_session_of_its_agent(start):
    async def delegate():
        return await (await agent.session("other").send("Inner.")).text()

    def script(request):
        return "42" if request.prompt == "Inner." else call_then_echo("delegate")(request)

    agent = await start(script, tools=[delegate])
    assert await (await agent.session("s").send("Go.")).text() == "42"


def untyped(city): ...
def starred(*cities: str): ...
def opaque(lock: threading.Event): ...
def undefined(city: "Missing"): ...  # noqa: F821
def fine(): ...


@pytest.mark.parametrize(
    ("tools", "complaint"),
    [
        (lambda: [untyped], '"untyped".*`city`.*type hint'),
        (lambda: [starred], '"starred".*cities'),
        (lambda: [opaque], '"opaque" cannot be described'),
        (lambda: [undefined], "Missing"),
        (lambda: [lambda: 1], "<lambda>"),
        (lambda: [Guest], "must be a function"),
        (lambda: [fine, fine], "fine"),
        (lambda: fine, "list of functions"),
        (lambda: {"fine": fine}, "list of functions"),
        (lambda: [tool(fine, aproval=True)], "no option `aproval`"),
        (lambda: [tool(fine, approval="yes")], "approval"),
        (lambda: [tool(fine, replay=True)], "replay"),
        (lambda: [tool(fine, timeout_ms=5)], "tool_ms"),
        (lambda: [tool("fine")], "must be a function"),
    ],
)
async def test_an_unfit_tool_is_refused_before_a_file_is_made(database, tools, complaint):
    with pytest.raises(ConfigurationError, match=complaint):
        await Agent(database, tools=tools(), **ScriptedModel("").settings).open()
    assert not database.exists()


async def test_hints_may_be_strings_that_name_later_types(start):
    source = (
        "from __future__ import annotations\n"
        "from pydantic import BaseModel\n"
        "from cairn_agent import Call, tool\n"
        "@tool\n"
        "def greet(guest: Later, call: Call) -> NotImported: return guest.name + call.session\n"
        "class Later(BaseModel): name: str\n"
    )
    module = sys.modules["later"] = type(sys)("later")
    exec(source, vars(module))
    assert await (await run(start, module.greet, {"guest": {"name": "a"}}))[1].text() == "as"
