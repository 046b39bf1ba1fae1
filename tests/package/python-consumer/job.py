"""A turn with a typed tool, which a script calls from the sandbox, and a typed answer."""

import asyncio
from typing import TYPE_CHECKING

from pydantic import BaseModel

from cairn_agent import Agent, tool
from cairn_agent.testing import Request, ScriptedModel


class Total(BaseModel):
    cents: int


@tool
def price(count: int) -> int:
    """What that many cost."""
    return count * 7


def answer(request: Request) -> dict[str, object]:
    if not request.results:
        code = "text({cents: await tools.price({count: 6})})"
        return {"calls": [{"name": "exec", "input": {"code": code}}]}
    return {"text": request.results[0].splitlines()[-1]}


async def main() -> None:
    model = ScriptedModel(answer)
    async with Agent("agent.db", tools=[price], code_mode=True, **model.settings) as agent:
        reply = await agent.session("main").send("What do six cost?", output=Total)
        total = await reply.object()
        print(total.cents)

    if TYPE_CHECKING:
        # Strict mypy refuses each of these comments unless its line has that error.
        price("six")  # type: ignore[arg-type]
        print(total.dollars)  # type: ignore[attr-defined]


asyncio.run(main())
