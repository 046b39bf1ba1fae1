// Servers on streamable HTTP that forget, refuse and break off.
import assert from 'node:assert/strict'
import { json } from 'node:stream/consumers'
import { describe, test } from 'node:test'
import { calling, until } from '../program/support.mjs'
import { call, listen, setUpServers, TOKEN } from './support.mjs'

const answer = (id, result) => JSON.stringify({ jsonrpc: '2.0', id, result })
const saying = (id, text) => answer(id, { content: [{ type: 'text', text }] })
const stream = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' })

/** Each of `tools` answers for itself. `other` gets what is no request, and may answer it. */
async function serve(t, tools, other = () => {}) {
  const server = { heard: [], sessions: 0 }
  server.url = await listen(t, async (request, response) => {
    const message = request.method === 'POST' ? await json(request) : { method: request.method }
    const { id, method, params } = message
    server.heard.push({ ...message, headers: request.headers })
    response.setHeader('content-type', 'application/json')
    if (method === 'initialize') {
      response.setHeader('mcp-session-id', `session-${++server.sessions}`)
      response.end(answer(id, { protocolVersion: '2025-06-18' }))
    } else if (request.headers['mcp-session-id'] !== `session-${server.sessions}`) {
      response.writeHead(404).end()
    } else if (method === 'tools/list') {
      response.end(answer(id, { tools: Object.keys(tools).map((name) => ({ name })) }))
    } else if (method === 'tools/call') {
      tools[params.name](response, id)
    } else {
      other(response, message, request.headers)
      if (!response.headersSent) response.writeHead(202).end()
    }
  })
  server.of = (method) => server.heard.filter((message) => message.method === method)
  return server
}

describe('servers on HTTP', { concurrency: 3 }, () => {
  test('an expired session is made anew, and the last is ended', async (t) => {
    const world = await setUpServers(t)
    const server = await serve(t, {
      expire(response, id) {
        server.sessions++
        response.end(saying(id, 'Forgotten.'))
      },
      echo: (response, id) => response.end(saying(id, `Bearer ${TOKEN}`)),
      missing: (response) => response.writeHead(404).end(),
    })
    world.env.SECRET = TOKEN
    world.configure({ s: { url: server.url, headers: { Authorization: `Bearer \${SECRET}` } } })
    await world.use(call('s__expire'), call('s__echo'), call('s__missing'))
    assert.deepEqual(await world.outcomes(), [
      ['completed', 'Forgotten.'],
      ['completed', 'Bearer [redacted]'],
      ['failed', 'The call did not run: the MCP server "s" answered with HTTP 404'],
    ])
    const { method, headers } = server.heard.at(-1)
    assert.deepEqual(
      [method, headers.authorization, headers['mcp-session-id'], headers['mcp-protocol-version']],
      ['DELETE', `Bearer ${TOKEN}`, 'session-4', '2025-06-18'],
    )
  })

  test('a call that is cut off is unknown, and is sent once', async (t) => {
    const world = await setUpServers(t)
    const tools = {
      drop: (response) => response.destroy(),
      short: (response) => stream(response).end(': nothing\n\n'),
      gateway: (response) => response.writeHead(502).end('Bad gateway'),
      page: (response) => response.end('<html>'),
      large: (response, id) =>
        stream(response).end(`data: ${saying(id, 'x'.repeat(33 << 20))}\n\n`),
      limited: (response) => response.writeHead(429).end('Later'),
      error: (response, id) =>
        response.end(
          JSON.stringify({ jsonrpc: '2.0', id, error: { code: -32602, message: 'No' } }),
        ),
    }
    const server = await serve(t, tools)
    world.configure({ s: { url: server.url } })
    await world.use(...Object.keys(tools).map((name) => call(`s__${name}`)))
    const expected = [
      /^unknown,.*broke off/,
      /^unknown,.*gave no result/,
      /^unknown,.*HTTP 502: Bad gateway/,
      /^unknown,.*gave no result.*<html>/,
      /^unknown,.*more than 32 MiB/,
      /^failed,.*did not run.*HTTP 429: Later/,
      /^failed,.*-32602.*No/,
    ]
    const outcomes = await world.outcomes()
    for (const [i, pattern] of expected.entries()) assert.match(outcomes[i].join(), pattern)
    assert.deepEqual(
      server.of('tools/call').map(({ params }) => params.name),
      Object.keys(tools),
    )
  })

  test('a stream may hold a ping, and is resumed after its last whole event', async (t) => {
    const world = await setUpServers(t)
    let open
    const ask = (response) => {
      open = stream(response)
      open.write(
        'id: 1\r\nretry: 10\r\ndata: {"jsonrpc":"2.0",\r\ndata: "id":"p","method":"ping"}\r\n\r\n',
      )
    }
    const server = await serve(t, { ask }, (response, { id, method }, headers) => {
      if (id === 'p') open.end('id: 2\ndata: {"jso')
      if (method !== 'GET') return
      const text = `After ${headers['last-event-id']}`
      stream(response).write(`data: ${saying(server.of('tools/call')[0].id, text)}\n\n`)
    })
    world.configure({ s: { type: 'http', url: server.url } })
    assert.equal((await world.use(call('s__ask')))[0].text, 'After 1')
  })

  test('Ctrl-C tells the server', async (t) => {
    const world = await setUpServers(t, calling(call('s__wait')))
    const server = await serve(t, { wait: (response) => stream(response).flushHeaders() })
    world.configure({ s: { url: server.url } })
    const child = world.start(['run', '--yes', 'Go.'])
    await until(() => server.of('tools/call').length > 0)
    child.kill('SIGINT')
    assert.equal((await child.ended).status, 130)
    const [{ id }] = server.of('tools/call')
    assert.equal(server.of('notifications/cancelled')[0].params.requestId, id)
  })

  test('those that cannot be used say why, and show no key', async (t) => {
    const world = await setUpServers(t)
    const heard = []
    const url = await listen(t, (request, response) => {
      const status = Number(new URL(request.url, url).searchParams.get('status'))
      heard.push(status)
      if (status > 0) response.writeHead(status, { location: `${url}/` }).end(request.url)
    })
    const at = (status) => ({ url: `${url}?api_key=${TOKEN}&status=${status}` })
    world.configure({ a: at(401), b: at(307), c: at(405), d: { ...at(0), startup_timeout_sec: 1 } })
    const { status, stderr } = await world.cairn(['run', 'Go.'])
    assert.equal(status, 0, stderr)
    assert.match(stderr, /"a" wants credentials \(HTTP 401\). cairn does not sign in with OAuth/)
    assert.match(stderr, /"b" redirects to http:\S+\/mcp\/, and no redirect is followed/)
    assert.match(stderr, /"c" answered with HTTP 405: \/mcp\?api_key=\[redacted\]/)
    assert.match(stderr, /"d" was not ready within 1 s/)
    assert.equal(heard.filter((each) => each === 307).length, 1)
  })
})
