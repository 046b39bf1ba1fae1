// What a first screen costs, between the browser and the server and between that and the database.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { callThenEcho, exported, firstEvent } from '../../agent/support.mjs'
import { storage } from '../../support/storage.mjs'
import { startInspected } from './support.mjs'

/** Larger numbers have more digits. */
const withDigits = (bytes) => bytes * 1.03 + 20

async function startMetered(t, options) {
  const sql = await storage.open(t)
  const transact = sql.transaction.bind(sql)
  let cost
  sql.transaction = async (kind, operation, ...rest) => {
    const tables = await transact(kind, operation, ...rest)
    if (cost?.operations.includes(operation)) {
      cost.transactions++
      for (const cell of tables.flat(2)) cost.stored_bytes += cell?.length ?? 0
    }
    return tables
  }
  const started = await startInspected(t, { ...options, sql })
  const measure = async (path) => {
    const operations = ['overview', 'approvals', 'daily_usage', 'timeline']
    cost = { operations, transactions: 0, stored_bytes: 0 }
    const began = performance.now()
    const body = await started.get(...path)
    const { transactions, stored_bytes } = cost
    const measured = { transactions, stored_bytes, bytes: JSON.stringify(body).length }
    t.diagnostic(`${JSON.stringify([path, measured])} ${Math.round(performance.now() - began)} ms`)
    return { ...measured, entries: Object.values(body)[0].length }
  }
  return { ...started, measure }
}

function assertNoDearer(large, small) {
  assert.ok(small.entries > 0 && small.stored_bytes > 0)
  assert.equal(large.entries, small.entries)
  assert.ok(large.transactions <= small.transactions, JSON.stringify({ large, small }))
  for (const size of ['bytes', 'stored_bytes']) {
    assert.ok(large[size] <= withDigits(small[size]), JSON.stringify({ large, small }))
  }
}

test('the lists and the chart cost the same with 100,000 sessions as with 100', async (t) => {
  const script = ({ prompt }) =>
    prompt === 'Fail.' ? { http: 'auth' } : { calls: [{ name: 'ask' }] }
  const { agent, ask, measure, sql } = await startMetered(t, { script, tools: { ask: {} } })
  await firstEvent(await agent.session('waiting').send('Ask.'), 'tool.suspended')
  await assert.rejects(ask('Fail.', 'failed'))

  // Running so many turns would take minutes, and these reads use only the rows that a turn leaves.
  const grow = async (first, last) => {
    const numbers = `WITH RECURSIVE n (i) AS (SELECT ${first} UNION ALL SELECT i + 1 FROM n WHERE i < ${last})`
    const ids = sql.postgres_schema ? 'OVERRIDING SYSTEM VALUE' : ''
    for (const [into, values] of [
      [
        `cairn_scopes (id, name, title, used_at) ${ids}`,
        `i, 'user-' || i, 'Hello.', ${Date.now()} + i FROM n`,
      ],
      [
        'cairn_turns (scope, request_id, first_at, last_at, place, owner, worker)',
        `i, 'r', 2, 7, 2, '', '' FROM n`,
      ],
      [
        'cairn_usage',
        'day, i, model, 1, 9, 0, 0, 9, 0, 0 FROM n, (SELECT * FROM cairn_usage LIMIT 1) AS one',
      ],
    ]) {
      await storage.execute(sql, `INSERT INTO ${into} ${numbers} SELECT ${values}`)
    }
  }
  const paths = [
    ['sessions'],
    ['sessions', { state: 'idle' }],
    ['sessions', { state: 'failed' }],
    ['sessions', { search: 'Ask' }],
    ['inbox'],
    ['usage'],
  ]
  await grow(1_000_001, 1_000_100)
  const small = []
  for (const path of paths) small.push(await measure(path))
  await grow(1_000_101, 1_100_000)
  for (const path of paths) assertNoDearer(await measure(path), small.shift())
})

test('a timeline costs the same in a session of 100,000 events as in one of a few hundred', async (t) => {
  const script = callThenEcho({ name: 'look' })
  const { agent, session, get, measure } = await startMetered(t, {
    script,
    tools: { look: { run: () => 'seen' } },
  })
  for (const request_id of ['first', 'repeated']) {
    await (await session.send('Look.', { request_id })).text()
  }
  const lines = (await exported(session)).trimEnd().split('\n')
  const turn = lines.filter((line) => line.includes('"repeated"')).map((line) => JSON.parse(line))
  const events = turn.flatMap(({ records }) => records).filter(({ event }) => event).length
  const span = (await get('sessions/test/timeline')).last_seq + 1 - turn[0].seq
  function* repeated(count) {
    yield `${lines.slice(0, -1).join('\n')}\n`
    for (let n = 1; n * events < count; n++) {
      const commits = turn.map((commit) =>
        JSON.stringify({ ...commit, seq: commit.seq + n * span }),
      )
      yield `${commits.join('\n').replaceAll('"repeated"', `"${1e7 + n}"`)}\n`
    }
    yield lines.at(-1)
  }
  const costs = {}
  for (const count of [100, 400, 100_000]) {
    await agent.import(`of-${count}`, repeated(count))
    costs[count] = await measure([`sessions/of-${count}/timeline`])
  }
  assert.ok((await get('sessions/of-100000/timeline')).last_seq >= 100_000)
  assert.ok(costs[100_000].bytes <= withDigits(costs[100].bytes))
  // The shortest is less than the part of a log that one page reads.
  assertNoDearer(costs[100_000], costs[400])
})
