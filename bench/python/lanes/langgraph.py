"""LangChain's `create_agent`, a LangGraph graph, with a checkpoint in SQLite before each step."""

from contextlib import asynccontextmanager

from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver


@asynccontextmanager
async def start(settings, lookup):
    model = ChatAnthropic(
        model=settings.model,
        api_key=settings.key,
        base_url=settings.origin,
        max_tokens=settings.max_tokens,
    )

    async def ask(session, prompt, _requests):
        async for message, metadata in graph.astream(
            {"messages": [{"role": "user", "content": prompt}]},
            {"configurable": {"thread_id": session}},
            stream_mode="messages",
            durability="sync",
        ):
            if metadata["langgraph_node"] == "model":
                yield message.text

    async with AsyncSqliteSaver.from_conn_string("bench.db") as saver:
        graph = create_agent(
            model, [lookup], system_prompt=settings.instructions, checkpointer=saver
        )
        yield ask
