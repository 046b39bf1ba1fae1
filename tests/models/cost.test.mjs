import assert from 'node:assert/strict'
import { test } from 'node:test'
import { tool } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { gate } from 'cairn-agent/testing'
import { DOWN, FIRST, finish, SECOND, startAgent, THIRD } from './support.mjs'

const tools = { now: tool({ run: () => 'Noon.' }) }
const usage = { input: 1000, cacheRead: 600, cacheWrite: 100, output: 50 }
const CALL = { calls: [{ name: 'now' }], usage }
const DONE = { text: 'Done.', usage }
/** That usage in dollars at 2, 10, 0.1 and 2.5, which the table has for FIRST and SECOND. */
const COST = 0.00141

test('fresh, cached and written input and the output each have their price', async (t) => {
  const cases = [
    [FIRST, undefined, COST],
    [SECOND, undefined, COST],
    [{ ...SECOND, model: 'gpt-5-pro' }, undefined, 0.021],
    [THIRD, undefined, null],
    [THIRD, { llama: { input: 0, output: 0 } }, 0],
    [THIRD, { llama: { input: 0.017, output: 3 } }, 0.000167],
    [FIRST, { [FIRST.model]: { input: 1, output: 2, cache_read: 0, cache_write: 4 } }, 0.0008],
  ]
  for (const [model, prices, cost] of cases) {
    const { run } = await startAgent(
      t,
      { first: DONE, second: DONE, third: DONE },
      { ...model, prices },
    )
    const { ok, ofType } = await run()
    assert.equal(ok.usage.cost, cost, model.model)
    assert.deepEqual(
      ofType('usage').map((event) => [event.model, event.usage]),
      [[model.model, ok.usage]],
    )
  }
})

test('a turn pays each model its own price, for failed attempts too', async (t) => {
  const broken = { text: 'Half.', usage: { input: 1000 }, cut: 'start' }
  const prices = { llama: { input: 1, output: 1 } }
  const priced = await startAgent(
    t,
    { first: [CALL, broken], third: DONE },
    { tools, fallbacks: [THIRD], prices },
  )
  const { ok, ofType } = await priced.run()
  const costs = ofType('usage').map((event) => event.usage.cost)
  assert.deepEqual([costs[0], costs[2], costs.length], [COST, 0.00105, 3])
  assert.ok(costs[1] >= 0.002)
  assert.equal(ok.usage.cost, Number((costs[0] + costs[1] + costs[2]).toFixed(9)))

  const unpriced = await startAgent(
    t,
    { first: [CALL, DOWN], third: DONE },
    { tools, fallbacks: [THIRD] },
  )
  assert.equal((await unpriced.run()).ok.usage.cost, null)
})

test('a summary is paid for', async (t) => {
  const long = { text: 'word '.repeat(8000), usage: { input: 10, output: 10_000 } }
  const { run } = await startAgent(t, { first: [long, DONE, DONE] }, { context_window: 8000 })
  await run()
  const { ok, ofType } = await run()
  assert.equal(ofType('context.rewritten')[0].reason, 'summary')
  assert.equal(ok.usage.cost, 2 * COST)
})

test('failed and cancelled turns report their usage, unless they never ran', async (t) => {
  const held = gate()
  const { agent, run } = await startAgent(
    t,
    { first: [CALL, { http: 'auth' }, CALL, { hold: { gate: held } }] },
    { tools },
  )
  const failed = await run()
  assert.deepEqual(
    [failed.kind, failed.usage.input_tokens, failed.usage.cost],
    ['auth', 1000, COST],
  )

  const session = agent.session('test')
  const [running, queued] = [await session.send('Go.'), await session.send('Next.')]
  await held.reached
  await queued.cancel()
  await running.cancel()
  assert.equal((await finish(running)).usage.cost, COST)
  assert.equal((await finish(queued)).usage, undefined)
  assert.equal((await session.turn(running.request_id)).report.usage.cost, COST)
})

test('a change of prices leaves what was recorded', async (t) => {
  const options = { name: 'desk', sql: new NodeSql(':memory:') }
  const before = await startAgent(t, { first: DONE }, options)
  await before.run()
  await before.agent.close()
  const after = await startAgent(
    t,
    { first: DONE },
    { ...options, prices: { [FIRST.model]: { input: 1000, output: 0 } } },
  )
  await after.run()
  assert.equal((await after.agent.session('test').usage())[FIRST.model].cost, 1.00141)
})

test('limits.cost stops a loop of cached requests, and the next turn starts afresh', async (t) => {
  const cached = { ...CALL, usage: { input: 100_000, cacheRead: 100_000, output: 1 } }
  const { run, first } = await startAgent(t, { first: cached }, { tools, limits: { cost: 0.035 } })
  const { kind, error, usage } = await run()
  assert.deepEqual([kind, usage.cost, first.requests.length], ['limit', 0.04004, 4])
  assert.match(error, /limits\.cost is 0\.035\)/)
  first.script(DONE)
  assert.equal((await run()).status, 'completed')
})

test('limits.cost counts subagents, which report their own usage', async (t) => {
  const spawn = { calls: [{ name: 'spawn_agent', input: { task: 'Loop.' } }], usage }
  const first = ({ prompts, step }) => (prompts[0] === 'Loop.' ? CALL : step === 0 ? spawn : DONE)
  const { run } = await startAgent(t, { first }, { tools, subagents: true, limits: { cost: 0.01 } })
  const report = await run()
  assert.deepEqual([report.kind, report.usage.cost], ['limit', 0.01128])
  assert.equal(report.ofType('agent.result')[0].usage.cost, 0.00846)
})

test('an answer that passes limits.cost is still given', async (t) => {
  const { run } = await startAgent(
    t,
    { first: { text: '{"a":1}', usage } },
    { limits: { cost: 0.0001 } },
  )
  assert.equal((await run()).ok.message, '{"a":1}')
  assert.deepEqual((await run('test', { output: { type: 'object' } })).ok.output, { a: 1 })
})

test('limits.cost holds on a server that counts no tokens', async (t) => {
  const prices = { llama: { input: 100, output: 100 } }
  const { run, third } = await startAgent(
    t,
    { third: CALL },
    { ...THIRD, tools, prices, limits: { cost: 0.1, steps: 50 } },
  )
  third.options.unknownFields = ['stream_options']
  const { error, usage } = await run()
  assert.match(error, /limits\.cost/)
  assert.equal(usage.input_tokens, 0)
})

test('wrong prices, and a cap that no price backs, are refused by name', async (t) => {
  const cases = [
    [{ ...THIRD, limits: { cost: 1 } }, /`limits.cost` needs the price of "llama"/],
    [{ fallbacks: [THIRD], limits: { cost: 1 } }, /`limits.cost` needs the price of "llama"/],
    ...[0, -1, '1', Number.NaN].map((cost) => [{ limits: { cost } }, /`cost` must be/]),
    [{ prices: [] }, /`prices` must be an object/],
    [{ prices: { a: 1 } }, /prices\["a"\] must be an object/],
    [{ prices: { a: { input: 1 } } }, /prices\["a"\]: `output` must be/],
    [{ prices: { a: { input: -1, output: 1 } } }, /prices\["a"\]: `input` must be/],
    [{ prices: { a: { input: 1, output: 1, cached: 1 } } }, /unknown field "cached"/],
  ]
  for (const [options, message] of cases) {
    await assert.rejects(startAgent(t, {}, options), { message, kind: 'configuration' })
  }
})
