import assert from 'node:assert/strict'
import { once } from 'node:events'
import { Hand, loadSandboxModule } from 'cairn-agent'
import { BODY_BYTES, READER_TOKEN, TOKEN } from '../app.mjs'
import { chatClient, outline, until } from '../client.mjs'
import { answerAll, sendAutomaticallyWhen, shows } from './chat.mjs'
import { call } from './turns.mjs'

function eventsOf({ frames }) {
  return frames.filter(({ type }) => type === 'event').map(({ type: _type, ...event }) => event)
}

export function seen(socket, type) {
  return until(() => eventsOf(socket).find(({ event }) => event.type === type))
}

export function command(socket, frame) {
  const ref = crypto.randomUUID()
  socket.send(JSON.stringify({ ...frame, ref }))
  return until(() => socket.frames.find((reply) => reply.ref === ref))
}

export const socketScenarios = {
  async 'a socket carries commands, and another goes on from its cursor'({ mock, session }) {
    mock.script([{ calls: [call('gated', 'x')] }, 'Done.'])
    const first = await session.socket('/socket')
    const reply = await command(first, { type: 'submit', request_id: 'turn', prompt: 'Go.' })
    assert.deepEqual([reply.status, reply.body.request_id], [202, 'turn'])
    const { call_id } = (await seen(first, 'approval.requested')).event
    first.close()
    const before = eventsOf(first)

    const second = await session.socket(`/socket?after=${before.at(-1).seq}`)
    assert.equal((await command(second, { type: 'approve', call_id, approved: true })).status, 200)
    await seen(second, 'result')
    assert.deepEqual([...before, ...eventsOf(second)], await session.log())
    second.close()
  },

  async 'a socket is held to its rights and its size'({ session }) {
    await assert.rejects(session.socket('/socket', 'wrong'))
    const reader = await session.socket('/socket', READER_TOKEN)
    assert.equal((await command(reader, { type: 'submit', prompt: 'Go.' })).status, 401)
    assert.equal((await command(reader, { type: 'constructor' })).status, 400)
    reader.send(JSON.stringify({ type: 'cancel', ref: { id: 1 } }))
    await until(() => reader.frames.some(({ body }) => /ref must be/.test(body.error)))
    reader.send('x'.repeat(BODY_BYTES + 1))
    assert.equal((await once(reader, 'close'))[0].code, 1009)
    assert.deepEqual(await session.log(), [])
  },
}

async function makeHand(call) {
  const where = { name: 'where', description: 'Says where.', parameters: { type: 'object' } }
  const tools = { definitions: [where], call }
  return new Hand(await loadSandboxModule(), { name: 'laptop', tools })
}

async function dial(session, path, hand) {
  const socket = new WebSocket(session.address(path).replace('http', 'ws'), ['bearer', TOKEN])
  await once(socket, 'open')
  hand.serve(socket)
  return socket
}

const cell = (code) => ({ calls: [{ name: 'exec', input: { code } }] })
const echo = (request) => request.newResults[0].text

export const handScenarios = {
  async "a hand's call runs once through a dropped link and a kill"({ t, mock, host, session }) {
    mock.script([cell('text(await tools.where({}))'), echo])
    const { promise, resolve } = Promise.withResolvers()
    const where = t.mock.fn(() => promise)
    const hand = await makeHand(where)
    const first = await dial(session, '/hands', hand)
    await session.post('/turns', { request_id: 'turn', prompt: 'Where?', hand: 'laptop' })
    await until(() => where.mock.callCount() > 0)
    first.close()
    await until(async () => (await session.get('/hands')).body.hands.length === 0)
    await dial(session, '/hands', hand)
    await until(async () => (await session.get('/hands')).body.hands.length === 1)
    await host.restart()
    resolve('at home')
    const last = await dial(session, '/hands', hand)
    assert.match((await session.report()).ok.message, /at home/)
    assert.equal(where.mock.callCount(), 1)
    last.close()
  },

  async 'a hand runs a cell, and a newer one takes its name'({ mock, session }) {
    mock.script((request) => (request.step ? echo(request) : cell('text(await tools.where({}))')))
    await assert.rejects(session.socket('/hands/laptop', READER_TOKEN))
    const hasHands = (count) =>
      until(async () => (await session.get('/hands')).body.hands.length === count)
    const run = async (request_id) => {
      await session.post('/turns', { request_id, prompt: 'Where?', hand: 'laptop' })
      return (await session.report(request_id)).ok.message
    }

    const older = await dial(session, '/hands', await makeHand(() => 'on the older'))
    await hasHands(1)
    assert.deepEqual((await session.get('/hands')).body, { hands: ['laptop'] })
    assert.match(await run('first'), /on the older/)

    const closed = once(older, 'close')
    const newer = await dial(session, '/hands/laptop', await makeHand(() => 'on the newer'))
    assert.equal((await closed)[0].code, 1008)
    assert.match(await run('second'), /on the newer/)
    newer.close()
    await hasHands(0)
  },

  async 'a turn waits for its hand, and useChat approves a call in a cell'({
    mock,
    host,
    session,
  }) {
    mock.script([cell('text(await tools.gated({label: "x"}))'), 'Done.'])
    await session.post('/turns', { request_id: 'turn', prompt: 'Go.', hand: 'laptop' })
    const chat = chatClient(host, { id: session.name, sendAutomaticallyWhen })
    const resuming = chat.resumeStream()
    const hand = await dial(session, '/hands', await makeHand(() => ''))
    await resuming
    await answerAll(chat, () => true)
    await shows(chat, 'Done.')
    const [exec, gated] = outline(chat.lastMessage)
    assert.deepEqual(exec.slice(0, 2), ['tool-exec', 'output-available'])
    assert.deepEqual(gated, ['tool-gated', 'output-available', 'did x'])
    hand.close()
  },
}
