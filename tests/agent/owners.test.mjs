import assert from 'node:assert/strict'
import { test } from 'node:test'

import { NodeSql } from 'cairn-agent/node'
import { gate } from 'cairn-agent/testing'
import { until } from '../http/client.mjs'
import { storage } from '../support/storage.mjs'
import { callThenEcho, startAgent } from './support.mjs'

const STORES = {
  'a shared database': (t) => storage.share(t),
  'one database in memory': () => {
    const sql = new NodeSql(':memory:')
    return () => sql
  },
  'a store with no locks': () => {
    const sql = new NodeSql(':memory:')
    return () => ({ transaction: (...request) => sql.transaction(...request) })
  },
}

function startBilling(t, sql, settings = { name: 'billing' }) {
  const tools = { pay: { approval: true, run: () => 'paid' } }
  return startAgent(t, { sql, tools, script: callThenEcho({ name: 'pay' }), ...settings })
}

/** Sends a prompt, and gives the id of its call once the turn has stopped for it. */
async function askToPay({ session, agent }) {
  await session.send('Pay.', { request_id: 'pay' })
  await agent.resume()
  return (await session.turn('pay')).approvals[0].call_id
}

async function ending(session, request_id) {
  await until(async () => (await session.turn(request_id)).last_seq !== null)
  const { report } = await session.turn(request_id)
  return report.ok?.message ?? report.status
}

for (const [store, make] of Object.entries(STORES)) {
  test(`an approval from another agent is run by the turn's owner, on ${store}`, async (t) => {
    const open = await make(t)
    const billing = await startBilling(t, open())
    const admin = await startAgent(t, { name: 'admin', sql: open(), script: 'From admin.' })
    const call_id = await askToPay(billing)
    await admin.session.send('And then?', { request_id: 'next' })
    assert.equal(await admin.session.approve(call_id, { approved: true }), true)
    assert.equal(await ending(billing.session, 'pay'), 'paid')
    assert.equal(await ending(billing.session, 'next'), 'From admin.')
    assert.deepEqual([billing.mock.requests.length, admin.mock.requests.length], [2, 1])
    assert.deepEqual([...billing.errors, ...admin.errors], [])
  })
}

test('a cancel from another agent reaches the owner of a waiting turn', async (t) => {
  const open = await storage.share(t)
  const billing = await startBilling(t, open())
  await askToPay(billing)
  await (await startAgent(t, { name: 'admin', sql: open() })).session.cancel('pay')
  assert.equal(await ending(billing.session, 'pay'), 'cancelled')
})

for (const names of [['billing', 'admin'], []]) {
  test(`an approval waits for an owner that is away (${names.length} names)`, async (t) => {
    const open = await storage.share(t)
    const billing = await startBilling(t, open(), { name: names[0] })
    const call_id = await askToPay(billing)
    await billing.agent.close()
    const admin = await startAgent(t, { name: names[1], sql: open(), script: 'No.', resume: false })
    await admin.session.approve(call_id, { approved: true })
    await admin.agent.resume()
    assert.equal(admin.mock.requests.length, 0)
    const { mock } = await startBilling(t, open(), { name: names[0] })
    await ending(admin.session, 'pay')
    assert.equal(mock.requests[0].newResults[0].text, 'paid')
  })
}

test('an agent without a name goes on after a deployment, if it still has the tool', async (t) => {
  const open = await storage.share(t)
  const before = await startBilling(t, open(), { instructions: 'Pay.' })
  const call_id = await askToPay(before)
  await before.agent.close()
  const { session } = await startBilling(t, open(), { instructions: 'Pay soon.' })
  await session.approve(call_id, { approved: true })
  assert.equal(await ending(session, 'pay'), 'paid')
})

test('a build drives no stored turn', async (t) => {
  const first = await startAgent(t, { name: 'shop', script: { text: ['Half', gate()] } })
  await first.session.send('Go.')
  await first.mock.received(1)
  await first.agent.close()
  process.env.NEXT_PHASE = 'phase-production-build'
  const build = await startAgent(t, { name: 'shop', script: 'Built.', sql: first.sql }).finally(
    () => delete process.env.NEXT_PHASE,
  )
  await build.agent.resume()
  await build.session.resume()
  assert.equal(build.mock.requests.length, 0)
  assert.equal(await build.ask('A page that is rendered ahead.', 'page'), 'Built.')
})
