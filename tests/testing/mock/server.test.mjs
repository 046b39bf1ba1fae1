import assert from 'node:assert/strict'
import { on, once } from 'node:events'
import https from 'node:https'
import { text } from 'node:stream/consumers'
import { test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { WebSocket } from 'ws'
import { firstRequest, HEADERS } from '../../support/samples.mjs'

const POST = { method: 'POST', headers: HEADERS, body: JSON.stringify(firstRequest('claude')) }

async function start(t, mock, options) {
  const server = await serve(mock, options)
  t.after(() => server.close())
  return server
}

const connect = (server) => new WebSocket(`ws://127.0.0.1:${server.port}/v1/responses`)

/** Sends one request and gives the event that ends it, or undefined if the socket closes first. */
async function create(socket, fields) {
  if (socket.readyState === WebSocket.CONNECTING) await once(socket, 'open')
  socket.send(
    JSON.stringify({
      type: 'response.create',
      ...firstRequest('codex'),
      stream: undefined,
      ...fields,
    }),
  )
  for await (const [data] of on(socket, 'message', { close: ['close'] })) {
    const event = JSON.parse(data)
    if (['response.completed', 'error'].includes(event.type)) return event
  }
}

test('HTTP carries a reply, a reset and an abort', async (t) => {
  const mock = scriptedModel([
    'Hello',
    { text: 'Half', cut: 'text', reset: true },
    { stall: 'start' },
  ])
  const { endpoint } = (await start(t, mock)).config('claude')
  assert.match(await (await fetch(endpoint, POST)).text(), /Hello/)
  await assert.rejects((await fetch(endpoint, POST)).text())
  await (await fetch(endpoint, POST)).body.cancel()
  await mock.last.done
  assert.deepEqual(
    mock.requests.map((request) => request.aborted),
    [false, false, true],
  )
})

test('HTTPS verifies against the local certificate only', async (t) => {
  const server = await start(t, scriptedModel('Hello'), { tls: true })
  const send = (ca) =>
    once(
      https.request(server.config('claude').endpoint, { ...POST, ca }).end(POST.body),
      'response',
    )
  const [response] = await send(server.ca)
  assert.match(await text(response), /Hello/)
  await assert.rejects(send(undefined), /self-signed/)
})

test('a socket continues its own last response and no other', async (t) => {
  const mock = scriptedModel([{ thinking: 'Hm.', calls: [{ id: 'a', name: 'look' }] }, 'Done.'])
  const server = await start(t, mock, { webSocket: true })
  const socket = connect(server)
  const warm = await create(socket, { generate: false })
  const first = await create(socket, { previous_response_id: warm.response.id, input: [] })
  const next = {
    previous_response_id: first.response.id,
    input: [{ type: 'function_call_output', call_id: 'a', output: 'seen' }],
  }

  assert.equal((await create(connect(server), next)).error.code, 'previous_response_not_found')
  assert.equal((await create(socket, next)).type, 'response.completed')
  assert.deepEqual(
    [mock.last.texts, mock.last.frame.input.length, mock.last.connection],
    [['Hi', 'seen'], 1, 0],
  )
  assert.equal((await create(socket, next)).error.code, 'previous_response_not_found')
})

test('a socket carries errors, and can be cut, dropped and refused', async (t) => {
  const mock = scriptedModel([
    { http: 'rate_limit' },
    { text: 'Half', cut: 'text' },
    { stall: 'start' },
  ])
  const server = await start(t, mock, { webSocket: true })
  const socket = connect(server)
  assert.equal((await create(socket)).status, 429)
  assert.equal(await create(socket), undefined)

  const stalled = create(connect(server))
  await mock.received(3)
  mock.dropSockets()
  assert.equal(await stalled, undefined)

  mock.options.refuseUpgrade = 426
  await assert.rejects(create(connect(server)), /426/)
})
