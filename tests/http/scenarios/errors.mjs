import assert from 'node:assert/strict'
import { SECRET, STAFF_TOKEN } from '../app.mjs'
import {
  assertMatchesHistory,
  chatClient,
  history,
  outline,
  sessionClient,
  until,
} from '../client.mjs'
import { call } from './turns.mjs'

const CAUSES = [SECRET, 'credit balance', 'Rate limit']

/** A tool throws, a request is tried again, and the turn fails. */
const FAILURES = [
  { calls: [call('broken', 'x')] },
  { http: 'rate_limit', headers: { 'retry-after-ms': '1' } },
  { http: 'quota' },
]

function causesIn(value) {
  const text = JSON.stringify(value)
  return CAUSES.filter((cause) => text.includes(cause))
}

export const errorScenarios = {
  async 'useChat shows plain messages for failures'({ mock, host }) {
    mock.script(FAILURES)
    const chat = chatClient(host)
    await chat.sendMessage({ text: 'Go.' })
    const reloaded = chatClient(host, { id: chat.id })
    await reloaded.resumeStream()
    for (const { lastMessage, error } of [chat, reloaded]) {
      assert.deepEqual(outline(lastMessage), [['tool-broken', 'output-error', 'The tool failed.']])
      assert.equal(error.message, 'The model could not answer.')
    }
    assert.match(mock.last.results[0].text, /hunter2/)
    await assertMatchesHistory(host, chat)
    assert.deepEqual(causesIn(await history(host, chat.id)), [])
    assert.equal(causesIn(await history(host, chat.id, { token: STAFF_TOKEN })).length, 2)
  },

  async 'only the chosen readers get the causes of failures'({ mock, host, session }) {
    mock.script(FAILURES)
    const turn = { request_id: 'turn', prompt: 'Go.' }
    const readAll = async (client) => [
      await Array.fromAsync(
        client.stream('/turns', { method: 'POST', body: JSON.stringify(turn) }),
      ),
      await client.log(2),
      await client.get('/turns/turn/events'),
      await client.get('/turns/turn'),
      await client.post('/turns', turn),
      await client.post('/turns/turn/cancel'),
    ]
    assert.deepEqual(causesIn(await readAll(session)), [])
    const { status, kind } = await session.report()
    assert.deepEqual([status, kind], ['failed', 'quota'])
    assert.deepEqual(
      causesIn(await readAll(sessionClient(host, session.name, STAFF_TOKEN))),
      CAUSES,
    )
  },

  async 'a turn that waits to try again does not say why'({ mock, session }) {
    mock.script([{ http: 'rate_limit', headers: { 'retry-after': '600' } }])
    await session.submit('Go.')
    const report = await session.report('turn', ({ retry_at }) => retry_at)
    assert.deepEqual(causesIn([report, await session.get('/turns')]), [])
    await session.post('/turns/turn/cancel')
  },
}

export const socketErrorScenarios = {
  async 'only the chosen sockets get the causes of failures'({ mock, session }) {
    mock.script(FAILURES)
    const sockets = [await session.socket('/socket'), await session.socket('/socket', STAFF_TOKEN)]
    await session.submit('Go.')
    for (const socket of sockets) {
      await until(() => socket.frames.some(({ event }) => event?.type === 'result'))
      socket.send(JSON.stringify({ type: 'cancel', request_id: 'turn' }))
      await until(() => socket.frames.some(({ type }) => type === 'reply'))
      socket.close()
    }
    assert.deepEqual(
      sockets.map(({ frames }) => causesIn(frames)),
      [[], CAUSES],
    )
  },
}
