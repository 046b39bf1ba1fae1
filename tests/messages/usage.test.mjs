import assert from 'node:assert/strict'
import { test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { oldFile, openFile, stored } from '../migration/support.mjs'
import { call, eventOf, imageOf, meteredSql, play, startAgent } from './support.mjs'

const usage = { input: 1000, cacheRead: 400, output: 100 }
const prices = { first: { input: 1, cache_read: 0.5, output: 10 } }

/** The usage of so many requests like the one above, at those prices. */
const times = (count, cost = (count * 1800) / 1e6) => ({
  input_tokens: count * 1000,
  cache_read_tokens: count * 400,
  cache_write_tokens: 0,
  output_tokens: count * 100,
  reasoning_tokens: 0,
  cost,
})

test('every request counts: failed and rewound turns, summaries and subagents', async (t) => {
  function replyTo({ prompt, step }) {
    if (prompt === 'fail') return step === 0 ? { calls: [call('none')] } : { http: 'auth' }
    if (prompt === 'delegate' && step === 0)
      return { calls: [call('spawn_agent', { task: 'Work.' })] }
    return { text: 'Yes.' }
  }
  const script = (request) => ({ ...replyTo(request), usage })
  const { session, mock } = await startAgent(t, { script, model: 'first', prices, subagents: true })
  assert.deepEqual(await session.usage(), {})
  await play(session, 'delegate')
  assert.equal((await play(session, 'fail')).status, 'failed')
  await play(session, 'rewound')
  await session.rewind('rewound')
  await session.submit({ request_id: 'compact', compact: true })
  assert.equal((await eventOf(session, 'result', 4)).status, 'completed')
  const answered = mock.requests.filter(({ status }) => status === 200).length
  assert.ok(answered >= 6)
  assert.deepEqual(await session.usage(), { first: times(answered) })
})

test('each model has its own total, with no cost if it has no price', async (t) => {
  const mock = scriptedModel({ text: 'Yes.', usage })
  const sql = meteredSql()
  for (const [index, model] of ['first', 'un"priced', 'first'].entries()) {
    const { agent, session } = await startAgent(t, { mock, sql, model, prices })
    await play(session, `t${index}`, [imageOf(200_000)])
    await agent.close()
  }
  const { session } = await startAgent(t, { mock, sql })
  assert.deepEqual(await session.usage(), { first: times(2), 'un"priced': times(1, null) })
  assert.ok((await sql.meter(() => session.usage())).bytes < 20_000, 'the image was read')
})

test('what release 0.1.0 used has no cost, and a model only where its turn completed', async (t) => {
  const { agent } = await startAgent(t, {
    sql: openFile(t, oldFile(t)),
    name: 'reader',
    drive: false,
  })
  const seen = new Set()
  for (const [name, { turns }] of Object.entries(stored.sessions)) {
    const session = agent.session(name)
    const expected = {}
    for (const { request_id, event } of (await session.page(0, 10_000)).events) {
      if (event.type !== 'usage') continue
      const { report } = turns.find(({ report }) => report.request_id === request_id)
      const model = report.ok?.model ?? 'unknown'
      expected[model] ??= times(0, null)
      for (const key of Object.keys(times(0))) {
        if (key !== 'cost') expected[model][key] += event.usage[key]
      }
      seen.add(model)
    }
    assert.deepEqual(await session.usage(), expected, name)
  }
  assert.ok(seen.has('unknown') && seen.size > 1)
})
