"""Runs a turn that gets stuck once, for a test to interrupt."""

import asyncio
import sys
import threading
import time
import traceback
from contextlib import suppress

from cairn_agent import Agent, BlockingAgent, Call, tool
from cairn_agent.testing import ScriptedModel

database, form, *places = sys.argv[1:]


def seconds_in(place):
    if place not in places:
        return 0
    places.clear()
    threading.Thread(target=announce, daemon=True).start()
    return 3600


def announce():
    """Only once the script waits for the reply, since between two calls there is none to stop."""
    main = threading.main_thread().ident
    while form != "async":
        names = [frame.name for frame in traceback.extract_stack(sys._current_frames()[main])]
        if names[-3:] == ["call", "run", "_wait"]:
            break
        time.sleep(0.005)
    print("stuck", flush=True)


@tool(replay="safe")
def plain(call: Call):
    # A replay in this process waits for the thread.
    (call.cancelled.wait if form == "notebook" else time.sleep)(seconds_in("plain"))
    return "do"


@tool(replay="safe")
async def awaited():
    await asyncio.sleep(seconds_in("awaited"))
    return "ne"


async def script(request):
    await asyncio.sleep(seconds_in("model"))
    return "".join(request.results) or {"calls": [{"name": "plain"}, {"name": "awaited"}]}


settings = {"name": "test", "tools": [plain, awaited], **ScriptedModel(script).settings}


async def main():
    async with Agent(database, **settings) as agent:
        print(await (await agent.session("s").send("Go.", request_id="a")).text())


if form == "async":
    asyncio.run(main())
elif form == "blocking":
    with BlockingAgent(database, **settings) as agent:
        print(agent.session("s").send("Go.", request_id="a").text())
else:
    agent = BlockingAgent(":memory:", **settings)
    with suppress(KeyboardInterrupt):
        agent.session("s").send("Go.", request_id="a").text()
    print(agent.session("s").reply("a").text())
