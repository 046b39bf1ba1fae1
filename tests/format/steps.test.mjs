// Imports, forks and removals of large sessions go in small transactions.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { bystander } from '../runtime/common.mjs'
import { openSession } from '../support/session.mjs'
import { count, exportAll, query } from './support.mjs'

const TABLES = ['journal', 'blobs', 'blob_uses', 'turns', 'sessions', 'removals']
const rowsIn = (sql) => TABLES.reduce((sum, table) => sum + count(sql, `cairn_${table}`), 0)

/** An export of about 30 KB a turn, of which every tenth has a blob. */
function* longExport(turns) {
  yield '{"cairn":"session","format":2}\n'
  for (let n = 0; n < turns; n++) {
    const request_id = `r${n}`
    const payload = `${n} 語`.padEnd(n % 10 ? 26_000 : 66_000, ' word')
    const queued = { kind: 'queued', request_id, fields: { metadata: {} }, payload }
    const result = { kind: 'result', request_id, fields: { status: 'cancelled', cancelled: true } }
    for (const [i, record] of [queued, result].entries())
      yield `${JSON.stringify({ seq: 2 * n + i + 1, time: 1, records: [record] })}\n`
  }
  yield '{"end":true}\n'
}

/** Calls `before` with each operation's name, and may be made to fail by it. */
const watched = (sql, before) => ({
  transaction(kind, operation, statements) {
    before(operation)
    return sql.transaction(kind, operation, statements)
  },
})

test('an import of 24 MB and its fork each take little memory', async (t) => {
  const runtime = await bystander(t, new NodeSql(':memory:'))
  const bytes = Buffer.from([...longExport(800)].join(''))
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += 65_521) yield bytes.subarray(at, at + 65_521)
  }
  await runtime.import('streamed', chunks())
  await runtime.import('whole', bytes.toString())
  await runtime.fork('streamed', 'fork')
  assert.ok(runtime.memoryBytes < 16e6, `${runtime.memoryBytes}`)

  const lines = await exportAll(runtime, 'whole')
  assert.equal(lines.split('\n').length, 1603)
  assert.ok(lines === (await exportAll(runtime, 'streamed')))
  assert.ok(lines === (await exportAll(runtime, 'fork')))
})

test('nothing of an import shows before its end, and one that fails leaves nothing', async (t) => {
  const sql = new NodeSql(':memory:')
  const runtime = await bystander(t, sql)
  async function* failing(end) {
    yield* [...longExport(100)].slice(0, -2)
    assert.ok(rowsIn(sql) > 100)
    assert.deepEqual(await runtime.scopes(), [])
    assert.deepEqual((await runtime.page('copy', 0, 1)).events, [])
    yield await end()
  }
  const ends = [
    [() => 'nonsense\n', /line 201: it is not JSON/],
    [() => '', /cut short/],
    [() => Uint8Array.of(0xff), /UTF-8/],
    [() => Promise.reject(new Error('the download broke')), /the download broke/],
  ]
  for (const [end, message] of ends) {
    await assert.rejects(runtime.import('copy', failing(end)), { message })
    assert.equal(await runtime.remove('copy'), false)
    assert.equal(rowsIn(sql), 0)
  }

  const takeName = async () => {
    await runtime.submit('copy', { request_id: 'mine', prompt: 'Hi.' })
    return '{"end":true}'
  }
  await assert.rejects(runtime.import('copy', failing(takeName)), /already a session "copy"/)
  assert.equal((await runtime.page('copy', 0, 9)).events.length, 1)
})

test('a removed session is gone at once, and other sessions go on while it is purged', async (t) => {
  const sql = new NodeSql(':memory:')
  await (await bystander(t, sql)).import('long', longExport(600))
  const { promise: mayPurge, resolve: letPurge } = Promise.withResolvers()
  const slow = {
    transaction: (...request) =>
      request[1] === 'purge'
        ? mayPurge.then(() => sql.transaction(...request))
        : sql.transaction(...request),
  }
  const session = await openSession(t, { sql: slow, script: ['Hello.'] })
  const removal = session.runtime.remove('long')
  assert.deepEqual(await session.runtime.scopes(), [])
  assert.equal((await session.run('Hi.')).status, 'completed')
  assert.ok(count(sql, 'cairn_journal') > 500)
  letPurge()
  assert.equal(await removal, true)
  await session.runtime.remove('test')
  assert.equal(rowsIn(sql), 0)
})

for (const operation of ['purge', 'import']) {
  test(`what a crash during ${operation} leaves is purged after a later start`, async (t) => {
    const sql = new NodeSql(':memory:')
    let seen = 0
    const dying = watched(sql, (name) => {
      if (name === operation) seen++
      if (seen > 3) throw new Error('the process is dead')
    })
    const runtime = await bystander(t, dying)
    const work = runtime.import('long', longExport(700)).then(() => runtime.remove('long'))
    await assert.rejects(work, /the process is dead/)
    assert.ok(rowsIn(sql) > 0)
    // An import is given an hour for its next part.
    query(sql, 'UPDATE cairn_removals SET due_at = due_at - 3600000 WHERE due_at > 0')

    assert.deepEqual(await (await bystander(t, sql)).scopes(), [])
    while (rowsIn(sql) > 0) await new Promise((resolve) => setTimeout(resolve, 5))
  })
}
