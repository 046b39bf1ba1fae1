"""The OpenAI Agents SDK on the Responses API. It stores the history, but resumes no turn."""

from contextlib import asynccontextmanager

from agents import (
    Agent,
    Runner,
    SQLiteSession,
    function_tool,
    set_default_openai_client,
    set_tracing_disabled,
)
from openai import AsyncOpenAI


@asynccontextmanager
async def start(settings, lookup):
    set_tracing_disabled(True)
    agent = Agent(
        name="bench",
        model=settings.model,
        instructions=settings.instructions,
        tools=[function_tool(lookup)],
    )
    sessions = {}

    async def ask(session, prompt, _requests):
        if session not in sessions:
            sessions[session] = SQLiteSession(session, "bench.db")
        run = Runner.run_streamed(agent, prompt, session=sessions[session], max_turns=100)
        async for event in run.stream_events():
            if (
                event.type == "raw_response_event"
                and event.data.type == "response.output_text.delta"
            ):
                yield event.data.delta

    async with AsyncOpenAI(api_key=settings.key, base_url=f"{settings.origin}/v1") as client:
        set_default_openai_client(client, use_for_tracing=False)
        yield ask
    for session in sessions.values():
        session.close()
