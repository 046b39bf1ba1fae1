"""Stands in for a model, so that the example needs no key. It refunds the order that you name."""

import re

from cairn_agent.testing import Answer, Request, ScriptedModel


def answer(request: Request) -> Answer:
    if request.results:
        return " ".join(request.results)
    if number := re.search(r"\d+", request.prompt):
        call = {"name": "refund", "input": {"order": int(number[0])}}
        return {"text": "I will ask the staff.", "calls": [call]}
    return "Which order is it about?"


model = ScriptedModel(answer)
