import assert from 'node:assert/strict'
import { test } from 'node:test'
import { z } from 'zod'
import { deploy, finish, run, tool, watch } from './support.mjs'

const input = z.object({ amount: z.number() })
const script = ({ step, prompt, newResults }) =>
  step === 0 ? { calls: [{ name: 'pay', input: { amount: Number(prompt) } }] } : newResults[0].text

async function askedCall(session) {
  await session.submit({ request_id: 'a', prompt: '5000' })
  return (await watch(session, ({ type }) => /^(approval|result)/.test(type))).at(-1).event.call_id
}

test('an approval function decides', async (t) => {
  const pay = tool(() => 'paid', { input, approval: ({ amount }) => amount > 100 })
  const { agent, session } = deploy(t, { script, harness: { tools: { pay } } }).start()
  assert.equal((await run(agent.session('small'), '5')).ok.message, 'paid')
  assert.equal(await session.approve(await askedCall(session), { approved: false }), true)
})

test('an agent without the tool leaves an approval to the one that has it', async (t) => {
  const deployment = deploy(t, { script })
  const tools = { pay: tool(() => 'paid', { input, approval: true }) }
  const billing = deployment.start({ harness: { tools } })
  const call_id = await askedCall(billing.session)
  await billing.close()

  const admin = deployment.start()
  const refusal = { kind: 'conflict', message: /no tool "pay"/ }
  await assert.rejects(admin.session.approve(call_id, { approved: true }), refusal)
  await admin.close()
  const { session } = deployment.start({ harness: { tools } })
  assert.equal(await session.approve(call_id, { approved: true }), true)
  assert.equal((await finish(session, 'a')).ok.message, 'paid')
})

test('an onError that throws or rejects is printed, and ends nothing', async (t) => {
  const printed = t.mock.method(console, 'error', () => {})
  const fail = () => assert.fail('no logger')
  for (const onError of [fail, async () => fail()]) {
    const { session, faults, close } = deploy(t, { script: 'Fine.', onError }).start()
    faults.intercept = (event, write) =>
      event.eventType === 'step_completed' ? Promise.reject(new Error('reset')) : write()
    assert.equal((await run(session, 'Go.')).ok.message, 'Fine.')
    await close()
    assert.match(printed.mock.calls[0].arguments[0], /onError threw at "reset": no logger/)
    printed.mock.resetCalls()
  }
})
