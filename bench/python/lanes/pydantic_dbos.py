"""Pydantic AI with a DBOS workflow for each turn, on SQLite. The history stays in memory."""

import sqlite3
from collections import defaultdict
from contextlib import asynccontextmanager, closing

from dbos import DBOS
from pydantic_ai import Agent, PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta, UsageLimits
from pydantic_ai.durable_exec.dbos import DBOSDurability
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider


@asynccontextmanager
async def start(settings, lookup):
    # DBOS would keep SQLite's rollback journal, which syncs more often than the others' WAL.
    with closing(sqlite3.connect("bench.db")) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    DBOS(
        config={
            "name": "bench",
            "system_database_url": "sqlite:///bench.db",
            "enable_otlp": False,
            "log_level": "ERROR",
        }
    )
    histories, streamed = defaultdict(list), defaultdict(list)

    async def listen(context, events):
        """Inside a workflow, only such a handler gets the deltas as they arrive."""
        async for event in events:
            if isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
                streamed[context.deps].append(event.delta.content_delta)
            elif isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
                streamed[context.deps].append(event.part.content)

    provider = AnthropicProvider(api_key=settings.key, base_url=settings.origin)
    agent = Agent(
        AnthropicModel(settings.model, provider=provider),
        name="bench",
        deps_type=str,
        instructions=settings.instructions,
        model_settings={"max_tokens": settings.max_tokens},
        tools=[DBOS.step()(lookup)],
        capabilities=[DBOSDurability(event_stream_handler=listen)],
    )

    @DBOS.workflow()
    async def turn(session, prompt):
        result = await agent.run(
            prompt,
            deps=session,
            message_history=histories[session],
            usage_limits=UsageLimits(request_limit=100),
        )
        histories[session] = result.all_messages()
        return result.output

    async def ask(session, prompt, _requests):
        await turn(session, prompt)
        yield "".join(streamed.pop(session))

    DBOS.launch()
    yield ask
    DBOS.destroy()
