import assert from 'node:assert/strict'
import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { DatabaseSync } from 'node:sqlite'
import { test } from 'node:test'
import { setImmediate as nextTick } from 'node:timers/promises'
import { NodeSql } from 'cairn-agent/node'
import { openSession, temporaryFolder } from '../support/session.mjs'

const LIMIT = 4096

function mapCells(rows, change) {
  return rows.map((table) =>
    table.map((row) => row.map((cell) => (cell instanceof Uint8Array ? change(cell) : cell))),
  )
}

const HOSTS = {
  'answers at once': (sql) => sql,
  'answers later': (sql) => ({
    async transaction(...request) {
      await nextTick()
      const rows = sql.transaction(...request)
      await nextTick()
      return rows
    },
  }),
  'gives blobs as ArrayBuffers': (sql) => ({
    transaction: (...request) =>
      mapCells(sql.transaction(...request), (cell) => cell.slice().buffer),
  }),
}

for (const [manner, wrap] of Object.entries(HOSTS)) {
  test(`a session goes on from a SqlHost that ${manner}`, async (t) => {
    const script = [{ calls: [{ name: 'tea' }] }, '\uFEFFGreen 茶 🍵', 'Again.']
    const sql = wrap(new NodeSql(':memory:'))
    const first = await openSession(t, { sql, script, tools: { tea: () => ({ cups: 2 }) } })
    assert.equal((await first.run('One.')).ok.message, '\uFEFFGreen 茶 🍵')
    const second = await first.reopen()
    assert.deepEqual(await second.log(), first.events)
    await second.run('Two.')
    assert.deepEqual(first.mock.last.texts, ['One.', '{"cups":2}', '\uFEFFGreen 茶 🍵', 'Two.'])
  })
}

test('a SqlHost that throws, rejects or gives no rows fails the command', async (t) => {
  const faults = [
    [() => assert.fail('the disk is gone'), /the disk is gone/],
    [() => Promise.reject(new Error('the disk is gone')), /the disk is gone/],
    [() => undefined, /./],
    [async () => [], /./],
  ]
  for (const [transaction, message] of faults) {
    await assert.rejects(openSession(t, { sql: { transaction } }), { name: 'HostFailure', message })
  }
})

/** Declares a limit, and holds every value to it. */
function limitedSql() {
  const sql = new NodeSql(':memory:')
  const transaction = (kind, operation, statements) => {
    const values = statements.flatMap(([_text, ...values]) => values)
    assert.ok(values.every((value) => Buffer.byteLength(value) <= LIMIT))
    return sql.transaction(kind, operation, statements)
  }
  return { value_limit: LIMIT, transaction }
}

test('a prompt over value_limit is answered too_large', async (t) => {
  const { runtime, scope, log } = await openSession(t, { sql: limitedSql() })
  const prompt = 'é'.repeat(LIMIT / 2)
  const { submitted, bytes, limit } = await runtime.submit(scope, { request_id: 'a', prompt })
  assert.deepEqual([submitted, bytes > LIMIT, limit], ['too_large', true, LIMIT])
  assert.deepEqual(await log(), [])
})

test('an event over value_limit is omitted, and the turn goes on', async (t) => {
  const output = 'x'.repeat(2 * LIMIT)
  const script = [{ calls: [{ name: 'big' }] }, 'Done.']
  const session = await openSession(t, { sql: limitedSql(), script, tools: { big: () => output } })
  assert.equal((await session.run('Go.')).ok.message, 'Done.')
  const [{ event_type, bytes }] = session.ofType('omitted')
  assert.deepEqual([event_type, bytes > output.length], ['tool.result', true])
  assert.equal(session.mock.last.results[0].text, output)
  assert.deepEqual(await session.log(), session.events)
})

test('a result over value_limit fails its turn, and not the next', async (t) => {
  const session = await openSession(t, { sql: limitedSql(), script: ['x'.repeat(LIMIT), 'Short.'] })
  assert.match((await session.run('One.')).error, /result is \d+ bytes/)
  assert.equal((await session.run('Two.')).ok.message, 'Short.')
})

test('NodeSql makes private files, rolls back, and leaves other files alone', (t) => {
  const folder = temporaryFolder(t)
  const sql = new NodeSql(`${folder}/new/a.db`)
  const run = (...statements) => sql.transaction('store', 'test', statements)
  run(['CREATE TABLE t (a PRIMARY KEY)'])
  assert.throws(
    () => run(['INSERT INTO t VALUES (?)', 'a'], ['INSERT INTO t VALUES (?)', 'a']),
    /UNIQUE/,
  )
  assert.deepEqual(run(['SELECT * FROM t'], ['PRAGMA synchronous']), [[], [[2]]])
  const modes = ['', '/a.db', '/a.db-wal'].map(
    (name) => statSync(`${folder}/new${name}`).mode & 0o777,
  )
  assert.deepEqual(modes, [0o700, 0o600, 0o600])
  sql.close()

  for (const text of ['x', 'Some notes.\n'.repeat(100)]) {
    writeFileSync(`${folder}/notes`, text)
    assert.throws(
      () => new NodeSql(`${folder}/notes`),
      /cannot open .*notes: file is not a database/,
    )
    assert.equal(readFileSync(`${folder}/notes`, 'utf8'), text)
  }
  assert.throws(() => new NodeSql(`${folder}/`), /it is a directory/)
})

test('writes that find the database locked wait in order, and fail if it is closed meanwhile', async (t) => {
  const path = `${temporaryFolder(t)}/a.db`
  const sql = new NodeSql(path)
  const insert = (key) => sql.transaction('store', 'test', [['INSERT INTO t VALUES (?)', key]])
  const keys = () => sql.transaction('log', 'test', [['SELECT a FROM t ORDER BY rowid']]).flat(2)
  sql.transaction('store', 'test', [['CREATE TABLE t (a UNIQUE)']])
  const other = new DatabaseSync(path)
  t.after(() => other.close())

  other.exec('BEGIN IMMEDIATE')
  const waiting = [insert('b'), insert('b')]
  assert.deepEqual(keys(), [])
  other.exec('COMMIT')
  const outcomes = await Promise.allSettled([...waiting, insert('a')])
  assert.deepEqual(
    outcomes.map(({ status }) => status),
    ['fulfilled', 'rejected', 'fulfilled'],
  )
  assert.deepEqual(keys(), ['b', 'a'])

  other.exec('BEGIN IMMEDIATE')
  const late = insert('d')
  sql.close()
  await assert.rejects(late, /not open/)
})
