/** Gives the core's spans to a tracer. The core decides them all, and docs/bridge.md lists its requests. */

import { HostFailure } from '../runtime/failure.js'
import {
  type Attributes,
  type Context,
  contextUnder,
  contextWith,
  KIND_CLIENT,
  KIND_INTERNAL,
  makeRoot,
  NO_CONTEXT,
  readTraceparent,
  runIn,
  type Span,
  STATUS_ERROR,
  setSpanId,
  type Tracer,
  traceparentOf,
} from './opentelemetry.js'

export interface TraceSettings {
  /** An OpenTelemetry `Tracer`, which gets a trace of each turn. */
  tracer?: Tracer | undefined
  /** Puts prompts, answers, the inputs and results of tools, and the text of errors in the spans. */
  trace_content?: boolean | undefined
}

export function checkTraceSettings({ tracer, trace_content }: TraceSettings): void {
  if (tracer !== undefined && typeof tracer?.startSpan !== 'function') {
    const problem = "`tracer` must be an OpenTelemetry Tracer, such as trace.getTracer('my-app')"
    throw new HostFailure(problem, 'configuration')
  }
  if (trace_content !== undefined && typeof trace_content !== 'boolean')
    throw new HostFailure('`trace_content` must be true or false', 'configuration')
}

interface Start {
  span: string
  name: string
  time: number
  attributes: Attributes
  client?: true
}

export type SpanRequest = { scope: string } & (
  | ({ op: 'trace_start'; traceparent: string; resumes: string } & Start)
  | ({ op: 'span_start'; parent: string; lasting?: true } & Start)
  | { op: 'span_end'; span: string; time: number; attributes: Attributes; error?: string }
  | { op: 'trace_leave' }
)

type Of<Op> = Extract<SpanRequest, { op: Op }>

/** The turn that a session drives now. */
interface Trace {
  root: Span
  /** By the core's ids. */
  open: Map<string, Span>
}

export class Spans {
  readonly #tracer: Tracer
  readonly #sessionOf: (scope: string) => string
  readonly #traces = new Map<string, Trace>()

  constructor(tracer: Tracer, sessionOf: (scope: string) => string) {
    this.#tracer = tracer
    this.#sessionOf = sessionOf
  }

  /** Gives the answer, if the request takes one. Throws what the tracer throws. */
  carryOut(request: SpanRequest): string | undefined {
    if (request.op === 'trace_start') return this.#startTrace(request)
    const trace = this.#traces.get(request.scope)
    if (!trace) return undefined
    if (request.op === 'span_start') this.#startChild(trace, request)
    else if (request.op === 'span_end') this.#end(trace, request)
    else this.#traces.delete(request.scope)
    return undefined
  }

  /** Runs a request in the span that it names, or in none. Whatever woke the core may be another session's. */
  within(request: object, run: () => void): void {
    const { scope = '', span = '' } = request as { scope?: string; span?: string }
    const active = this.#traces.get(scope)?.open.get(span)
    runIn(active ? contextWith(active) : NO_CONTEXT, run)
  }

  #start(request: Start & { scope: string }, context: Context): Span {
    const { scope, name, time, attributes, client } = request
    attributes['gen_ai.conversation.id'] = this.#sessionOf(scope)
    const kind = client ? KIND_CLIENT : KIND_INTERNAL
    return this.#tracer.startSpan(name, { kind, attributes, startTime: new Date(time) }, context)
  }

  #startTrace(request: Of<'trace_start'>): string | undefined {
    const { traceparent, resumes } = request
    // Under its former self, a root keeps its trace and what the sampler decided.
    const parent = traceparent || resumes
    const root = this.#start(request, parent ? contextUnder(readTraceparent(parent)) : NO_CONTEXT)
    if (resumes) setSpanId(root, readTraceparent(resumes).spanId)
    if (resumes && !traceparent) makeRoot(root)
    this.#traces.set(request.scope, { root, open: new Map([[request.span, root]]) })
    return traceparentOf(root)
  }

  #startChild({ root, open }: Trace, request: Of<'span_start'>): void {
    const parent = open.get(request.parent)
    const context = parent
      ? contextWith(parent)
      : contextUnder({ ...root.spanContext(), spanId: request.parent })
    const span = this.#start(request, context)
    if (request.lasting) setSpanId(span, request.span)
    open.set(request.span, span)
  }

  #end({ open }: Trace, { span: id, time, attributes, error }: Of<'span_end'>): void {
    const span = open.get(id)
    if (!span) return
    open.delete(id)
    span.setAttributes(attributes)
    if (error !== undefined) span.setStatus({ code: STATUS_ERROR, message: error })
    span.end(new Date(time))
  }
}
