// Requests that a particular model, account or server would refuse.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { z } from 'zod'
import { callThenEcho, startAgent } from '../agent/support.mjs'
import { PNG } from '../program/support.mjs'
import { answer, echo, openRoute } from './common.mjs'

const calling = (request) =>
  request.step < 2 ? { thinking: 'Hm.', calls: [{ name: 'echo', input: {} }] } : 'Done.'

for (const route of ['codex', 'socket', 'chat']) {
  test(`${route}: models that do not reason are asked for no reasoning`, async (t) => {
    for (const model of ['gpt-4.1', 'gpt-4o-mini']) {
      const config = { model, thinking: 'none' }
      assert.equal(await answer(await openRoute(t, route, 'Hi.', { config })), 'Hi.')
    }
    const config = { model: 'gpt-4.1', thinking: 'low' }
    await assert.rejects(openRoute(t, route, 'Hi.', { config }), /no thinking level "low"/)
  })
}

const REFUSALS = [
  ['codex', { unknownFields: ['include'] }, {}, /`include`/],
  ['codex', { unverified: true }, { thinking: 'high' }, /reasoning.summary/],
  ['socket', { unverified: true }, { thinking: 'low' }, /reasoning.summary/],
  ['codex', { unknownFields: ['prompt_cache_key'] }, {}, /prompt_cache_key/],
  ['codex', { unknownFields: ['strict'] }, {}, /strict/],
  ['codex', { unknownFields: ['max_output_tokens'] }, {}, /no output limit/],
  ['codex', { server: 'chat-only' }, {}, /Chat Completions/],
  ['socket', { server: 'chat-only', refuseUpgrade: 404 }, {}, /Chat Completions/],
  ['chat', { server: 'fastapi' }, {}, /stream_options/],
  ['chat', { server: 'groq', chatReasoning: 'reasoning_content' }, {}, /earlier reasoning/],
  ['chat', { server: 'mistral' }, {}, /earlier reasoning/],
  ['chat', { server: 'claude-bridge' }, {}, /null/],
  ['chat', { unknownFields: ['max_tokens'] }, { limits: { output_tokens: 900 } }, /other name/],
  ['chat', { outputLimit: 8192 }, { limits: { output_tokens: 9000 } }, /lowered/],
  ['claude', { server: 'bedrock' }, {}, /eager_input_streaming/],
  ['claude', { unknownFields: ['cache_control'] }, {}, /cache_control/],
  ['claude', { unknownFields: ['display'] }, { thinking: 'low' }, /display/],
  ['claude', { outputLimit: 4096 }, { model: 'local' }, /lowered/],
]

for (const [route, mockOptions, config, effect] of REFUSALS) {
  test(`${route}: ${JSON.stringify(mockOptions)} costs one refusal, in all sessions`, async (t) => {
    const settings = { mockOptions, config, tools: { echo }, refusals: true }
    const first = await openRoute(t, route, calling, settings)
    assert.equal(await answer(first), 'Done.')
    assert.match(first.ofType('request.adapted')[0].detail, effect)
    assert.deepEqual([first.ofType('context.rewritten'), first.ofType('retrying')], [[], []])
    assert.equal(await answer(await first.reopen({ scope: 'another' })), 'Done.')
    assert.equal(first.mock.rejections.length, 1, first.mock.rejections.join('\n'))
  })
}

test('what is learned is for one service and model, and lapses', async (t) => {
  const settings = { mockOptions: { unknownFields: ['include'] }, refusals: true }
  const first = await openRoute(t, 'codex', 'Hi.', settings)
  const refusalsWith = async (config) => {
    const before = first.mock.rejections.length
    await answer(await first.reopen({ config }))
    return first.mock.rejections.length - before
  }
  assert.deepEqual([await refusalsWith({}), await refusalsWith({})], [1, 0])
  assert.equal(await refusalsWith({ model: 'other' }), 1)
  assert.equal(await refusalsWith({ endpoint: 'https://other.invalid/v1' }), 1)
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() + 25 * 3_600_000 })
  assert.equal(await refusalsWith({}), 1)
})

test('what a final reply teaches is announced and saved once', async (t) => {
  const settings = { mockOptions: { unknownFields: ['include'] }, refusals: true }
  const session = await openRoute(t, 'codex', 'Hi.', settings)
  for (let turn = 0; turn < 3; turn++) await answer(session)
  assert.equal(session.ofType('request.adapted').length, 1)
})

test('leaving a field out is forgotten if the request fails all the same', async (t) => {
  const refusal = { http: { status: 400, message: "Something near 'include' is wrong." } }
  const session = await openRoute(t, 'codex', [refusal, refusal, 'Hi.'])
  assert.equal((await session.run('Go.')).kind, 'invalid')
  await answer(session)
  assert.deepEqual(
    session.mock.requests.map(({ body }) => 'include' in body),
    [true, false, true],
  )
})

test('what the user set is never left out', async (t) => {
  for (const [mockOptions, config, cause] of [
    [{ unknownFields: ['temperature'] }, { temperature: 0.5 }, /temperature/],
    [{ unknownFields: ['seed'] }, { extra_body: { seed: 1 } }, /seed/],
    [{ server: 'ollama', noTools: true }, {}, /does not support tools/],
  ]) {
    const settings = { mockOptions, config, tools: { echo }, refusals: true }
    const session = await openRoute(t, 'chat', 'Hi.', settings)
    assert.match((await session.run('Go.')).error, cause)
  }
})

test('an unknown model is not mistaken for a missing API', async (t) => {
  const session = await openRoute(t, 'codex', [{ http: 'not_found' }])
  assert.equal((await session.run('Go.')).kind, 'configuration')
  assert.equal(session.mock.requests.length, 1)
})

const text = { type: 'string' }
const SCHEMAS = {
  union: { oneOf: [{ properties: { a: text }, required: ['a'] }, { properties: { b: text } }] },
  both: { type: 'object', allOf: [{ properties: { a: text } }, { required: ['a'] }] },
  reference: {
    $ref: '#/$defs/it',
    $defs: { it: { properties: { a: text, next: { $ref: '#' } } } },
  },
  circle: { anyOf: [{ $ref: '#' }, { $ref: '#' }, { properties: { a: text } }] },
  bare: { type: 'object' },
  nullable: { type: ['object', 'null'], properties: { a: text } },
  negated: { type: 'object', not: { required: ['a'] }, enum: [{}] },
  names: { type: 'object', properties: { $filter: text, 'a[b]': text }, required: ['$filter'] },
  arrays: {
    type: 'object',
    properties: {
      any: { type: 'array' },
      old: { type: 'array', items: [text, text] },
      pair: { anyOf: [{ type: 'array', prefixItems: [text], items: false }] },
      items: { type: 'number', minimum: 0, exclusiveMinimum: true },
    },
  },
}

for (const provider of PROVIDERS) {
  test(`${provider}: any object schema is sent in a form that is taken`, async (t) => {
    const tools = Object.fromEntries(
      Object.entries(SCHEMAS).map(([name, parameters]) => [name, { parameters, run: echo }]),
    )
    const session = await openRoute(t, provider, 'Hi.', { tools })
    await answer(session)
    const sent = (name) => session.mock.last.tools.find((tool) => tool.name === name).parameters
    assert.deepEqual(
      [sent('union').properties, sent('union').required],
      [{ a: text, b: text }, undefined],
    )
    assert.deepEqual(sent('both').required, ['a'])
    assert.deepEqual(Object.keys(sent('reference').properties), ['a', 'next'])
    assert.match(sent('names').description, /"\$filter"/)
    assert.deepEqual(sent('arrays').properties.old.prefixItems, [text, text])
  })

  test(`${provider}: input is checked against the union that was flattened`, async (t) => {
    const input = z.discriminatedUnion('kind', [
      z.object({ kind: z.literal('pay'), amount: z.number() }),
      z.object({ kind: z.literal('ask'), question: z.string() }),
    ])
    const calls = [
      { kind: 'pay', amount: 5 },
      { kind: 'pay', question: '?' },
    ]
    const mock = scriptedModel(callThenEcho(...calls.map((input) => ({ name: 'act', input }))))
    const tools = { act: { description: 'Acts.', input, run: () => 'Ran.' } }
    const { ask } = await startAgent(t, { mock, ...mock.config(provider), tools })
    assert.match(await ask('Go.'), /^Ran\.\n.*Invalid input: .*amount/)
    const { properties, required } = mock.last.tools[0].parameters
    assert.deepEqual(
      [properties.kind.anyOf.map((it) => it.const), required],
      [['pay', 'ask'], ['kind']],
    )
  })
}

test('Workers AI takes every shape that is sent, and its errors are read', async (t) => {
  const settings = { mockOptions: { server: 'workers-ai' }, tools: { echo } }
  const session = await openRoute(t, 'chat', calling, settings)
  const parts = ['One.', 'Two.'].map((text) => ({ type: 'text', text }))
  assert.equal(await answer(session, parts), 'Done.')
  session.mock.script([
    { http: { status: 429, message: 'you have used up your daily free allocation' } },
  ])
  const { kind, error } = await session.run('More.')
  assert.equal(kind, 'quota')
  assert.match(error, /429: .*you have used up/)
})

test('claude: a failed result keeps its image, and still says that it failed', async (t) => {
  const image = { type: 'image', data: PNG.toString('base64'), mimeType: 'image/png' }
  const tools = { echo: () => ({ isError: true, content: [image] }) }
  const session = await openRoute(t, 'claude', calling, { tools })
  await answer(session)
  const [result] = session.mock.last.newResults
  assert.equal(result.images.length, 1)
  assert.match(result.text, /^Error/)
})
