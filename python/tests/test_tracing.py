import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from support import call_then_echo, first_event

from cairn_agent import tool


@pytest.fixture
def exporter():
    return InMemorySpanExporter()


@pytest.fixture
def tracer(exporter):
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider.get_tracer("test")


def outline(spans, parent=None):
    children = [it for it in spans if (it.parent and it.parent.span_id) == parent]
    return sorted((it.name, outline(spans, it.context.span_id)) for it in children)


@pytest.mark.parametrize("has_caller", [False, True])
async def test_a_turn_is_one_trace_across_a_restart(start, tracer, exporter, has_caller):
    @tool(approval=True)
    def pay():
        with tracer.start_as_current_span("bank"):
            return "paid"

    settings = {"tools": [pay], "tracer": tracer, "model": "m"}
    first = await start(call_then_echo("pay"), **settings)
    with tracer.start_as_current_span("POST") if has_caller else trace.use_span(trace.INVALID_SPAN):
        reply = await first.session("s").send("Secret words.")
    asked = await first_event(reply, "approval.requested")
    await first.close()
    second = await start(call_then_echo("pay"), **settings)
    await second.session("s").approve(asked["call_id"], approved=True)
    await (await second.session("s").reply(reply.request_id)).text()
    await second.close()

    spans = exporter.get_finished_spans()
    steps = [("chat m", []), ("chat m", []), ("execute_tool pay", [("bank", [])])]
    turn = [("invoke_agent test", [*steps, ("wait approval", [])])]
    assert outline(spans) == ([("POST", turn)] if has_caller else turn)
    assert len({it.context.trace_id for it in spans}) == 1
    assert "Secret words" not in "".join(it.to_json() for it in spans)


async def test_a_tracer_without_an_sdk_changes_nothing(start):
    agent = await start(tracer=trace.NoOpTracer())
    assert await (await agent.session("s").send("Go.")).text() == "Hello."


async def test_a_tracer_that_raises_stops_no_turn(start):
    class Broken:
        def start_span(self, *args, **kwargs):
            raise RuntimeError("no collector")

    agent = await start(tracer=Broken())
    assert await (await agent.session("s").send("Go.")).text() == "Hello."
    assert str(agent.errors.pop()) == "no collector"
    agent.errors.clear()
