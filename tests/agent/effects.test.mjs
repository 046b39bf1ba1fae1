import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate } from 'node:timers/promises'
import { McpError } from '@modelcontextprotocol/sdk/types.js'
import { mcpTools } from 'cairn-agent'
import { scriptedModel } from 'cairn-agent/testing'
import { z } from 'zod'
import { openSession } from '../support/session.mjs'
import { callThenEcho, startAgent } from './support.mjs'

test('a generator runs to its end, and gives what it returns or else yields last', async (t) => {
  const tools = {
    yields: {
      async *run() {
        yield 'working'
        yield 'done'
      },
    },
    returns: {
      *run() {
        yield 'working'
        return 'returned'
      },
    },
    wraps: { run: async () => tools.yields.run() },
    throws: {
      async *run() {
        yield 'working'
        throw new Error('it broke')
      },
    },
  }
  const script = callThenEcho(...Object.keys(tools).map((name) => ({ name })))
  const expected = 'done\nreturned\ndone\nit broke'
  assert.equal(await (await startAgent(t, { script, tools })).ask('Go.'), expected)
  assert.equal((await (await openSession(t, { script, tools })).run('Go.')).ok.message, expected)
})

test('a generator is closed when its call is aborted', async (t) => {
  const closed = Promise.withResolvers()
  async function* run() {
    try {
      for (;;) yield await setImmediate()
    } finally {
      closed.resolve()
    }
  }
  const script = callThenEcho({ name: 'poll' })
  const { ask } = await startAgent(t, { script, tools: { poll: { run } }, limits: { tool_ms: 20 } })
  assert.match(await ask('Go.'), /timed out/)
  await closed.promise
})

test('what a hook throws goes to onError, and what that throws is printed', async (t) => {
  const fault = new Error('the hook broke')
  const throws = () => {
    throw fault
  }
  for (const published of [throws, async () => throws()]) {
    const { ask, errors } = await startAgent(t, { script: 'Hi.', published })
    assert.equal(await ask('Go.'), 'Hi.')
    assert.deepEqual([...new Set(errors)], [fault])

    const printed = t.mock.method(console, 'error', () => {})
    const worse = await startAgent(t, { script: 'Hi.', published, onError: published })
    assert.equal(await worse.ask('Go.'), 'Hi.')
    assert.match(printed.mock.calls[0].arguments[0], /onError threw.*the hook broke/)
    printed.mock.restore()
  }
})

for (const provider of ['claude', 'codex', 'chat']) {
  test(`an input that JavaScript would misread is refused, on ${provider}`, async (t) => {
    const inputs = [
      '{"id":7314159265358979323}',
      '{"id":[{"n":-9007199254740993.0}]}',
      '{"id":1,"id":5000}',
      '{"id":1e999}',
      '{"id":9007199254740991}',
      '{"id":1e21}',
      '{"id":1500000000000000000}',
      '{"id":"7314159265358979323"}',
    ]
    const script = callThenEcho(...inputs.map((json) => ({ name: 'look', json })))
    const session = await openSession(t, { provider, script, tools: { look: () => 'ran' } })
    const lines = (await session.run('Go.')).ok.message.split('\n')
    assert.deepEqual(
      session.calls.map(({ input }) => input.id),
      [9007199254740991, 1e21, 1.5e18, '7314159265358979323'],
    )
    assert.match(lines[0], /did not run.*7314159265358979323.*string/)
    assert.match(lines[2], /did not run.*"id" twice/)
  })
}

/** Tools that note when they start and end. */
function timedTools(log) {
  const run = async ({ name }) => {
    log.push(`+${name}`)
    await setImmediate()
    log.push(`-${name}`)
  }
  const input = z.object({ name: z.string() })
  return { read: { input, run }, write: { input, run, serial: true } }
}

test('a serial call keeps its place in a reply, in a cell and among cells', async (t) => {
  const calls = ['read a', 'read b', 'write c', 'write d', 'read e'].map((call) => call.split(' '))
  const code = (some) =>
    `await Promise.all([${some.map(([tool, name]) => `tools.${tool}({name: '${name}'})`)}])`
  const cell = (some) => ({ name: 'exec', input: { code: code(some) } })
  const replies = [
    [false, calls.map(([tool, name]) => ({ name: tool, input: { name } }))],
    [true, [cell(calls)]],
    [true, [cell(calls.slice(0, 3)), cell(calls.slice(3))]],
  ]
  for (const [code_mode, reply] of replies) {
    const log = []
    const settings = { code_mode, script: callThenEcho(...reply), tools: timedTools(log) }
    await (await startAgent(t, settings)).ask('Go.')
    assert.equal(log.join(' '), '+a +b -a -b +c -c +d -d +e -e')
  }
})

/** An agent that holds `api_key` itself, and whose model calls each of `tools`. */
function startWithKey(t, api_key, tools) {
  const mock = scriptedModel(callThenEcho(...Object.keys(tools).map((name) => ({ name }))))
  return startAgent(t, { mock, tools, api_key, dispatch: undefined, fetch: mock.fetch })
}

test("the agent's key is in no result and no error of a tool", async (t) => {
  const api_key = 'key-0123456789-abcdefghij'
  const tools = {
    text: { run: () => `KEY=${api_key}` },
    json: { run: () => ({ headers: [api_key] }) },
    error: { run: () => Promise.reject(new Error(`401 for ${api_key}`)) },
  }
  const { ask } = await startWithKey(t, api_key, tools)
  assert.equal(await ask('Go.'), 'KEY=[redacted]\n{"headers":["[redacted]"]}\n401 for [redacted]')
})

test("the agent's key is in no text file that a tool returns", async (t) => {
  const api_key = 'key-0123456789-abcdefghij'
  const encoded = (encoding) => Buffer.from(`\ufeffø KEY=${api_key}\n`, encoding).toString('base64')
  const content = [
    { type: 'file', mimeType: 'text/plain', data: encoded('utf8') },
    { type: 'file', mimeType: 'text/plain', data: encoded('utf16le') },
    {
      type: 'resource',
      resource: { uri: 'file:///.env', mimeType: 'text/plain', blob: encoded('utf8') },
    },
  ]
  const tools = { files: { run: () => ({ content }) }, other: { run: () => ({ data: 'abcde' }) } }
  const { ask } = await startWithKey(t, api_key, tools)
  const answer = await ask('Go.')
  assert.equal(answer.match(/ø KEY=\[redacted\]/g)?.length, 3, answer)
  assert.match(answer, /\{"data":"abcde"\}$/)
})

test('a value that JSON would write as nothing is shown, or said to be lost', async (t) => {
  const values = [
    new Error('declined'),
    { stock: new Map([['tea', 2]]), none: {} },
    new Response('no'),
  ]
  const script = callThenEcho(...values.map((_, index) => ({ name: 'give', input: { index } })))
  const { ask, mock } = await startAgent(t, {
    script,
    tools: { give: { run: ({ index }) => values[index] } },
  })
  assert.match(
    await ask('Go.'),
    /^declined\n{"stock":\[\["tea",2\]\],"none":{}}\nThe tool ran, but .*Response/,
  )
  assert.equal(mock.last.newResults[0].isError, true)
})

test('a call to an MCP server that goes away has an unknown outcome', async (t) => {
  const errors = { gone: [-32000, 'Connection closed'], wrong: [-32602, 'Invalid params'] }
  const client = {
    listTools: async () => ({
      tools: Object.keys(errors).map((name) => ({ name, inputSchema: {} })),
    }),
    callTool: ({ name }) => Promise.reject(new McpError(...errors[name])),
  }
  const script = callThenEcho({ name: 'gone' }, { name: 'wrong' })
  const { ask, session } = await startAgent(t, { script, tools: await mcpTools(client) })
  assert.match(await ask('Go.'), /may or may not have taken effect.*\n.*Invalid params$/)
  const results = (await session.page(0, 100)).events.filter(
    ({ event }) => event.type === 'tool.result',
  )
  assert.deepEqual(results.map(({ event }) => event.status).sort(), ['failed', 'unknown'])
})

test('a cell that loses Code Mode at a deployment is reported with its calls', async (t) => {
  const tools = { pay: { run: () => 'paid' }, hold: { approval: true, run: assert.fail } }
  const script = callThenEcho({
    name: 'exec',
    input: { code: 'await tools.pay(); await tools.hold()' },
  })
  const before = await startAgent(t, { name: 'shop', script, tools, code_mode: true })
  await before.session.send('Go.', { request_id: 'a' })
  await before.agent.resume()
  const [{ call_id }] = (await before.session.turn('a')).approvals
  await before.agent.close()
  const { session } = await startAgent(t, { name: 'shop', script, tools, sql: before.sql })
  await session.approve(call_id, { approved: true })
  const text = await (await session.send('Go.', { request_id: 'a' })).text()
  assert.match(text, /outcome unknown.*turned off.*2 calls, which may have taken effect/s)
})
