import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { gate, PROVIDERS } from 'cairn-agent/testing'
import { openSession } from '../support/session.mjs'
import { begin, call, hangingTool, screen } from './common.mjs'

async function crashInTool(t, definition, settings) {
  const tool = hangingTool()
  const session = await openSession(t, {
    script: [{ thinking: 'Pay.', calls: [call('pay')] }, 'Done.', 'Summary.', 'Next.'],
    tools: { pay: { run: tool.run, ...definition } },
    ...settings,
  })
  await begin(session)
  await tool.started
  await session.crash()
  return session
}

for (const provider of PROVIDERS) {
  test(`${provider}: a tool in flight at a crash is unknown, and the session goes on`, async (t) => {
    const crashed = await crashInTool(t, {}, { provider })
    const session = await crashed.reopen({ tools: { pay: () => 'paid' } })
    assert.equal((await session.finish()).ok.message, 'Done.')
    assert.deepEqual(session.calls, [])
    assert.equal(session.ofType('tool.result')[0].status, 'unknown')
    assert.match(session.mock.last.newResults[0].text, /unknown/)

    await session.runtime.submit('test', { request_id: 'compact', compact: true })
    assert.equal((await session.finish()).ok.message, 'Summary.')
    assert.equal((await session.run('More.')).ok.message, 'Next.')
    assert.deepEqual(session.mock.rejections, [])
  })
}

test('a tool runs again, under the same id, only if it was safe then and is now', async (t) => {
  for (const [then, now] of [
    ['safe', 'safe'],
    ['safe', undefined],
    [undefined, 'safe'],
  ]) {
    const crashed = await crashInTool(t, { replay: then })
    const session = await crashed.reopen({ tools: { pay: { run: () => 'paid', replay: now } } })
    await session.finish()
    const dataOf = ({ calls }) => calls.map(({ progress, suspend, ...call }) => call)
    assert.deepEqual(dataOf(session), then && now ? dataOf(crashed) : [])
  }
})

test('a call to a tool that a newer build lacks gets a result', async (t) => {
  const asked = await openSession(t, {
    script: [{ thinking: 'Hm.', calls: [call('pay')] }, 'Done.'],
    tools: { pay: { run: () => 'paid', approval: true } },
  })
  await (await begin(asked)).drive
  const session = await asked.reopen({ tools: {} })
  await session.runtime.approve('test', asked.ofType('tool.call')[0].call_id, { approved: true })
  assert.equal((await session.finish()).ok.message, 'Done.')
  assert.match(session.ofType('tool.result')[0].output, /no tool named "pay"/)
})

test('text cut by a crash is retracted, and seq skips what may have been lost', async (t) => {
  const crashed = await openSession(t, { script: [{ text: ['Half ', gate(), 'way'] }, 'Whole.'] })
  await begin(crashed)
  await crashed.waitFor('assistant.delta')
  await crashed.crash()
  const session = await crashed.reopen()
  await session.finish()
  assert.deepEqual(screen(await session.log()), ['Whole.'])
  assert.ok(session.events[0].seq > crashed.events.at(-1).seq + 1000)
  assert.deepEqual(session.mock.last.texts, ['Go.'])
})

test('crashes with no progress end the turn, and stray tokens are no progress', async (t) => {
  let session = await openSession(t, { script: () => ({ text: ['A few ', gate()] }) })
  await session.submit('Go.')
  for (let crashes = 0; crashes < 5; crashes++) {
    void session.runtime.drive()
    await session.waitFor('assistant.delta')
    await session.crash()
    session = await session.reopen()
  }
  const report = await session.finish()
  assert.deepEqual([report.status, report.kind], ['failed', 'limit'])
  assert.match(report.error, /limits\.recoveries is 4/)
  assert.equal(session.mock.requests.length, 5)
})

test('a turn that advances between crashes outlives any number of them', async (t) => {
  let session = await openSession(t, {
    script: ({ step }) => (step < 12 ? { calls: [call('work')] } : 'Done.'),
    tools: { work: () => new Promise(() => {}) },
  })
  await session.submit('Go.')
  for (let crashes = 0; crashes < 12; crashes++) {
    void session.runtime.drive()
    await session.waitFor('tool.call')
    await session.crash()
    session = await session.reopen()
  }
  assert.equal((await session.finish()).ok.message, 'Done.')
})

for (const lands of [false, true]) {
  test(`a result whose write ${lands ? 'lands but reports failure' : 'fails'} is stored once`, async (t) => {
    const real = new NodeSql(':memory:')
    let faults = 1
    const sql = {
      transaction(kind, operation, statements) {
        const fails = statements[0].at(-1).includes('tool.result') && faults-- > 0
        const rows = !fails || lands ? real.transaction(kind, operation, statements) : []
        if (fails) throw new Error('disk I/O error')
        return rows
      },
    }
    const session = await openSession(t, {
      sql,
      script: [{ calls: [call('count')] }, 'Done.'],
      tools: { count: () => 'counted' },
    })
    assert.equal((await session.run('Go.')).status, 'completed')
    assert.deepEqual([faults < 1, session.calls.length], [true, 1])
    assert.equal(session.ofType('tool.result').length, 1)
    assert.deepEqual(await session.log(), session.events)
  })
}

test('a later open fences the earlier owner, whose answer is never written', async (t) => {
  const held = gate()
  const first = await openSession(t, {
    script: [{ text: 'Stale.', hold: { gate: held } }, 'Fresh.'],
  })
  const { id, drive } = await begin(first)
  await held.reached
  const second = await first.reopen()
  assert.equal((await second.finish()).ok.message, 'Fresh.')
  held.release()
  const { error, ...outcome } = await drive
  assert.deepEqual(outcome, { retry: true, request_id: id, kind: 'fenced' })
  assert.match(error, /another instance/)
  assert.deepEqual(screen(await second.log()), ['Fresh.'])
})

test('dispose commits the text so far, and leaves the turn for the next instance', async (t) => {
  const first = await openSession(t, { script: [{ text: ['One ', gate()] }, 'Two.'] })
  const { drive } = await begin(first)
  await first.waitFor('assistant.delta')
  await first.runtime.dispose()
  assert.equal((await drive).kind, 'closed')
  assert.equal((await (await first.reopen()).finish()).ok.message, 'Two.')
})
