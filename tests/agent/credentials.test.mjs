// Where keys and headers go, and that none reaches the journal.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { setUp } from '../program/support.mjs'
import { openRoute } from '../providers/common.mjs'
import { storage } from '../support/storage.mjs'
import { startAgent } from './support.mjs'

const SECRET = 'open/sesame'
const OTHER = 'under-the-mat'
const leaking = {
  text: 'Half',
  error: { kind: 'quota', message: `No credit for "${SECRET}" (${OTHER}).` },
}
const REDACTED = /No credit for "\[redacted]" \(\[redacted]\)/

/** An agent that sends its own requests, through `fetch` unless a `base_url` is really served. */
const sending = (t, mock, options) =>
  startAgent(t, {
    mock,
    dispatch: undefined,
    endpoint: undefined,
    provider: undefined,
    model: undefined,
    fetch: mock.fetch,
    ...options,
  })

test("a vendor's key goes only where that vendor is said to be", async (t) => {
  const env = {
    ANTHROPIC_API_KEY: 'a-key',
    ANTHROPIC_CUSTOM_HEADERS: 'x-team: a',
    OPENAI_API_KEY: 'o-key',
    OPENAI_BASE_URL: 'http://mine.test/v1',
    AI_GATEWAY_API_KEY: 'g-key',
  }
  for (const [options, expected] of [
    [{ model: 'qwen3' }, 'chat'],
    [{}, 'claude'],
    [{ model: 'qwen3', provider: 'claude' }, 'claude'],
    [{ model: 'qwen3', provider: 'chat' }, 'chat'],
    [{ model: 'gpt-oss-20b', provider: 'codex' }, 'codex'],
    [{ model: 'qwen3', api_key: 'own' }, 'claude own'],
    [
      { model: 'qwen3', api_key: 'own', base_url: 'http://other.test/openai/v1' },
      'chat Bearer own',
    ],
    [{ provider: 'claude' }, 'claude a-key a'],
    [{ model: 'claude-haiku-5-5' }, 'claude a-key a'],
    [{ model: 'gpt-4.1' }, 'codex Bearer o-key'],
    [{ model: 'qwen3', base_url: 'http://mine.test' }, 'chat Bearer o-key'],
  ]) {
    const mock = scriptedModel('Hi.')
    await (await sending(t, mock, { env, base_url: 'http://other.test', ...options })).ask('Hi.')
    const { provider, headers } = mock.last
    const sent = [provider, headers['x-api-key'], headers.authorization, headers['x-team']]
    assert.equal(sent.filter(Boolean).join(' '), expected, JSON.stringify(options))
  }
})

test('`headers` serve Azure and workspaces, and replace those of the same name', async (t) => {
  const azure = scriptedModel('Hi.', { server: 'azure', key: 'z-key' })
  const base_url = 'https://a.test/openai/?api-version=2025-04-01-preview'
  const env = { OPENAI_API_KEY: 'o-key' }
  await (
    await sending(t, azure, { env, base_url, model: 'gpt-4.1', headers: { 'Api-Key': 'z-key' } })
  ).ask('Hi.')
  assert.equal(azure.last.headers.authorization, undefined)

  const mock = scriptedModel('Hi.', { workspace: 'w1' })
  const headers = { 'anthropic-workspace-id': 'w1', 'Anthropic-Version': '2023-06-01' }
  await (await startAgent(t, { mock, headers })).ask('Hi.')
  assert.equal(mock.last.headers['anthropic-version'], '2023-06-01')

  for (const [headers, message] of [
    [{ a: `${SECRET}\r\nb: c` }, /^the header a must be one line of ASCII text$/],
    [{ a: undefined }, /header a must be/],
    [{ 'a b': 'c' }, /name is not valid/],
    [{ Host: 'b' }, /host cannot be set/],
    [new Headers({ a: 'b' }), /must be an object/],
  ]) {
    await assert.rejects(startAgent(t, { headers }), { message })
  }
})

test('`headers` reach the WebSocket, and its errors keep no secret', async (t) => {
  const mock = scriptedModel(leaking)
  const server = await serve(mock, { webSocket: true })
  t.after(() => server.close())
  const settings = { provider: 'codex', subscription: true, base_url: server.url, fetch: undefined }
  const { ask } = await sending(t, mock, {
    ...settings,
    api_key: SECRET,
    headers: { 'x-team': OTHER },
  })
  await assert.rejects(ask('Hi.'), REDACTED)
  assert.deepEqual([mock.last.transport, mock.last.headers['x-team']], ['socket', OTHER])
})

for (const provider of PROVIDERS) {
  test(`${provider}: an error inside a 200 keeps no key, however it is chunked`, async (t) => {
    const mock = scriptedModel({ ...leaking, chunk: 3 })
    const base_url = `http://a.test/v1?token=${OTHER}`
    const { ask, sql } = await sending(t, mock, {
      provider,
      base_url,
      model: 'm',
      api_key: () => SECRET,
    })
    await assert.rejects(ask('Hi.'), REDACTED)
    assert.ok(mock.last.url.endsWith(`?token=${OTHER}`))
    const journal = await storage.journal(sql)
    assert.match(journal, /Hi\./)
    assert.doesNotMatch(journal, /sesame|the-mat/)
  })

  test(`${provider}: nor does the program keep one`, async (t) => {
    const world = await setUp(t, { ...leaking, chunk: 3 }, { mock: { key: SECRET } })
    const config = JSON.stringify({ headers: { 'x-team': OTHER } })
    const { stderr } = await world.cairn([
      'run',
      '-p',
      provider,
      '-m',
      'm',
      '--config',
      config,
      'Hi.',
    ])
    assert.match(stderr, REDACTED)
    assert.doesNotMatch(await world.ok(['export']), /sesame|the-mat/)
  })
}

test('a key that the host has not named is hidden if it looks like one', async (t) => {
  const error = { kind: 'quota', message: 'No credit for 9f8e7d6c5b4a39281706f5e4d3c2b1a0.' }
  const session = await openRoute(t, 'chat', { error })
  assert.match((await session.run('Go.')).error, /No credit for \[hidden]$/)
})

test("Node's own limits on silence do not end a request", async (t) => {
  const server = await serve(scriptedModel({ text: 'Late.', delay: 1600 }))
  t.after(() => server.close())
  // The same dispatcher as by default, with its five minutes made a millisecond.
  new Headers()
  const symbols = Object.getOwnPropertySymbols(globalThis).filter((it) =>
    /globalDispatcher/.test(it.description),
  )
  const usual = globalThis[symbols[0]]
  const hasty = new usual.constructor({ headersTimeout: 1, bodyTimeout: 1 })
  for (const symbol of symbols) globalThis[symbol] = hasty
  t.after(() => symbols.map((symbol) => (globalThis[symbol] = usual)))

  const outcomes = [undefined, fetch].map(async (fetch) => {
    const options = { base_url: server.url, api_key: '', fetch, limits: { attempts: 1 } }
    return (await sending(t, scriptedModel(), options)).ask('Hi.').catch((error) => error.message)
  })
  assert.match((await Promise.all(outcomes)).join(), /^Late\.,.*Headers Timeout/)
})
