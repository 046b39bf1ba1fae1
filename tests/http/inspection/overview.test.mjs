// Databases without the tables that the lists and the chart need.
import assert from 'node:assert/strict'
import { DatabaseSync } from 'node:sqlite'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { temporaryFolder } from '../../support/session.mjs'
import { startInspected } from './support.mjs'

const script = ({ prompt }) => (prompt === 'Fail.' ? { http: 'auth' } : 'Done.')

async function writeWithoutOverview(t) {
  const path = `${temporaryFolder(t)}/a.db`
  const sql = Object.assign(new NodeSql(path), { overview: false })
  const started = await startInspected(t, { script, sql })
  await assert.rejects(started.ask('Fail.', 'mended'))
  for (const name of ['mended', 'failed']) await started.ask('Hello.', name)
  await assert.rejects(started.ask('Fail.', 'failed'))
  return { ...started, path }
}

async function assertOnlyTimelines({ status, items }) {
  for (const path of ['sessions', 'inbox', 'usage']) assert.equal(await status(path), 501, path)
  assert.equal((await items('failed')).length, 4)
}

test('a host that turns the overview off has timelines and no lists', async (t) => {
  const started = await writeWithoutOverview(t)
  await assertOnlyTimelines(started)
  assert.equal(await started.agent.session('failed').remove(), true)
})

test('a database gets the overview when it is opened, with the failures that it had', async (t) => {
  const { agent, path } = await writeWithoutOverview(t)
  await agent.close()
  const both = await Promise.all(
    [1, 2].map(() => startInspected(t, { script, sql: new NodeSql(path) })),
  )
  for (const { names } of both) assert.deepEqual(await names({ state: 'failed' }), ['failed'])
  await both[0].ask('Hello.')
  assert.deepEqual(
    (await both[1].get('usage')).usage.map(({ requests }) => requests),
    [1],
  )
})

test('a read-only database that has no overview still opens', async (t) => {
  const { agent, path } = await writeWithoutOverview(t)
  await agent.close()
  const database = new DatabaseSync(path, { readOnly: true })
  const run = ([text, ...values]) =>
    database
      .prepare(text)
      .all(...values)
      .map(Object.values)
  const sql = { transaction: (_kind, _operation, statements) => statements.map(run) }
  await assertOnlyTimelines(await startInspected(t, { sql, name: 'reader', drive: false }))
})
