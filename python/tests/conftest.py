import os
import re
from contextlib import AsyncExitStack

import pytest
from support import Server

from cairn_agent import Agent
from cairn_agent.testing import ScriptedModel


@pytest.fixture(autouse=True)
def no_real_service(monkeypatch):
    for name in list(os.environ):
        if re.match(r"(?i)ANTHROPIC_|OPENAI_|AZURE_OPENAI_|AI_GATEWAY_|\w+_proxy$", name):
            monkeypatch.delenv(name)


@pytest.fixture
def database(tmp_path):
    return tmp_path / "agent.db"


@pytest.fixture
async def start(database):
    """Opens an agent on the test's database. `agent.model` is its model, and `agent.errors` what
    it reported. The test fails if any are left."""
    errors = []

    async def start(script="Hello.", **settings):
        model = ScriptedModel(script)
        defaults = {"name": "test", "on_error": lambda error, _session: errors.append(error)}
        own = {} if "base_url" in settings else model.settings
        agent = await stack.enter_async_context(Agent(database, **{**defaults, **own, **settings}))
        agent.model, agent.errors = model, errors
        return agent

    async with AsyncExitStack() as stack:
        yield start
    assert errors == []


@pytest.fixture
async def serve():
    servers = []

    async def serve(script="Hello.", ssl=None):
        servers.append(await Server(script).start(ssl))
        return servers[-1]

    yield serve
    for server in servers:
        server.listener.close()
