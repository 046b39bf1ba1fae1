import asyncio
import dataclasses
import gc
import json
from datetime import date, datetime
from typing import Literal

import pytest
from pydantic import BaseModel, Field, field_validator
from support import calling, events_of, first_event

import cairn_agent as cairn


def held(gate, text="Late."):
    async def answer(_request):
        await gate.wait()
        return text

    return answer


async def test_text_streams_and_can_be_read_again(start):
    def look():
        return "ok"

    agent = await start([{"text": "Let me see.", **calling("look")}, "Ja, 晴れ 🌞."], tools=[look])
    reply = await agent.session("s").send("Go.")
    for _ in range(2):
        assert "".join([text async for text in reply]) == "Let me see.\n\nJa, 晴れ 🌞."
    assert await reply.text() == "Ja, 晴れ 🌞."
    numbers = [it["seq"] async for it in reply.events()]
    assert numbers == sorted(set(numbers))
    for skipped in (2, len(numbers)):
        assert [it["seq"] async for it in reply.events(numbers[skipped - 1])] == numbers[skipped:]


async def test_a_turn_runs_unread_and_outlives_a_reader(start):
    gate = asyncio.Event()
    agent = await start(held(gate))
    reply = await agent.session("s").send("Go.")
    with pytest.raises(asyncio.TimeoutError):
        await asyncio.wait_for(reply.text(), 0.02)
    request_id = reply.request_id
    del reply
    gc.collect()
    gate.set()
    await agent.resume()
    assert (await agent.session("s").turn(request_id))["report"]["status"] == "completed"


async def test_readers_of_queued_turns_each_get_their_own(start):
    session = (await start(lambda request: f"Heard {request.prompt}")).session("s")
    replies = [await session.send(str(number)) for number in range(20)]
    texts = await asyncio.gather(*(reply.text() for reply in [*replies, *replies]))
    assert texts == [f"Heard {number}" for number in range(20)] * 2


async def test_a_reader_that_falls_behind_misses_nothing(start):
    def large():
        return "x" * 60_000

    agent = await start([*[calling("large")] * 40, "Done."], tools=[large], context_window=10**7)
    reply = await agent.session("s").send("Go.")
    await agent.resume()
    assert len(await events_of(reply, "tool.result")) == 40


async def test_another_agent_follows_a_turn_that_it_does_not_drive(start):
    gate = asyncio.Event()
    await start(held(gate))
    web = await start(drive=False)
    reply = await web.session("s").send("Go.")
    await first_event(reply, "running")
    gate.set()
    assert await reply.text() == "Late."
    assert web.model.requests == []


async def test_the_same_id_gives_the_same_turn(start):
    agent = await start()
    session = agent.session("s")
    replies = await asyncio.gather(*(session.send("Go.", request_id="a") for _ in range(3)))
    assert [await reply.text() for reply in replies] == ["Hello."] * 3
    assert len(agent.model.requests) == 1
    with pytest.raises(cairn.ConflictError):
        await session.send("Stop.", request_id="a")


@pytest.mark.parametrize(
    ("status", "error"),
    [(401, cairn.AuthError), (500, cairn.ProviderError), (429, cairn.ProviderError)],
)
async def test_a_failed_turn_raises_its_kind_and_can_be_retried(start, status, error):
    session = (await start([{"http": status}, "Back."], limits={"attempts": 1})).session("s")
    reply = await session.send("Go.")
    with pytest.raises(error):
        await reply.text()
    with pytest.raises(error):
        [text async for text in reply]
    assert (await reply.report())["status"] == "failed"
    assert await (await session.retry(reply.request_id)).text() == "Back."


@pytest.mark.parametrize(
    ("end", "error"),
    [
        (lambda agent, reply: reply.cancel(), cairn.TurnCancelledError),
        (lambda agent, reply: agent.close(), cairn.ClosedError),
        (lambda agent, reply: agent.session("s").remove(), cairn.InvalidRequestError),
    ],
)
async def test_a_waiting_reader_learns_why_no_answer_comes(start, end, error):
    agent = await start(held(asyncio.Event()))
    reply = await agent.session("s").send("Go.")
    await first_event(reply, "running")
    reading = asyncio.create_task(reply.text())
    await end(agent, reply)
    with pytest.raises(error):
        await reading


class Trip(BaseModel):
    city: str
    day: date

    @field_validator("city")
    @classmethod
    def is_capitalised(cls, city):
        if not city.istitle():
            raise ValueError("must be capitalised")
        return city


@dataclasses.dataclass
class Point:
    x: int


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]


def trip(city):
    return json.dumps({"city": city, "day": "2030-01-02"})


async def test_an_answer_is_repaired_until_its_validators_pass(start):
    agent = await start([trip("oslo"), trip("Oslo")])
    reply = await agent.session("s").send("Plan.", output=Trip)
    assert await reply.object() == Trip(city="Oslo", day=date(2030, 1, 2))
    assert "must be capitalised" in agent.model.requests[1].prompt


async def test_a_worker_repairs_with_the_types_that_it_lists(start):
    await start([trip("oslo"), trip("Oslo")], outputs=[Trip])
    reply = await (await start(drive=False)).session("s").send("Plan.", output=Trip)
    assert (await reply.object()).city == "Oslo"


@pytest.mark.parametrize(
    ("output", "text", "value"),
    [
        (Point, '{"x": 1}', Point(1)),
        ({"type": "object", "properties": {"x": {"type": "integer"}}}, '{"x": 1}', {"x": 1}),
        (list[Point], '[{"x": 1}]', [Point(1)]),
        (int, "7", 7),
    ],
)
async def test_other_kinds_of_output(start, output, text, value):
    reply = await (await start(text)).session("s").send("Go.", output=output)
    assert await reply.object() == value


async def test_pydantic_judges_times_and_patterns(start):
    class Visit(BaseModel):
        name: str = Field(pattern=r"^\w+ \p{L}+$")
        at: datetime
        pet: Cat | Dog = Field(discriminator="kind")

    visit = {"name": "Jo Müller", "at": "2030-01-02T10:30:00", "pet": {"kind": "cat"}}
    agent = await start([json.dumps({**visit, "name": "?"}), json.dumps(visit)])
    assert await (await agent.session("s").send("Go.", output=Visit)).object() == Visit(**visit)
    assert "date-time" in json.dumps(agent.model.requests[0].body)


async def test_an_answer_that_never_fits_fails_the_turn(start):
    session = (await start(trip("oslo"))).session("s")
    with pytest.raises(cairn.OutputError, match="capitalised"):
        await (await session.send("Plan.", output=Trip)).object()
    with pytest.raises(cairn.InvalidRequestError, match="without `output`"):
        await (await session.send("Plan.")).object()
    with pytest.raises(cairn.InvalidRequestError, match="`output` must be"):
        await session.send("Plan.", output=Trip(city="Oslo", day=date.today()))
