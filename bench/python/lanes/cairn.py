"""cairn's `Agent` with its defaults, on a synced file."""

from contextlib import asynccontextmanager

from cairn_agent import Agent


def make_agent(settings, tools, **more):
    return Agent(
        "bench.db",
        provider="claude",
        model=settings.model,
        base_url=settings.origin,
        api_key=settings.key,
        instructions=settings.instructions,
        context_window=settings.context_window,
        tools=tools,
        **more,
    )


@asynccontextmanager
async def start(settings, lookup):
    async def ask(session, prompt, _requests):
        async for text in await agent.session(session).send(prompt):
            yield text

    async with make_agent(settings, [lookup]) as agent:
        yield ask
