"""The shop's agent, as worker.mjs has it for Node. support.mjs describes its input and output."""

import asyncio
import json
import os
import sys
import time
from datetime import datetime, timezone

from pydantic import BaseModel

from cairn_agent import Agent, CairnError, Call, tool


class Receipt(BaseModel):
    total: int


def show(**fields):
    sys.stdout.write(f"{json.dumps(fields)}\n")
    sys.stdout.flush()


def wait_for(file):
    while not os.path.exists(file):
        time.sleep(0.01)


def run(name, slow, call):
    show(ran=name, session=call.session, call_id=call.call_id, context=call.context)
    if slow:
        wait_for("released")
    return f"{name} done"


@tool
def pay(call: Call, slow: bool = False) -> str:
    return run("pay", slow, call)


@tool(replay="safe")
def look(call: Call, slow: bool = False) -> str:
    return run("look", slow, call)


@tool(approval=True)
def refund(call: Call) -> str:
    return run("refund", False, call)


@tool
def order(call: Call):
    run("order", False, call)
    return call.suspend()


@tool
async def watch(call: Call):
    run("watch", False, call)
    try:
        await asyncio.Event().wait()
    finally:
        show(stopped=call.session)


async def carry_out(agent, method, session=None, args=(), options=None):
    options = options or {}
    target = agent.session(session) if session else agent
    if options.get("output") == "Receipt":
        options["output"] = Receipt
    match method:
        case "send":
            return (await target.send(*args, **options)).request_id
        case "ask":
            return await (await target.send(*args, **options)).text()
        case "export":
            return "".join([lines async for lines in target.export()])
        case "fork" | "import_session":
            return (await getattr(target, method)(*args)).name
        case "prune":
            return await target.prune(before=datetime.now(timezone.utc))
        case "log":
            events = []
            async for logged in target.events():
                events.append(logged)
                if logged["seq"] == args[0]:
                    return events
        case "block":
            show(blocked=True)
            return wait_for(*args)
    return await getattr(target, method)(*args, **options)


async def answer(agent, id, **request):
    try:
        show(id=id, ok=await carry_out(agent, **request))
    except CairnError as error:
        show(id=id, error=str(error), kind=error.kind)


async def main():
    agent = Agent(
        **json.loads(sys.argv[1]),
        tools=[pay, look, refund, order, watch],
        outputs=[Receipt],
        on_error=lambda error, _session: show(reported=str(error)),
    )
    tasks = []
    while line := await asyncio.to_thread(sys.stdin.readline):
        tasks.append(asyncio.create_task(answer(agent, **json.loads(line))))
    await agent.close()


asyncio.run(main())
