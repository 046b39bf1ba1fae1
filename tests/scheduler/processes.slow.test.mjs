// Agents in several processes, on one file.
import assert from 'node:assert/strict'
import { readdirSync } from 'node:fs'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { NodeSql } from 'cairn-agent/node'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { callThenEcho, startAgent } from '../agent/support.mjs'
import { until } from '../http/client.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { heldTool, notedSql, sendToEach, startWorker, times } from './support.mjs'

const script = callThenEcho({ name: 'pay' })
const tools = { pay: { description: 'Pays.', run: () => 'Paid again.' } }

test("a second process reads no session that a living one drives, and takes a dead one's up unasked", async (t) => {
  const path = `${temporaryFolder(t)}/a.db`
  const worker = startWorker(t, { path, send: 300 })
  await worker.said('started')
  assert.equal(readdirSync(`${path}-locks`).length, 1)
  const sql = notedSql(path)
  const { agent, mock, errors } = await startAgent(t, { sql, name: 'shop', script, tools })
  await agent.resume()
  await sleep(600)
  assert.deepEqual([...new Set(sql.log.map(({ operation }) => operation))].sort(), [
    'due',
    'format',
    'scopes',
  ])

  const results = times(300, async (index) => {
    for await (const { event } of agent.session(`s${index}`).events())
      if (event.type === 'result') return event
  })
  await until(() => sql.log.some(({ operation }) => operation === 'changes'))
  sql.log.length = 0
  await until(() => sql.log.filter(({ operation }) => operation === 'changes').length === 2)
  assert.ok(sql.log.length < 40, `${sql.log.length} transactions for 300 quiet readers`)
  assert.equal(mock.requests.length, 0)

  worker.child.kill('SIGKILL')
  for (const { ok } of await Promise.all(results)) assert.match(ok.message, /unknown/)
  await agent.close()
  assert.deepEqual([errors, readdirSync(`${path}-locks`)], [[], []])
})

test('a process that is only stopped keeps its turns', async (t) => {
  const path = `${temporaryFolder(t)}/a.db`
  const worker = startWorker(t, { path, send: 1 })
  await worker.said('started')
  await sleep(100)
  worker.child.kill('SIGSTOP')
  const { agent, mock } = await startAgent(t, {
    sql: new NodeSql(path),
    name: 'shop',
    script,
    tools,
  })
  await agent.session('s0').resume()
  await sleep(600)
  assert.equal(mock.requests.length, 0)
})

test('without locks, a turn moves when the lease of its worker runs out', async (t) => {
  const storage = new NodeSql(':memory:')
  let isCutOff = false
  const transaction = (...request) =>
    isCutOff ? new Promise(() => {}) : storage.transaction(...request)
  const pay = heldTool()
  const settings = { name: 'shop', script, tools: { pay: pay.tool } }
  const first = await startAgent(
    { after() {} },
    { ...settings, sql: { transaction }, limits: { tool_ms: 5000 } },
  )
  await first.session.send('Go.', { request_id: 'a' })
  await pay.started(1)
  const second = await startAgent(t, {
    ...settings,
    sql: { transaction: (...request) => storage.transaction(...request) },
  })
  await second.session.resume()
  assert.equal(second.mock.requests.length, 0)
  isCutOff = true
  const { now } = Date
  t.mock.method(Date, 'now', () => now() + 11_000)
  await second.mock.received(1)
  assert.match(second.mock.last.newResults[0].text, /unknown/)
})

for (const [descriptors, settings] of [
  [1024, {}],
  [100, { limits: { backoff_ms: 50 } }],
]) {
  test(`a start with 1,500 unfinished turns finishes them all, with ${descriptors} descriptors`, async (t) => {
    const path = `${temporaryFolder(t)}/a.db`
    const { agent } = await startAgent(t, {
      sql: new NodeSql(path, { sync: false }),
      name: 'shop',
      drive: false,
    })
    await sendToEach(agent, 1500)
    const server = await serve(scriptedModel({ text: 'Done.', delay: 100 }))
    t.after(() => server.close())
    const worker = startWorker(
      t,
      { path, url: server.url, ...settings },
      `ulimit -n ${descriptors};`,
    )
    assert.deepEqual(await worker.exited, [0, null])
    const reports = await Promise.all(times(1500, (index) => agent.session(`s${index}`).latest()))
    assert.deepEqual(
      [...new Set(reports.map(({ report }) => report.ok?.message ?? report.error))],
      ['Done.'],
    )
  })
}

test("a dead worker's turns go ahead of a backlog", async (t) => {
  const path = `${temporaryFolder(t)}/a.db`
  const worker = startWorker(t, { path, send: 1, concurrency: 1, resume: false })
  await worker.said('started')
  const web = await startAgent(t, { sql: new NodeSql(path), name: 'shop', drive: false })
  for (let index = 0; index < 40; index++) await web.agent.session(`later ${index}`).send('Go.')
  const pay = heldTool()
  const settings = { name: 'shop', concurrency: 1, script, tools: { pay: pay.tool } }
  await startAgent(t, { ...settings, sql: new NodeSql(path) })
  await pay.started(1)
  worker.child.kill('SIGKILL')
  await worker.exited
  await sleep(300)
  for (let index = 0; index < 8; index++) {
    await pay.started(index + 1)
    pay.calls[index].resolve('Paid.')
  }
  await pay.started(9)
  assert.equal((await web.agent.session('s0').latest()).report.status, 'completed')
})
