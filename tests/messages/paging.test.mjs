// Which turns are given, and what is read from the database for them.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate } from 'cairn-agent/testing'
import {
  call,
  eventOf,
  idsOf,
  imageOf,
  messagesOf,
  meteredSql,
  play,
  startAgent,
} from './support.mjs'

const range = (from, until) => Array.from({ length: until - from }, (_, at) => `t${from + at}`)
const withReplies = (ids) => ids.flatMap((id) => [id, `reply-${id}`])

async function playAll(session, ids) {
  for (const id of ids) await play(session, id)
}

async function startMetered(t, options) {
  const sql = meteredSql()
  const started = await startAgent(t, { script: 'Yes.', sql, ...options })
  const meter = (options) => sql.meter(() => started.session.messages(options))
  return { ...started, meter }
}

test('`limit` and `before` choose turns, whatever the size of a page', async (t) => {
  const { session, sql } = await startAgent(t, { script: 'Yes.' })
  await playAll(session, range(0, 40))
  await play(session, 't40', [imageOf(100_000)])
  await playAll(session, range(41, 50))
  const all = await messagesOf(session)
  assert.deepEqual(
    all.map(({ id }) => id),
    withReplies(range(0, 50)),
  )
  for (const page_bytes of [1, 700, 5000, 101_000, 1 << 20]) {
    const { session } = await startAgent(t, { sql, limits: { page_bytes } })
    assert.deepEqual(await session.messages(), all)
    assert.deepEqual(await session.messages({ limit: 35 }), all.slice(-70))
    assert.deepEqual(await session.messages({ limit: 3, before: 't42' }), all.slice(78, 84))
    assert.deepEqual(await session.messages({ limit: 99, before: 't2' }), all.slice(0, 4))
    assert.deepEqual(await session.messages({ before: 't0' }), [])
  }
})

test('a wrong value is refused by name', async (t) => {
  const { agent, session } = await startAgent(t, { script: 'Yes.' })
  await playAll(session, ['a', 'b'])
  await session.rewind('b')
  for (const before of ['b', 'none', 7, ''])
    await assert.rejects(session.messages({ before }), /before/)
  for (const limit of [0, -1, 1.5, '2']) await assert.rejects(session.messages({ limit }), /limit/)
  await assert.rejects(agent.session('new').messages({ before: 'a' }), /before/)
})

test('the last turns cost the same after many, and all of them take few queries', async (t) => {
  const { session, meter } = await startMetered(t)
  await playAll(session, range(100, 106))
  const early = await meter({ limit: 5 })
  await playAll(session, range(106, 300))
  assert.ok((await meter({ limit: 5 })).rows < 1.5 * early.rows)
  assert.ok((await meter({ limit: 5, before: 't110' })).rows < 1.5 * early.rows)
  assert.ok((await meter()).queries < 20)
})

test('turns that were rewound are not read', async (t) => {
  const { session, meter } = await startMetered(t)
  await playAll(session, range(0, 100))
  const before = await meter()
  await session.rewind('t1')
  await play(session, 'last')
  assert.deepEqual(await idsOf(session), withReplies(['t0', 'last']))
  assert.ok((await meter()).rows < before.rows / 10)
})

test('a turn is read without the work that it waited behind', async (t) => {
  const held = gate()
  const script = ({ prompt, step }) =>
    prompt === 'long' && step < 60
      ? { text: step ? [] : ['Wait', held, '.'], calls: [call('look', { step })] }
      : 'Yes.'
  const { session, meter } = await startMetered(t, {
    script,
    tools: { look: { run: () => 'seen' } },
  })
  await session.send('long')
  await eventOf(session, 'assistant.delta')
  const short = await session.send('short')
  held.release()
  await short.text()
  assert.deepEqual(await messagesOf(session, { limit: 1 }), (await messagesOf(session)).slice(2))
  assert.ok((await meter({ limit: 1 })).rows < (await meter()).rows / 5)
})

test('large values that are not shown are not read', async (t) => {
  const code = 'text((await tools.look({})).length)'
  const script = ({ prompt, step }) =>
    prompt === 'cell' && step === 0 ? { calls: [call('exec', { code })] } : 'Yes.'
  const tools = { look: { run: () => 'x'.repeat(200_000) } }
  const { session, meter } = await startMetered(t, { script, tools, code_mode: true })
  await play(session, 'early', [imageOf(200_000, 'A')])
  await play(session, 'cell')
  await play(session, 'rewound', [imageOf(200_000, 'B')])
  await session.rewind('rewound')
  await play(session, 'shown', [imageOf(200_000, 'C')])
  assert.match(JSON.stringify((await messagesOf(session, { limit: 2 }))[1]), /200000/)
  const { bytes } = await meter({ limit: 2 })
  assert.ok(bytes > 200_000 && bytes < 250_000, `${bytes} bytes were read`)
})
