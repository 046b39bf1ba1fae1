import sys
from pathlib import Path

import pytest
from mcp import Client, ClientSession, StdioServerParameters, stdio_client
from support import call_then_echo, first_event, outcome

from cairn_agent import mcp_tools

pytestmark = pytest.mark.slow

SERVER = StdioServerParameters(
    command=sys.executable, args=[str(Path(__file__).with_name("mcp_server.py"))]
)


async def call(start, tools, name, **input):
    agent = await start(call_then_echo(name, **input), tools=tools, name=name)
    return agent.session(name), await agent.session(name).send("Go.")


async def test_a_session_of_the_official_client_gives_tools(start):
    async with stdio_client(SERVER) as streams, ClientSession(*streams) as client:
        await client.initialize()
        tools = await mcp_tools(client, prefix="x_", approval=lambda name: name == "notes.add")

        session, reply = await call(start, tools, "x_notes_add", call="blåbær")
        asked = await first_event(reply, "approval.requested")
        await session.approve(asked["call_id"], approved=True)
        assert (await reply.text()).startswith("Noted blåbær")
        assert (await first_event(reply, "tool.progress"))["data"]["progress"] == 1

        assert (await outcome((await call(start, tools, "x_refuse"))[1]))[0] == "failed"
        assert (await outcome((await call(start, tools, "x_die"))[1]))[0] == "unknown"


async def test_so_does_its_client(start):
    async with Client(stdio_client(SERVER)) as client:
        _, reply = await call(start, await mcp_tools(client), "notes_add", call="tea")
        assert (await reply.text()).startswith("Noted tea")
