import assert from 'node:assert/strict'
import { test } from 'node:test'
import { PROVIDERS } from 'cairn-agent/testing'
import { image, PNG } from '../runtime/common.mjs'
import { answer, echo, openRoute, ROUTES } from './common.mjs'

const MARK = ',"cache_control":{"type":"ephemeral"}'
const textOf = (request) => new TextDecoder().decode(request.bytes)

async function firstRequest(t, provider, config, limits) {
  const session = await openRoute(t, provider, 'Hello.', { config, limits })
  await answer(session)
  return session.mock.last
}

for (const provider of PROVIDERS) {
  test(`${provider}: each request extends the last byte for byte, across a restart`, async (t) => {
    const script = ({ step }) =>
      step === 0
        ? {
            thinking: 'Hm.',
            calls: [{ name: 'a', json: '{"x": 1.50}', input: { x: 1.5 } }, { name: 'b' }],
          }
        : 'Done.'
    const config = { instructions: 'Be "brief".' }
    const first = await openRoute(t, provider, script, { tools: { a: echo, b: echo }, config })
    await answer(first)
    await first.crash()
    await answer(await first.reopen({ tools: { b: echo, a: echo } }))
    const bodies = first.mock.requests.map((request) => textOf(request).replaceAll(MARK, ''))
    assert.equal(bodies.length, 4)
    for (let i = 1; i < bodies.length; i++) {
      assert.ok(bodies[i].startsWith(bodies[i - 1].slice(0, -']}'.length)), bodies[i])
    }
    assert.match(bodies[3], /1\.50/)
    assert.equal(first.mock.last.system, 'Be "brief".')
  })

  test(`${provider}: usage is reported for each request and summed for the turn`, async (t) => {
    const usage = { input: 100, cacheRead: 60, output: 20, reasoning: 5 }
    const script = [
      { calls: [{ name: 'echo' }], usage },
      { text: 'Done.', usage },
    ]
    const session = await openRoute(t, provider, script, { tools: { echo } })
    const times = (n) => ({
      input_tokens: 100 * n,
      cache_read_tokens: 60 * n,
      cache_write_tokens: 0,
      output_tokens: 20 * n,
      reasoning_tokens: 5 * n,
      cost: { claude: 572e-6 * n, codex: 286e-6 * n, chat: null }[provider],
    })
    assert.deepEqual((await session.run('Go.')).ok.usage, times(2))
    assert.deepEqual(
      session.ofType('usage').map((event) => event.usage),
      [times(1), times(1)],
    )
  })
}

for (const route of ROUTES) {
  test(`${route}: images in prompts and results reach the model, and so do failures`, async (t) => {
    const tools = {
      shot: () => ({ content: [{ type: 'text', text: 'The screen:' }, image()] }),
      bare: () => ({ content: [image()] }),
      fail: () => ({ content: [{ type: 'text', text: 'no disk' }], isError: true }),
    }
    const calls = Object.keys(tools).map((name) => ({ name }))
    const session = await openRoute(t, route, [{ calls }, 'Seen.'], { tools })
    await answer(session, [image(), { type: 'text', text: 'What is this?' }])
    const { images, results } = session.mock.last
    assert.deepEqual(images, Array(3).fill({ mimeType: 'image/png', data: PNG }))
    assert.match(results[0].text, /^The screen:/)
    assert.ok(results[2].isError || results[2].text === 'Error: no disk')
  })
}

test('claude: cache marks end the instructions, the last request and this one', async (t) => {
  const calls = Array.from({ length: 30 }, (_, n) => ({ name: 'echo', input: { n } }))
  const session = await openRoute(t, 'claude', [{ calls }, 'Done.'], {
    tools: { echo },
    config: { instructions: 'Count.' },
  })
  await answer(session)
  const { system, messages } = session.mock.last.body
  for (const blocks of [system, messages[0].content, messages[2].content]) {
    assert.deepEqual(blocks.at(-1).cache_control, { type: 'ephemeral' })
  }
  assert.equal(textOf(session.mock.last).split(MARK).length - 1, 3)
})

test('each thinking level is sent as the model takes it, or refused at open', async (t) => {
  const lacking = {
    'claude claude-opus-5-5': 'none',
    'claude claude-sonnet-5-5': 'none',
    'claude claude-haiku-5-5': '',
    'claude claude-sonnet-4-6': 'xhigh',
    'claude claude-haiku-4-5-20251001': '',
    'claude anthropic/claude-opus-4.6-fast': 'xhigh',
    'codex gpt-6.1-sol': 'none',
    'codex gpt-6-luna': '',
    'codex gpt-5.5-2026-04-23': 'max',
    'chat qwen3:8b': '',
  }
  for (const [key, refused] of Object.entries(lacking)) {
    const [provider, model] = key.split(' ')
    for (const thinking of ['none', 'low', 'medium', 'high', 'xhigh', 'max']) {
      const sent = firstRequest(t, provider, { model, thinking })
      if (thinking === refused) {
        await assert.rejects(sent, new RegExp(`no thinking level "${thinking}"; it has`))
        continue
      }
      const { effort, body } = await sent
      if (provider === 'claude' && thinking === 'none') assert.equal(body.thinking.type, 'disabled')
      else if (model.includes('haiku-4-5')) assert.equal(body.thinking.type, 'enabled')
      else assert.equal(effort, thinking)
    }
  }
})

test('the output limit is sent only where the model is sure to take it', async (t) => {
  for (const [provider, model, output_tokens, sent] of [
    ['claude', 'claude-haiku-4-5', 100_000, { max_tokens: 64_000 }],
    ['claude', 'claude-next', undefined, { max_tokens: 32_000 }],
    ['codex', 'gpt-6.1-sol', undefined, { max_output_tokens: 32_000 }],
    ['codex', 'local', undefined, {}],
    ['chat', 'gpt-5.5', undefined, { max_completion_tokens: 32_000 }],
    ['chat', 'llama3', undefined, {}],
    ['chat', 'llama3', 500, { max_tokens: 500 }],
  ]) {
    const { body } = await firstRequest(t, provider, { model }, { output_tokens })
    const limits = Object.entries(body).filter(([key]) => key.startsWith('max_'))
    assert.deepEqual(Object.fromEntries(limits), sent)
  }
})

test('the gateway gets its own spelling of a model', async (t) => {
  for (const [provider, model, sent] of [
    ['claude', 'claude-haiku-5-5', 'anthropic/claude-haiku-5.5'],
    ['claude', 'claude-haiku-4-5-20251001', 'anthropic/claude-haiku-4.5'],
    ['codex', 'gpt-6.1-sol', 'openai/gpt-6.1-sol'],
    ['codex', 'claude-opus-5', 'anthropic/claude-opus-5'],
    ['chat', 'gpt-5.5', 'openai/gpt-5.5'],
    ['chat', 'alibaba/qwen-3-32b', 'alibaba/qwen-3-32b'],
  ]) {
    assert.equal((await firstRequest(t, provider, { model, gateway: 'vercel' })).model, sent)
  }
})

test('an endpoint may end in a slash, the path or a query', async (t) => {
  const base = 'https://mock.invalid/v1'
  for (const [ending, sent] of [
    ['/', '/chat/completions'],
    ['/chat/completions', '/chat/completions'],
    ['/?api-version=1', '/chat/completions?api-version=1'],
  ]) {
    assert.equal((await firstRequest(t, 'chat', { endpoint: base + ending })).url, base + sent)
  }
})
