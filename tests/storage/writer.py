"""An agent in Python that obeys lines on its input, like writer.mjs, and answers each with one."""

import asyncio
import sqlite3
import sys
from pathlib import Path

from cairn_agent import Agent

path, name = sys.argv[1:]


async def main():
    agent = Agent(path, on_error=lambda *_: None)
    await agent.open()
    second = None
    print("ready", flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        result = ""
        try:
            match line.split():
                case ["ask", id]:
                    result = await (await agent.session(name).send(id, request_id=id)).text()
                case ["read", file]:
                    await asyncio.to_thread(Path(file).read_bytes)
                case ["open-second"]:
                    await (second := Agent(path, resume=False)).open()
                case ["open-plain"]:
                    (second := sqlite3.connect(path)).execute("PRAGMA schema_version").fetchall()
                case ["close-second"]:
                    await second.close() if isinstance(second, Agent) else second.close()
                case ["close"]:
                    await agent.close()
                case _:
                    raise ValueError(line)
            print("ok", result, flush=True)
        except Exception as error:
            print("error", error, flush=True)


asyncio.run(main())
