"""The agent and its tool. A session is named after its customer."""

import logging
import os
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from cairn_agent import Agent, Call, LoggedEvent, tool

# Here each customer has bought the same.
ORDERS = {7: "a teapot", 8: "two cups"}


# The call's id makes a second run harmless, so cairn may repeat one that a crash cut short.
@tool(approval=True, replay="safe")
def refund(order: int, call: Call) -> str:
    """Refunds one of the customer's orders."""
    if order not in ORDERS:
        raise LookupError(f"There is no order {order}.")
    # The customer comes from the session, so the model cannot name another.
    key = (call.session, order)
    with closing(sqlite3.connect("shop.db")) as shop, shop:
        shop.execute(
            "CREATE TABLE IF NOT EXISTS refunds"
            " (customer TEXT, number INT, call_id TEXT, PRIMARY KEY (customer, number))"
        )
        shop.execute("INSERT OR IGNORE INTO refunds VALUES (?, ?, ?)", (*key, call.call_id))
        found = shop.execute("SELECT call_id FROM refunds WHERE customer = ? AND number = ?", key)
        is_ours = found.fetchone()[0] == call.call_id
    return f"Order {order}, {ORDERS[order]}, {'is refunded' if is_ours else 'was refunded before'}."


def log_failures(session: str, events: list[LoggedEvent]) -> None:
    """A customer learns only that a turn failed, since the cause may quote the provider."""
    for event in (logged["event"] for logged in events):
        if event["type"] == "result" and event["status"] == "failed":
            logging.error("A turn of %s failed: %r", session, event["error"])


def choose_model(name: str | None) -> Mapping[str, Any]:
    if name == "scripted":
        from stand_in import model

        return model.settings
    return {"model": name}


agent = Agent(
    os.environ.get("DATABASE", "agent.db"),
    name="support",
    instructions="You help a tea shop's customers with their orders.",
    tools=[refund],
    limits={"queued_turns": 10, "steps": 20},
    published=log_failures,
    **choose_model(os.environ.get("MODEL")),
)
