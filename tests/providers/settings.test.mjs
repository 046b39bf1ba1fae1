// `temperature`, `tool_choice`, `extra_body` and `provider_tools`, for a session and for one turn.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { PROVIDERS } from 'cairn-agent/testing'
import { answer, echo, openRoute, ROUTES } from './common.mjs'

/** Models that take a temperature and a forced tool. */
const MODELS = { claude: 'claude-haiku-4-5', codex: 'gpt-4.1', socket: 'gpt-4.1', chat: 'local' }
const FORCED = {
  claude: { type: 'tool', name: 'echo' },
  codex: { type: 'function', name: 'echo' },
  chat: { type: 'function', function: { name: 'echo' } },
}
const SEARCH = {
  claude: { type: 'web_search_20250305', name: 'web_search' },
  codex: { type: 'web_search' },
}
const calling = (it) => (it.step === 0 && it.tools.length ? { calls: [{ name: 'echo' }] } : 'Done.')

const open = (t, route, config, script = calling) =>
  openRoute(t, route, script, { tools: { echo }, config: { model: MODELS[route], ...config } })
const sent = (session, key) => session.mock.requests.map(({ body }) => body[key])

async function runWith(session, settings) {
  const request_id = crypto.randomUUID()
  await session.runtime.submit(session.scope, { request_id, prompt: 'Go.', ...settings })
  return request_id
}

for (const route of ROUTES) {
  const provider = route === 'socket' ? 'codex' : route

  test(`${route}: a forced tool, in any API's spelling, is for a turn's first request`, async (t) => {
    const required = provider === 'claude' ? { type: 'any' } : 'required'
    const spellings = Object.values(FORCED).map((choice) => [choice, FORCED[provider]])
    for (const [tool_choice, expected] of [
      ...spellings,
      ['required', required],
      [{ type: 'any' }, required],
    ]) {
      const session = await open(t, route, { tool_choice })
      for (const prompt of ['One.', 'Two.']) await answer(session, prompt)
      assert.deepEqual(sent(session, 'tool_choice'), [expected, undefined, expected, undefined])
    }
  })

  test(`${route}: extra_body has the last word, and each key is sent once`, async (t) => {
    const extra_body = { temperature: 1, max_tokens: 77, metadata: { user_id: 'é"' }, store: null }
    if (provider === 'codex') delete extra_body.max_tokens
    const session = await open(t, route, { temperature: 0, extra_body }, 'Hi.')
    await answer(session)
    const { body, bytes } = session.mock.last
    for (const [key, value] of Object.entries(extra_body))
      assert.deepEqual(body[key], value ?? undefined)
    if (route !== 'socket') assert.equal(new TextDecoder().decode(bytes), JSON.stringify(body))
  })

  test(`${route}: a turn's own settings hold through a crash, and for no other turn`, async (t) => {
    const first = await open(t, route, {
      temperature: 0,
      extra_body: { service_tier: 'a', top_p: 1 },
    })
    const id = await runWith(first, {
      temperature: 0.5,
      tool_choice: FORCED.chat,
      extra_body: { service_tier: 'b' },
    })
    await first.crash()
    const session = await first.reopen()
    await session.finish(id)
    await answer(session)
    assert.deepEqual(sent(session, 'temperature'), [0.5, 0.5, 0, 0])
    assert.deepEqual(sent(session, 'service_tier'), ['b', 'b', 'a', 'a'])
    assert.deepEqual(sent(session, 'top_p'), [1, 1, 1, 1])
    assert.deepEqual(sent(session, 'tool_choice').filter(Boolean), [FORCED[provider]])
  })
}

for (const provider of PROVIDERS) {
  test(`${provider}: a summary has no forced tool and no tools of the provider's`, async (t) => {
    for (const config of [
      { tool_choice: FORCED[provider], provider_tools: SEARCH[provider] && [SEARCH[provider]] },
      { extra_body: { tool_choice: FORCED[provider] } },
    ]) {
      const session = await open(t, provider, config)
      await answer(session)
      await session.runtime.submit(session.scope, { request_id: 'compact', compact: true })
      assert.equal((await session.finish('compact')).status, 'completed')
      assert.deepEqual(
        [session.mock.last.body.tool_choice, session.mock.last.body.tools],
        [undefined, undefined],
      )
    }
  })

  test(`${provider}: the provider's calls and citations are events`, async (t) => {
    const page = { url: 'https://example.invalid/a', title: 'A' }
    const search = SEARCH[provider] && { query: 'cairn', results: [page] }
    const provider_tools = search && [SEARCH[provider]]
    const session = await open(
      t,
      provider,
      { provider_tools },
      { search, text: 'So.', citations: [page] },
    )
    for (const prompt of ['One.', 'Two.']) assert.equal(await answer(session, prompt), 'So.')
    assert.equal(session.ofType('citation').length, 2)
    assert.ok(JSON.stringify(session.ofType('citation')[0].citation).includes(page.url))
    assert.deepEqual([session.calls, session.ofType('tool.call')], [[], []])
    if (!search) return
    assert.deepEqual(session.mock.last.providerTools, provider_tools)
    const [call] = session.ofType('provider_tool.call')
    assert.deepEqual([call.tool, call.input.query], ['web_search', 'cairn'])
    assert.equal(session.ofType('provider_tool.result')[0].id, call.id)
  })
}

test("a subagent has its turn's temperature, but not its forced tool", async (t) => {
  const spawn = { name: 'spawn_agent', input: { task: 'Help.' } }
  const script = (it) => (it.prompts[0] === 'Go.' && it.index === 0 ? { calls: [spawn] } : 'Done.')
  const session = await open(t, 'chat', { subagents: true }, script)
  await session.finish(await runWith(session, { temperature: 0.25, tool_choice: 'required' }))
  const { body } = session.mock.requests.find((it) => it.prompts[0].includes('Help.'))
  assert.deepEqual([body.temperature, body.tool_choice], [0.25, undefined])
})

test('under tool_choice none no call runs, whatever the server does', async (t) => {
  const session = await open(t, 'chat', { extra_body: { tool_choice: 'required', temperature: 1 } })
  await session.finish(await runWith(session, { tool_choice: 'none', temperature: 0 }))
  assert.deepEqual(
    [sent(session, 'tool_choice'), sent(session, 'temperature')],
    [
      ['none', 'none'],
      [0, 0],
    ],
  )
  assert.deepEqual(session.calls, [])
  assert.match(session.mock.last.newResults[0].text, /did not run/)
})

test('a wrong setting is refused by name', async (t) => {
  const session = await open(t, 'claude', {})
  for (const [settings, message] of [
    [{ temperature: '0.5' }, /`temperature` must be a number/],
    [{ temperature: Number.NaN }, /`temperature` must be a number/],
    [{ temperature: -1 }, /`temperature` must be a number/],
    [{ tool_choice: 'echo' }, /`tool_choice` must be/],
    [{ tool_choice: { type: 'tool', toolName: 'echo' } }, /`tool_choice` must be/],
    [{ tool_choice: { type: 'none', name: 'echo' } }, /`tool_choice` must be/],
    [{ extra_body: [] }, /`extra_body` must be an object/],
    [{ extra_body: { messages: [] } }, /cannot set "messages"/],
    [{ provider_tools: SEARCH.claude }, /`provider_tools` must be a list/],
    [{ provider_tools: ['web_search'] }, /`provider_tools` must be a list/],
    [{ headers: { a: 'b' } }, /unknown field "headers"/],
  ]) {
    await assert.rejects(open(t, 'claude', settings), message)
    await assert.rejects(runWith(session, settings), message)
  }
  const missing = { tool_choice: { type: 'tool', name: 'ecko' } }
  await assert.rejects(open(t, 'claude', missing), /names "ecko"/)
  assert.match((await session.finish(await runWith(session, missing))).error, /names "ecko"/)
  assert.deepEqual(session.mock.requests, [])
})
