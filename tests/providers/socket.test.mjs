import assert from 'node:assert/strict'
import { test } from 'node:test'
import { answer, cancelAt, echo, openRoute } from './common.mjs'

/** How each request went: by HTTP, or on which socket with how many items. */
const ways = ({ mock }) =>
  mock.requests.map(({ frame, connection }) =>
    frame ? `${connection}${frame.previous_response_id ? '+' : '='}${frame.input.length}` : 'http',
  )

/** Options that note each handshake and frame, and let `open` stand in for the mock's. */
function watched(log, mock, open = (handshake) => mock().socket.open(handshake)) {
  const socket = {
    open(handshake) {
      log.push(handshake.endpoint)
      return open(handshake)
    },
    admit: () => log.push('admit'),
  }
  return { socket }
}

test('one socket carries every request, each with only its new items', async (t) => {
  const log = []
  const script = [{ thinking: 'Hm.', calls: [{ name: 'echo' }, { name: 'echo' }] }, 'One.', 'Two.']
  const options = watched(log, () => session.mock)
  const session = await openRoute(t, 'socket', script, { tools: { echo }, options })
  await answer(session)
  await answer(session)
  assert.deepEqual(ways(session), ['0=1', '0+2', '0+1'])
  assert.deepEqual(log, ['wss://mock.invalid/v1/responses', 'admit', 'admit', 'admit'])
  assert.equal(session.mock.last.body.input.length, 8)
  await session.runtime.dispose()
  assert.equal(session.mock.sockets[0].readyState, 3)
})

test('after a drop, an error or a cancel, a new socket gets everything', async (t) => {
  const stalled = { text: ['Half', 'way'], stall: 'text' }
  const session = await openRoute(t, 'socket', [
    'One.',
    'Two.',
    { http: 500 },
    'Three.',
    stalled,
    'Four.',
  ])
  await answer(session)
  session.mock.dropSockets()
  await answer(session)
  await answer(session)
  await cancelAt(session, () => session.waitFor('assistant.delta', 4))
  await answer(session)
  assert.deepEqual(ways(session), ['0=1', '1=3', '1+1', '2=5', '2+1', '3=9'])
})

for (const [name, fault] of Object.entries({
  'has died unnoticed': { cut: 0 },
  'has forgotten the last response': { http: { status: 400, code: 'previous_response_not_found' } },
  'is too old': { http: { status: 400, code: 'websocket_connection_limit_reached' } },
})) {
  test(`a socket that ${name} is replaced at no cost in attempts`, async (t) => {
    const session = await openRoute(t, 'socket', ['One.', fault, 'Two.'], {
      limits: { attempts: 1 },
    })
    await answer(session)
    assert.equal(await answer(session), 'Two.')
    assert.deepEqual(ways(session), ['0=1', '0+1', '1=3'])
  })
}

test('a reply that was stored with changes is sent back whole', async (t) => {
  const call = { calls: [{ name: 'echo', id: 'same' }] }
  const session = await openRoute(t, 'socket', [call, call, 'Done.'], { tools: { echo } })
  await answer(session)
  assert.deepEqual(ways(session), ['0=1', '0+1', '0=5'])
})

for (const [status, handshakes] of [
  [426, 1],
  [404, 1],
  [503, 3],
]) {
  test(`an upgrade refused with ${status} falls back to HTTP`, async (t) => {
    const log = []
    const session = await openRoute(t, 'socket', 'Hello.', {
      mockOptions: { refuseUpgrade: status },
      options: watched(log, () => session.mock),
      limits: { attempts: 1 },
    })
    for (let turn = 0; turn < 4; turn++) await answer(session)
    assert.deepEqual(ways(session), Array(4).fill('http'))
    assert.equal(log.length, handshakes)
  })
}

test('a socket that cannot open, or keeps breaking, gives way to HTTP', async (t) => {
  const options = watched([], null, () => Promise.reject(new Error('no route')))
  const closed = await openRoute(t, 'socket', 'Hello.', { options })
  await answer(closed)
  assert.deepEqual(ways(closed), ['http'])

  const flaky = await openRoute(t, 'socket', ({ frame }) => ({
    text: 'Hello.',
    cut: frame && 'text',
  }))
  await answer(flaky)
  assert.deepEqual(ways(flaky), ['0=1', '1=1', '2=1', 'http'])
})

test('a bad key at the upgrade is an auth error', async (t) => {
  const session = await openRoute(t, 'socket', 'Hello.', { mockOptions: { key: 'right' } })
  assert.equal((await session.run('Go.')).kind, 'auth')
  assert.deepEqual(ways(session), [])
})

test('a frame that the host does not admit is not sent by any route', async (t) => {
  const socket = {
    open: (handshake) => session.mock.socket.open(handshake),
    admit: () => Promise.reject(new Error('over budget')),
  }
  const session = await openRoute(t, 'socket', 'Hello.', { options: { socket } })
  assert.match((await session.run('Go.')).error, /over budget/)
  assert.deepEqual(ways(session), [])
})

test('the input after an empty reply is sent', async (t) => {
  const session = await openRoute(t, 'socket', [{ blocks: [] }, 'Yes.', 'Yes.'])
  await answer(session, 'One.')
  await answer(session, 'Two.')
  assert.deepEqual(session.mock.last.prompts, ['One.', 'Two.'])
})
