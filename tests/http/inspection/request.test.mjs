import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate, PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { callThenEcho, exported, PLACES } from '../../agent/support.mjs'
import { until } from '../client.mjs'
import { startInspected } from './support.mjs'

const tools = { look: { description: 'Looks.', run: () => 'seen' } }

async function rebuilt({ items, get }, name = 'test') {
  const requests = (await items(name)).filter(({ kind, summary }) => kind === 'request' && !summary)
  return Promise.all(requests.map(({ id }) => get(`sessions/${name}/timeline/${id}/request`)))
}

const sorted = (bodies) => bodies.map((body) => JSON.stringify(body)).sort()

for (const provider of PROVIDERS) {
  test(`each request to ${provider} is rebuilt as it was sent, across changes and a compaction`, async (t) => {
    const look = { thinking: 'Hm.', calls: [{ name: 'look' }] }
    const busy = { http: 'overloaded', headers: { 'retry-after-ms': '1' } }
    const mock = scriptedModel([busy, look, 'One.', 'Two.', 'A summary.', look, 'Three.', 'Four.'])
    const options = { ...mock.config(provider), mock, tools }
    const first = await startInspected(t, { ...options, instructions: 'Be brief.' })
    await first.ask('First. '.repeat(2000))
    await (await first.session.send('Second.', { tools: [] })).text()
    await first.session.submit({ request_id: 'shorten', compact: true })
    await first.ask('Third.')
    await first.agent.close()
    const next = await startInspected(t, { ...options, sql: first.sql, instructions: 'Be kind.' })
    await next.ask('Fourth.')

    const sent = mock.requests.toSpliced(4, 1).map(({ body }) => body)
    const shown = await rebuilt(next)
    assert.deepEqual(
      shown.map(({ body }) => body),
      sent,
    )
    assert.deepEqual(
      shown.map(({ notes }) => notes.length),
      [1, 0, 0, 0, 0, 0, 0],
    )
  })
}

test("a subagent's requests are its own", async (t) => {
  const { settings, script } = PLACES['a subagent']
  const started = await startInspected(t, { ...settings, tools, script: script({ name: 'look' }) })
  await started.ask('Go.')
  assert.deepEqual(
    sorted((await rebuilt(started)).map(({ body }) => body)),
    sorted(started.mock.requests.map(({ body }) => body)),
  )
})

test('settings that have not changed are stored once, and an import has only the messages', async (t) => {
  const started = await startInspected(t, {
    script: callThenEcho({ name: 'look' }),
    tools,
    instructions: 'Be brief.',
  })
  for (const prompt of ['One.', 'Two.']) await started.ask(prompt)
  const lines = await exported(started.session)
  assert.equal(lines.match(/"request\.settings"/g).length, 1)
  assert.doesNotMatch(lines, /Be brief/)

  await started.agent.import('copy', lines)
  const { body, notes } = (await rebuilt(started, 'copy')).at(-1)
  assert.deepEqual(body, { messages: started.mock.last.body.messages })
  assert.match(notes.join(), /only the messages/)
})

test('no route shows a context, the instructions made from it, or what may be a credential', async (t) => {
  const { settings, script } = PLACES['a subagent']
  const started = await startInspected(t, {
    ...settings,
    script: script({ name: 'ask' }),
    tools: { ask: { description: 'Asks a person.' } },
    instructions: ({ context }) => `Serve ${context.user}.`,
    extra_body: { metadata: { user_id: 'private-body' } },
  })
  const { session, mock, get, send, items } = started
  const reply = await session.send('Go.', { context: { user: 'private-user' } })
  const [call] = await until(async () => {
    const { calls } = await get('inbox')
    return calls.length > 0 && calls
  })
  await session.resolve(call.call_id, { output: 'Yes.' })
  await reply.text()
  assert.match(
    JSON.stringify(mock.last.body),
    /private-user.*private-body|private-body.*private-user/,
  )

  const requests = await rebuilt(started)
  assert.equal(requests.length, 5)
  for (const { notes } of requests) assert.match(notes.join(), /withheld/)
  const details = await Promise.all(
    (await items()).map(({ id }) => get(`sessions/test/timeline/${id}`)),
  )
  const lines = await (await send('sessions/test/export')).text()
  const shown = [call, requests, details, lines, await get('sessions'), await get('usage')]
  assert.doesNotMatch(JSON.stringify(shown), /private-/)
})

test('requests are rebuilt across a picture, a steer, a rewind, a typed answer and a fork', async (t) => {
  const held = gate()
  const look = { calls: [{ name: 'look' }], hold: { gate: held } }
  const script = [look, 'One.', 'Two.', '{"sure":true}', 'Forked.']
  const started = await startInspected(t, { script, tools })
  const { session, mock } = started
  const data = `iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ${'A'.repeat(100_000)}`
  const reply = await session.send([{ type: 'image', mimeType: 'image/png', data }])
  await held.reached
  await session.steer('more', 'And this.')
  held.release()
  await reply.text()
  await (await session.send('Second.', { request_id: 'second' })).text()
  await session.rewind('second')
  const output = { type: 'object', properties: { sure: { type: 'boolean' } } }
  await (await session.send('Sure?', { output })).object()
  await session.fork('fork')
  await started.ask('Again.', 'fork')
  assert.deepEqual(
    (await rebuilt(started, 'fork')).map(({ body }) => body),
    mock.requests.map(({ body }) => body),
  )
})
