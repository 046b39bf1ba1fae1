// Turns that wait with no process: for an answer, a deadline or a time. Each wait outlives its instance.
import assert from 'node:assert/strict'
import { describe, mock, test } from 'node:test'
import { runToEnd } from '../code/support.mjs'
import { until } from '../http/client.mjs'
import { deploy, finish, run, tool, watch } from './support.mjs'

const DAY_MS = 86_400_000
const pay = (request) =>
  request.step === 0 ? { calls: [{ name: 'pay' }] } : `Got ${request.newResults[0].text}`
const suspending = (options) => ({ pay: tool((_, { suspend }) => suspend(options)) })
const suspension = (session) => until(async () => (await session.turn('a')).suspended?.[0])
const go = (session, more) => session.submit({ request_id: 'a', prompt: 'Go.', ...more })

// The local world prints each wake that a dead instance fails.
mock.method(console, 'error', () => {})

describe('a wait on the local world', { concurrency: true, timeout: 120_000 }, () => {
  for (const [place, script, harness] of [
    ['a call', pay, { tools: suspending() }],
    ['a tool with no `run`', pay, { tools: { pay: { description: 'Pays.' } } }],
    ['a cell', runToEnd('return tools.pay({})'), { tools: suspending(), code_mode: true }],
  ]) {
    test(`${place} is answered through another instance`, async (t) => {
      const deployment = deploy(t, { script, harness, lease_ms: 2000 })
      const one = deployment.start()
      await go(one.session)
      const { call_id } = await suspension(one.session)
      await one.die()

      const { session } = deployment.start()
      assert.equal((await session.call(call_id)).tool, 'pay')
      assert.equal(await session.resolve(call_id, { output: 'paid' }), true)
      assert.equal(await session.resolve(call_id, { error: 'again' }), false)
      assert.match((await finish(session, 'a')).ok.message, /paid/)
    })
  }

  test('an answer that comes before the suspension outlives a crash', async (t) => {
    const started = Promise.withResolvers()
    const tools = { pay: tool((_, { call_id }) => new Promise(() => started.resolve(call_id))) }
    const deployment = deploy(t, { script: pay, harness: { tools }, lease_ms: 2000 })
    const [one, other] = [deployment.start(), deployment.start()]
    await go(one.session)
    assert.equal(await other.session.resolve(await started.promise, { output: 'early' }), true)
    await one.die()
    assert.equal((await finish(other.session, 'a')).ok.message, 'Got early')
  })

  test('a deadline passes after a crash, with nobody asking', async (t) => {
    const harness = { tools: suspending({ timeout_ms: 5000 }), limits: { wait_ms: 1 } }
    const deployment = deploy(t, { script: pay, harness, lease_ms: 2000 })
    const one = deployment.start()
    await go(one.session)
    const { call_id, deadline } = await suspension(one.session)
    await one.die()

    const { session } = deployment.start()
    assert.ok((await deployment.mock.received(2)).time >= deadline)
    assert.equal(await session.resolve(call_id, { output: 'late' }), false)
  })

  test('a turn for later holds up no other, and comes after moves and a crash', async (t) => {
    const deployment = deploy(t, { script: 'Fine.', run_events: 10, lease_ms: 2000 })
    const one = deployment.start()
    const at = Date.now() + 8000
    await go(one.session, { at })
    do await run(one.session, 'Sooner.')
    while ((await deployment.runs()).length < 2)
    await one.die()

    const { session } = deployment.start()
    const request = await until(() => deployment.mock.requests.find((r) => r.prompt === 'Go.'))
    assert.ok(request.time >= at)
    assert.equal((await finish(session, 'a')).status, 'completed')
  })

  test('a session rests with its list told, whatever write a crash comes at', async (t) => {
    const crashAt = async (point) => {
      const tools = { pay: tool(() => 'paid', { approval: true }) }
      const deployment = deploy(t, { script: pay, harness: { tools }, lease_ms: 1000 })
      let listed = []
      const listing = (isAlive) => async (session) => {
        const waiting = (await session.pending()).flatMap(({ approvals }) => approvals)
        if (isAlive()) listed = waiting
      }
      const doomed = deployment.start({ onRest: listing(() => !doomed.faults.dead) })
      let writes = 0
      doomed.faults.intercept = (_, write) => {
        doomed.faults.dead ||= ++writes === point
        return write()
      }
      const isAccepted = await go(doomed.session).catch(() => false)
      await until(() => doomed.faults.dead || listed.length > 0)
      await doomed.die()

      const { session, close } = deployment.start({ onRest: listing(() => true) })
      if (!isAccepted) await go(session)
      await session.approve((await until(() => listed[0])).call_id, { approved: true })
      await until(() => listed.length === 0)
      await close()
      return writes >= point
    }
    const crashed = await Promise.all([4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 40].map(crashAt))
    assert.deepEqual([crashed[0], crashed.at(-1)], [true, false])
  })

  test('onRest is called again after a throw, and may itself send a command', async (t) => {
    let calls = 0
    const onRest = async (session) => {
      if (++calls === 1) throw new Error('the list is down')
      const [approval] = (await session.pending()).flatMap(({ approvals }) => approvals)
      if (approval) await session.approve(approval.call_id, { approved: true })
    }
    const tools = { pay: tool(() => 'paid', { approval: true }) }
    const deployment = deploy(t, { script: pay, harness: { tools }, lease_ms: 1000, onRest })
    await go(deployment.start().session)
    assert.equal((await deployment.mock.received(2)).newResults[0].text, 'paid')
    assert.match(deployment.errors[0].message, /the list is down/)
  })

  test('onRest may send a command that changes nothing, and remove its session', async (t) => {
    const found = []
    const onRest = async (session) => {
      const { length } = await session.messages()
      await session.cancel('none')
      if (length === 4) await session.remove()
      found.push(length)
    }
    const deployment = deploy(t, { script: 'Fine.', onRest })
    const { session, close } = deployment.start()
    await run(session, 'One.')
    await until(() => found.length > 0)
    await session.send('Two.')
    await until(() => found.length > 2)
    await close()
    assert.deepEqual([found, deployment.errors], [[2, 0, 4], []])
  })

  for (const [durability, added] of [
    ['on', 0],
    ['strict', 2],
  ]) {
    test(`another instance sees progress, for ${added} batches under ${durability}`, async (t) => {
      const gates = [0, 1, 2].map(() => Promise.withResolvers())
      async function* count() {
        for (const [index, { promise }] of gates.entries()) {
          yield index
          await promise
        }
        return 'all'
      }
      const harness = { tools: { pay: tool(count) } }
      const deployment = deploy(t, { script: pay, harness, durability, lease_ms: 600_000 })
      const [one, other] = [deployment.start(), deployment.start()]
      await go(one.session)
      const batches = []
      for (const [index, { resolve }] of gates.entries()) {
        await watch(other.session, ({ type, data }) => type === 'tool.progress' && data === index)
        batches.push((await deployment.steps()).length)
        resolve()
      }
      assert.equal(batches[2] - batches[0], added)
      assert.equal((await finish(other.session, 'a')).ok.message, 'Got all')
    })
  }
})

test('a wait of months is a chain of wakes that the queue can hold', async (t) => {
  const deployment = deploy(t, { script: 'At last.' })
  const { agent, session, faults } = deployment.start()
  const queued = []
  faults.queue = (name, wake, options) => queued.push({ name, wake, ...options })
  const at = Date.now() + 60 * DAY_MS
  await go(session, { at })
  await until(() => queued.some(({ deploymentId }) => deploymentId === 'latest'))
  const [{ events }] = await deployment.runs()

  t.mock.timers.enable({ apis: ['Date'], now: Date.now() })
  let wakes = 0
  while (deployment.mock.requests.length === 0) {
    assert.equal((await deployment.runs())[0].events.length, events.length, 'a hop writes nothing')
    const { name, wake, delaySeconds } = queued.pop()
    assert.ok(delaySeconds < 86_400)
    t.mock.timers.tick(delaySeconds * 1000)
    const headers = {
      'x-vqs-queue-name': name,
      'x-vqs-message-id': 'm',
      'x-vqs-message-attempt': 1,
    }
    const init = { method: 'POST', headers, body: JSON.stringify(wake) }
    assert.equal((await agent.handler(new Request('http://localhost/', init))).status, 200)
    wakes++
  }
  assert.ok(Date.now() >= at && wakes >= 60)
  assert.equal((await session.turn('a')).report.ok.message, 'At last.')
})
