// What the shared scenarios cannot see from outside, and what only Node's server does.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { get, request } from 'node:http'
import { test } from 'node:test'
import { bearer, createHandler } from 'cairn-agent/http'
import { serve } from 'cairn-agent/node'
import { WebSocket } from 'ws'
import { startAgent } from '../agent/support.mjs'
import { TOKEN } from './app.mjs'
import { assertMatchesHistory, chatClient, outline, sessionClient, until } from './client.mjs'
import { answerAll, sendAutomaticallyWhen, shows } from './scenarios/chat.mjs'
import { serveAgent } from './support.mjs'

const headers = { authorization: `Bearer ${TOKEN}` }

test('authorize is required, and only true or a grant passes it', async (t) => {
  const printed = t.mock.method(console, 'error', () => {})
  const { agent } = await startAgent(t)
  assert.throws(() => createHandler(agent, {}), /needs `authorize`/)
  assert.throws(() => bearer(' '), /no token/)
  const status = async (authorize, init) =>
    (
      await createHandler(agent, { authorize })(
        new Request('http://a.test/sessions/a/events', init),
      )
    ).status
  const user = new (class {
    tools = []
  })()
  for (const verdict of [
    'yes',
    {},
    [],
    { id: 7 },
    user,
    { context: undefined },
    { context: null },
  ]) {
    assert.equal(await status(() => verdict), 401, JSON.stringify(verdict))
  }
  assert.equal(printed.mock.callCount(), 0)
  for (const [field, verdict] of Object.entries({
    id: { id: 7, tools: [] },
    tools: { tools: 'a' },
    by: { by: 7 },
  })) {
    assert.equal(await status(() => verdict), 401)
    assert.match(printed.mock.calls.at(-1).arguments[0], new RegExp(`\`${field}\``))
  }
  for (const grant of [{ context: 0 }, { tools: [] }, { by: 'mia' }]) {
    assert.equal(await status(() => grant), 200)
  }
  assert.equal(await status(() => new Response(null, { status: 402 })), 402)
  assert.equal(await status(async (_, { session, action }) => session + action === 'aread'), 200)
  for (const token of ['', TOKEN.slice(0, -1), `${TOKEN}x`]) {
    assert.equal(
      await status(bearer(TOKEN), { headers: { authorization: `Bearer ${token}` } }),
      401,
    )
  }
  assert.equal(
    await status(bearer(TOKEN), { headers: { ...headers, origin: 'http://a.test' } }),
    200,
  )
  assert.equal(await status(bearer(TOKEN), { headers: { ...headers, origin: 'null' } }), 403)
})

test('a mistaken option is refused, and an origin is taken as people write it', async (t) => {
  const { agent } = await startAgent(t)
  const create = (options) => createHandler(agent, { authorize: () => true, ...options })
  assert.throws(() => create({ origins: 'https://app.example.com' }), /must be a list/)
  for (const site of ['*', 'https://*.example', 'app.example', 'localhost:3000', 'null']) {
    assert.throws(() => create({ origins: [site] }), /a site such as/)
  }
  assert.throws(() => create({ body_bytes: '1mb' }), /body_bytes/)
  assert.throws(() => create({ bodyBytes: 1024 }), /no option `bodyBytes`/)
  const mistakes = { base: 'https://a.test/api', show_errors: 'no', ignore: 'a', legacy_chat: 6 }
  for (const [name, value] of Object.entries(mistakes)) {
    assert.throws(() => create({ [name]: value }), new RegExp(`\`${name}\` must`))
  }

  const handler = create({ origins: ['https://App.example:443/', 'capacitor://localhost'] })
  const status = async (origin) =>
    (await handler(new Request('http://a.test/sessions/a/events', { headers: { origin } }))).status
  const origins = ['https://app.example', 'capacitor://localhost', 'https://app.ex', 'null']
  assert.deepEqual(await Promise.all(origins.map(status)), [200, 200, 403, 403])
})

test('serve refuses an option that it would not follow', async () => {
  const start = async (options) => (await serve(() => {}, options)).close()
  await assert.rejects(start({ hostname: '127.0.0.1' }), /no option `hostname`/)
  await assert.rejects(start(8787), /options such as/)
})

test("a parameter or a chat's field passes if it is the app's own, or a rewrite's", async (t) => {
  const { agent } = await startAgent(t, { script: 'Hello.' })
  const host = await serveAgent(t, agent, { ignore: ['token'] })
  const session = sessionClient(host, 'Zoë')
  for (const query of ['token=a', 'path=sessions/Zoë/events', 'path=Zoë&path=events']) {
    assert.equal((await session.get(`/events?${query}`)).status, 200, query)
  }
  const chat = chatClient(host)
  await chat.sendMessage({ text: 'Hi.' }, { body: { token: 'a' } })
  assert.ifError(chat.error)
  await chat.sendMessage({ text: 'Hi.' }, { body: { model: 'cheap' } })
  assert.match(chat.error.message, /no field \\"model.*`ignore`/)
})

test('a handler that gives no response fails its request and not the process', async (t) => {
  const printed = t.mock.method(console, 'error', () => {})
  const host = await serve(() => {})
  t.after(() => host.close())
  assert.equal((await fetch(host.url)).status, 500)
  assert.match(printed.mock.calls[0].arguments[0], /gave no Response/)
})

test('a fault of the server goes to its log and not to the client', async (t) => {
  const printed = t.mock.method(console, 'error', () => {})
  const sql = { transaction: () => assert.fail('/srv/secret.db is gone') }
  const { agent } = await startAgent(t, { sql, resume: false })
  const { status, body } = await sessionClient(await serveAgent(t, agent)).get('/events')
  assert.deepEqual([status, body.kind, body.error.includes('secret')], [503, 'storage', false])
  assert.match(printed.mock.calls[0].arguments[0], /secret\.db/)
})

test('a stalled reader stops the reading of pages, and one who leaves stops waiting', async (t) => {
  const text = 'x'.repeat(512 * 1024)
  const pages = { stream: 0, socket: 0 }
  let waiting = 0
  const endless = (name) => ({
    async page(after) {
      if (name === 'quiet') return { events: [], next_cursor: after, has_more: false }
      if (++pages[name] > 100) throw new Error('it read on without the client')
      return {
        events: [{ seq: after + 1, event: { text } }],
        next_cursor: after + 1,
        has_more: true,
      }
    },
    async wait(_milliseconds, _version, signal) {
      waiting++
      await once(signal, 'abort')
      waiting--
    },
  })
  const host = await serveAgent(t, { session: endless })
  const open = async (name) => {
    const options = { headers: { ...headers, accept: 'text/event-stream' } }
    return (await once(get(sessionClient(host, name).address('/events'), options), 'response'))[0]
  }
  const stream = await open('stream')
  const socket = new WebSocket(sessionClient(host, 'socket').address('/socket'), { headers })
  await once(socket, 'open')
  socket.pause()

  // Each round trip gives the server time to read on, if it would.
  for (let round = 0; round < 50; round++) await (await fetch(host.url)).text()
  stream.destroy()
  socket.terminate()

  const quiet = await open('quiet')
  await until(() => waiting === 1)
  quiet.destroy()
  await until(() => waiting === 0)
  assert.ok(pages.stream < 50 && pages.socket < 50, JSON.stringify(pages))
})

test("useChat is asked about a subagent's call, and sees none of its text", async (t) => {
  const script = ({ prompts, step }) => {
    if (prompts[0] === 'The task.')
      return step ? 'Child done.' : { text: 'Child.', calls: [{ name: 'gated' }] }
    if (prompts.length > 1) return 'All done.'
    return step ? 'Waiting.' : { calls: [{ name: 'spawn_agent', input: { task: 'The task.' } }] }
  }
  const tools = { gated: { description: 'Gated.', approval: true, run: () => 'ran' } }
  const { agent } = await startAgent(t, { script, tools, subagents: true })
  const host = await serveAgent(t, agent)
  const chat = chatClient(host, { sendAutomaticallyWhen })
  await chat.sendMessage({ text: 'Go.' })
  await answerAll(chat, () => true)
  await shows(chat, 'All done.')
  const parts = outline(chat.lastMessage).slice(1).map(String).sort()
  assert.deepEqual(parts, ['text,All done.', 'text,Waiting.', 'tool-gated,output-available,ran'])
  await until(() => chat.status === 'ready')
  const replayed = chatClient(host, { id: chat.id })
  await replayed.resumeStream()
  await assertMatchesHistory(host, replayed, { isWhole: false })
})

test('useChat shows the output of a nested call that ends after a later question', async (t) => {
  const code = `const slow = tools.gated({ label: 'slow' })
    await tools.started({})
    text(await Promise.all([slow, tools.gated({ label: 'quick' })]))`
  const slow = { started: Promise.withResolvers(), released: Promise.withResolvers() }
  async function run({ label }) {
    if (label === 'quick') slow.released.resolve()
    slow.started.resolve()
    await slow.released.promise
    return label
  }
  const tools = {
    gated: { description: 'Gated.', approval: true, run },
    started: { description: 'Waits.', run: () => slow.started.promise },
  }
  const script = [{ calls: [{ name: 'exec', input: { code } }] }, 'Done.']
  const { agent } = await startAgent(t, { script, tools, code_mode: true })
  const host = await serveAgent(t, agent)
  const chat = chatClient(host, { sendAutomaticallyWhen })
  await chat.sendMessage({ text: 'Go.' })
  await answerAll(chat, () => true)
  await until(() => outline(chat.lastMessage).length === 3 && chat.status === 'ready')
  await answerAll(chat, () => true)
  await shows(chat, 'Done.')
  assert.deepEqual(outline(chat.lastMessage).slice(1, 3), [
    ['tool-gated', 'output-available', 'slow'],
    ['tool-gated', 'output-available', 'quick'],
  ])
  await until(() => chat.status === 'ready')
  const replayed = chatClient(host, { id: chat.id })
  await replayed.resumeStream()
  await assertMatchesHistory(host, replayed, { isWhole: false })
})

test('malformed chats are refused, and a text file becomes text', async (t) => {
  const { agent, mock } = await startAgent(t, { script: 'Read.' })
  const { url } = await serveAgent(t, agent)
  const post = (body) =>
    fetch(`${url}/api/chat`, { method: 'POST', headers, body: JSON.stringify(body) })
  const saying = (...parts) => ({ id: 'chat', messages: [{ id: 'a', role: 'user', parts }] })
  const bodies = [
    {},
    { id: 'chat', messages: [null] },
    { id: 'chat', messages: [{ id: 'a', role: 'system', parts: [] }] },
    { ...saying({ type: 'text', text: 'Hi.' }), id: '' },
    saying(),
    saying({ type: 'text', text: 7 }),
    saying({ type: 'text', text: 'Hi.' }, { type: 'data-order', data: 7 }),
    saying({ type: 'text', text: 'Hi.' }, 'More.'),
    saying({ type: 'file', url: `data:text/plain;base64,${btoa('caf\xe9')}` }),
    { ...saying({ type: 'text', text: 'Hi.' }), trigger: 'regenerate' },
    saying({ type: 'file', mediaType: 'image/png', url: 'blob:https://a.test/1' }),
  ]
  for (const body of bodies) assert.equal((await post(body)).status, 400, JSON.stringify(body))
  assert.deepEqual(await agent.sessions(), [])
  const stranger = { method: 'POST', body: JSON.stringify(bodies.at(-1)) }
  assert.equal((await fetch(`${url}/api/chat`, stranger)).status, 401)

  const file = `data:text/plain;charset=utf-8;base64,${Buffer.from('\uFEFF茶\r\n').toString('base64')}`
  await (await post(saying({ type: 'file', url: file }))).text()
  assert.equal(mock.last.prompt, '茶\r\n')
  assert.equal((await post(saying({ type: 'text', text: 'Edited.' }))).status, 409)
})

test('a POST that offers HTTP/2 is served as it is', async (t) => {
  const { agent } = await startAgent(t, { script: 'Hello.' })
  const address = sessionClient(await serveAgent(t, agent)).address('/turns')
  const options = { method: 'POST', headers: { ...headers, connection: 'upgrade', upgrade: 'h2c' } }
  const [response] = await once(request(address, options).end('{"prompt":"Hi."}'), 'response')
  assert.equal(response.resume().statusCode, 202)
})

test('a client that sends all of an oversized body can read the refusal', async (t) => {
  const { agent } = await startAgent(t)
  const session = sessionClient(await serveAgent(t, agent, { body_bytes: 1024 }))
  const large = 'x'.repeat(4 << 20)
  for (const body of [large, new Blob([large]).stream()]) {
    const response = await session.send('/turns', { method: 'POST', body, duplex: 'half' })
    assert.match((await response.json()).error, /over 1024 bytes/)
    assert.equal(response.status, 413)
  }
})
