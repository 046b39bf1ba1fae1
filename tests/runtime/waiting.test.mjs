// Approvals, cancels and steers: what people do to a turn while it runs.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { gate, PROVIDERS } from 'cairn-agent/testing'
import { openSession, temporaryFolder } from '../support/session.mjs'
import { begin, bystander, call, hangingTool, types } from './common.mjs'

const gated = { run: ({ n }) => `sent ${n}`, approval: true }

test('a gated call waits while its siblings run, and each answer belongs to one call', async (t) => {
  const first = await openSession(t, {
    script: [{ calls: [1, 2, 3].map((n) => call('send', { n })).concat(call('look')) }, 'Done.'],
    tools: { send: gated, look: () => 'seen' },
  })
  const { id, drive } = await begin(first)
  const waiting = { waiting: true, request_id: id, reason: 'approval' }
  assert.deepEqual(await drive, waiting)
  assert.deepEqual(
    first.calls.map(({ name }) => name),
    ['look'],
  )
  await first.crash()

  const session = await first.reopen()
  assert.deepEqual(await session.runtime.drive(), waiting)
  assert.deepEqual(session.events, [], 'a drive that finds nothing new writes nothing')

  const other = await bystander(t, first.sql)
  const [one, two, three] = (await other.turn('test', id)).approvals
  assert.deepEqual([one.tool, one.input], ['send', { n: 1 }])
  const answer = ({ call_id }, decision) => other.approve('test', call_id, decision)
  assert.equal(await answer(three, { approved: true }), true)
  assert.equal(await answer(three, { approved: false }), false)
  assert.deepEqual(await session.runtime.drive(), waiting)
  await answer(two, { approved: false, reason: 'Too risky.' })
  await answer(one, { approved: true })

  assert.equal((await session.finish()).ok.message, 'Done.')
  assert.deepEqual(
    session.calls.map(({ input }) => input.n),
    [3, 1],
  )
  assert.deepEqual(
    session.mock.last.newResults.map(({ text }) => text),
    ['sent 1', 'The user denied this call: Too risky.', 'sent 3', 'seen'],
  )
  assert.equal(await answer(one, { approved: true }), false)
  assert.equal(await answer({ call_id: 'unknown' }, { approved: true }), false)
})

test('restarts while a turn waits for a person are not recoveries', async (t) => {
  let session = await openSession(t, {
    script: [{ calls: [call('send')] }, 'Done.'],
    tools: { send: gated },
    config: { limits: { recoveries: 0 } },
  })
  const { id, drive } = await begin(session)
  await drive
  await session.crash()
  session = await session.reopen()
  const [{ call_id }] = (await session.runtime.turn('test', id)).approvals
  await session.runtime.approve('test', call_id, { approved: true })
  assert.equal((await session.finish()).status, 'completed')
})

test('cancelling a queued turn ends it at once, with the given fields', async (t) => {
  const { runtime, submit, mock } = await openSession(t, { script: [] })
  await submit('Hi.', 'r')
  const { turn, dequeued } = await runtime.cancel('test', 'r', { by: 'me' })
  assert.deepEqual(turn.report, { request_id: 'r', status: 'cancelled', cancelled: true, by: 'me' })
  assert.equal(dequeued, true)
  assert.deepEqual(await runtime.cancel('test', 'r'), { turn, dequeued: false })
  assert.equal((await runtime.cancel('test', 'unknown')).turn, null)
  assert.deepEqual([await runtime.drive(), mock.requests], [{ idle: true }, []])
})

for (const provider of PROVIDERS) {
  test(`${provider}: cancel aborts the request and keeps the text so far`, async (t) => {
    const session = await openSession(t, {
      provider,
      script: [{ thinking: 'Hm.', text: ['Once upon ', gate(), 'a time'] }, 'Stopped.'],
    })
    const { id, drive } = await begin(session)
    await session.waitFor('assistant.delta')
    assert.equal((await session.runtime.cancel('test', id)).turn.cancel_requested, true)
    assert.equal((await drive).finished.report.status, 'cancelled')
    assert.equal((await session.run('Enough.')).ok.message, 'Stopped.')
    assert.equal(session.mock.requests[0].aborted, true)
  })
}

test('cancel answers every open call, also when it is made while nothing runs', async (t) => {
  for (const crashes of [false, true]) {
    const tool = hangingTool()
    let session = await openSession(t, {
      script: [{ calls: [call('hang'), call('send')] }, 'Next.'],
      tools: { hang: tool.run, send: gated },
    })
    const { id, drive } = await begin(session)
    const signal = await tool.started
    if (crashes) await session.crash()
    await (crashes ? await bystander(t, session.sql) : session.runtime).cancel('test', id)
    if (crashes) session = await session.reopen()

    const { finished } = await (crashes ? session.runtime.drive() : drive)
    assert.deepEqual([finished.report.status, signal.aborted], ['cancelled', true])
    const statuses = session.ofType('tool.result').map(({ status }) => status)
    assert.deepEqual(statuses, [crashes ? 'unknown' : 'cancelled', 'cancelled'])
    assert.equal((await session.run('More.')).ok.message, 'Next.')
  }
})

test('a driver notices a cancel from another connection', async (t) => {
  const path = join(temporaryFolder(t), 'agent.db')
  const session = await openSession(t, {
    sql: new NodeSql(path),
    script: [{ hold: { gate: gate() } }],
  })
  const { id, drive } = await begin(session)
  await session.mock.received(1)
  await (await bystander(t, new NodeSql(path))).cancel('test', id)
  assert.equal((await drive).finished.report.status, 'cancelled')
  assert.deepEqual(types(session.events), ['queued', 'running', 'cancel.requested', 'result'])
})

test('a steer is taken once, and extends a turn that was about to end', async (t) => {
  const held = gate()
  const session = await openSession(t, {
    script: [{ text: 'Tea.', hold: { gate: held } }, 'Coffee.'],
  })
  const { runtime } = session
  assert.equal(await runtime.steer('early', 'Nothing runs.'), false)
  const { drive } = await begin(session)
  await held.reached
  assert.equal(await runtime.steer('s', 'Make it coffee.'), true)
  assert.equal(await runtime.steer('s', 'Make it coffee.'), true)
  held.release()
  assert.equal((await drive).finished.report.ok.message, 'Coffee.')
  assert.deepEqual(session.mock.last.texts, ['Go.', 'Tea.', 'Make it coffee.'])
  assert.equal(await runtime.steer('s', 'Make it coffee.'), true)
  assert.equal(session.ofType('steer.taken').length, 1)
})

for (const provider of PROVIDERS) {
  test(`${provider}: a steer survives a crash, and a cancel reports it withdrawn`, async (t) => {
    for (const cancels of [false, true]) {
      const tool = hangingTool()
      const first = await openSession(t, {
        provider,
        script: [{ calls: [call('hang')] }, 'Done.'],
        tools: { hang: tool.run },
      })
      const { id } = await begin(first)
      await tool.started
      await first.runtime.steer('s', 'Also this.')
      await first.crash()
      const session = await first.reopen()
      if (cancels) await session.runtime.cancel('test', id)
      await session.finish()
      assert.deepEqual(session.ofType(cancels ? 'steer.withdrawn' : 'steer.taken')[0].id, 's')
      assert.equal(session.mock.last.prompts.includes('Also this.'), !cancels)
    }
  })
}
