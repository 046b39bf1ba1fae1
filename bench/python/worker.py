"""One sample: plays job.json through a lane, and prints what it took and what came out.

A lane is a module whose `start(settings, lookup)` is an async context manager. It gives
`ask(session, prompt, requests)`, an async generator of the reply's text as it streams. Only the
floor reads `requests`, the number that the turn makes.
"""

import asyncio
import gc
import importlib
import json
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

lookups = []


async def lookup(key: str) -> str:
    """Looks up a key."""
    lookups.append(key)
    return f"value of {key}"


@contextmanager
def profiled(path=None):
    if path is None:
        yield
        return
    import cProfile

    with cProfile.Profile() as profile:
        yield
    profile.dump_stats(path)


async def main(job):
    lane = importlib.import_module(f"lanes.{job['lane']}")
    streamed = {session["name"]: [] for session in job["sessions"]}

    async def converse(name, turns):
        for prompt, requests in turns:
            streamed[name].append("".join([text async for text in ask(name, prompt, requests)]))

    async def play(part):
        conversations = (converse(session["name"], session[part]) for session in job["sessions"])
        if job["at_once"]:
            await asyncio.gather(*conversations)
        else:
            for conversation in conversations:
                await conversation

    async with lane.start(SimpleNamespace(**job["settings"]), lookup) as ask:
        if any(session["before"] for session in job["sessions"]):
            await play("before")
            gc.collect()
        with profiled(*sys.argv[1:]):
            cpu, wall = time.process_time(), time.perf_counter()
            await play("turns")
            times = {
                "process_ms": time.process_time() * 1000,
                "cpu_ms": (time.process_time() - cpu) * 1000,
                "wall_ms": (time.perf_counter() - wall) * 1000,
            }
    print(json.dumps({**times, "streamed": streamed, "lookups": lookups}))


asyncio.run(main(json.loads(Path("job.json").read_text())))
