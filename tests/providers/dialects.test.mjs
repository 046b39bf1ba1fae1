// Habits of compatible servers that no recording shows, written out by hand.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { answer, cancelAt, echo, openRoute, streamed } from './common.mjs'

const DONE = 'data: [DONE]\n\n'
const sse = (...events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')
const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] })
const fragment = (id, name, json) =>
  chunk({ tool_calls: [{ index: 0, id, function: { name, arguments: json } }] })

/** Runs a turn whose first reply is `raw`, whole and a byte at a time. */
async function eachChunking(t, provider, raw, check) {
  for (const size of ['whole', 1]) {
    const session = await openRoute(t, provider, [{ raw, chunk: size }, { blocks: [] }], {
      tools: { a: echo, b: echo },
      limits: { attempts: 1 },
      mockOptions: { foreignSignatures: true },
    })
    const report = await session.run('Go.')
    check({ session, report, calls: session.calls.map(({ name, input }) => [name, input]) })
  }
}

test('chat: an error in any framing fails the reply, though [DONE] follows', async (t) => {
  const overflow = { code: 400, message: 'the request exceeds the available context size' }
  for (const [error, kind, cause] of [
    [`error: ${JSON.stringify(overflow)}\n\n`, 'context', /context size/],
    ['error: out of memory\n\n', 'transient', /out of memory/],
    [`event: error\n${sse({ code: 'Internal', message: 'Broke' })}`, 'transient', /Broke/],
    [sse({ detail: 'Upstream closed' }), 'transient', /Upstream closed/],
    [sse(chunk({}, 'function_call_filter: MALFORMED_FUNCTION_CALL')), 'transient', /MALFORMED/],
  ]) {
    for (const start of ['', sse(chunk({ content: 'Half' }))]) {
      await eachChunking(t, 'chat', start + error + DONE, ({ report }) => {
        assert.equal(report.kind, kind, error)
        assert.match(report.error, cause)
      })
    }
  }
})

test('chat: calls are neither doubled nor run together', async (t) => {
  const one = ['a', { n: 1 }]
  for (const [fragments, expected] of [
    // The last chunk repeats the whole call.
    [['c|a|{"n":', '||1}', 'c|a|{"n":1}'], [one]],
    [['c|a|{"n": ', '||1}', 'c|a|{"n":1}'], [one]],
    // `{}` stands in for arguments that are yet to come, or follows them.
    [['c|a|{}', '||{"n":', '||1}'], [one]],
    [['c|a|{}', 'c|a|{"n":1}'], [one]],
    [['c|a|{"n":1}', '||{}'], [one]],
    // One id, or none, for every call.
    [
      ['c|a|{"n":1}', 'c|a|{"n":2}'],
      [one, ['a', { n: 2 }]],
    ],
    [
      ['|a|{"n":1}', '|a|{"n":1}'],
      [one, one],
    ],
    [
      ['|a|', '||{"n":1}', '|b|', '||{"n":2}'],
      [one, ['b', { n: 2 }]],
    ],
    // The name comes with each fragment, and braces in a string close nothing.
    [['c|a|{"s":"\\"}', 'c|a|{}', 'c|a|{\\\\"}'], [['a', { s: '"}{}{\\' }]]],
    [
      ['|b|', '|a|{"n":1}'],
      [['b', {}], one],
    ],
  ]) {
    const events = fragments.map((text) => fragment(...text.split('|')))
    await eachChunking(t, 'chat', sse(...events, chunk({}, 'tool_calls')) + DONE, ({ calls }) =>
      assert.deepEqual(calls, expected, `${fragments}`),
    )
  }
})

test('chat: a whole message in place of deltas is read, and one after them is not', async (t) => {
  const whole = { choices: [{ message: { content: 'Hello.' }, finish_reason: 'stop' }] }
  for (const raw of [sse(whole), sse(chunk({ content: 'Hello.' }), whole)]) {
    await eachChunking(t, 'chat', raw, ({ report }) => assert.equal(report.ok.message, 'Hello.'))
  }
})

const thought = {
  id: 'rs_1',
  type: 'reasoning',
  summary: [],
  content: [{ type: 'reasoning_text', text: 'Hm.' }],
}
const message = {
  id: 'msg_1',
  type: 'message',
  role: 'assistant',
  status: 'completed',
  content: [{ type: 'output_text', text: 'Looking.', annotations: [] }],
}
const call = (name) => ({ type: 'function_call', call_id: `fc_${name}`, name, arguments: '{}' })
const added = (item, output_index) => ({ type: 'response.output_item.added', item, output_index })
const done = (item, output_index) => ({ type: 'response.output_item.done', item, output_index })
const completed = (...output) => ({ type: 'response.completed', response: { id: 'r', output } })

test('responses: items with no index, which all end at the end, count once', async (t) => {
  const items = [thought, message, call('a'), call('b')]
  const raw = sse(
    added({ ...thought, content: [] }),
    { type: 'response.reasoning_text.delta', delta: 'Hm.' },
    added({ ...message, content: [] }),
    { type: 'response.output_text.delta', delta: 'Looking.' },
    ...items.slice(2).map((item) => added({ ...item, arguments: '' })),
    ...items.map((item) => done(item)),
    completed(...items),
  )
  await eachChunking(t, 'codex', raw, ({ session }) => {
    assert.deepEqual([streamed(session, 'reasoning.delta'), streamed(session)], ['Hm.', 'Looking.'])
    assert.deepEqual(session.mock.last.body.input.slice(1, -2), items)
  })
})

test('responses: a call that only the last event finishes is run', async (t) => {
  const raw = sse(
    done(message, 0),
    added({ ...call('a'), arguments: '' }, 1),
    completed(message, call('a')),
  )
  await eachChunking(t, 'codex', raw, ({ session, calls }) => {
    assert.deepEqual([streamed(session), calls], ['Looking.', [['a', {}]]])
    assert.deepEqual(session.mock.last.prompts, ['Go.'])
  })
})

test('chat: a template that insists on alternating roles stops no session', async (t) => {
  for (const status of [400, 500]) {
    const script = ({ body }) => {
      const roles = body.messages.map(({ role }) => role).join()
      const message = 'Conversation roles must alternate user/assistant/user/assistant/...'
      if (roles.includes('user,user')) return { http: { status, message } }
      return body.messages.at(-1).content === 'Say nothing.' ? { stall: 'head', ping: 0 } : 'Noted.'
    }
    const session = await openRoute(t, 'chat', script)
    await cancelAt(session, () => session.mock.received(), 'Say nothing.')
    for (const prompt of ['One.', 'Two.']) await answer(session, prompt)
    assert.match(session.mock.last.texts.join('|'), /^Say nothing\.\s+One\.\|Noted\.\|Two\.$/)

    await session.runtime.submit(session.scope, { request_id: 'compact', compact: true })
    await session.finish('compact')
    assert.equal(await answer(session, 'Three.'), 'Noted.')
    assert.match(session.mock.last.prompt, /^\[A summary.*Three\.$/s)
  }
})

test("chat: Mistral's own server is not asked for usage", async (t) => {
  for (const [endpoint, asked] of [
    ['https://api.mistral.ai/v1', false],
    ['https://mock.invalid/v1', true],
  ]) {
    const session = await openRoute(t, 'chat', 'Hello.', { config: { endpoint } })
    await answer(session)
    assert.equal('stream_options' in session.mock.last.body, asked)
  }
})

test('usage is read however a server divides it', async (t) => {
  const usage = { input: 900, cacheRead: 600, output: 70, reasoning: 0 }
  for (const [provider, usageStyle, reasoning] of [
    ['chat', 'in_choice', 0],
    ['chat', 'x_groq', 0],
    ['chat', 'reasoning_apart', 50],
    ['claude', 'zero_start', 0],
    ['claude', 'guessed_start', 0],
    ['claude', 'zero_end', 0],
  ]) {
    const reply = { text: 'Hi.', usage: { ...usage, reasoning } }
    const session = await openRoute(t, provider, reply, { mockOptions: { usageStyle } })
    const { cost: _cost, ...counted } = (await session.run('Go.')).ok.usage
    assert.deepEqual(Object.values(counted), [900, 600, 0, 70, reasoning], usageStyle)
  }
  const events = [
    { choices: [{ delta: { content: 'Hi.' } }], usage: { prompt_tokens: 9 } },
    { choices: [{ delta: {}, finish_reason: 'stop' }], usage: { completion_tokens: 2 } },
  ]
  const raw = events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')
  const { ok } = await (await openRoute(t, 'chat', { raw })).run('Go.')
  assert.deepEqual([ok.usage.input_tokens, ok.usage.output_tokens], [9, 2])
})

test('codex: reasoning whose ciphertext comes only in the last event is sent back', async (t) => {
  const config = { endpoint: 'https://mock.invalid/openai/v1' }
  const dispatch = (request, signal) =>
    session.mock.dispatch({ ...request, headers: [...request.headers, ['api-key', 'key']] }, signal)
  const settings = { config, mockOptions: { server: 'azure' }, options: { dispatch } }
  const session = await openRoute(t, 'codex', { thinking: 'Hm.', text: 'Hi.' }, settings)
  for (const prompt of ['One.', 'Two.']) await answer(session, prompt)
  assert.ok(session.mock.last.body.input.some((item) => item.encrypted_content))
})
