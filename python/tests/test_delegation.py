"""Subagents and Code Mode."""

import asyncio

from support import call_then_echo, calling, events_of, first_event, outcome

from cairn_agent import Call, tool


def price(item: str, call: Call):
    return {"cents": len(item) * 100, "for": call.context}


async def test_a_subagent_has_the_tools_and_the_context(start):
    def script(request):
        if request.prompt == "Price tea.":
            return call_then_echo("price", item="tea")(request)
        if len(request.body["messages"]) == 1:
            return calling("spawn_agent", task="Price tea.")
        return "Done."

    agent = await start(script, tools=[price], subagents=True)
    reply = await agent.session("s").send("Go.", context="ann")
    [result] = await events_of(reply, "agent.result")
    assert result["ok"]["message"] == '{"cents":300,"for":"ann"}'
    assert "cents" not in "".join([text async for text in reply])


SUM = """
const prices = await Promise.all(['tea', 'milk'].map((item) => tools.price({ item })))
text(prices[0].for, prices[0].cents + prices[1].cents)
"""


async def test_the_cells_of_many_sessions_and_agents_call_tools(start):
    settings = {"tools": [price], "code_mode": True}
    agents = [await start(call_then_echo("exec", code=SUM), **settings, name=it) for it in "ab"]

    async def run(number):
        reply = await agents[number % 2].session(str(number)).send("Go.", context=f"user{number}")
        assert f"user{number} 700" in await reply.text()

    await asyncio.gather(*map(run, range(20)))


async def test_a_cell_that_never_ends_holds_up_no_other_turn(start):
    def script(request):
        return "Hi." if request.prompt == "Hi." else calling("exec", code="for (;;) {}")

    agent = await start(script, code_mode=True)
    reply = await agent.session("spinning").send("Go.")
    await first_event(reply, "tool.call")
    assert await (await agent.session("other").send("Hi.")).text() == "Hi."
    await reply.cancel()
    assert (await reply.report())["status"] == "cancelled"


async def test_a_cell_goes_on_after_a_restart_and_repeats_no_call(start):
    paid = []

    def pay():
        paid.append(1)
        return len(paid)

    @tool(approval=True)
    def ship():
        return "shipped"

    script = call_then_echo("exec", code="text(await tools.pay({}), await tools.ship({}))")
    first = await start(script, tools=[pay, ship], code_mode=True)
    reply = await first.session("s").send("Go.")
    asked = await first_event(reply, "approval.requested")
    await first.close()
    session = (await start(script, tools=[pay, ship], code_mode=True)).session("s")
    await session.approve(asked["call_id"], approved=True)
    assert "1 shipped" in await (await session.reply(reply.request_id)).text()
    assert paid == [1]


async def test_a_script_that_fails_says_why(start):
    agent = await start(call_then_echo("exec", code="null.x"), code_mode=True)
    assert "TypeError" in (await outcome(await agent.session("s").send("Go.")))[1]
