"""Gives the core's spans to an OpenTelemetry tracer."""

import contextvars
from collections.abc import Callable

from opentelemetry import context, trace
from opentelemetry.trace import NonRecordingSpan, Span, SpanContext, SpanKind, StatusCode

from .bridge import Json


def traceparent_of(span: Span) -> str | None:
    """Nothing for a span without ids, as a tracer gives when no SDK is registered."""
    ids = span.get_span_context()
    text = f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}"
    return text if ids.is_valid else None


def active_traceparent() -> str | None:
    return traceparent_of(trace.get_current_span())


def _read(traceparent: str) -> SpanContext:
    _, trace_id, span_id, flags = (int(part, 16) for part in traceparent.split("-")[:4])
    return SpanContext(trace_id, span_id, True, trace.TraceFlags(flags))


def _with_id(ids: SpanContext, span_id: int) -> SpanContext:
    return SpanContext(ids.trace_id, span_id, False, ids.trace_flags, ids.trace_state)


def _set_field(span: Span, name: str, value: object) -> None:
    """The API can neither choose a span's id nor start a root in a given trace, which a span that
    outlasts its process needs. So this sets the fields in which the official SDK keeps both."""
    if span.is_recording() and hasattr(span, name):
        setattr(span, name, value)


class Spans:
    def __init__(self, tracer: trace.Tracer) -> None:
        self._tracer = tracer
        # For the turn that each session drives now: its root's ids, and its open spans.
        self._traces: dict[str, tuple[SpanContext, dict[str, Span]]] = {}

    def within(self, request: Json, run: Callable[[], None]) -> None:
        """Runs a request in the span that it names, or in none."""
        found = self._traces.get(request.get("scope", ""))
        span = found[1].get(request.get("span", "")) if found else None
        variables = contextvars.copy_context()
        variables.run(context.attach, trace.set_span_in_context(span or trace.INVALID_SPAN))
        variables.run(run)

    def carry_out(self, request: Json) -> str | None:
        op, scope = request["op"], request["scope"]
        if op == "trace_start":
            return self._start_trace(request)
        if op == "trace_leave" or scope not in self._traces:
            self._traces.pop(scope, None)
            return None
        root, spans = self._traces[scope]
        if op == "span_start":
            parent = spans.get(request["parent"]) or NonRecordingSpan(
                root if request["parent"] == "turn" else _with_id(root, int(request["parent"], 16))
            )
            spans[request["span"]] = child = self._start(request, parent)
            if request.get("lasting"):
                ids = _with_id(child.get_span_context(), int(request["span"], 16))
                _set_field(child, "_context", ids)
        elif span := spans.pop(request["span"], None):
            span.set_attributes(request["attributes"])
            if "error" in request:
                span.set_status(StatusCode.ERROR, request["error"])
            span.end(int(request["time"] * 1_000_000))
        return None

    def _start(self, request: Json, parent: Span) -> Span:
        return self._tracer.start_span(
            request["name"],
            trace.set_span_in_context(parent, context.Context()),
            SpanKind.CLIENT if request.get("client") else SpanKind.INTERNAL,
            {**request["attributes"], "gen_ai.conversation.id": request["scope"]},
            start_time=int(request["time"] * 1_000_000),
        )

    def _start_trace(self, request: Json) -> str | None:
        traceparent, resumes = request["traceparent"], request["resumes"]
        # Under its former self, a root keeps its trace and what the sampler decided.
        above = traceparent or resumes
        root = self._start(request, NonRecordingSpan(_read(above)) if above else trace.INVALID_SPAN)
        if resumes:
            _set_field(root, "_context", _with_id(root.get_span_context(), _read(resumes).span_id))
        if resumes and not traceparent:
            _set_field(root, "_parent", None)
        self._traces[request["scope"]] = (root.get_span_context(), {request["span"]: root})
        return traceparent_of(root)
