"""Only a lack of memory makes the core panic, so these put the panic in its output."""

import asyncio

import pytest
from support import call_then_echo, outcome

from cairn_agent._host import bridge


@pytest.fixture
def panic(monkeypatch):
    pending = []

    class Core:
        def __init__(self, real=bridge.Core):
            self.real = real()

        def __getattr__(self, name):
            return getattr(self.real, name)

        def poll(self):
            return [pending.pop()] if pending else self.real.poll()

    monkeypatch.setattr(bridge, "Core", Core)
    return lambda: pending.append(("panic", 0, b"out of memory", b""))


@pytest.mark.parametrize("moment", ["during the call", "at its result"])
async def test_a_result_outlives_the_instance(start, panic, moment):
    runs = []

    async def pay():
        runs.append(1)
        panic()
        if moment == "during the call":
            assert len(await agent.sessions()) == 1
            await asyncio.sleep(0.02)
        return "paid"

    agent = await start(call_then_echo("pay"), tools=[pay])
    assert await outcome(await agent.session("s").send("Go.")) == ("completed", "paid")
    assert runs == [1]
    assert agent.errors.pop().kind == "panic"


async def test_a_command_that_a_panic_cuts_short_is_sent_again(start, panic):
    agent = await start()
    panic()
    assert await (await agent.session("s").send("Go.")).text() == "Hello."
    assert agent.errors.pop().kind == "panic"
