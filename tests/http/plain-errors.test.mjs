// The ways of a failure's text that the shared scenarios do not take.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { startAgent } from '../agent/support.mjs'
import { assertMatchesHistory, chatClient, sessionClient } from './client.mjs'
import { serveAgent } from './support.mjs'

const tools = {
  broken: { description: 'Throws.', run: () => Promise.reject(new Error('hunter2\n\u001b[2J')) },
}
const CAUSE = /hunter2|credit balance/
const cell = (code) => ({ calls: [{ name: 'exec', input: { code } }] })

/** Runs a turn, and gives its events as a client reads them, one to a page, and the server's log. */
async function observe(t, settings) {
  const printed = t.mock.method(console, 'error', () => {})
  const { agent, ask } = await startAgent(t, { tools, ...settings })
  const name = crypto.randomUUID()
  await ask('Go.', name)
  const host = await serveAgent(t, agent)
  const client = sessionClient(host, name)
  const events = (await client.log(1)).map(({ event }) => event)
  await client.log()
  assert.match(JSON.stringify(await agent.session(name).page(0, 1000)), CAUSE)
  assert.doesNotMatch(JSON.stringify(events), CAUSE)
  const chat = chatClient(host, { id: name })
  await chat.resumeStream()
  await assertMatchesHistory(host, chat, { isWhole: false })
  assert.doesNotMatch(JSON.stringify(chat.messages), CAUSE)
  return { events, lines: printed.mock.calls.map((call) => call.arguments[0]) }
}

test("the server's log gets a cause once, on one line", async (t) => {
  const { lines } = await observe(t, { script: [{ calls: [{ name: 'broken' }] }, 'Sorry.'] })
  assert.equal(lines.length, 1)
  assert.match(lines[0], /^cairn: session .* of "broken" failed: ".*hunter2\\n\\u001b\[2J"$/)
})

test('a cell shows no error that it caught or threw, and its output until one', async (t) => {
  const script = [
    cell('text("fine")'),
    cell('await tools.broken({}).catch((error) => text({ error: error.message }))'),
    cell('await tools.broken({})'),
    'Sorry.',
  ]
  const { events } = await observe(t, { script, code_mode: true })
  const outputs = events.filter(({ type, tool }) => type === 'tool.result' && tool === 'exec')
  assert.match(outputs[0].output, /^Script completed.*fine/s)
  assert.match(outputs[1].output, /not shown/)
  assert.equal(outputs[2].status, 'failed')
})

test("a subagent's failure is plain in its events and in its parent's wait", async (t) => {
  const script = ({ prompts, step, results }) => {
    if (prompts[0] === 'The task.') return { http: 'quota' }
    if (step === 0) return { calls: [{ name: 'spawn_agent', input: { task: 'The task.' } }] }
    const agent_ids = [JSON.parse(results[0].text).agent_id]
    return step === 1 ? { calls: [{ name: 'wait_agent', input: { agent_ids } }] } : 'Sorry.'
  }
  const { events } = await observe(t, { script, subagents: true })
  const { output } = events.find(
    ({ type, tool }) => type === 'tool.result' && tool === 'wait_agent',
  )
  assert.equal(output.agents[0].status, 'failed')
})

test('a client hears that a call which timed out may have taken effect', async (t) => {
  const script = [{ calls: [{ name: 'broken' }, { name: 'slow' }] }, 'Sorry.']
  const slow = { run: () => new Promise(() => {}) }
  const { events } = await observe(t, {
    script,
    tools: { ...tools, slow },
    limits: { tool_ms: 200 },
  })
  const { output } = events.find(({ type, tool }) => type === 'tool.result' && tool === 'slow')
  assert.match(output, /may have taken effect/)
})
