import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { gate } from 'cairn-agent/testing'
import { runToEnd } from '../code/support.mjs'
import { deploy, finish, tool, watch } from './support.mjs'

// A function of 30 s and payments of 2 s, twenty times as fast.
const FUNCTION_MS = 1500
const PAYMENT_MS = 100
/** In a row. A busy machine only makes a drive begin fewer. */
const PAYMENTS_THAT_FIT = FUNCTION_MS / PAYMENT_MS - 1

const paying = { calls: [{ name: 'pay' }] }

/** Runs a turn in functions that have `function_ms` each. Gives each drive's events. */
async function runInFunctions(t, function_ms, script, harness) {
  const paid = []
  const pay = tool((_, { call_id, signal }) => sleep(PAYMENT_MS, paid.push(call_id), { signal }))
  const tools = { pay }
  const deployment = deploy(t, { script, lease_ms: 600_000, harness: { tools, ...harness } })
  const { session, faults } = deployment.start()
  faults.deadline = () => new Date(Date.now() + function_ms)
  await session.submit({ request_id: 'a', prompt: 'Go.' })
  const events = (await watch(session, ({ type }) => type === 'result')).map(({ event }) => event)

  const drives = []
  for (const event of events) {
    if (event.type === 'running') drives.push([])
    drives.at(-1)?.push(event)
  }
  const outcomes = paymentsIn(events).map(({ call_id, status }) => `${call_id} ${status}`)
  assert.deepEqual(outcomes.sort(), paid.map((call_id) => `${call_id} completed`).sort())
  assert.ok(drives.every((drive) => drive.some(({ type }) => /^(usage|tool.result)$/.test(type))))
  assert.ok(deployment.mock.requests.every(({ aborted }) => !aborted))
  assert.deepEqual(deployment.errors, [])
  return { drives, paid, report: events.at(-1) }
}

const paymentsIn = (events) =>
  events.filter(({ type, tool }) => type === 'tool.result' && tool === 'pay')

describe('a drive drains', { concurrency: true, timeout: 120_000 }, () => {
  test('before its function ends, in a cell that loops over payments', async (t) => {
    const script = runToEnd('for (let n = 0; n < 30; n++) await tools.pay({}); text("All paid.")')
    const { drives, paid, report } = await runInFunctions(t, FUNCTION_MS, script, {
      code_mode: true,
    })
    assert.match(report.ok.message, /All paid/)
    assert.equal(paid.length, 30)
    for (const drive of drives) assert.ok(paymentsIn(drive).length <= PAYMENTS_THAT_FIT)
  })

  test('before its function ends, with three subagents that pay', async (t) => {
    const spawn = (task) => ({ name: 'spawn_agent', input: { task } })
    const script = ({ prompts: [task], step, prompt }) => {
      if (task !== 'Go.') return step < 16 ? paying : 'Paid.'
      return prompt === task && step === 0 ? { calls: ['A', 'B', 'C'].map(spawn) } : 'Done.'
    }
    const { drives, paid, report } = await runInFunctions(t, FUNCTION_MS, script, {
      subagents: true,
    })
    assert.equal(report.ok.message, 'Done.')
    assert.equal(paid.length, 48)
    for (const drive of drives) {
      for (const own of Map.groupBy(paymentsIn(drive), ({ agent }) => agent).values())
        assert.ok(own.length <= PAYMENTS_THAT_FIT)
    }
  })

  test('only once it has moved the turn on, however little time it has', async (t) => {
    const script = runToEnd('for (let n = 0; n < 6; n++) await tools.pay({}); text("All paid.")')
    const { drives, report } = await runInFunctions(t, 0, script, { code_mode: true })
    assert.match(report.ok.message, /All paid/)
    for (const drive of drives) assert.ok(paymentsIn(drive).length <= 1)
  })

  async function closeInPayment(t, drain_ms) {
    const payment = gate()
    const pay = tool(() => {
      payment.arrive()
      return payment.released.then(() => 'paid')
    })
    const script = ({ step, newResults }) => (step === 0 ? paying : newResults[0].text)
    const deployment = deploy(t, { script, lease_ms: 600_000, harness: { tools: { pay } } })
    const one = deployment.start()
    await one.session.submit({ request_id: 'a', prompt: 'Go.' })
    await payment.reached
    const closing = one.agent.close({ drain_ms })
    const goOn = async () => {
      await closing
      assert.equal(deployment.mock.requests.length, 1)
      await assert.rejects(one.session.pending(), { kind: 'closed' })
      await one.close()
      return (await finish(deployment.start().session, 'a')).ok.message
    }
    return { ...one, payment, goOn }
  }

  test('when its agent closes, and takes its own commands meanwhile', async (t) => {
    const { agent, session, payment, goOn } = await closeInPayment(t, 600_000)
    assert.equal((await session.submit({ request_id: 'b', prompt: 'More.' })).submitted, 'accepted')
    await assert.rejects(agent.session('other').send('Hello.'), { kind: 'closed' })
    payment.release()
    assert.equal(await goOn(), 'paid')
  })

  test('for no longer than drain_ms', async (t) => {
    assert.match(await (await closeInPayment(t, 50)).goOn(), /unknown/)
  })

  test('until a second close', async (t) => {
    const { agent, goOn } = await closeInPayment(t, 600_000)
    await assert.rejects(agent.close({ drain: 0 }), { kind: 'configuration' })
    await agent.close()
    assert.match(await goOn(), /unknown/)
  })
})
