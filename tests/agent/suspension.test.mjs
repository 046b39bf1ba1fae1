import assert from 'node:assert/strict'
import { test } from 'node:test'
import { z } from 'zod'
import { virtualClock } from '../support/clock.mjs'
import { storage } from '../support/storage.mjs'
import { callThenEcho, eventsOf, firstEvent, PLACES, startAgent } from './support.mjs'

const ask = { name: 'ask' }
const script = callThenEcho(ask)
const suspending = (options) => ({ ask: { run: (_, { suspend }) => suspend(options) } })
const HOUR = 3_600_000

for (const [place, { settings, script }] of Object.entries(PLACES)) {
  test(`a call in ${place} waits while no agent lives, and takes its first answer`, async (t) => {
    const run = t.mock.fn(async (_, { suspend }) => suspend())
    const options = { ...settings, tools: { ask: { replay: 'safe', run } } }
    const first = await startAgent(t, { ...options, script: script({ ...ask, input: { n: 1 } }) })
    const { call_id } = await firstEvent(
      await first.session.send('Go.', { request_id: 'go' }),
      'tool.suspended',
    )
    await first.agent.close()

    const { session, errors } = await startAgent(t, {
      ...options,
      sql: first.sql,
      mock: first.mock,
    })
    const call = await session.call(call_id)
    assert.deepEqual([call.tool, call.input], ['ask', { n: 1 }])
    assert.deepEqual((await session.turn('go')).suspended, [call])
    const answers = ['Paid.', 'Twice.'].map((output) => session.resolve(call_id, { output }))
    assert.deepEqual(await Promise.all(answers), [true, false])
    assert.match(await (await session.send('Go.', { request_id: 'go' })).text(), /Paid\./)
    assert.equal(await session.resolve(call_id, { output: 'Late.' }), false)
    assert.equal(await session.call(call_id), null)
    assert.deepEqual([run.mock.callCount(), errors], [1, []])
  })

  test(`a call in ${place} fails at its deadline, and not at limits.tool_ms`, async (t) => {
    const pass = virtualClock(t, HOUR / 4)
    const tools = suspending({ timeout_ms: 5 * HOUR })
    const { session } = await startAgent(t, { ...settings, tools, script: script(ask) })
    const reply = await session.send('Go.')
    const { call_id, deadline } = await firstEvent(reply, 'tool.suspended')
    assert.equal(deadline, Date.now() + 5 * HOUR)
    const logged = await pass(Array.fromAsync(reply.events()))
    const result = logged.find(
      ({ event }) => event.type === 'tool.result' && event.call_id === call_id,
    )
    assert.equal(result.event.status, 'failed')
    assert.match(result.event.output, /no answer came/)
    assert.ok(result.created_at >= deadline)
    assert.equal(logged.at(-1).event.status, 'completed')
  })
}

test('an answer that comes before the suspension is kept, and one to a call that returns is not', async (t) => {
  const run = async ({ waits }, { call_id, session, suspend }) => {
    assert.equal(await agent.session(session).resolve(call_id, { output: 'Early.' }), true)
    return waits ? suspend() : 'Its own.'
  }
  const script = callThenEcho({ ...ask, input: { waits: true } }, ask)
  const { agent, ask: send } = await startAgent(t, { script, tools: { ask: { run } } })
  assert.equal(await send('Go.'), 'Early.\nIts own.')
})

test('with no agent alive, an answer in time wins and a late one is refused', async (t) => {
  const options = {
    name: 'desk',
    tools: suspending({ timeout_ms: HOUR }),
    sql: await storage.open(t),
    script,
  }
  const first = await startAgent(t, options)
  const calls = {}
  for (const name of ['early', 'late']) {
    const reply = await first.agent.session(name).send('Go.', { request_id: 'go' })
    calls[name] = (await firstEvent(reply, 'tool.suspended')).call_id
  }
  await first.agent.close()
  const web = await startAgent(t, { name: 'desk', sql: options.sql, drive: false })
  const answer = (name) => web.agent.session(name).resolve(calls[name], { output: 'Yes.' })
  assert.equal(await answer('early'), true)
  const { now } = Date
  t.mock.method(Date, 'now', () => now() + 2 * HOUR)
  assert.equal(await answer('late'), false)

  const { agent } = await startAgent(t, options)
  const text = async (name) => (await agent.session(name).send('Go.', { request_id: 'go' })).text()
  assert.equal(await text('early'), 'Yes.')
  assert.match(await text('late'), /timed out/)
})

test('a living driver hears of an answer through another connection', async (t) => {
  const connect = await storage.share(t)
  const worker = await startAgent(t, {
    name: 'desk',
    sql: connect(),
    script,
    tools: suspending(),
  })
  const web = await startAgent(t, { name: 'desk', sql: connect(), drive: false })
  const reply = await web.session.send('Go.')
  const { call_id } = await firstEvent(reply, 'tool.suspended')
  await web.session.resolve(call_id, { error: 'Declined.' })
  assert.equal(await reply.text(), 'Declined.')
  assert.equal(worker.mock.last.newResults[0].isError, true)
})

test('tools without `run` are checked, and then wait together', async (t) => {
  const tools = {
    ask: { input: z.object({ n: z.number().default(7) }), timeout_ms: HOUR },
    plain: { parameters: { type: 'object', properties: {}, required: ['n'] } },
  }
  const calls = [ask, { ...ask, input: { n: 'x' } }, { name: 'plain' }, { ...ask, input: { n: 2 } }]
  const { session } = await startAgent(t, { script: callThenEcho(...calls), tools })
  const reply = await session.send('Go.')
  const waiting = []
  for await (const { event } of reply.events()) {
    if (event.type === 'tool.suspended' && waiting.push(event) === 2) break
  }
  assert.ok(waiting.every(({ deadline }) => deadline > Date.now()))
  for (const { call_id, input } of waiting) await session.resolve(call_id, { output: input })
  assert.match(await reply.text(), /^{"n":7}\nInvalid input: n.*\nInvalid input.*\n{"n":2}$/)
})

test('a call that needs approval takes no answer before it has that', async (t) => {
  const { session } = await startAgent(t, { script, tools: { ask: { approval: true } } })
  const reply = await session.send('Go.')
  const { call_id } = await firstEvent(reply, 'approval.requested')
  assert.equal(await session.resolve(call_id, { output: 'Too soon.' }), false)
  await session.approve(call_id, { approved: true })
  await firstEvent(reply, 'tool.suspended')
  assert.equal(await session.approve(call_id, { approved: false }), false)
  await session.resolve(call_id, { output: null })
  assert.equal(await reply.text(), 'null')
})

test('a waiting call holds no place, and a cancel ends it', async (t) => {
  const script = (request) => (request.prompt === 'Go.' ? { calls: [ask] } : 'Hello.')
  const {
    session,
    ask: send,
    mock,
  } = await startAgent(t, { script, tools: suspending(), concurrency: 1 })
  const reply = await session.send('Go.')
  const { call_id } = await firstEvent(reply, 'tool.suspended')
  assert.equal(await send('Hi.', 'other'), 'Hello.')
  await reply.cancel()
  assert.equal((await reply.report()).status, 'cancelled')
  assert.equal(await session.resolve(call_id, { output: 1 }), false)
  await send('And now?')
  assert.match(mock.last.results[0].text, /may still take effect/)
})

test('a suspension may be thrown or yielded, and one that is dropped is no result', async (t) => {
  const runs = {
    thrown: (_, { suspend }) => {
      throw suspend()
    },
    async *yielded(_, { suspend }) {
      yield suspend()
    },
    dropped: (_, { suspend }) => void suspend(),
    wrapped: async (_, { suspend }) => ({ result: suspend() }),
    mistyped: (_, { suspend }) => suspend({ timeout: 5 }),
    negative: (_, { suspend }) => suspend({ timeout_ms: -1 }),
  }
  const tools = Object.fromEntries(Object.entries(runs).map(([name, run]) => [name, { run }]))
  const script = callThenEcho(...Object.keys(runs).map((name) => ({ name })))
  const { session } = await startAgent(t, { script, tools })
  const reply = await session.send('Go.')
  const results = {}
  for await (const { event } of reply.events()) {
    if (event.type === 'tool.suspended') await session.resolve(event.call_id, { output: 'Yes.' })
    if (event.type === 'tool.result') results[event.tool] = `${event.status}: ${event.output}`
  }
  assert.deepEqual([results.thrown, results.yielded], ['completed: Yes.', 'completed: Yes.'])
  assert.match(results.dropped, /^unknown: .*did not return/)
  assert.equal(results.wrapped, results.dropped)
  assert.match(results.mistyped, /^failed: .*`timeout`/)
  assert.match(results.negative, /^failed: .*`timeout_ms`/)
})

test('a suspension and progress outlive an instance that panics', async (t) => {
  const { Instance } = WebAssembly
  let memory
  t.mock.method(WebAssembly, 'Instance', function spying(module, imports) {
    const instance = new Instance(module, imports)
    memory = instance.exports.memory
    return instance
  })
  const started = Promise.withResolvers()
  const run = t.mock.fn((_, context) => new Promise((end) => started.resolve({ ...context, end })))
  // The new instance waits for the old one's lease.
  const sql = await storage.open(t, { lease_ms: 1000 })
  const { agent, session } = await startAgent(t, { script, sql, tools: { ask: { run } } })
  const reply = await session.send('Go.')
  const { call_id, progress, suspend, end } = await started.promise
  // With the rest of its address space taken, the core cannot have the memory that it asks for next.
  memory.grow(65536 - memory.buffer.byteLength / 65536)
  await assert.rejects(agent.session('big').send('x'.repeat(4_000_000)), { kind: 'panic' })

  const reporting = setInterval(() => progress('Still here.'), 5)
  t.after(() => clearInterval(reporting))
  assert.equal((await firstEvent(reply, 'tool.progress')).data, 'Still here.')
  end(suspend({ timeout_ms: HOUR }))
  assert.ok((await firstEvent(reply, 'tool.suspended')).deadline)
  await session.resolve(call_id, { output: 'Yes.' })
  assert.deepEqual([await reply.text(), run.mock.callCount()], ['Yes.', 1])
  assert.equal((await eventsOf(reply, 'tool.result')).length, 1)
})

test('wrong answers and tools are refused by field', async (t) => {
  const { session } = await startAgent(t, { script, tools: suspending() })
  const { call_id } = await firstEvent(await session.send('Go.'), 'tool.suspended')
  for (const [answer, message] of [
    [{}, /`output`/],
    [{ result: 1 }, /"result"/],
    [{ output: 1, error: 'No.' }, /`output`.*`error`/],
    [{ error: new Error('No.') }, /`error`/],
    [{ output: new Map() }, /`output`/],
  ]) {
    await assert.rejects(session.resolve(call_id, answer), { kind: 'invalid', message })
  }
  assert.equal(await session.resolve('other', { output: 1 }), false)
  for (const [tool, message] of [
    [{ run: undefined }, /`run`/],
    [{ execute() {} }, /`execute`/],
    [{ run() {}, timeout_ms: 5 }, /`timeout_ms`/],
    [{ timeout_ms: '5' }, /`timeout_ms`/],
  ]) {
    await assert.rejects(startAgent(t, { tools: { tool } }), { kind: 'configuration', message })
  }
})
