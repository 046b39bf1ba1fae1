import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createAgent } from 'cairn-agent'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import * as v from 'valibot'
import { z } from 'zod'
import { storage } from '../support/storage.mjs'
import { startAgent } from './support.mjs'

const KEY = 'a-key-that-is-secret'

/** The mock stands in for `fetch`, so no URL here is dialled. */
async function requestOf(t, options) {
  const mock = scriptedModel('Hello.')
  const agent = await createAgent({ sql: await storage.open(t), fetch: mock.fetch, ...options })
  t.after(() => agent.close())
  assert.equal(await (await agent.session('test').send('Hi.')).text(), 'Hello.')
  const { url, headers } = mock.last
  return [String(url), headers['x-api-key'] ?? headers.authorization]
}

test('each vendor has a default URL, and settings win over the environment', async (t) => {
  const cases = [
    [{ ANTHROPIC_API_KEY: ` ${KEY}\r\n` }, 'https://api.anthropic.com/v1/messages', KEY],
    [
      { OPENAI_API_KEY: KEY, ANTHROPIC_BASE_URL: 'http://a.test' },
      'https://api.openai.com/v1/responses',
      `Bearer ${KEY}`,
    ],
    [{ AI_GATEWAY_API_KEY: KEY }, 'https://ai-gateway.vercel.sh/v1/messages', `Bearer ${KEY}`],
  ]
  for (const [env, ...expected] of cases) assert.deepEqual(await requestOf(t, { env }), expected)

  const given = {
    env: { AI_GATEWAY_API_KEY: 'other' },
    base_url: 'http://b.test',
    api_key: () => KEY,
  }
  assert.deepEqual(await requestOf(t, given), ['http://b.test/v1/messages', KEY])
})

test('an empty URL is none, an empty key sends none, and a function may give a line', async (t) => {
  const proxy = { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: 'http://a.test' }
  const cases = [
    [{ env: proxy, base_url: '' }, 'http://a.test/v1/messages', KEY],
    [
      { env: { AI_GATEWAY_API_KEY: KEY }, api_key: '' },
      'https://api.anthropic.com/v1/messages',
      undefined,
    ],
    [
      { env: proxy, provider: 'claude', api_key: () => 'in-a-file\n' },
      'http://a.test/v1/messages',
      'in-a-file',
    ],
  ]
  for (const [options, ...expected] of cases)
    assert.deepEqual(await requestOf(t, options), expected)
  await assert.rejects(requestOf(t, { env: proxy, provider: 'claude', api_key: () => undefined }), {
    kind: 'configuration',
    message: /api_key must be a string/,
  })
})

test('wrong settings are named before the database is touched', async () => {
  const run = () => {}
  const tools = (tool) => ({ tools: { a: { description: 'A.', run, ...tool } } })
  const cases = [
    [{ env: {} }, /no API key: set ANTHROPIC_API_KEY, OPENAI_API_KEY or AI_GATEWAY_API_KEY/],
    [{ env: { AI_GATEWAY_API_KEY: KEY, ANTHROPIC_BASE_URL: 'http://a.test' } }, /no API key/],
    [{ provider: 'claude', api_key: `${KEY}\nmore` }, /: api_key holds a space or a .* key has$/],
    [{ api_key: KEY, env: { OPENAI_API_KEY: 'other' } }, /api_key needs a `provider`/],
    [{ api_key: () => KEY, env: {} }, /api_key needs a `provider`/],
    [{ api_key: null }, /api_key must be a string/],
    [{ base_url: 'a.test:80' }, /base_url must be a URL/],
    [{ base_url: 'http://me:pass@a.test' }, /user name or password/],
    [{ env: { OPENAI_API_KEY: KEY }, subscription: true }, /needs a `socket`/],
    [{ modle: 'x' }, /modle/],
    [{ provider: 'gemini', env: {} }, /provider/],
    [{ limits: { step: 1 } }, /step/],
    [{ session_id: 'a' }, /session\(name\)/],
    [{ name: 'two words' }, /`name`/],
    [{ idle_ms: -1 }, /idle_ms/],
    [{ sql: 'agent.db' }, /NodeSql/],
    [{ tools: [] }, /by name/],
    [tools({ run: undefined }), /"a" needs a `run`/],
    [tools({ aproval: true }), /aproval/],
    [tools({ input: { type: 'object' } }), /Standard Schema/],
    [tools({ input: v.object({ when: v.date() }) }), /date.*add `parameters`/],
    [tools({ input: z.object({ when: z.date() }) }), /Date.*add `parameters`/],
    [tools({ input: z.string() }), /object/],
  ]
  const sql = { transaction: () => assert.fail('the database was touched') }
  for (const [options, message] of cases) {
    const settings = { sql, env: { ANTHROPIC_API_KEY: KEY }, fetch: assert.fail, ...options }
    await assert.rejects(createAgent(settings), message)
  }
})

test('a key that the server repeats reaches no event', async (t) => {
  const mock = scriptedModel({ http: { kind: 'auth', message: `The key ${KEY} is wrong.` } })
  const { session, ask } = await startAgent(t, {
    mock,
    dispatch: undefined,
    fetch: mock.fetch,
    api_key: KEY,
  })
  await assert.rejects(ask('Hi.'), { kind: 'auth', message: /The key \[redacted\] is wrong/ })
  assert.ok(!JSON.stringify(await session.page(0, 100)).includes(KEY))
})

test('nor does a key in a redirect, or at the place where a long refusal is cut', async (t) => {
  // The padding is copies of the key, so that the cut is within what an error quotes.
  const key = KEY.padEnd(8000, 'x')
  const chunks = [key.repeat(8) + key.slice(0, 4000), key.slice(4000)]
  for (const [status, body] of [
    [401, chunks],
    [307, [key]],
  ]) {
    const bytes = ReadableStream.from(body.map((chunk) => Buffer.from(chunk)))
    const fetch = async () => new Response(bytes, { status })
    const { session, ask } = await startAgent(t, { dispatch: undefined, fetch, api_key: key })
    await assert.rejects(ask('Hi.'))
    assert.ok(!JSON.stringify(await session.page(0, 100)).includes(KEY))
  }
})

test('a subscription has a socket with the key, and learns of a refusal over HTTP', async (t) => {
  const mock = scriptedModel('Hello.', { key: KEY })
  const provider = await serve(mock, { webSocket: true })
  t.after(() => provider.close())
  const settings = { ...provider.config('codex'), mock, dispatch: undefined, subscription: true }
  const { ask } = await startAgent(t, { ...settings, api_key: KEY })
  assert.deepEqual([await ask('One.'), await ask('Two.')], ['Hello.', 'Hello.'])
  assert.deepEqual(
    mock.requests.map(({ connection }) => connection),
    [0, 0],
  )
  const stranger = await startAgent(t, { ...settings, api_key: 'another-key' })
  await assert.rejects(stranger.ask('One.'), { kind: 'auth' })
})
