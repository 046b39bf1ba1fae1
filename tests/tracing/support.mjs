// The official SDK, and what a backend would make of its spans.
import assert from 'node:assert/strict'
import { context } from '@opentelemetry/api'
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks'
import { BasicTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base'

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable())

const milliseconds = ([seconds, nanoseconds]) => seconds * 1000 + nanoseconds / 1e6

function plain(span) {
  const { name, kind, attributes, status } = span
  return {
    name,
    kind,
    attributes,
    status,
    trace: span.spanContext().traceId,
    id: span.spanContext().spanId,
    parent: span.parentSpanContext?.spanId,
    start: milliseconds(span.startTime),
    end: milliseconds(span.endTime),
  }
}

/** `spans` fills with what is exported, unless `receive` takes it. `options` are the provider's. */
export function startTracer({ receive, ...options } = {}) {
  const spans = []
  const exporter = {
    export(batch, done) {
      for (const span of batch.map(plain)) receive ? receive(span) : spans.push(span)
      done({ code: 0 })
    },
    async shutdown() {},
  }
  const spanProcessors = [new SimpleSpanProcessor(exporter)]
  const tracer = new BasicTracerProvider({ ...options, spanProcessors }).getTracer('test')
  return { tracer, spans, named: (name) => spans.filter((span) => span.name.startsWith(name)) }
}

/** One trace, with one root, no span twice and none whose parent is missing. Gives the root. */
export function assertWhole(spans) {
  const ids = new Set(spans.map(({ id }) => id))
  assert.equal(ids.size, spans.length, 'a span was exported twice')
  assert.equal(new Set(spans.map(({ trace }) => trace)).size, 1)
  const orphans = spans.filter(({ parent }) => parent !== undefined && !ids.has(parent))
  assert.deepEqual(orphans, [])
  const roots = spans.filter(({ parent }) => parent === undefined)
  assert.equal(roots.length, 1)
  return roots[0]
}

/** A line for each span, with any error. Siblings are sorted by that line, since some run at once. */
export function treeOf(spans) {
  const draw = (span) => {
    const error = span.attributes['error.type']
    const name = span.attributes['gen_ai.operation.name'] === 'chat' ? 'chat' : span.name
    const children = spans.filter(({ parent }) => parent === span.id).map(draw)
    const below = children.sort().map((lines) => lines.replace(/^/gm, '  '))
    return [error ? `${name} !${error}` : name, ...below].join('\n')
  }
  return draw(assertWhole(spans)).split('\n')
}
