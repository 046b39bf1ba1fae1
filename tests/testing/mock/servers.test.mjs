// The stand-ins for particular servers.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { AzureOpenAI } from 'openai'
import { eventsOf, firstRequest, PNG, post, secondRequest } from '../../support/samples.mjs'

const user = (content) => ({ role: 'user', content })
const assistant = (content) => ({ role: 'assistant', content })
const ask = (mock, fields, provider = 'chat') =>
  post(mock, provider, { ...firstRequest(provider), ...fields })
const events = async (response) => eventsOf(await (await response).text())
const get = async (mock, path, init) =>
  (await mock.fetch(`https://mock.invalid${path}`, init)).json()

const IMAGE = { type: 'image_url', image_url: { url: `data:image/png;base64,${PNG}` } }
const SMALL = { contextWindow: 9 }
const THOUGHT = { messages: [user('a'), { ...assistant('b'), reasoning_content: 'c' }, user('d')] }

// [server, options, fields, status, the body as JSON]
const REFUSALS = [
  ['ollama', { noTools: true }, {}, 400, /mock-chat:latest does not support tools/],
  ['ollama', { models: ['other'] }, {}, 404, /model 'mock-chat' not found/],
  ['ollama', { noThinking: true }, { reasoning_effort: 'low' }, 400, /does not support thinking/],
  ['ollama', {}, { reasoning_effort: 'xhigh' }, 400, /invalid reasoning value/],
  ['llama.cpp', { noImages: true }, { messages: [user([IMAGE])] }, 500, /image input is not/],
  ['llama.cpp', SMALL, {}, 400, /"exceed_context_size_error","n_prompt_tokens":\d+,"n_ctx":9/],
  ['vllm', { contextWindow: 200 }, { max_tokens: 190 }, 400, /contains at least 11 input/],
  ['vllm', SMALL, { max_tokens: 10 }, 400, /max_total_tokens=9/],
  ['lm-studio', SMALL, {}, 400, /^{"error":"Trying to keep.*only 9 tokens/],
  ['workers-ai', { contextWindow: 200 }, { max_tokens: 200 }, 413, /\(200\).","code":5021/],
  ['workers-ai', {}, { messages: [user([{ type: 'text', text: 'a' }])] }, 400, /'array' not in/],
  ['mistral', {}, THOUGHT, 422, /"message":{"detail".*"messages",1,"reasoning_content"/],
  ['mistral', SMALL, {}, 400, /model with 9 maximum context length/],
  ['fastapi', {}, {}, 422, /^{"detail":\[.*"loc":\["body","stream_options"\]/],
  ['groq', {}, { prompt_cache_key: 'a' }, 400, /property 'prompt_cache_key' is unsupported/],
  ['groq', {}, THOUGHT, 400, /role:assistant.*'reasoning_content' is unsupported/],
  ['groq', { noTools: true }, {}, 400, /`tool calling` is not supported/],
  ['groq', { outputLimit: 8 }, { max_tokens: 9 }, 400, /less than or equal to `8`/],
  ['groq', SMALL, {}, 400, /Please reduce the length/],
  ['cerebras', {}, THOUGHT, 400, /^{"message":"messages.1.assistant.reasoning_content/],
  ['gemini', {}, { store: false }, 400, /^\[{"error".*Unknown name \\"store/],
  ['gemini', SMALL, {}, 400, /tokens allowed \(9\)/],
  [
    'gemini',
    {},
    { tools: [{ function: { parameters: { properties: { a: { type: 'array' } } } } }] },
    400,
    /properties\[a\]\.items: missing field/,
  ],
  [
    'xai',
    { unknownFields: ['reasoning_effort'] },
    { reasoning_effort: 'low' },
    400,
    /reasoningEffort/,
  ],
  ['xai', SMALL, {}, 400, /"error":"This model's maximum prompt length is 9/],
  ['openrouter', { noTools: true }, {}, 404, /No endpoints found that support tool use/],
  ['openrouter', SMALL, {}, 400, /endpoint's maximum context length is 9/],
  [
    'bedrock',
    {},
    { cache_control: { type: 'ephemeral' } },
    400,
    /^{"message".*: cache_control: Extra/,
  ],
  ['bedrock', {}, { tools: [{ strict: true }] }, 400, /tools\.0\.custom\.strict: Extra/],
  ['bedrock', SMALL, {}, 400, /Input is too long/],
]

for (const [server, options, fields, status, pattern] of REFUSALS) {
  test(`${server} refuses with ${pattern.source}`, async () => {
    const mock = scriptedModel('ok', { server, ...options })
    const response = await ask(mock, fields, server === 'bedrock' ? 'claude' : 'chat')
    assert.match(await response.text(), pattern)
    assert.equal(response.status, status)
  })
}

test('servers disagree on the content beside calls', async () => {
  const body = await secondRequest('chat')
  async function takes(server, content) {
    body.messages[2].content = content
    return (await post(scriptedModel('ok', { server }), 'chat', body)).ok
  }
  for (const content of ['', null, undefined]) {
    assert.equal(await takes('workers-ai', content), content === '')
    assert.equal(await takes('claude-bridge', content), content !== '')
  }
})

test('a server with only Chat Completions has no other route', async () => {
  const mock = scriptedModel('ok', { server: 'chat-only' })
  for (const provider of PROVIDERS)
    assert.equal((await post(mock, provider)).status, provider === 'chat' ? 200 : 404)
  assert.equal((await mock.socket.open({})).status, 404)
})

test('an unknown server is an error', () => {
  assert.throws(() => scriptedModel('ok', { server: 'other' }), /unknown server/)
})

describe('ollama', () => {
  for (const provider of PROVIDERS) {
    test(`drops the oldest messages on ${provider}`, async () => {
      const mock = scriptedModel('ok', { server: 'ollama' })
      const body = firstRequest(provider)
      const history = body.messages ?? body.input
      history.push(assistant('a'.repeat(20_000)), user('Next'))
      await post(mock, provider, body)
      const { dropped, prompts, system, tokens } = mock.last
      assert.deepEqual([dropped, prompts, system], [2, ['Next'], 'Be brief.'])
      assert.ok(tokens < 200)
    })
  }

  test('reports at most its window, under its fingerprint', async () => {
    const mock = scriptedModel('ok', { server: 'ollama' })
    const last = (await events(ask(mock, { messages: [user('a'.repeat(20_000))] }))).at(-1)
    assert.deepEqual([last.usage.prompt_tokens, last.system_fingerprint], [4096, 'fp_ollama'])
  })

  test('heeds max_tokens alone, and swallows the call that it cuts', async () => {
    const mock = scriptedModel(
      { calls: [{ name: 'look', input: { at: 'a long way' } }] },
      { server: 'ollama' },
    )
    assert.match(await (await ask(mock, { max_completion_tokens: 2 })).text(), /tool_calls/)
    const cut = await (await ask(mock, { max_tokens: 2 })).text()
    assert.match(cut, /"length"/)
    assert.doesNotMatch(cut, /tool_calls/)
  })

  test('guesses the first count on Messages', async () => {
    const all = await events(post(scriptedModel('ok', { server: 'ollama' }), 'claude'))
    assert.notEqual(all[0].message.usage.input_tokens, all.at(-2).usage.input_tokens)
  })

  test('gives the window of a loaded model only', async () => {
    const mock = scriptedModel('ok', { server: 'ollama' })
    assert.deepEqual(await get(mock, '/api/ps'), { models: [] })
    await ask(mock, { model: 'qwen3:4b' })
    const [{ name, context_length }] = (await get(mock, '/api/ps')).models
    assert.deepEqual([name, context_length], ['qwen3:4b', 4096])
  })
})

describe('llama.cpp', () => {
  const long = () => scriptedModel('a'.repeat(2000), { server: 'llama.cpp', contextWindow: 200 })

  test('ends a reply when the window is full', async () => {
    const [end, { usage }] = (await events(ask(long()))).slice(-2)
    assert.deepEqual([end.choices[0].finish_reason, usage.total_tokens], ['length', 200])
  })

  test('ends a reply at the limit of the request', async () => {
    const all = await events(ask(long(), { max_tokens: 2 }))
    assert.equal(all.map((event) => event.choices[0]?.delta.content).join(''), 'aaaaaaaa')
  })

  test('says so on Messages, and only in the usage on Responses', async () => {
    assert.match(await (await post(long(), 'claude')).text(), /"stop_reason":"max_tokens"/)
    const { status, usage } = (await events(post(long(), 'codex'))).at(-1).response
    assert.deepEqual([status, usage.total_tokens], ['completed', 200])
  })

  test('wants the type of an assistant item, and names itself', async () => {
    const response = await ask(long(), { input: [assistant('a'), user('b')] }, 'codex')
    assert.match(await response.text(), /Cannot determine type/)
    assert.equal(response.headers.get('server'), 'llama.cpp')
  })
})

describe('azure', () => {
  const azure = (reply) => scriptedModel(reply, { server: 'azure', key: 'right' })
  const send = (mock, query = '?api-version=1', headers = { 'api-key': 'right' }) =>
    mock.fetch(`https://mock.invalid/openai/responses${query}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(firstRequest('codex')),
    })

  test('wants api-version and api-key', async () => {
    assert.equal((await send(azure('ok'), '')).status, 404)
    const bearer = await send(azure('ok'), undefined, { authorization: 'Bearer right' })
    assert.equal((await bearer.json()).error.code, '401')
  })

  test("takes the official client's requests", async () => {
    const mock = azure('ok')
    const client = new AzureOpenAI({
      baseURL: 'https://mock.invalid/openai',
      apiKey: 'right',
      apiVersion: '2025-04-01-preview',
      fetch: mock.fetch,
    })
    await client.responses.stream(firstRequest('codex')).finalResponse()
    await client.chat.completions.stream(firstRequest('chat')).finalChatCompletion()
    assert.deepEqual(mock.rejections, [])
  })

  test('gives the cause of a failure after it', async () => {
    const [failed, { error }] = (await events(send(azure({ error: 'rate_limit' })))).slice(-2)
    assert.deepEqual([failed.response.error, error.type], [null, 'too_many_requests'])
  })

  test('gives ciphertext only at the end', async () => {
    const all = await events(send(azure({ thinking: 'Hm.', text: 'ok' })))
    const holders = all.filter((event) => JSON.stringify(event).includes('encrypted_content'))
    assert.deepEqual(holders, [all.at(-1)])
  })
})

test('usage is divided as usageStyle says', async () => {
  const usage = { input: 10, output: 5, reasoning: 3 }
  const styled = (usageStyle, provider = 'chat') =>
    events(post(scriptedModel({ text: 'ok', usage }, { usageStyle }), provider))
  assert.equal((await styled('in_choice')).at(-1).choices[0].usage.total_tokens, 15)
  assert.equal((await styled('x_groq')).at(-1).x_groq.usage.total_tokens, 15)
  assert.equal((await styled('reasoning_apart')).at(-1).usage.completion_tokens, 2)
  assert.equal((await styled('zero_start', 'claude'))[0].message.usage.input_tokens, 0)
  assert.equal((await styled('zero_end', 'claude')).at(-2).usage.input_tokens, 0)
})

describe('lookups', () => {
  const WINDOWS = [
    ['llama.cpp', '/v1/models', (body) => body.data[0].meta.n_ctx],
    ['llama.cpp', '/props', (body) => body.default_generation_settings.n_ctx],
    ['vllm', '/v1/models', (body) => body.data[0].max_model_len],
    ['lm-studio', '/api/v0/models', (body) => body.data[0].loaded_context_length],
    ['groq', '/openai/v1/models', (body) => body.data[0].context_window],
    ['openrouter', '/api/v1/models', (body) => body.data[0].context_length],
  ]
  for (const [server, path, read] of WINDOWS) {
    test(`${server} gives its window at ${path}`, async () => {
      assert.equal(read(await get(scriptedModel([], { server, contextWindow: 999 }), path)), 999)
    })
  }

  test("Anthropic's list has the window", async () => {
    const mock = scriptedModel([], { models: ['a'], contextWindow: 999 })
    const { data } = await get(mock, '/v1/models', { headers: { 'anthropic-version': '1' } })
    assert.equal(data[0].max_input_tokens, 999)
  })

  test('fail without a list or a key, and are no rejections', async () => {
    const cases = [
      [{}, 404],
      [{ server: 'workers-ai' }, 405],
      [{ models: ['a'], key: 'k' }, 401],
    ]
    for (const [options, status] of cases) {
      const mock = scriptedModel([], options)
      await get(mock, '/v1/models')
      assert.deepEqual([mock.lookups[0].status, mock.requests, mock.rejections], [status, [], []])
    }
  })

  test('are served over HTTP', async (t) => {
    const mock = scriptedModel([], { server: 'ollama', models: ['a', 'b'] })
    const server = await serve(mock)
    t.after(() => server.close())
    const { data } = await (await fetch(`${server.url}/v1/models`)).json()
    assert.deepEqual(
      data.map(({ id }) => id),
      ['a:latest', 'b:latest'],
    )
    assert.equal(mock.lookups[0].path, '/v1/models')
  })
})
