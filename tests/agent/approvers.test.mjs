import assert from 'node:assert/strict'
import { test } from 'node:test'
import { z } from 'zod'
import { callThenEcho, firstEvent, PLACES, startAgent } from './support.mjs'

const input = z.object({
  amount: z.number().refine((n) => n !== 13, 'is unlucky'),
  unit: z.string().default('EUR'),
})
const tools = {
  pay: { input, approval: true, run: ({ amount, unit }) => `Paid ${amount} ${unit}.` },
}
const pay = (amount) => ({ name: 'pay', input: { amount } })

for (const [place, { settings, script }] of Object.entries(PLACES)) {
  test(`a manager finds a call in ${place} and edits it, and the model is told`, async (t) => {
    const { session, mock, sql } = await startAgent(t, {
      ...settings,
      name: 'desk',
      tools,
      script: script(pay(500)),
    })
    const reply = await session.send('Go.', { request_id: 'go' })
    const { call_id } = await firstEvent(reply, 'approval.requested')
    const { agent } = await startAgent(t, { name: 'manager', sql, drive: false })
    const [{ created_at, ...listed }] = await agent.approvals()
    const input = { amount: 500, unit: 'EUR' }
    assert.deepEqual(listed, { session: 'test', request_id: 'go', call_id, tool: 'pay', input })
    const decision = { approved: true, input: { amount: 71, unit: 'NOK' }, by: 'mia' }
    assert.equal(await agent.session('test').approve(call_id, decision), true)
    assert.deepEqual(await agent.approvals(), [])
    assert.match(await reply.text(), /Paid 71 NOK\./)
    const resolved = await firstEvent(reply, 'approval.resolved')
    assert.deepEqual([resolved.by, resolved.input], ['mia', decision.input])
    assert.match(
      mock.requests
        .flatMap(({ texts, results }) => [...texts, ...results.map(({ text }) => text)])
        .join(),
      /"amount":71/,
    )
  })
}

test('an edit is checked: it is refused, asks again, or runs as its schema gives it', async (t) => {
  const { session } = await startAgent(t, { tools, script: callThenEcho(pay(500)) })
  const edit = async (input) => {
    const reply = await session.send('Go.')
    const shown = []
    for await (const { event } of reply.events()) {
      if (event.type !== 'approval.requested') continue
      for (const [decision, message] of [
        [{ approved: true, input: { amount: 'all' } }, /`input`.*amount/],
        [{ approved: false, input }, /`input`/],
        [{ approved: true, by: 7 }, /`by`/],
        [{ approved: true, input: null }, /`input`/],
      ]) {
        await assert.rejects(session.approve(event.call_id, decision), { kind: 'invalid', message })
      }
      await session.approve(event.call_id, {
        approved: true,
        ...(shown.push(event.input) === 1 && { input }),
      })
    }
    return { shown, text: await reply.text() }
  }
  const unlucky = await edit({ amount: 13 })
  assert.deepEqual(unlucky.shown, Array(2).fill({ amount: 500, unit: 'EUR' }))
  assert.equal(unlucky.text, 'Paid 500 EUR.')
  // The default makes it another input than was approved, so it is shown again.
  const { shown, text } = await edit({ amount: 5 })
  assert.deepEqual(shown.at(-1), { amount: 5, unit: 'EUR' })
  assert.match(text, /Paid 5 EUR\./)
})

test('a wrong edit by an agent without the tool asks again, and the list says why', async (t) => {
  const {
    session,
    sql,
    agent: desk,
  } = await startAgent(t, { name: 'desk', tools, script: callThenEcho(pay(500)) })
  const reply = await session.send('Go.')
  const { call_id } = await firstEvent(reply, 'approval.requested')
  const { agent } = await startAgent(t, { name: 'manager', sql, drive: false })
  for (const [input, error] of [
    [{ amount: '120' }, /amount/],
    [{ amount: 1, note: 'x' }, /note/],
  ]) {
    assert.equal(await agent.session('test').approve(call_id, { approved: true, input }), true)
    await desk.resume()
    const [again] = await agent.approvals()
    assert.deepEqual([again.call_id, again.input], [call_id, { amount: 500, unit: 'EUR' }])
    assert.match(again.error, error)
  }
  await agent
    .session('test')
    .approve(call_id, { approved: true, input: { amount: 120, unit: 'EUR' } })
  assert.match(await reply.text(), /Paid 120 EUR/)
})

test('an edit that a transform changes is shown again, even if it needs no approval', async (t) => {
  const cents = {
    input: z.object({ amount: z.number().transform((euros) => euros * 100) }),
    approval: ({ amount }) => amount > 10_000,
    run: ({ amount }) => `Paid ${amount} cents.`,
  }
  const { session } = await startAgent(t, { tools: { pay: cents }, script: callThenEcho(pay(150)) })
  const { call_id } = await firstEvent(await session.send('Go.'), 'approval.requested')
  await session.approve(call_id, { approved: true, input: { amount: 100 } })
  await session.resume()
  assert.deepEqual((await session.latest()).approvals[0].input, { amount: 10_000 })
})

test('approvals come in pages, oldest first, and leave with their turn or session', async (t) => {
  const { agent } = await startAgent(t, { tools, script: callThenEcho(pay(1), pay(2)) })
  for (const name of ['a', 'b', 'c', 'd']) {
    await agent.session(name).send('Go.', { request_id: 'go' })
    await agent.session(name).resume()
  }
  const all = await agent.approvals()
  assert.deepEqual(all.map(({ session }) => session).join(''), 'aabbccdd')
  const first = await agent.approvals({ limit: 3 })
  const after = first.at(-1)
  await agent.session(after.session).approve(after.call_id, { approved: false })
  assert.deepEqual([...first, ...(await agent.approvals({ after }))], all)
  assert.deepEqual(await agent.approvals({ after: all.at(-1) }), [])

  await agent.session('a').cancel('go')
  await agent.session('c').remove()
  assert.equal((await agent.approvals()).map(({ session }) => session).join(''), 'bdd')
  for (const [options, message] of [
    [{ limit: 0 }, /`limit`/],
    [{ after: 'x' }, /`after`/],
    [{ page: 1 }, /"page"/],
  ]) {
    await assert.rejects(agent.approvals(options), { kind: 'invalid', message })
  }
})
