"""The `anthropic` SDK's stream helper in a plain tool loop. It stores nothing."""

from collections import defaultdict
from contextlib import asynccontextmanager

from anthropic import AsyncAnthropic


@asynccontextmanager
async def start(settings, lookup):
    histories = defaultdict(list)
    schema = {"type": "object", "properties": {"key": {"type": "string"}}, "required": ["key"]}
    request = {
        "model": settings.model,
        "max_tokens": settings.max_tokens,
        "system": settings.instructions,
        "tools": [{"name": "lookup", "description": lookup.__doc__, "input_schema": schema}],
    }

    async def ask(session, prompt, _requests):
        messages = histories[session]
        messages.append({"role": "user", "content": prompt})
        while True:
            async with client.messages.stream(**request, messages=messages) as stream:
                async for text in stream.text_stream:
                    yield text
                message = await stream.get_final_message()
            messages.append({"role": "assistant", "content": message.content})
            results = [
                {"type": "tool_result", "tool_use_id": it.id, "content": await lookup(**it.input)}
                for it in message.content
                if it.type == "tool_use"
            ]
            if not results:
                return
            messages.append({"role": "user", "content": results})

    async with AsyncAnthropic(api_key=settings.key, base_url=settings.origin) as client:
        yield ask
