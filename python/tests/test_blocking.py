import gc
import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pydantic import BaseModel
from support import call_then_echo

from cairn_agent import (
    Agent,
    BlockingAgent,
    BlockingReply,
    BlockingSession,
    ClosedError,
    ConfigurationError,
    Reply,
    Session,
    tool,
)
from cairn_agent.testing import ScriptedModel


class Count(BaseModel):
    count: int


def test_it_has_every_method_of_the_async_form():
    for inner, outer in (
        (Agent, BlockingAgent),
        (Session, BlockingSession),
        (Reply, BlockingReply),
    ):
        assert {name for name in vars(inner) if name[0] != "_"} - set(dir(outer)) <= {"open"}


def test_a_script_streams_approves_and_copies(database):
    @tool(approval=True)
    def count():
        return Count(count=3)

    model = ScriptedModel(call_then_echo("count"))
    with BlockingAgent(database, tools=[count], **model.settings) as agent:
        session = agent.session("s")
        reply = session.send("Go.", output=Count)
        for logged in reply.events():
            if logged["event"]["type"] == "approval.requested":
                session.approve(logged["event"]["call_id"], approved=True)
        assert reply.object() == Count(count=3)
        assert "".join(reply) == '{"count":3}'
        assert agent.import_session("copy", session.export()).latest()["report"] == reply.report()
    with pytest.raises(ClosedError):
        session.messages()
    assert "cairn" not in [thread.name for thread in threading.enumerate()]


async def test_it_works_inside_a_running_loop_and_from_threads():
    model = ScriptedModel(lambda request: request.prompt)
    with BlockingAgent(":memory:", **model.settings) as agent, ThreadPoolExecutor(8) as pool:
        names = [str(number) for number in range(40)]
        assert list(pool.map(lambda it: agent.session(it).send(it).text(), names)) == names


def test_a_tool_that_would_deadlock_is_told():
    async def look():
        return agent.sessions()

    model = ScriptedModel(call_then_echo("look"))
    with BlockingAgent(":memory:", tools=[look], **model.settings) as agent:
        assert "own async tool" in agent.session("s").send("Go.").text()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused_and_the_parent_goes_on(database):
    def use():
        with pytest.raises(ConfigurationError, match="fork"):
            agent.sessions()

    with BlockingAgent(database, **ScriptedModel("Hi.").settings) as agent:
        child = multiprocessing.get_context("fork").Process(target=use)
        child.start()
        child.join()
        assert (child.exitcode, agent.session("s").send("Go.").text()) == (0, "Hi.")


def test_an_agent_closes_once_nothing_of_it_is_left(database):
    session = BlockingAgent(database, **ScriptedModel("Hi.").settings).session("s")
    gc.collect()
    assert session.send("Go.").text() == "Hi."
    [thread] = [it for it in threading.enumerate() if it.name == "cairn"]
    del session
    thread.join()


def test_a_failed_start_leaves_no_thread(database):
    with pytest.raises(ConfigurationError):
        BlockingAgent(database, name="two words", **ScriptedModel("").settings)
    assert "cairn" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize("stuck", ["model", "plain", "awaited"])
@pytest.mark.parametrize("form", ["async", "blocking", "notebook"])
def test_ctrl_c_stops_it_and_the_turn_goes_on_later(database, form, stuck):
    def run(stuck):
        script = Path(__file__).with_name("interrupted.py")
        return subprocess.Popen(
            [sys.executable, script, database, form, stuck],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    # What it is stuck in would outlast the test.
    with run(stuck) as child:
        try:
            assert child.stdout.readline() == "stuck\n"
            child.send_signal(signal.SIGINT)
            output, errors = child.communicate()
        finally:
            child.kill()
    if form == "notebook":
        assert (output, errors) == ("done\n", "")
    else:
        assert errors.endswith("KeyboardInterrupt\n")
        assert "never retrieved" not in errors
        assert run("nowhere").communicate() == ("done\n", "")


def test_importing_loads_no_dependency():
    code = "import cairn_agent, sys; print({'httpx', 'pydantic', 'psycopg'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
