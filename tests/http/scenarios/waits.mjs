// Turns that wait with no process: for a webhook, a deadline, a time or somebody else's approval.
import assert from 'node:assert/strict'
import { CUSTOMER_TOKEN, MANAGER_TOKEN, WEBHOOK_TOKEN } from '../app.mjs'
import { sessionClient, until } from '../client.mjs'
import { call } from './turns.mjs'

export const echo = ({ newResults }) => newResults.map(({ text }) => text).join()

/** The calls in the list `approvals` or `suspended` of an unfinished turn, once there are `count`. */
export function waiting(session, list, count = 1) {
  return until(async () => {
    const calls = (await session.get('/turns')).body.turns.flatMap((turn) => turn[list] ?? [])
    return calls.length >= count && calls
  })
}

export async function eventsOfType(session, type) {
  return (await session.log()).map(({ event }) => event).filter((event) => event.type === type)
}

export const waitScenarios = {
  async 'a webhook answers a suspended call after a kill, once'({ mock, host, session }) {
    mock.script([{ calls: [call('pay', 'x')] }, echo])
    await session.submit('Go.')
    const [{ call_id }] = await waiting(session, 'suspended')
    await host.restart()
    const answer = async (token, body) =>
      (await sessionClient(host, session.name, token).post(`/results/${call_id}`, body)).status
    assert.equal(await answer(CUSTOMER_TOKEN, { output: 'forged' }), 401)
    assert.equal(await answer(WEBHOOK_TOKEN, { result: 'paid' }), 400)
    assert.equal(await answer(WEBHOOK_TOKEN, { output: 'paid' }), 200)
    assert.equal((await session.post(`/results/${call_id}`, { output: 'again' })).status, 409)
    assert.equal((await session.report()).ok.message, 'paid')
  },

  async 'a suspended call ends at its deadline'({ mock, session }) {
    mock.script([{ calls: [call('pay', 'soon')] }, 'Too late.'])
    await session.submit('Go.')
    await mock.received(2)
    assert.equal((await session.report()).ok.message, 'Too late.')
    const [{ call_id, deadline }] = await eventsOfType(session, 'tool.suspended')
    assert.equal(typeof deadline, 'number')
    assert.notEqual((await eventsOfType(session, 'tool.result'))[0].status, 'completed')
    assert.equal((await session.post(`/results/${call_id}`, { output: 'paid' })).status, 409)
  },

  async 'a turn for later holds up no other, and runs after a kill'({ mock, host, session }) {
    mock.script(({ prompt }) => prompt)
    const later = (request_id, delay) =>
      session.post('/turns', { request_id, prompt: request_id, at: Date.now() + delay })
    assert.equal((await later('tomorrow', 86_400_000)).status, 202)
    await session.submit('now')
    assert.equal((await session.report()).ok.message, 'now')
    await later('soon', 1000)
    await host.restart()
    await until(() => mock.last.prompt === 'soon')
    assert.equal((await session.report('soon')).ok.message, 'soon')
    assert.equal((await session.post('/turns/tomorrow/cancel')).body.status, 'cancelled')
    assert.match((await session.post('/turns', { prompt: 'a', at: 'noon' })).body.error, /`at`/)
  },

  async 'a manager approves with an edit, within their limit'({ mock, host, session, effects }) {
    mock.script([{ calls: [call('gated', 'x'), call('gated', 'dear')] }, 'Done.'])
    await session.submit('Go.')
    const [cheap, dear] = await waiting(session, 'approvals', 2)
    const manager = sessionClient(host, session.name, MANAGER_TOKEN)
    const approve = async ({ call_id }, more) =>
      (await manager.post(`/approvals/${call_id}`, { approved: true, ...more })).status
    assert.equal(await approve(dear), 401)
    assert.equal(await approve(cheap, { input: { label: 'dear' } }), 401)
    assert.equal(await approve(cheap, { input: { label: 'less' }, by: 'somebody else' }), 200)
    await session.post(`/approvals/${dear.call_id}`, { approved: false, by: 'the owner' })
    await session.report()
    assert.deepEqual(
      effects.map(({ input }) => input),
      [{ label: 'less' }],
    )
    const answers = await eventsOfType(session, 'approval.resolved')
    assert.deepEqual(
      answers.map(({ by }) => by),
      ['mia', 'the owner'],
    )
  },
}
