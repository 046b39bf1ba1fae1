"""The routes: customers send messages and read replies, and the staff decide on refunds."""

import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import uvicorn
from access import Customer, Staff
from fastapi import Depends, FastAPI, Header, HTTPException, Path, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field, StrictBool
from shop import agent

from cairn_agent import CairnError, PendingApproval, Reply

MESSAGE_ID = r"^[A-Za-z0-9_-]{1,64}$"

# The events that a customer gets, with their fields. Others have costs, errors and staff names.
SHOWN = {
    "running": [],
    "assistant.delta": ["text"],
    "assistant.message": ["text"],
    "attempt.retracted": [],
    "approval.requested": ["tool", "input"],
    "approval.resolved": ["approved"],
    "result": ["status"],
}

STATUSES = {"invalid": 400, "conflict": 409, "limit": 429, "storage": 503, "closed": 503}


class Message(BaseModel, extra="forbid"):
    id: str = Field(pattern=MESSAGE_ID, description="The client's own. A repeat makes no new turn.")
    text: str = Field(min_length=1, max_length=10_000)


class Decision(BaseModel, extra="forbid"):
    session: str
    call_id: str
    approved: StrictBool
    reason: str | None = Field(None, description="The model is told it, and may tell the customer.")


@asynccontextmanager
async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
    await agent.open()  # It takes up the turns that the last process left.
    try:
        yield
    finally:
        await agent.close(drain_ms=25_000)  # Refunds that are under way finish.


app = FastAPI(title="A tea shop's support", lifespan=lifespan)


@app.exception_handler(CairnError)
async def refuse(_request: Request, error: CairnError) -> JSONResponse:
    status = STATUSES.get(error.kind, 500)
    if status < 500:
        return JSONResponse({"detail": str(error)}, status)
    logging.error("A request failed: %r", error)
    return JSONResponse({"detail": "The server failed. It is safe to try again."}, status)


@app.exception_handler(RequestValidationError)
async def refuse_malformed(_request: Request, error: RequestValidationError) -> JSONResponse:
    # FastAPI's own handler quotes the input, and fails on text that was cut inside an emoji.
    faults = [{key: fault[key] for key in ("type", "loc", "msg")} for fault in error.errors()]
    return JSONResponse({"detail": faults}, 422)


# These two are dependencies, because a stream that has begun can no longer change its status.
async def new_reply(customer: Customer, message: Message) -> Reply[object]:
    return await agent.session(customer).send(message.text, request_id=message.id)


async def old_reply(
    customer: Customer, id: Annotated[str, Path(pattern=MESSAGE_ID)]
) -> Reply[object]:
    session = agent.session(customer)
    if await session.turn(id) is None:
        raise HTTPException(404, "You have sent no such message.")
    return await session.reply(id)


async def stream(reply: Reply[object], after: int) -> AsyncIterator[ServerSentEvent]:
    async for logged in reply.events(after):
        event = logged["event"]
        if event["type"] in SHOWN:
            # As JSON, the model's text cannot pass for an event of its own.
            data = {field: event[field] for field in SHOWN[event["type"]]}
            yield ServerSentEvent(id=str(logged["seq"]), event=event["type"], data=data)


@app.post("/messages", response_class=EventSourceResponse)
async def send_message(
    reply: Annotated[Reply[object], Depends(new_reply)],
) -> AsyncIterator[ServerSentEvent]:
    """Stores the message, and streams its reply. The turn goes on if the client leaves."""
    async for event in stream(reply, after=0):
        yield event


@app.get("/messages/{id}/reply", response_class=EventSourceResponse)
async def read_reply(
    reply: Annotated[Reply[object], Depends(old_reply)],
    last_event_id: Annotated[int, Header()] = 0,
) -> AsyncIterator[ServerSentEvent]:
    """Streams a reply again, from its start or after the last event that the client got."""
    async for event in stream(reply, after=last_event_id):
        yield event


@app.get("/approvals")
async def list_approvals(_staff: Staff) -> list[PendingApproval]:
    """The 100 calls that have waited longest."""
    return await agent.approvals(limit=100)


@app.post("/approvals", status_code=204)
async def decide(staff: Staff, decision: Decision) -> None:
    was_waiting = await agent.session(decision.session).approve(
        decision.call_id, approved=decision.approved, reason=decision.reason, by=staff
    )
    if not was_waiting:
        raise HTTPException(409, "The call is not waiting. Somebody else may have decided.")


if __name__ == "__main__":
    uvicorn.run(
        app,
        host=os.environ.get("HOST", "127.0.0.1"),
        port=int(os.environ.get("PORT", "8000")),
        # uvicorn waits for open streams before it ends the lifespan, and one may wait days for an
        # approval. A client that is cut off picks its reply up from the next process.
        timeout_graceful_shutdown=1,
    )
