import assert from 'node:assert/strict'
import { gate } from 'cairn-agent/testing'
import { screen, until } from '../client.mjs'
import { call, ofType } from './turns.mjs'

export const crashScenarios = {
  async 'a kill in mid-text retracts the attempt'({ mock, host, session, effects }) {
    const text = ['The first ', gate(), 'answer.']
    mock.script([{ calls: [call('act', 'x')] }, { text }, 'Another answer.'])
    await session.submit('Go.')
    const seen = []
    for await (const event of session.stream('/events')) {
      seen.push(event)
      if (event.event.type === 'assistant.delta') break
    }
    await host.restart()

    const headers = { 'last-event-id': String(seen.at(-1).seq) }
    for await (const event of session.stream('/turns/turn/events', { headers })) seen.push(event)
    assert.equal(screen(seen), 'Another answer.')
    assert.equal(seen.at(-1).event.ok.message, 'Another answer.')
    const [{ event: dead }] = ofType(seen, 'assistant.delta')
    assert.equal(ofType(seen, 'attempt.retracted')[0].event.attempt, dead.attempt)
    assert.equal(effects.length, 1)
  },

  async 'a kill during a tool does not run it again'({ mock, host, session, effects }) {
    mock.script([{ calls: [call('act', 'hang')] }, 'It may have happened.'])
    await session.submit('Go.')
    await until(() => effects.length > 0)
    await host.restart()
    assert.equal((await session.report()).ok.message, 'It may have happened.')
    assert.equal(ofType(await session.log(), 'tool.result')[0].event.status, 'unknown')
    assert.equal(effects.length, 1)
  },

  async 'approvals outlive a restart, and each call runs once'({ mock, host, session, effects }) {
    mock.script([{ calls: [call('gated', 'a'), call('gated', 'b')] }, 'Both done.'])
    await session.submit('Go.')
    const { approvals } = await session.report('turn', ({ approvals }) => approvals.length === 2)
    await host.restart()

    assert.deepEqual((await session.get('/turns')).body.turns[0].approvals, approvals)
    for (const { call_id } of approvals.toReversed()) {
      assert.equal((await session.post(`/approvals/${call_id}`, { approved: true })).status, 200)
      assert.equal((await session.post(`/approvals/${call_id}`, { approved: true })).status, 409)
    }
    assert.equal((await session.report()).ok.message, 'Both done.')
    assert.deepEqual(effects.map(({ input }) => input.label).sort(), ['a', 'b'])
    assert.deepEqual(
      mock.last.results.map(({ text }) => text),
      ['did a', 'did b'],
    )
  },

  async 'a disconnect does not cancel, and a cancel lasts'({ mock, host, session }) {
    const hold = gate()
    mock.script([{ text: ['One ', hold, 'two ', gate(), 'three.'] }])
    const body = JSON.stringify({ prompt: 'Go.', request_id: 'turn' })
    for await (const { event } of session.stream('/turns', { method: 'POST', body })) {
      if (event.type === 'assistant.delta') break
    }
    assert.equal((await session.get('/turns/turn')).body.status, 'running')
    hold.release()
    await until(async () => screen(await session.log()) === 'One two ')

    assert.ok([200, 202].includes((await session.post('/turns/turn/cancel')).status))
    await until(() => mock.last.aborted)
    await host.restart()
    assert.equal((await session.report()).status, 'cancelled')
    assert.equal(mock.requests.length, 1)
  },
}
