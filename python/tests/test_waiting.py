"""Approvals, suspended calls and turns for later."""

import functools
import uuid
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Annotated

import pytest
from pydantic import AfterValidator, Field, PlainSerializer, SecretStr, create_model
from support import call_then_echo, events_of, first_event, outcome

from cairn_agent import Call, InvalidRequestError, tool


async def asking(start, function, **input):
    agent = await start(call_then_echo(function.name, **input), tools=[function])
    reply = await agent.session("s").send("Go.", context={"limit": 100})
    return agent, reply


@tool(approval=True)
def refund(cents: int, reason: str = "none"):
    return f"{cents} for {reason}"


async def test_an_approval_outlasts_the_agent(start):
    first, reply = await asking(start, refund, cents=5)
    await first_event(reply, "approval.requested")
    await first.close()
    second = await start(call_then_echo("refund"), tools=[refund])
    [waiting] = await second.approvals()
    assert (waiting["session"], waiting["input"]) == ("s", {"cents": 5, "reason": "none"})
    assert await second.approvals(after=waiting) == []
    assert await second.session("s").approve(waiting["call_id"], approved=True, by="ann")
    assert await (await second.session("s").reply(reply.request_id)).text() == "5 for none"
    assert not await second.session("s").approve(waiting["call_id"], approved=False)


async def test_a_denial_gives_the_model_its_reason(start):
    agent, reply = await asking(start, refund, cents=5)
    asked = await first_event(reply, "approval.requested")
    with pytest.raises(InvalidRequestError, match="approved"):
        await agent.session("s").approve(asked["call_id"], approved="no")
    await agent.session("s").approve(asked["call_id"], approved=False, reason="Too late.")
    status, text = await outcome(reply)
    assert status == "denied"
    assert "Too late." in text


async def test_an_edit_is_checked_again(start):
    @tool(approval=True)
    def refund(cents: Annotated[int, Field(multiple_of=3)], reason: str = "none"):
        return f"{cents} for {reason}"

    agent, reply = await asking(start, refund, cents=6)
    edits = [{"cents": 4}, {"cents": 3, "reason": "none"}]
    async for logged in reply.events():
        if (event := logged["event"])["type"] == "approval.requested":
            assert ("error" in event) == (len(edits) == 1)
            await agent.session("s").approve(event["call_id"], approved=True, input=edits.pop(0))
    assert "3 for none" in await reply.text()


async def test_defaults_and_corrections_are_shown_and_run(start):
    @tool(approval=True)
    def pay(
        payee: Annotated[str, AfterValidator(str.lower)],
        key: uuid.UUID = Field(default_factory=uuid.uuid4),  # noqa: B008
    ):
        return f"{payee} {key}"

    agent, reply = await asking(start, pay, payee="ANN")
    asked = await first_event(reply, "approval.requested")
    await agent.session("s").approve(asked["call_id"], approved=True)
    assert asked["input"]["payee"] == "ann"
    assert await reply.text() == f"ann {asked['input']['key']}"


@pytest.mark.parametrize(
    ("hint", "field", "written", "value"),
    [
        (SecretStr, Field(), "DE123", SecretStr("DE123")),
        (str, Field("employee", exclude=True), "vendor", "vendor"),
        (Annotated[float, PlainSerializer(round)], Field(), 1.49, 1.49),
        (Annotated[int, AfterValidator(lambda it: it + 30)], Field(), 1, 31),
        (int, Field(0, serialization_alias="other"), 5, 5),
        (Iterable[int], Field(), [1, 2], [1, 2]),
    ],
)
async def test_what_pydantic_would_write_otherwise_is_shown_as_it_came(
    start, hint, field, written, value
):
    key = (uuid.UUID, Field(default_factory=uuid.uuid4))
    Payment = create_model("Payment", value=(hint, field), key=key)
    paid = []

    @tool(approval=True)
    def pay(payment: Payment):
        paid.append(list(payment.value) if isinstance(value, list) else payment.value)

    agent, reply = await asking(start, pay, payment={"value": written})
    asked = await first_event(reply, "approval.requested")
    assert asked["input"] == {"payment": {"value": written}}
    await agent.session("s").approve(asked["call_id"], approved=True, input=asked["input"])
    await reply.text()
    assert paid == [value]


def logged(function):
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


class Till:
    @tool(approval=True)
    def refund(self, cents: int):
        return f"{cents} for none"


@pytest.mark.parametrize(
    "wrapped",
    [
        logged(refund),
        functools.lru_cache(logged(refund)),
        functools.partial(refund, reason="none"),
        tool(logged(refund), serial=True),
        logged(Till().refund),
    ],
)
async def test_a_wrapper_keeps_the_approval(start, wrapped):
    agent = await start(call_then_echo("refund", cents=5), tools=[wrapped])
    reply = await agent.session("s").send("Go.")
    asked = await first_event(reply, "approval.requested")
    await agent.session("s").approve(asked["call_id"], approved=True)
    assert await reply.text() == "5 for none"


async def test_nan_slips_past_no_rule(start):
    @tool(approval=lambda input, turn: input["amount"] > 100)
    def pay(amount: float):
        return "paid"

    assert (await outcome((await asking(start, pay, amount="NaN"))[1]))[0] == "failed"


@pytest.mark.parametrize(("cents", "asks"), [(5, False), (500, True)])
async def test_a_function_decides_which_calls_ask(start, cents, asks):
    rule = tool(refund, approval=lambda input, turn: input["cents"] > turn.context["limit"])
    agent, reply = await asking(start, rule, cents=cents)
    if asks:
        asked = await first_event(reply, "approval.requested")
        await agent.session("s").approve(asked["call_id"], approved=True)
    assert await reply.text() == f"{cents} for none"
    assert len(await events_of(reply, "approval.requested")) == asks


@pytest.mark.parametrize("rule", [lambda input, turn: None, lambda input: False])
async def test_a_rule_that_forgets_to_answer_or_raises_asks(start, rule):
    agent, reply = await asking(start, tool(refund, approval=rule), cents=5)
    await first_event(reply, "approval.requested")
    assert len(agent.errors) == (rule.__code__.co_argcount == 1)
    agent.errors.clear()


async def test_wrong_input_is_shown_to_nobody(start):
    _, reply = await asking(start, refund, cents="lots")
    assert (await outcome(reply))[0] == "failed"
    assert await events_of(reply, "approval.requested") == []


@tool
def order(call: Call, wait_ms: int | None = None):
    return call.suspend(timeout_ms=wait_ms)


@tool(suspend=True)
def ask(question: str): ...


@pytest.mark.parametrize(("function", "input"), [(order, {}), (ask, {"question": "Why?"})])
async def test_a_suspended_call_is_resolved_by_the_next_agent(start, function, input):
    first, reply = await asking(start, function, **input)
    call_id = (await first_event(reply, "tool.suspended"))["call_id"]
    await first.close()
    session = (await start(call_then_echo("none"), tools=[function])).session("s")
    assert await session.resolve(call_id, output={"on": datetime(2030, 1, 2).date()})
    assert not await session.resolve(call_id, error="late")
    assert await (await session.reply(reply.request_id)).text() == '{"on":"2030-01-02"}'


async def test_none_is_an_answer_and_nothing_is_not(start):
    agent, reply = await asking(start, order)
    call_id = (await first_event(reply, "tool.suspended"))["call_id"]
    with pytest.raises(InvalidRequestError):
        await agent.session("s").resolve(call_id)
    assert await agent.session("s").resolve(call_id, output=None)
    assert (await outcome(reply))[0] == "completed"


async def test_a_suspension_times_out(start):
    _, reply = await asking(start, order, wait_ms=20)
    assert (await outcome(reply))[0] != "completed"


async def test_a_suspension_that_is_not_returned_is_no_success(start):
    @tool
    def careless(call: Call):
        call.suspend()

    assert (await outcome((await asking(start, careless))[1]))[0] == "unknown"


async def test_a_turn_for_later_holds_up_no_other(start):
    session = (await start(lambda request: request.prompt)).session("s")
    later = await session.send("Later.", at=datetime.now() + timedelta(hours=1))
    soon = await session.send("Soon.", at=datetime.now() + timedelta(milliseconds=30))
    assert await soon.text() == "Soon."
    assert [it["report"]["request_id"] for it in await session.pending()] == [later.request_id]
    with pytest.raises(InvalidRequestError, match="datetime"):
        await session.send("When?", at=1_900_000_000)
