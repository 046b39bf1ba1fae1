/**
 * All that cairn knows of OpenTelemetry for JavaScript. It imports none of it, so a bundler has no optional
 * package to miss, and there is no second copy of the API to disagree with the application's.
 */

export interface SpanContext {
  traceId: string
  spanId: string
  traceFlags: number
  isRemote?: boolean
}

export type Attributes = Record<string, string | number | boolean | string[]>

export interface Span {
  spanContext(): SpanContext
  isRecording(): boolean
  setAttributes(attributes: Attributes): unknown
  setStatus(status: { code: number; message?: string }): unknown
  end(time?: Date): void
}

export interface Context {
  getValue(key: symbol): unknown
  setValue(key: symbol, value: unknown): Context
  deleteValue(key: symbol): Context
}

/** The part of `Tracer` in `@opentelemetry/api` that cairn uses. */
export interface Tracer {
  startSpan(
    name: string,
    options?: { kind?: number; attributes?: Attributes; startTime?: Date },
    context?: Context,
  ): Span
}

interface ContextManager {
  active(): Context
  with(context: Context, run: () => void): void
}

export const KIND_INTERNAL = 0
export const KIND_CLIENT = 2
export const STATUS_ERROR = 2

/** By these two, all copies of version 1 of the API in a process work together. */
const API = Symbol.for('opentelemetry.js.api.1')
const SPAN = Symbol.for('OpenTelemetry Context Key SPAN')

function contextManager(): ContextManager | undefined {
  return (globalThis as { [API]?: { context?: ContextManager } })[API]?.context
}

function contextOf(values: Record<symbol, unknown>): Context {
  return {
    getValue: (key) => values[key],
    setValue: (key, value) => contextOf({ ...values, [key]: value }),
    deleteValue: (key) => contextOf({ ...values, [key]: undefined }),
  }
}

export const NO_CONTEXT = contextOf({})

export function contextWith(span: Span): Context {
  return NO_CONTEXT.setValue(SPAN, span)
}

/** For the children of a span that is elsewhere, or has ended. */
export function contextUnder(parent: SpanContext): Context {
  return contextWith({
    spanContext: () => parent,
    isRecording: () => false,
    setAttributes() {},
    setStatus() {},
    end() {},
  })
}

export function runIn(context: Context, run: () => void): void {
  const manager = contextManager()
  if (manager) manager.with(context, run)
  else run()
}

export function activeSpan(): Span | undefined {
  return contextManager()?.active().getValue(SPAN) as Span | undefined
}

/** Nothing for a span without ids, as a tracer gives when no SDK is registered. */
export function traceparentOf(span: Span | undefined): string | undefined {
  if (!span) return undefined
  const { traceId, spanId, traceFlags } = span.spanContext()
  const flags = traceFlags.toString(16).padStart(2, '0')
  const text = `00-${traceId}-${spanId}-${flags}`.toLowerCase()
  return /^00-(?!0+-)[\da-f]{32}-(?!0+-)[\da-f]{16}-[\da-f]{2}$/.test(text) ? text : undefined
}

/** The core has checked its form. */
export function readTraceparent(traceparent: string): SpanContext {
  const [, traceId = '', spanId = '', flags = ''] = traceparent.split('-')
  return { traceId, spanId, traceFlags: Number.parseInt(flags, 16), isRemote: true }
}

/**
 * The API cannot choose a span's id, which one that outlasts its process needs. The official SDK exports the
 * very object that `spanContext` gives. A tracer that gives a copy, or a frozen one, keeps its own id.
 */
export function setSpanId(span: Span, spanId: string): void {
  // One that does not record may share that object with its parent.
  if (span.isRecording()) Reflect.set(span.spanContext(), 'spanId', spanId)
}

/** Nor can it start a root in a given trace. These are where versions 2 and 1 of the SDK keep the parent. */
export function makeRoot(span: Span): void {
  for (const field of ['parentSpanContext', 'parentSpanId']) {
    if (field in span) Reflect.set(span, field, undefined)
  }
}
