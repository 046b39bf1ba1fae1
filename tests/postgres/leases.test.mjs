// A worker that dies, stops or is cut off, and one whose clock is wrong.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { firstEvent } from '../agent/support.mjs'
import { until } from '../http/client.mjs'
import { heldTool, sendToEach, textsOf, times } from '../scheduler/support.mjs'
import { ROUTES } from '../support/postgres.mjs'
import { HOUR, openFleet, PAYMENT_STARTS, paying, stored } from './support.mjs'

const LEASE_MS = 1000

/** Its workers pay at once, unless they are given another tool. */
async function openShop(t, settings) {
  const pay = t.mock.fn(() => 'Paid.')
  const tools = { pay: { description: 'Pays.', run: pay } }
  return {
    pay,
    ...(await openFleet(t, { lease_ms: LEASE_MS, script: paying, tools, ...settings })),
  }
}

async function assertEndsUnknown(session) {
  assert.equal((await firstEvent(session, 'result')).status, 'completed')
  assert.deepEqual(
    (await stored(session, 'tool.result')).map(({ status }) => status),
    ['unknown'],
  )
}

async function renewals({ query }, count) {
  const seen = new Set()
  await until(async () => {
    const [{ max }] = await query('SELECT max(renewed_at)::text FROM cairn_workers')
    return seen.add(max).size > count
  })
}

for (const route of Object.keys(ROUTES)) {
  test(`a killed worker's turns move, and no payment is made again, ${route}`, async (t) => {
    const { spawn, start, web, pay } = await openShop(t, { route })
    const [doomed, front] = await Promise.all([spawn(), web()])
    await sendToEach(front.agent, 5)
    await until(() => doomed.payments.length === 5)
    await Promise.all([start(), start()])
    doomed.child.kill('SIGKILL')
    await Promise.all(times(5, (index) => assertEndsUnknown(front.agent.session(`s${index}`))))
    assert.equal(pay.mock.callCount(), 0)
  })

  test(`a worker that was stopped past its lease starts no tool, ${route}`, async (t) => {
    const { spawn, start, pay } = await openShop(t, { route })
    const stale = await spawn()
    const starting = stale.proxy.hold('after', PAYMENT_STARTS)
    await stale.call('test', 'send', 'Go.')
    const commit = await starting
    stale.child.kill('SIGSTOP')
    await commit.release()
    const heir = await start()
    await assertEndsUnknown(heir.session)
    await heir.agent.close()

    stale.child.kill('SIGCONT')
    await stale.call('test', 'resume')
    await stale.call('next', 'send', 'Go.')
    await until(() => stale.payments.length > 0)
    assert.deepEqual([stale.payments, pay.mock.callCount()], [['next'], 0])
  })

  test(`a worker that was cut off past its lease starts no tool, ${route}`, async (t) => {
    const { start, pay } = await openShop(t, { route })
    const stale = await start({ proxied: true })
    const starting = stale.proxy.hold('after', PAYMENT_STARTS)
    const reply = await stale.session.send('Go.')
    const commit = await starting
    // A notice of what the heir wrote would stop it too.
    stale.proxy.dropNotices()
    stale.proxy.stall()
    const heir = await start()
    await assertEndsUnknown(heir.session)
    await heir.agent.close()

    await commit.release()
    stale.proxy.resume()
    assert.equal((await reply.report()).status, 'completed')
    assert.equal(pay.mock.callCount(), 0)
    assert.equal(await stale.ask('Go.', 'next'), 'Paid.')
  })
}

test('the late result of a worker that was cut off changes nothing', async (t) => {
  const { start } = await openShop(t)
  const held = heldTool()
  const stale = await start({ proxied: true, tools: { pay: held.tool } })
  await stale.session.send('Go.')
  await held.started(1)
  stale.proxy.refuse()
  held.calls[0].resolve('Late.')
  const heir = await start()
  await assertEndsUnknown(heir.session)
  stale.proxy.resume()
  await stale.session.resume()
  await assertEndsUnknown(stale.session)
  assert.equal(stale.mock.requests.length, 1)
})

for (const [how, skew_ms] of Object.entries({ ahead: HOUR, behind: -HOUR })) {
  test(`a worker whose clock is an hour ${how} keeps its turns, takes no others, and loses them when it dies`, async (t) => {
    const { database, spawn, start } = await openShop(t, { lease_ms: 2 * LEASE_MS })
    const wrong = await spawn({ skew_ms })
    await wrong.call('its', 'send', 'Go.')
    await until(() => wrong.payments.length === 1)
    const held = heldTool()
    const right = await start({ tools: { pay: held.tool } })
    const reply = await right.session.send('Go.')
    await held.started(1)

    await renewals(database, 8)
    held.calls[0].resolve('Paid.')
    assert.equal(await reply.text(), 'Paid.')
    const its = right.agent.session('its')
    assert.equal((await stored(its, 'running')).length, 1)
    wrong.child.kill('SIGKILL')
    await assertEndsUnknown(its)
  })
}

test('one small statement renews the lease on a hundred turns', async (t) => {
  const { database, start } = await openShop(t)
  const held = heldTool()
  const { agent, proxy } = await start({ proxied: true, tools: { pay: held.tool } })
  const replies = await sendToEach(agent, 100)
  await held.started(100)
  const versions = () => database.query('SELECT xmin FROM cairn_turns ORDER BY scope')
  const before = await versions()
  const [{ id }, ...others] = await database.query('SELECT id FROM cairn_workers')
  proxy.requests.length = 0
  await renewals(database, 4)
  assert.deepEqual([await versions(), others], [before, []])
  assert.ok(proxy.requests.filter((text) => text.includes(id)).length < 50)
  for (const call of held.calls) call.resolve('Paid.')
  assert.deepEqual(await textsOf(replies), Array(100).fill('Paid.'))
})

test('a worker that drains hands its turns on without waiting for its lease', async (t) => {
  const { start, pay } = await openShop(t, { lease_ms: HOUR })
  const held = heldTool()
  const old = await start({ tools: { pay: held.tool } })
  await old.session.send('Go.')
  await held.started(1)
  const next = await start()
  const closing = old.agent.close({ drain_ms: HOUR })
  held.calls[0].resolve('Paid before.')
  await closing
  assert.equal((await firstEvent(next.session, 'result')).ok.message, 'Paid before.')
  assert.equal(pay.mock.callCount(), 0)
})
