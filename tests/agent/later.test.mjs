import assert from 'node:assert/strict'
import { test } from 'node:test'
import { virtualClock } from '../support/clock.mjs'
import { callThenEcho, firstEvent, startAgent } from './support.mjs'

const HOUR = 3_600_000
const script = ({ prompt }) => `Heard ${prompt}`

test('turns for later hold up no other, and run by their time and then their order', async (t) => {
  const pass = virtualClock(t, HOUR / 4)
  const { session, ask, mock } = await startAgent(t, { script })
  const start = Date.now()
  const last = await session.send('Last.', { at: new Date(start + 3 * HOUR) })
  await session.send('Second.', { at: start + HOUR })
  await session.send('Third.', { at: start + HOUR })
  const dropped = await session.send('Never.', { at: start + 2 * HOUR })
  assert.equal(await ask('First.'), 'Heard First.')
  assert.equal((await session.turn(last.request_id)).at, start + 3 * HOUR)
  assert.equal((await session.messages()).length, 2)
  await dropped.cancel()

  const logged = await pass(Array.fromAsync(last.events()))
  assert.deepEqual(
    logged.slice(0, 3).map(({ event }) => event.type),
    ['queued', 'due', 'running'],
  )
  assert.ok(logged[1].created_at >= start + 3 * HOUR)
  const prompts = ['First.', 'Second.', 'Third.', 'Last.']
  assert.deepEqual(mock.last.prompts, prompts)
  const asked = (await session.messages()).filter(({ role }) => role === 'user')
  assert.deepEqual(
    asked.map(({ parts }) => parts[0].text),
    prompts,
  )
})

test('turns that came due while no agent lived go ahead of one sent after that', async (t) => {
  const first = await startAgent(t, { script })
  await first.session.send('Second.', { at: Date.now() + 2 * HOUR })
  await first.session.send('First.', { at: Date.now() + HOUR })
  await first.agent.close()
  const { now } = Date
  t.mock.method(Date, 'now', () => now() + 3 * HOUR)
  const { ask, mock } = await startAgent(t, { script, sql: first.sql, resume: false })
  await ask('Third.')
  assert.deepEqual(mock.last.prompts, ['First.', 'Second.', 'Third.'])
})

test('a turn that comes due waits behind one that waits for an answer', async (t) => {
  const pass = virtualClock(t, HOUR / 4)
  const script = (request) =>
    request.prompt === 'Go.' ? callThenEcho({ name: 'ask' })(request) : 'Reminded.'
  const { session, mock } = await startAgent(t, { script, tools: { ask: {} } })
  const later = await session.send('Remind.', { at: Date.now() + HOUR })
  const { call_id } = await firstEvent(await session.send('Go.'), 'tool.suspended')
  await pass(new Promise((wake) => setTimeout(wake, 2 * HOUR)))
  assert.equal(mock.requests.length, 1)
  await session.resolve(call_id, { output: 'Yes.' })
  assert.equal(await pass(later.text()), 'Reminded.')
})

test('a scheduler is told the time of a turn or a deadline, and hears of every write', async (t) => {
  const heard = []
  const schedule = (name, activity) => void heard.push([name, activity])
  const tools = { ask: { timeout_ms: HOUR } }
  const script = [{ calls: [{ name: 'ask' }] }, { http: 'auth' }, 'Done.']
  const { agent, session } = await startAgent(t, { script, tools, schedule })
  /** Runs a command, and gives what the hook has heard last once all is at rest. */
  const restsAfter = async (command, name = 'test') => {
    heard.length = 0
    await command()
    assert.deepEqual(heard[0], [name, 'busy'])
    await agent.session(name).resume()
    return heard.at(-1)[1]
  }
  const at = Date.now() + 2 * HOUR
  assert.deepEqual(await restsAfter(() => session.send('Later.', { at })), { retry_at: at })
  const waiting = await restsAfter(() => session.send('Go.', { request_id: 'go' }))
  const [{ call_id, deadline }] = (await session.turn('go')).suspended
  assert.deepEqual(waiting, { retry_at: deadline })
  assert.deepEqual(await restsAfter(() => session.resolve(call_id, { output: 1 })), {
    retry_at: at,
  })
  assert.deepEqual(await restsAfter(() => session.retry('go')), { retry_at: at })
  assert.deepEqual(await restsAfter(() => session.rewind('go')), { retry_at: at })
  assert.deepEqual(await restsAfter(() => agent.import('copy', session.export()), 'copy'), {
    retry_at: at,
  })
  assert.equal(await restsAfter(() => session.remove()), 'idle')
})

test('a time that has passed is now, and one that is no time is refused', async (t) => {
  const { session, agent } = await startAgent(t, { script })
  for (const at of [new Date('soon'), Number.NaN, '2030-01-01', -1, Date.now() / 1000]) {
    await assert.rejects(session.send('Go.', { at }), { kind: 'invalid', message: /`at`/ })
  }
  assert.deepEqual(await agent.sessions(), [])
  assert.equal(
    await (await session.send('Go.', { at: Date.now() - 0.5 - HOUR })).text(),
    'Heard Go.',
  )
})
