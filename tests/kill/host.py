"""Usage: host.py DB PROVIDER [PROMPT]. As host.mjs, with a blank line once it has its imports."""

import asyncio
import json
import os
import sys
import time

import httpx  # noqa: F401 (the first request would import it)

from cairn_agent import Agent, tool

database, provider, prompt = sys.argv[1:]


def show(*values):
    for value in values:
        os.write(1, f"{json.dumps(value)}\n".encode())


@tool
def pay(token: str) -> str:
    with open("effects", "a") as effects:
        effects.write(f"{token}\n")
    time.sleep(0.005)
    return "Paid."


async def main():
    agent = Agent(
        database,
        name="payer",
        provider=provider,
        model="mock" if provider == "chat" else None,
        tools=[pay],
        published=lambda _session, events: show(*events),
    )
    os.write(1, b"\n")
    async with agent:
        if prompt:
            await agent.session("work").send(prompt, request_id=prompt)
            show({"acknowledged": prompt})
        await agent.session("work").resume()


asyncio.run(main())
