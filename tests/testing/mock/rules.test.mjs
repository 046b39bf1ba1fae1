// Each case breaks one thing in a valid request. A new mock judges it, so signatures are checked without state.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { firstRequest, HEADERS, PNG, post, secondRequest } from '../../support/samples.mjs'

const set = Object.assign
const text = (value) => ({ type: 'text', text: value })
const user = (content) => ({ role: 'user', content })
const image = (data, media_type = 'image/png') => ({
  type: 'image',
  source: { type: 'base64', media_type, data },
})
const MARK = { cache_control: { type: 'ephemeral' } }
const reply = (body) => body.messages[1].content
const results = (body) => body.messages[2].content
const budget = (budget_tokens) => ({
  model: 'claude-haiku-4-5',
  thinking: { type: 'enabled', budget_tokens },
})

const BROKEN = {
  claude: [
    ['a call without a result', (b) => results(b).pop(), /without tool_result/],
    ['a result without a call', (b) => reply(b).pop(), /unexpected tool_use_id/],
    ['two results for one call', (b) => results(b).push(results(b)[0]), /unexpected tool_use_id/],
    ['text ahead of results', (b) => results(b).unshift(text('x')), /must come first/],
    ['a repeated id', (b) => reply(b).push(reply(b)[1]), /must be unique/],
    ['a malformed id', (b) => set(reply(b)[1], { id: 'a.b' }), /id: String should match/],
    ['input that is no object', (b) => set(reply(b)[1], { input: [] }), /valid dictionary/],
    ['blank text', (b) => results(b).push(text(' \n')), /non-whitespace/],
    [
      'blank text in a result',
      (b) => set(results(b)[0], { content: [text('')] }),
      /non-whitespace/,
    ],
    ['an empty message', (b) => b.messages.push(user([])), /non-empty content/],
    [
      'an empty error',
      (b) => set(results(b)[0], { content: '', is_error: true }),
      /cannot be empty/,
    ],
    [
      'a block of another API',
      (b) => results(b).push({ type: 'input_text', text: 'x' }),
      /type: Input/,
    ],
    ['a bad tool name', (b) => set(b.tools[0], { name: 'a b' }), /name: String should match/],
    ['a repeated tool', (b) => b.tools.push(b.tools[0]), /names must be unique/],
    ['a schema that is no object', (b) => set(b.tools[0], { input_schema: {} }), /input_schema/],
    ['modified thinking', (b) => set(reply(b)[0], { thinking: 'Hm!' }), /`thinking` block$/],
    ['unsigned thinking', (b) => set(reply(b)[0], { signature: '' }), /`thinking` block$/],
    ['a foreign signature', (b) => set(reply(b)[0], { signature: 'EqQB' }), /`thinking` block$/],
    ['reordered thinking', (b) => reply(b).reverse(), /different conversation/],
    ['a changed system prompt', (b) => set(b, { system: 'Be long.' }), /different conversation/],
    ['a changed tool', (b) => set(b.tools[0], { description: 'Sees.' }), /different conversation/],
    ['a changed earlier message', (b) => set(b.messages[0], user('Ho')), /different conversation/],
    ['a prefill', (b) => b.messages.push({ role: 'assistant', content: 'So' }), /prefill/],
    [
      'five cache marks',
      (b) => [b, b.tools[0], reply(b)[1], ...results(b)].map((x) => set(x, MARK)),
      /Found 5/,
    ],
    ['a cache mark on thinking', (b) => set(reply(b)[0], MARK), /thinking.cache_control/],
    [
      'thinking that cannot be disabled',
      (b) => set(b, { thinking: { type: 'disabled' } }),
      /not supported/,
    ],
    ['a small budget', (b) => set(b, budget(1023)), /at least 1024/],
    ['a budget of max_tokens', (b) => set(b, budget(4096)), /must be greater/],
    [
      'an effort the model lacks',
      (b) => set(b, { model: 'claude-opus-4-6', output_config: { effort: 'xhigh' } }),
      /effort/,
    ],
    [
      'disabled thinking at max effort',
      (b) =>
        set(b, {
          model: 'anthropic/claude-haiku-5.5',
          thinking: { type: 'disabled' },
          output_config: { effort: 'max' },
        }),
      /at effort/,
    ],
    ['too many output tokens', (b) => set(b, { max_tokens: 128_001 }), /maximum/],
    ['sampling parameters', (b) => set(b, { temperature: 0 }), /deprecated/],
    ['a forced tool', (b) => set(b, { tool_choice: { type: 'any' } }), /"any" are not supported/],
    ['an unknown field', (b) => set(b, { input: [] }), /Extra inputs/],
    [
      'a leading system message',
      (b) => b.messages.unshift({ role: 'system', content: 'x' }),
      /must follow a user/,
    ],
    ['calls ahead of a fallback', (b) => reply(b).push({ type: 'fallback' }), /precede a fallback/],
    ['an image above 5 MB', (b) => results(b).push(image('A'.repeat(6 << 20))), /exceeds 5 MB/],
    ['an unsupported image type', (b) => results(b).push(image(PNG, 'image/bmp')), /media type/],
    [
      'an image in a failed result',
      (b) => set(results(b)[0], { content: [image(PNG)], is_error: true }),
      /must be type `text`/,
    ],
    ['a missing field', (b) => delete b.messages, /malformed/],
  ],
  codex: [
    ['a call without an output', (b) => b.input.pop(), /No tool output found/],
    ['an output without a call', (b) => b.input.splice(3, 1), /No tool call found/],
    [
      'an output of the wrong kind',
      (b) => set(b.input[4], { type: 'custom_tool_call_output' }),
      /No tool call found/,
    ],
    ['an error flag', (b) => set(b.input[4], { is_error: true }), /Extra inputs/],
    ['a repeated call id', (b) => set(b.input[3], { call_id: 'a' }), /must be unique/],
    ['a long call id', (b) => set(b.input[3], { call_id: 'a'.repeat(65) }), /1 to 64/],
    ['a repeated item', (b) => b.input.splice(3, 0, b.input[2]), /Duplicate item/],
    [
      'reasoning without its following item',
      (b) => b.input.splice(2, 4, user('x')),
      /required following item/,
    ],
    ['an item without its reasoning', (b) => b.input.splice(1, 1), /required 'reasoning' item/],
    ['reasoning without ciphertext', (b) => delete b.input[1].encrypted_content, /not persisted/],
    ['reasoning without a summary', (b) => delete b.input[1].summary, /'summary'/],
    [
      'foreign ciphertext',
      (b) => set(b.input[1], { encrypted_content: 'gAAA' }),
      /could not be verified/,
    ],
    ['an item reference', (b) => b.input.push({ type: 'item_reference', id: 'x' }), /not found/],
    [
      'a previous response over HTTP',
      (b) => set(b, { previous_response_id: 'resp_1' }),
      /Previous response/,
    ],
    [
      'a part of the wrong role',
      (b) => b.input.push(user([{ type: 'output_text', text: 'x' }])),
      /Supported values/,
    ],
    ['a bad tool name', (b) => set(b.tools[0], { name: 'a'.repeat(65) }), /should match/],
    ['an effort the model lacks', (b) => set(b, { reasoning: { effort: 'none' } }), /effort/],
  ],
  chat: [
    ['a call without a result', (b) => b.messages.pop(), /must be followed by tool/],
    [
      'a message between results',
      (b) => b.messages.splice(4, 0, user('x')),
      /must be followed by tool/,
    ],
    ['a result without a call', (b) => b.messages[2].tool_calls.pop(), /does not answer/],
    ['a repeated id', (b) => b.messages.push(...b.messages.slice(2)), /must be unique/],
    ['a long id', (b) => set(b.messages[2].tool_calls[0], { id: 'a'.repeat(41) }), /must match/],
    ['an id that Mistral refuses', (b) => set(b, { model: 'mistral-large' }), /\{9\}/],
    ['an empty list of calls', (b) => set(b.messages[2], { tool_calls: [] }), /empty array/],
    ['an empty list of tools', (b) => set(b, { tools: [] }), /empty array/],
    [
      'an empty reply',
      (b) => b.messages.push({ role: 'assistant', content: null }),
      /needs content/,
    ],
    [
      'cut arguments',
      (b) => set(b.messages[2].tool_calls[0].function, { arguments: '{"a' }),
      /JSON object/,
    ],
    [
      'an image from a tool',
      (b) => set(b.messages[3], { content: [{ type: 'image_url' }] }),
      /role 'user'/,
    ],
    ['the developer role', (b) => set(b.messages[0], { role: 'developer' }), /role/],
    [
      'modified reasoning',
      (b) => set(b.messages[2].reasoning_details[0], { text: 'x' }),
      /signature/,
    ],
    [
      'max_tokens for OpenAI',
      (b) => set(b, { model: 'gpt-5.5', max_tokens: 9 }),
      /max_completion_tokens/,
    ],
    [
      'calls without their reasoning for DeepSeek',
      (b) => set(set(b, { model: 'deepseek-chat' }).messages[2].tool_calls[0], { id: 'call_r1' }),
      /reasoning_content/,
    ],
  ],
}

const HARMLESS = {
  claude: [
    [
      'moved cache marks',
      (b) =>
        set(b, {
          system: [{ ...text('Be brief.'), ...MARK }],
          tools: [{ ...b.tools[0], ...MARK }],
        }),
    ],
    ['a new prefix without the thinking', (b) => reply(set(b, { system: 'New.' })).shift()],
    [
      'a new prefix on a model that does not bind',
      (b) => set(b, { system: 'New.', ...budget(1024) }),
    ],
    ['text and an image after the results', (b) => b.messages.push(user([text('😀'), image(PNG)]))],
    [
      'a paused turn',
      (b) =>
        b.messages.push({ role: 'assistant', content: [{ type: 'server_tool_use', id: 's' }] }),
    ],
    [
      'a foreign signature when allowed',
      (b) => set(reply(b)[0], { signature: 'EqQB' }),
      { foreignSignatures: true },
    ],
  ],
  codex: [
    [
      'items without ids or reasoning',
      (b) => b.input.splice(1, 2, { ...b.input[2], id: undefined }),
    ],
    [
      'foreign ciphertext when allowed',
      (b) => set(b.input[1], { encrypted_content: 'gAAA' }),
      { foreignSignatures: true },
    ],
  ],
  chat: [['a broken history when not strict', (b) => b.messages.pop(), { strict: false }]],
}

async function assertRefused(provider, response, status, pattern) {
  const body = await response.json()
  assert.equal(response.status, status)
  assert.equal(body.type, provider === 'claude' ? 'error' : undefined)
  assert.match(body.error.message, pattern)
}

for (const provider of PROVIDERS) {
  describe(provider, () => {
    for (const [name, change, pattern] of BROKEN[provider]) {
      test(`refuses ${name}`, async () => {
        const body = await secondRequest(provider)
        change(body)
        await assertRefused(provider, await post(scriptedModel('ok'), provider, body), 400, pattern)
      })
    }

    for (const [name, change, options] of [
      ['the valid request', () => {}],
      ...HARMLESS[provider],
    ]) {
      test(`accepts ${name}`, async () => {
        const body = await secondRequest(provider)
        change(body)
        const mock = scriptedModel('ok', options)
        await post(mock, provider, body)
        assert.deepEqual(mock.rejections, [])
      })
    }

    test('refuses lone surrogates and invalid UTF-8', async () => {
      const json = JSON.stringify(firstRequest(provider))
      const surrogate = Buffer.from(json.replace('Hi', '\\ud83d'))
      await assertRefused(
        provider,
        await post(scriptedModel('ok'), provider, surrogate),
        400,
        /surrogate/,
      )
      const latin1 = Buffer.from(json.replace('Hi', 'é'), 'latin1')
      await assertRefused(provider, await post(scriptedModel('ok'), provider, latin1), 400, /UTF-8/)
    })

    test('checks the key', async () => {
      const mock = scriptedModel('ok', { key: 'right' })
      const withKey = (key) =>
        post(mock, provider, undefined, { headers: { ...HEADERS, authorization: `Bearer ${key}` } })
      await assertRefused(provider, await withKey('wrong'), 401, /key/)
      assert.equal((await withKey('right')).status, 200)
    })

    test('enforces its limits', async () => {
      const limited = (options) => post(scriptedModel('ok', options), provider)
      await assertRefused(
        provider,
        await limited({ contextWindow: 9 }),
        400,
        /too long|maximum context length/,
      )
      await assertRefused(provider, await limited({ maxRequestBytes: 9 }), 413, /maximum size/)
    })
  })
}
