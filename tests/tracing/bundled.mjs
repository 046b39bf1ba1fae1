// What platforms.slow.test.mjs bundles for workerd and for a page, with the official SDK.
import { trace } from '@opentelemetry/api'
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base'
import { scriptedModel } from 'cairn-agent/testing'

const exporter = new InMemorySpanExporter()
const spanProcessors = [new SimpleSpanProcessor(exporter)]
const tracer = new BasicTracerProvider({ spanProcessors }).getTracer('test')

const model = scriptedModel([
  { calls: [{ name: 'where' }] },
  ({ newResults }) => newResults[0].text,
])

export const settings = {
  ...model.settings,
  tracer,
  tools: {
    where: { description: 'Says where.', run: () => trace.getActiveSpan()?.name ?? 'none' },
  },
}

export async function runTurn(session) {
  const active = await (await session.send('Go.')).text()
  const spans = exporter.getFinishedSpans().map((span) => ({
    name: span.name,
    attributes: span.attributes,
    trace: span.spanContext().traceId,
    id: span.spanContext().spanId,
    parent: span.parentSpanContext?.spanId,
  }))
  return { active, spans }
}
