// Usage: node bench/tracing/turns.mjs [none|spans|content]
//
// Prints the CPU time of a turn with two requests and a tool call, on a model that answers at once.
import assert from 'node:assert/strict'
import { createAgent } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { encodeReply } from 'cairn-agent/testing'

const TURNS = 3000
const [mode = 'none'] = process.argv.slice(2)
assert.ok(['none', 'spans', 'content'].includes(mode), `there is no mode ${mode}`)

let ended = 0
async function tracing() {
  const { context } = await import('@opentelemetry/api')
  const { AsyncLocalStorageContextManager } = await import('@opentelemetry/context-async-hooks')
  const { BasicTracerProvider } = await import('@opentelemetry/sdk-trace-base')
  context.setGlobalContextManager(new AsyncLocalStorageContextManager())
  const spanProcessors = [{ onStart() {}, onEnd: () => ended++ }]
  const tracer = new BasicTracerProvider({ spanProcessors }).getTracer('bench')
  return { tracer, trace_content: mode === 'content' }
}

const bodies = [{ calls: [{ name: 'weather' }] }, { text: 'Pack a hat.' }].map((reply) =>
  Buffer.concat(encodeReply('claude', reply)),
)
let requests = 0
const agent = await createAgent({
  sql: new NodeSql(':memory:'),
  provider: 'claude',
  dispatch: () => new Response(bodies[requests++ % 2]),
  tools: { weather: { description: 'The weather.', run: () => 'Sunny.' } },
  ...(mode !== 'none' && (await tracing())),
})

async function runTurns(prefix) {
  for (let turn = 0; turn < TURNS; turn++) {
    const reply = await agent.session(`${prefix}${turn}`).send('What should I pack?')
    assert.equal(await reply.text(), 'Pack a hat.')
  }
}

await runTurns('warm')
const before = process.cpuUsage()
await runTurns('timed')
const { user, system } = process.cpuUsage(before)
assert.equal(ended, mode === 'none' ? 0 : 2 * TURNS * 4)
console.log(`${Math.round((user + system) / TURNS)} µs a turn`)
await agent.close()
