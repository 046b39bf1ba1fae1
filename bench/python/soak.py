"""Plays many kinds of turn in one process, and prints samples of what the process holds."""

import asyncio
import gc
import itertools
import json
import os
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

from lanes.cairn import make_agent

from cairn_agent import Call, tool

AT_ONCE = 20
TURNS_A_SESSION = 5
IDLE_MS = 200


async def lookup(key: str) -> str:
    return f"value of {key}"


def compute(key: str, call: Call) -> str:
    call.progress({"key": key})
    return f"value of {key}"


async def fail(key: str) -> str:
    raise ValueError(f"no {key}")


@tool(approval=True)
async def pay(key: str) -> str:
    return f"paid {key}"


async def hang(key: str, call: Call) -> str:
    call.progress({"key": key})
    await asyncio.Event().wait()


# The model calls the tool that a prompt's first word names, and answers with its result.
# Each kind is that word, the event that the reader acts on, the act, and a part of the answer.
KINDS = [
    ("say", None, None, "said {}"),
    ("lookup", None, None, "value of {}"),
    ("pay", "approval.requested", "approve", "paid {}"),
    ("stall", "assistant.delta", "cancel", None),
    ("compute", None, None, "value of {}"),
    ("say", "running", "leave", "said {}"),
    ("fail", None, None, "no {}"),
    ("pay", "approval.requested", "deny", "not {}"),
    ("hang", "tool.progress", "cancel", None),
    ("lookup", None, None, "value of {}"),
    ("say", None, None, "said {}"),
]


async def play_turn(session, number):
    word, cue, act, answer = KINDS[number % len(KINDS)]
    # Pydantic keeps up to 16,384 shorter strings that it has parsed, which would read as a leak.
    key = f"{number:070}"
    reply = await session.send(f"{word} {key}")
    async for logged in reply.events():
        event = logged["event"]
        if event["type"] != cue:
            continue
        if act == "leave":
            break
        if act == "cancel":
            await reply.cancel()
        else:
            reason = f"not {key}" if act == "deny" else None
            await session.approve(event["call_id"], approved=act == "approve", reason=reason)
    if answer is None:
        is_right = (await reply.report())["status"] == "cancelled"
    else:
        is_right = answer.format(key) in await reply.text()
    if not is_right:
        raise RuntimeError(f"turn {number} ended as {await reply.report()}")


async def play_sessions(agent, numbers):
    """Every other session is removed. The rest stay stored, and leave memory when they are idle."""
    for number in numbers:
        session = agent.session(f"session-{number}")
        for turn in range(TURNS_A_SESSION):
            await play_turn(session, number * TURNS_A_SESSION + turn)
        if number % 2 and not await session.remove():
            raise RuntimeError(f"session {number} was not there to remove")


def take_sample():
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return {
        "rss": pages * os.sysconf("SC_PAGE_SIZE") / 1024,
        "objects": len(gc.get_objects()),
        "blocks": sys.getallocatedblocks(),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "threads": threading.active_count(),
    }


async def main(job):
    errors = []
    sessions = itertools.count()
    async with make_agent(
        SimpleNamespace(**job["settings"]),
        [lookup, compute, fail, pay, hang],
        idle_ms=IDLE_MS,
        on_error=lambda error, _session: errors.append(error),
    ) as agent:
        for _ in range(job["samples"]):
            numbers = itertools.islice(sessions, job["turns_a_sample"] // TURNS_A_SESSION)
            await asyncio.gather(*(play_sessions(agent, numbers) for _ in range(AT_ONCE)))
            await asyncio.sleep(2 * IDLE_MS / 1000)
            if errors:
                raise errors[0]
            print(json.dumps(take_sample()), flush=True)


asyncio.run(main(json.loads(Path("job.json").read_text())))
