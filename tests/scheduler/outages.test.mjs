// What is in hand when storage, the instance, the clock or the agent goes away.
import assert from 'node:assert/strict'
import { DatabaseSync } from 'node:sqlite'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { NodeSql } from 'cairn-agent/node'
import { gate, scriptedModel } from 'cairn-agent/testing'
import { callThenEcho, startAgent } from '../agent/support.mjs'
import { until } from '../http/client.mjs'
import { virtualClock } from '../support/clock.mjs'
import { openSession, temporaryFolder } from '../support/session.mjs'
import { heldTool, notedSql, sendToEach, textsOf, times } from './support.mjs'

const script = callThenEcho({ name: 'pay' })

for (const seconds of [1.5, 62, 4000]) {
  for (const [what, isHit] of [
    ['writes fail', ({ writes }) => writes],
    ['all transactions fail', () => true],
  ]) {
    test(`results are kept while ${what} for ${seconds} s`, async (t) => {
      const run = virtualClock(t, seconds * 10)
      let downUntil = 0
      const sql = notedSql(':memory:', (entry) => Date.now() < downUntil && isHit(entry))
      const pay = heldTool()
      const { agent, errors } = await startAgent(t, { sql, script, tools: { pay: pay.tool } })
      const replies = await run(sendToEach(agent, 10))
      while (pay.calls.length < 10) await new Promise(setImmediate)
      downUntil = Date.now() + seconds * 1000
      for (const { resolve, session } of pay.calls) resolve(session)
      await assert.rejects(run(agent.session('s0').send('Meanwhile.')), { kind: 'storage' })
      await run(new Promise((wake) => setTimeout(wake, seconds * 1000)))
      assert.deepEqual(
        await run(textsOf(replies)),
        times(10, (index) => `s${index}`),
      )
      assert.equal(pay.calls.length, 10)
      assert.equal(errors.length, 10)
    })
  }
}

test('a reader outlasts an outage of the database', async (t) => {
  const run = virtualClock(t)
  let downUntil = 0
  const sql = notedSql(`${temporaryFolder(t)}/a.db`, () => Date.now() < downUntil)
  const pay = heldTool()
  const { session } = await startAgent(t, { sql, script, tools: { pay: pay.tool } })
  const text = (await session.send('Go.')).text()
  while (pay.calls.length === 0) await new Promise(setImmediate)
  downUntil = Date.now() + 62_000
  pay.calls[0].resolve('Paid.')
  assert.equal(await run(text), 'Paid.')
})

test('the event loop goes on while another process holds the write lock', async (t) => {
  const path = `${temporaryFolder(t)}/a.db`
  const { ask, agent, session } = await startAgent(t, { sql: new NodeSql(path), script: 'Yes.' })
  await ask('One.')
  const other = new DatabaseSync(path)
  t.after(() => other.close())
  other.exec('BEGIN IMMEDIATE')
  // This thread holds the lock, so a wait in it could only end in an error.
  const answers = Promise.all([ask('Two.', 'a'), ask('Three.', 'b')])
  await sleep(100)
  assert.equal((await agent.sessions()).length, 1)
  assert.equal((await session.latest()).report.status, 'completed')
  other.exec('COMMIT')
  assert.deepEqual(await answers, ['Yes.', 'Yes.'])
})

test('calls outlive an instance that panics, and its other sessions go on', async (t) => {
  const { Instance } = WebAssembly
  let memory
  t.mock.method(WebAssembly, 'Instance', function spying(module, imports) {
    const instance = new Instance(module, imports)
    memory = instance.exports.memory
    return instance
  })
  let isFailing = false
  const sql = notedSql(':memory:', ({ writes }) => isFailing && writes)
  const pay = heldTool()
  const { agent, errors } = await startAgent(t, { sql, script, tools: { pay: pay.tool } })
  const replies = await sendToEach(agent, 3)
  const texts = textsOf(replies)
  await pay.started(3)
  isFailing = true
  pay.calls[0].resolve('In hand.')
  pay.calls[1].reject(new Error('Declined.'))
  await sleep(10)

  // With the rest of its address space taken, the core cannot have the memory that it asks for next.
  memory.grow(65536 - memory.buffer.byteLength / 65536)
  await assert.rejects(agent.session('big').send('x'.repeat(4_000_000)), { kind: 'panic' })
  isFailing = false
  await sleep(10)
  assert.equal(pay.calls[2].signal.aborted, false)
  pay.calls[2].resolve('Still running.')
  assert.deepEqual(await texts, ['In hand.', 'Declined.', 'Still running.'])
  assert.equal(pay.calls.length, 3)
  assert.ok(errors.some(({ kind }) => kind === 'panic'))
})

test('a shortage of descriptors costs no attempt, even on a first contact', async (t) => {
  const mock = scriptedModel('Through.')
  let failures = 8
  const dispatch = (...request) => {
    if (failures-- <= 0) return mock.dispatch(...request)
    throw new TypeError('fetch failed', {
      cause: Object.assign(new Error('connect EMFILE'), { code: 'EMFILE' }),
    })
  }
  const { ask } = await startAgent(t, { mock, dispatch, limits: { attempts: 2, backoff_ms: 1 } })
  assert.equal(await ask('Go.'), 'Through.')
})

for (const wait_ms of [10_000, 0]) {
  test(`a clock that is set back does not lengthen a backoff (wait_ms ${wait_ms})`, async (t) => {
    const script = [{ http: 'overloaded' }, 'Again.']
    const { session } = await startAgent(t, { script, limits: { backoff_ms: 200, wait_ms } })
    const reply = await session.send('Go.')
    for await (const { event } of reply.events()) if (event.type === 'retrying') break
    await sleep(20)
    const { now } = Date
    t.mock.method(Date, 'now', () => now() - 3_600_000)
    assert.equal(await reply.text(), 'Again.')
  })
}

test('a drain lets calls finish, starts nothing, and hands the sessions over', async (t) => {
  const path = `${temporaryFolder(t)}/a.db`
  const pay = heldTool({ serial: true })
  const calls = callThenEcho({ name: 'pay' }, { name: 'pay' })
  const settings = { name: 'shop', script: calls, limits: { recoveries: 0 } }
  const first = await startAgent(t, {
    ...settings,
    sql: new NodeSql(path),
    tools: { pay: pay.tool },
  })
  await sendToEach(first.agent, 3)
  await pay.started(3)
  let isClosed = false
  const closed = first.agent.close({ drain_ms: Infinity }).then(() => (isClosed = true))
  await first.agent.session('late').send('Go.')
  await sleep(20)
  assert.equal(isClosed, false)
  for (const { resolve } of pay.calls) resolve('First.')
  await closed
  assert.deepEqual([pay.calls.length, first.mock.requests.length], [3, 3])
  await assert.rejects(first.session.send('Go.'), { kind: 'closed' })

  const tools = { pay: { ...pay.tool, run: () => 'Next.' } }
  const { agent } = await startAgent(t, { ...settings, sql: new NodeSql(path), tools })
  await agent.resume()
  const message = async (name) => (await agent.session(name).latest()).report.ok?.message
  assert.deepEqual(await Promise.all(['s0', 's2', 'late'].map(message)), [
    'First.\nNext.',
    'First.\nNext.',
    'Next.\nNext.',
  ])
})

test('a reply that ends during a drain reaches its reader', async (t) => {
  const held = gate()
  const { agent, session } = await startAgent(t, { script: [{ text: ['Half', held, ' done.'] }] })
  const text = (await session.send('Go.')).text()
  await held.reached
  const closed = agent.close({ drain_ms: 60_000 })
  held.release()
  await closed
  assert.equal(await text, 'Half done.')
})

test('a drain ends at its time, or at a second close, and the call is then unknown', async (t) => {
  for (const end of [
    (agent) => agent.close({ drain_ms: 20 }),
    (agent) => Promise.all([agent.close({ drain_ms: 600_000 }), agent.close()]),
  ]) {
    const pay = heldTool()
    const first = await startAgent(t, { script, tools: { pay: pay.tool } })
    await first.session.send('Go.')
    await pay.started(1)
    await end(first.agent)
    assert.equal(pay.calls[0].signal.aborted, true)
    const { session } = await startAgent(t, { script, sql: first.sql, tools: { pay: pay.tool } })
    await until(async () => (await session.latest()).last_seq !== null)
    assert.match((await session.latest()).report.ok.message, /unknown/)
  }
})

test('a close does not wait long for a database that does not answer, and says so', async (t) => {
  const run = virtualClock(t)
  const storage = new NodeSql(':memory:')
  let isStalled = false
  const transaction = (...request) =>
    isStalled ? new Promise(() => {}) : storage.transaction(...request)
  const pay = heldTool()
  const sql = { transaction, shared: false }
  const { agent, session, errors } = await startAgent(t, { sql, script, tools: { pay: pay.tool } })
  await session.send('Go.')
  while (pay.calls.length === 0) await new Promise(setImmediate)
  isStalled = true
  pay.calls[0].resolve('Paid.')
  await run(agent.close({ drain_ms: 2000 }))
  assert.match(errors.join(), /results in hand may be lost/)
})

test('an agent whose database has been closed closes too', async (t) => {
  const pay = heldTool()
  const { session, sql } = await startAgent(t, { script, tools: { pay: pay.tool } })
  const text = (await session.send('Go.')).text()
  await pay.started(1)
  sql.close()
  pay.calls[0].resolve('Paid.')
  await assert.rejects(text, { kind: 'closed' })
})

test('a reader of a session that another process removes gets an error', async (t) => {
  const run = virtualClock(t, 250)
  const path = `${temporaryFolder(t)}/a.db`
  const { session } = await startAgent(t, { sql: new NodeSql(path), name: 'web', drive: false })
  const text = (await session.send('Go.')).text()
  text.catch(() => {})
  await run(new Promise((wake) => setTimeout(wake, 12_000)))
  const { runtime } = await openSession(t, { sql: new NodeSql(path), scope: 'other' })
  await runtime.remove('test')
  const removedAt = Date.now()
  await assert.rejects(run(text), /the turn was removed/)
  assert.ok(Date.now() - removedAt < 10_000, 'on the virtual clock')
})
